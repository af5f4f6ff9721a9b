"""When each note and rest of a bar begins, decided for all its staves at once.

What is printed one above another begins together, what stands further right begins later, and every voice fills the
bar. A beam search from left to right finds the cheapest changes to the lengths and gaps that were read which make
that so. Costs are in nats.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from operator import attrgetter
from typing import NamedTuple

from rastrum.correction.costs import Costs
from rastrum.notation.durations import EIGHTH, is_binary

_BEAM, _HOPELESS = 24, 9.0
_PLAIN = 1.0  # a bar that costs less at first sight needs no search
_NEIGHBOURS = 4  # notes to the left that a note is lined up with


class NoteLength(NamedTuple):
    """One way to read a note or rest."""

    value: int
    dots: int
    in_tuplet: bool
    duration: int  # 0 to leave it out
    cost: float


@dataclass(frozen=True)
class Timed:
    """A note, chord or rest as it was read."""

    voice: int
    x: float  # in staff spaces
    is_placed: bool  # else `x` only gives its order
    gap: int  # before it
    is_beamed: bool  # to the note before it
    in_threes: bool  # its beam suggests triplets
    lengths: Sequence[NoteLength]  # the first is what was read


class Voice(NamedTuple):
    is_alone: bool  # on its staff
    ends_in_gap: bool
    missing: int  # to the length of its metre, as it was read


class Timing(NamedTuple):
    onsets: list[int]
    lengths: list[NoteLength]
    bar_length: int
    cost: float


class _Path(NamedTuple):
    """An event's length is chosen when the next of its voice gets its onset."""

    cost: float
    onsets: tuple[int, ...]  # by event
    lengths: dict[int, NoteLength]


def time_bar(
    events: Sequence[Timed], voices: Sequence[Voice], bar_lengths: dict[int, float], beat: int, costs: Costs
) -> Timing:
    """`events` are in order from left to right. `bar_lengths` has the cost of each length that the bar may have."""
    first = _Search(events, voices, beat, costs).best(bar_lengths, 1)
    if first.cost < _PLAIN:
        return first
    return min(
        first, _Search(events, voices, beat, costs).best(bar_lengths, _BEAM), key=lambda timing: timing.cost
    )


class _Step(NamedTuple):
    """A path with one more event. Most are dropped, so they are not spelt out."""

    cost: float
    path: _Path
    onset: int
    length: NoteLength | None  # of the event before it in its voice


