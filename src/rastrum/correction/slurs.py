"""Slurs over line breaks. An end whose partner was missed is left out, or it would pair with a stray one bars away."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from rastrum.correction.piece import Piece
from rastrum.notation.model import Event, Staff

PARENTHESIS = 0  # what an ordinary slur's ends hold until `pair_slurs` has run; others pair by their number
_FIRST_NUMBER = 1000  # past those that a label can hold


class _End(NamedTuple):
    event: Event
    bar: int
    slot: int


def mend_slurs(piece: Piece) -> None:
    numbers = count(_FIRST_NUMBER)
    for staff in piece.score.staves:
        waiting: list[_End] = []
        for bars in piece.systems:
            starts, stops = _take_loose_ends(staff, bars)
            passing = not any(
                e.slur_starts for m in staff.measures[bars.start : bars.stop] for e in m.events()
            )
            for stop in stops:
                # Each system orders its voices for itself, so a slur may come in on another.
                start = max(reversed(waiting), key=lambda start: start.slot == stop.slot, default=None)
                if start:
                    waiting = [other for other in waiting if other is not start]
                    _link(start.event, stop.event, numbers)
            through = [w for w in waiting if passing and not starts and w.bar >= bars.start - len(bars)]
            waiting = through + starts
        for start in waiting:
            if start.bar == piece.score.bar_count - 1:
                start.event.slur_starts += (PARENTHESIS,)  # it may go on to a page that was not given


def _take_loose_ends(staff: Staff, bars: range) -> tuple[list[_End], list[_End]]:
    """Remove and return the starts and the stops that have no partner in their voice of this system."""
    starts: list[_End] = []
    stops: list[_End] = []
    for slot in range(max(len(staff.measures[bar].voices) for bar in bars)):
        opened: list[_End] = []
        for end in _voice(staff, slot, bars):
            for _ in range(end.event.slur_stops.count(PARENTHESIS)):
                if opened:
                    opened.pop()
                else:
                    stops.append(end)
            opened += [end] * end.event.slur_starts.count(PARENTHESIS)
        starts += opened
    for end in starts:
        end.event.slur_starts = _one_fewer(end.event.slur_starts)
    for end in stops:
        end.event.slur_stops = _one_fewer(end.event.slur_stops)
    return sorted(starts, key=lambda end: end.bar), sorted(stops, key=lambda end: end.bar)


def _one_fewer(ends: tuple[int, ...]) -> tuple[int, ...]:
    position = ends.index(PARENTHESIS)
    return ends[:position] + ends[position + 1 :]


def _voice(staff: Staff, slot: int, bars: range) -> Iterator[_End]:
    for bar in bars:
        for voice in staff.measures[bar].voices[slot : slot + 1]:
            yield from (_End(event, bar, slot) for event in voice)


def _link(start: Event, stop: Event, numbers: Iterator[int]) -> None:
    if start.notes and stop.notes:
        number = next(numbers)
        start.slur_starts += (number,)
        stop.slur_stops += (number,)
