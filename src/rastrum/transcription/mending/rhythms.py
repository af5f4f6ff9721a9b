"""A voice that does not add up, given the likeliest small change that makes it do so.

One missed dot or rest moves every later note of its bar. The beams show where, as they keep to the beats.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rastrum.notation.durations import EIGHTH, QUARTER, WHOLE, dotted, metre_length
from rastrum.notation.model import Event, Metre
from rastrum.notation.ornaments import in_tremolo_pair
from rastrum.notation.rhythm import gap, tuplet_nesting
from rastrum.transcription.mending.triplets import as_triplets, plain, unmarked_triplets

# In notes or beams that cut across a beat.
_TUPLETS = 0.4
_DOT = 0.9
_LEFT_SHORT = 1.0
_STRAY_REST = 1.0
_MISSED_REST = 1.3
_VALUE = 1.5
_LEFT_LONG = 2.0


class Fitted(NamedTuple):
    events: list[Event]  # the voice's own, in order, or copies of them with other times
    cost: float
    change: str  # for the proofreader; empty where the page needs no look
    origins: list[int]  # each event's onset as it was read


def voice_length(voice: list[Event]) -> int:
    """0 for a whole-bar rest or an empty bar."""
    return voice[-1].onset + voice[-1].duration if voice else 0


def fit_voice(voice: list[Event], metre: Metre) -> Fitted:
    length = metre_length(metre)
    origins = [event.onset for event in voice]
    if groups := unmarked_triplets(voice, length):
        return Fitted(as_triplets(voice, groups), 0, "", origins)
    starts = [Fitted(voice, 0, "", origins)]
    if any(event.tuplets for event in voice):
        starts.append(Fitted(plain(voice), _TUPLETS, "a tuplet was read as plain notes", origins))
    beat = _beat(metre)
    fits = (fit for start in starts for fit in _changes(start, length))
    return min(fits, key=lambda fit: fit.cost + _syncopation(fit.events, beat))


def _changes(start: Fitted, length: int) -> Iterator[Fitted]:
    voice = start.events
    missing = length - voice_length(voice)
    yield start._replace(cost=start.cost + (_LEFT_SHORT if missing > 0 else _LEFT_LONG if missing else 0))
    if not missing or missing % (WHOLE // 64):
        return

    def changed(position: int, events: list[Event], cost: float, change: str) -> Fitted:
        later = [replace(event, onset=event.onset + missing) for event in voice[position + 1 :]]
        origins = [*start.origins[:position], *[start.origins[position]] * len(events)]
        return Fitted(
            voice[:position] + events + later,
            start.cost + cost,
            change,
            origins + start.origins[position + 1 :],
        )

    timed = [event for event in voice if not event.grace]
    beamed_on = {id(event) for event, following in pairwise(timed) if following.beams}
    for position, (event, tuplets, _) in enumerate(tuplet_nesting(voice)):
        if event.grace or tuplets or in_tremolo_pair(event.ornaments):
            continue
        wanted = replace(event, duration=event.duration + missing)
        if wanted.duration == dotted(event.value, 1 - min(event.dots, 1)):
            change = f"a dot was {'left out' if event.dots else 'added'} to make the bar add up"
            yield changed(position, [replace(wanted, dots=1 - min(event.dots, 1))], _DOT, change)
        elif not wanted.duration and not event.notes:
            yield changed(position, [], _STRAY_REST, "a rest was left out to make the bar add up")
        elif event.duration in (missing, -2 * missing) and not event.beams and id(event) not in beamed_on:
            value = event.value * wanted.duration // event.duration
            if EIGHTH // 2 <= value <= WHOLE:
                change = "a length was changed to make the bar add up"
                yield changed(position, [replace(wanted, value=value)], _VALUE, change)
        if missing > 0 and not event.beams and not (position and voice[position - 1].grace):
            events = [*gap(event.onset, event.onset + missing), replace(event, onset=event.onset + missing)]
            yield changed(position, events, _MISSED_REST, "a gap stands for something that was missed")


def _beat(metre: Metre) -> int:
    beats = metre_length(metre) * metre.unit // WHOLE
    if beats % 3 == 0 and (beats > 3 or metre.unit >= 8):
        return 3 * WHOLE // metre.unit
    return min(WHOLE // metre.unit, QUARTER)


def _syncopation(voice: list[Event], beat: int) -> float:
    """How many notes, rests and beams start off a beat and run over the next; the same counts half within a beat."""
    cost = 0.0
    spans: list[tuple[int, int]] = []
    for event, tuplets, _ in tuplet_nesting(voice):
        if event.grace or event.hidden:
            continue
        end = event.onset + event.duration
        spans.append((spans.pop()[0] if event.beams and spans else event.onset, end))
        cost += 0.5 * (not tuplets and event.onset % min(event.value, EIGHTH) > 0)
    for start, stop in spans:
        # Three eighths after a rest, and the like, are usual: they run over a beat, but end on one.
        crosses = start % beat and start // beat < (stop - 1) // beat
        cost += (1 if stop % beat else 0.4) if crosses else 0
    return cost
