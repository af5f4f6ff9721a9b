"""Where on a staff a moment of its music stands, by its notes' places, or else by barlines and usual spacing."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rastrum.correction.bar_counts import closing_barlines
from rastrum.imaging.crops import STAFF_SPACE, Edges
from rastrum.notation.durations import QUARTER
from rastrum.notation.model import Measure, Score
from rastrum.notation.signatures import drawn_bars

# In staff spaces.
_CLEF, _ACCIDENTAL, _METRE, _INSET = 4.0, 1.0, 2.8, 1.2
_HALF_HEAD = 0.6
_QUARTER = 3.5  # the room after a crotchet; it grows with the square root of a note's length

Moment = tuple[int, int]  # bar and onset


class Ruler:
    def __init__(self, system: Score, staff: Edges, barlines: Sequence[float]) -> None:
        columns = list(zip(*(own.measures for own in system.staves), strict=True))
        onsets = {own.start: _onsets(columns[own.start]) for own in drawn_bars(system)}
        self._beats = {bar: [onset / QUARTER for onset in own] for bar, own in onsets.items()}
        rooms = {bar: _QUARTER * np.sqrt(np.diff(own)) for bar, own in self._beats.items()}
        leads = {bar: _lead(columns[bar][0], not bar) for bar in onsets}
        ends = closing_barlines(barlines, columns[0][0], len(onsets)) or []
        self.is_exact = bool(ends)
        if not self.is_exact:
            shares = np.cumsum([leads[bar] + room.sum() for bar, room in rooms.items()])
            ends = list(staff[0] + (staff[2] - staff[0]) * shares / shares[-1])
        self._onsets = onsets
        self._spans = dict(zip(onsets, pairwise([staff[0], *ends]), strict=True))
        self._places = {}
        for bar, (left, right) in self._spans.items():
            start = min(left + leads[bar] * STAFF_SPACE, right - STAFF_SPACE)
            self._places[bar] = start + (right - start) * np.cumsum([0, *rooms[bar]]) / rooms[bar].sum()
            if known := _note_places(columns[bar]):
                known[onsets[bar][-1]] = right
                times = sorted(known)
                xs = np.maximum.accumulate([known[time] for time in times])
                self._places[bar] = np.interp(self._beats[bar], [time / QUARTER for time in times], xs)

    @property
    def bars(self) -> list[int]:
        """Those that are drawn: a rest of several bars is one."""
        return list(self._onsets)

    def x(self, bar: int, onset: int) -> float:
        bar = max(own for own in self._onsets if own <= bar)
        return float(np.interp(onset / QUARTER, self._beats[bar], self._places[bar]))

    def is_outside(self, bar: int, x: float) -> bool:
        """Whether the barlines show that a text which starts at `x` is another bar's."""
        left, right = self._spans.get(bar, (x, x))
        return self.is_exact and not left - 2 * STAFF_SPACE < x < right + STAFF_SPACE / 2

    def start(self, bar: int) -> float:
        return self._spans[bar][0]

    def end(self, bar: int) -> float:
        return self._spans[bar][1]

    def bar_from(self, x: float) -> int:
        """The bar that starts nearest. The first starts anywhere before its first note."""
        return 0 if x < self.x(0, 0) else min(self.bars, key=lambda bar: abs(self.start(bar) - x))

    def moment_at(self, x: float) -> Moment:
        """The note or rest at which a text that starts at `x` stands."""
        return min(self.moments(), key=lambda moment: abs(self.x(*moment) - x - STAFF_SPACE / 2))

    def length(self, bar: int) -> int:
        return self._onsets[bar][-1]

    def moments(self) -> list[Moment]:
        """At which a note or rest starts."""
        return [(bar, onset) for bar, onsets in self._onsets.items() for onset in onsets[:-1]]


def _onsets(column: Sequence[Measure]) -> list[int]:
    """With the bar's end."""
    events = [event for measure in column for event in measure.events()]
    end = max((event.onset + event.duration for event in events), default=0) or 4 * QUARTER
    return sorted({0, end, *(event.onset for event in events)})


def _note_places(column: Sequence[Measure]) -> dict[int, float]:
    """By onset, the left edge of the notes and rests that were read with a place."""
    found = defaultdict(list)
    for event in (
        event for measure in column for event in measure.events() if event.value and not event.grace
    ):
        for place in event.places():
            found[event.onset].append(place.x - _HALF_HEAD * STAFF_SPACE)
    return {onset: float(np.median(xs)) for onset, xs in found.items()}


def _lead(measure: Measure, opens_system: bool) -> float:
    """From a bar's start to its first note."""
    key = abs(measure.key.fifths) if measure.key else 0
    signs = _CLEF * opens_system + _ACCIDENTAL * key + _METRE * bool(measure.metre)
    return _INSET + signs + 1.5 * measure.repeat_start
