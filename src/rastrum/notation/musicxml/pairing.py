"""The two ends of a part's slurs and lines. MusicXML links them by small numbers, which it uses again and again."""

from collections.abc import Iterator
from typing import NamedTuple

from rastrum.notation.model import Event, Mark, MarkKind, Staff


class _SlurEnd(NamedTuple):
    number: str
    starts: bool
    bar: int
    voice: str
    event: Event

    def moment(self) -> tuple[int, int, bool]:
        return self.bar, self.event.onset, not self.event.grace


class _LineEnd(NamedTuple):
    key: str
    bar: int
    staff: int
    mark: Mark

    def moment(self) -> tuple[int, int]:
        return self.bar, self.mark.onset


class Pairing:
    def __init__(self, slur_numbers: Iterator[int]) -> None:
        self._slur_numbers = slur_numbers
        self._slur_ends: list[_SlurEnd] = []
        self._line_ends: list[_LineEnd] = []

    def add_slur_ends(self, ends: list[tuple[str, str]], bar: int, voice: str, event: Event) -> None:
        for kind, number in sorted(ends, reverse=True):  # stops first
            if kind in ("start", "stop"):
                self._slur_ends.append(_SlurEnd(number, kind == "start", bar, voice, event))

    def add_line_end(self, key: str, bar: int, staff: int, mark: Mark) -> None:
        self._line_ends.append(_LineEnd(key, bar, staff, mark))

    def finish(self, staves: list[Staff]) -> None:
        self._pair_slurs()
        self._pair_lines(staves)

    def _pair_slurs(self) -> None:
        """In the order of the file, where a slur between two voices may stop before it starts."""
        starts: dict[str, list[_SlurEnd]] = {}
        early_stops: dict[str, _SlurEnd] = {}
        for end in self._slur_ends:
            waiting = starts.setdefault(end.number, [])
            if end.starts:
                stop = early_stops.pop(end.number, None)
                if stop and stop.bar == end.bar and end.moment() < stop.moment():
                    self._link(end.event, stop.event)
                else:
                    waiting[:] = [*(start for start in waiting if start.voice != end.voice), end]
                continue
            earlier = [
                start for start in waiting if start.voice == end.voice and start.event is not end.event
            ]
            earlier = earlier or [start for start in waiting if start.moment() < end.moment()]
            if earlier:
                waiting[:] = [other for other in waiting if other is not earlier[-1]]
                self._link(earlier[-1].event, end.event)
            else:
                early_stops[end.number] = end

    def _link(self, start: Event, stop: Event) -> None:
        slur = next(self._slur_numbers)
        start.slur_starts += (slur,)
        stop.slur_stops += (slur,)

    def _pair_lines(self, staves: list[Staff]) -> None:
        """As for slurs. Both ends go to the staff of the start, and only a pedal mark stands without a stop."""

        def place(end: _LineEnd, start: _LineEnd) -> None:
            end.mark.text = start.mark.text
            staves[start.staff].measures[end.bar].marks.append(end.mark)

        def link(start: _LineEnd, stop: _LineEnd) -> None:
            if start.moment() < stop.moment():
                for end in (stop,) if start.mark.text == "pedal" else (start, stop):
                    place(end, start)

        starts: dict[str, list[_LineEnd]] = {}
        early_stops: dict[str, _LineEnd] = {}
        for end in self._line_ends:
            waiting = starts.setdefault(end.key, [])
            if end.mark.kind is MarkKind.LINE_START:
                if end.mark.text == "pedal":
                    place(end, end)
                stop = early_stops.pop(end.key, None)
                if stop and stop.bar == end.bar and end.moment() <= stop.moment():
                    link(end, stop)
                else:
                    waiting.append(end)
            elif waiting:
                start = _nearest(waiting, end)
                link(start, end)
                # An older start with this number never got its stop, and must not take a stray one.
                waiting[:] = [
                    other
                    for other in waiting
                    if other.staff != start.staff or other.moment() > start.moment()
                ]
            else:
                early_stops[end.key] = end


def _nearest(starts: list[_LineEnd], stop: _LineEnd) -> _LineEnd:
    """The start that a stop closes: the latest before it, on its own staff if there is one."""
    earlier = [start for start in starts if start.moment() < stop.moment()] or starts
    return max(earlier, key=lambda start: (start.staff == stop.staff, start.moment()))
