"""Where ties end. The model, like ABC, marks only where they start."""

from collections.abc import Iterator
from typing import NamedTuple

from rastrum.notation.model import Event, Note, Score


class Tie(NamedTuple):
    start: Note
    stop: Note | None
    to_next: bool  # it ends on the voice's very next event, at the same place on the staff


def find_ties(score: Score) -> Iterator[Tie]:
    for instrument in score.instruments():
        for index in instrument:
            for bar, measure in enumerate(score.staves[index].measures):
                for slot, voice in enumerate(measure.voices):
                    for position, event in enumerate(voice):
                        for note in event.notes:
                            if note.tie:
                                following = _next_in_voice(score, index, bar, slot, position)
                                yield _tie(note, event, following, score, index, instrument, bar)


def _next_in_voice(score: Score, staff: int, bar: int, slot: int, position: int) -> Event | None:
    """A tie passes over grace notes, unless it starts at one."""
    measures = score.staves[staff].measures
    event, *later = measures[bar].voices[slot][position:]
    end = event.onset + event.duration
    if end == measures[bar].length and bar + 1 < len(measures) and slot < len(measures[bar + 1].voices):
        later, end = measures[bar + 1].voices[slot], 0
    following = next((other for other in later if event.grace or not other.grace), None)
    return following if following and following.onset == end else None


def _tie(
    note: Note, event: Event, following: Event | None, score: Score, staff: int, instrument: range, bar: int
) -> Tie:
    next_notes = following.notes if following else []
    for other in next_notes:
        if other.step == note.step:
            return Tie(note, other, True)
    # A tie may pass to another voice or staff, or over the rest of a broken chord.
    end = event.onset + event.duration
    candidates = [
        ((later, other_event.onset, index != staff), other)
        for index in instrument
        for later, measure in enumerate(score.staves[index].measures[bar : bar + 2])
        for other_event in measure.events()
        if (other_event.onset == 0 if later else other_event.onset >= end and other_event is not event)
        and not other_event.grace
        for other in other_event.notes
        if other.step == note.step
    ]
    if candidates:
        return Tie(note, min(candidates, key=lambda candidate: candidate[0])[1], False)
    return Tie(note, None, False)
