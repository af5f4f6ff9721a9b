"""Where ties end. The model, like ABC, marks only where they start."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from rastrum.notation.model import Event, Measure, Note, Score


class Tie(NamedTuple):
    start: Note
    stop: Note | None
    to_next: bool  # it ends on the voice's very next event, at the same place on the staff


class _Place(NamedTuple):
    onset: int
    staff: int
    note: Note


def find_ties(score: Score) -> Iterator[Tie]:
    for instrument in score.instruments():
        places = lru_cache(2)(partial(_places_by_step, score, instrument))
        for index in instrument:
            measures = score.staves[index].measures
            for bar, measure in enumerate(measures):
                for slot, voice in enumerate(measure.voices):
                    for position, event in enumerate(voice):
                        for note in event.notes:
                            if not note.tie:
                                continue
                            following = _next_notes(measures, bar, slot, position)
                            if stop := next((n for n in following if n.step == note.step), None):
                                yield Tie(note, stop, True)
                            else:
                                here, after = (places(b).get(note.step, []) for b in (bar, bar + 1))
                                yield Tie(note, _far_stop(event, index, here, after), False)


def _next_notes(measures: list[Measure], bar: int, slot: int, position: int) -> list[Note]:
    """A tie passes over grace notes, unless it starts at one."""
    voice = measures[bar].voices[slot]
    event = voice[position]
    end = event.onset + event.duration
    if end == measures[bar].length and bar + 1 < len(measures) and slot < len(measures[bar + 1].voices):
        voice, position, end = measures[bar + 1].voices[slot], -1, 0
    later = (voice[index] for index in range(position + 1, len(voice)))
    following = next((other for other in later if event.grace or not other.grace), None)
    return following.notes if following and following.onset == end else []


def _places_by_step(score: Score, instrument: range, bar: int) -> dict[int, list[_Place]]:
    places: dict[int, list[_Place]] = {}
    events = [(e, i) for i in instrument for m in score.staves[i].measures[bar : bar + 1] for e in m.events()]
    for event, staff in sorted(events, key=lambda entry: entry[0].onset):
        for note in () if event.grace else event.notes:
            places.setdefault(note.step, []).append(_Place(event.onset, staff, note))
    return places


def _far_stop(event: Event, staff: int, here: list[_Place], after: list[_Place]) -> Note | None:
    """A tie may pass to another voice or staff, or over the rest of a broken chord. Its own staff comes first."""
    first = bisect_left(here, event.onset + event.duration, key=lambda place: place.onset)
    places, first, onset = (here, first, here[first].onset) if first < len(here) else (after, 0, 0)
    together = places[first : bisect_left(places, onset + 1, key=lambda place: place.onset)]
    return min(together, key=lambda place: place.staff != staff).note if together else None