class _Search:
    def __init__(self, events: Sequence[Timed], voices: Sequence[Voice], beat: int, costs: Costs) -> None:
        self._events, self._voices, self._beat, self._costs = events, voices, beat, costs
        self._last: dict[int, int] = {}  # by voice, its latest event so far
        self._before: dict[int, int] = {}  # by event, the one before it in its voice
        self._options: dict[tuple[object, ...], list[tuple[NoteLength, float]]] = {}

    def best(self, bar_lengths: dict[int, float], beam: int) -> Timing:
        paths = [_Path(0, (), {})]
        for index, event in enumerate(self._events):
            if event.voice in self._last:
                self._before[index] = self._last.pop(event.voice)
            neighbours = list(self._last.values())[-_NEIGHBOURS:]
            self._last[event.voice] = index
            steps = sorted(self._steps(paths, index, neighbours, max(bar_lengths)), key=attrgetter("cost"))
            # Of paths that agree on where each voice stands, the cheapest will stay so.
            kept: dict[tuple[int, ...], _Path] = {}
            for cost, path, onset, length in steps:
                if len(kept) == beam or cost >= steps[0].cost + _HOPELESS:
                    break
                onsets = (*path.onsets, onset)
                if (stands := tuple([onsets[last] for last in self._last.values()])) not in kept:
                    lengths = path.lengths | {self._before[index]: length} if length else path.lengths
                    kept[stands] = _Path(cost, onsets, lengths)
            paths = list(kept.values())
        endings = (self._ended(path, length, cost) for path in paths for length, cost in bar_lengths.items())
        return min(endings, key=lambda timing: timing.cost)

    def _steps(self, paths: list[_Path], index: int, neighbours: list[int], longest: int) -> Iterator[_Step]:
        """Each onset that the event may have after each of the `paths`."""
        event, before, costs = self._events[index], self._before.get(index), self._costs
        gap, missing = event.gap, self._voices[event.voice].missing
        gap_cost = (
            costs.gap_under_beam if event.is_beamed and not gap else self._gap_cost(event.voice, bool(gap))
        )
        durations = [self._events[other].lengths[0].duration for other in neighbours]
        placed = [
            (other, *_misalignments(event.x - self._events[other].x))
            for other in neighbours
            if event.is_placed and self._events[other].is_placed
        ]
        spread = max(1, len(placed)) ** 0.5
        for path in paths:
            onsets = path.onsets
            ends: list[tuple[int, float, NoteLength | None]] = [(0, 0.0, None)]
            if before is not None:
                ends = [
                    (onsets[before] + own.duration, cost, own) for own, cost in self._lengths(path, before)
                ]
            others = [onsets[other] for other in neighbours]
            others += [onset + duration for onset, duration in zip(others, durations, strict=True)]
            for onset in {*(end for end, _, _ in ends), ends[0][0] + gap, ends[0][0] + missing, *others}:
                least, length = inf, None
                for end, cost, own in ends:
                    if end <= onset and (cost := cost + (0 if onset - end == gap else gap_cost)) < least:
                        least, length = cost, own
                if least < inf:
                    misaligned = 0.0
                    for other, together, later in placed:
                        misaligned += (
                            together if onset == onsets[other] else later if onset > onsets[other] else 1
                        )
                    least += costs.overrun * (onset >= longest)
                    least += costs.misaligned * (misaligned / spread)
                    yield _Step(path.cost + least, path, onset, length)

    def _ended(self, path: _Path, bar_length: int, cost: float) -> Timing:
        lengths = dict(path.lengths)
        for voice, last in self._last.items():
            ends_in_gap = self._voices[voice].ends_in_gap
            options = []
            for length, own in self._lengths(path, last):
                left = bar_length - path.onsets[last] - length.duration
                short = 0 if ends_in_gap else self._gap_cost(voice, False)
                options.append(
                    (
                        own
                        + (
                            self._costs.overrun
                            if left < 0
                            else short
                            if left
                            else self._costs.other_gap * ends_in_gap
                        ),
                        length,
                    )
                )
            own, lengths[last] = min(options, key=lambda option: option[0])
            cost += own
        return Timing(
            list(path.onsets), [lengths[index] for index in sorted(lengths)], bar_length, path.cost + cost
        )

    def _lengths(self, path: _Path, index: int) -> list[tuple[NoteLength, float]]:
        """Those that an event can have at its onset, with their costs."""
        before, first = self._before.get(index), index
        while self._events[first].is_beamed and first in self._before:
            first = self._before[first]
        key = index, path.onsets[index], path.onsets[first], None if before is None else path.lengths[before]
        if key not in self._options:
            self._options[key] = self._priced_lengths(*key)
        return self._options[key]

    def _priced_lengths(
        self, index: int, onset: int, beam_onset: int, previous: NoteLength | None
    ) -> list[tuple[NoteLength, float]]:
        """`previous` is the length that the event before it in its voice was given."""
        event, is_on_grid = self._events[index], is_binary(onset)
        read = event.lengths[0]
        shift = None  # by which the value of the note before it under its beam was changed
        has_changed_tuplet = False
        if previous:
            as_read = self._events[self._before[index]].lengths[0]
            shift = previous.value / as_read.value if event.is_beamed else None
            has_changed_tuplet = previous.in_tuplet != as_read.in_tuplet
        options = []
        for length in event.lengths:
            cost = length.cost
            if shift and (length.value / read.value != shift or length.dots != read.dots):
                cost += self._costs.uneven_beam
            elif shift not in (None, 1):
                cost *= self._costs.same_change
            if length.in_tuplet != read.in_tuplet:
                goes_on = previous and has_changed_tuplet and previous.in_tuplet == length.in_tuplet
                cost += self._costs.tuplet_going_on if goes_on else self._costs.tuplet
                cost += self._costs.odd_tuplet * (length.in_tuplet and not event.in_threes)
            # Only a tuplet's note can begin inside a tuplet.
            if is_on_grid or length.in_tuplet:
                options.append((length, cost + self._syncopation(onset, beam_onset, length)))
        return options or [(read, 2 * _HOPELESS)]

    def _gap_cost(self, voice: int, was_read: bool) -> float:
        return (
            self._costs.other_gap
            if was_read
            else self._costs.gap
            if self._voices[voice].is_alone
            else self._costs.gap_among_voices
        )

    def _syncopation(self, onset: int, start: int, length: NoteLength) -> float:
        """Notes mostly begin on a multiple of their value, and no note or beam runs from off a beat over the next."""
        stop, beat = onset + length.duration, self._beat
        crosses = start % beat and max(start, onset - 1) // beat < (stop - 1) // beat
        off_grid = not length.in_tuplet and length.duration and onset % min(length.value, EIGHTH)
        return self._costs.off_grid * bool(off_grid) + self._costs.over_beat * bool(crosses)


def _misalignments(apart: float) -> tuple[float, float]:
    """The costs of beginning with a note that is so far to the left, and after it. Before it costs 1."""
    # A head gives way sideways to one in its way, by about its own width.
    return min(1, max(0.0, apart - 0.7) * 0.25 + max(0.0, apart - 1.7) * 0.6), min(
        1, max(0.0, 1.1 - apart) * 1.6
    )
