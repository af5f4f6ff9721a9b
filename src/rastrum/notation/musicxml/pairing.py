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
        """Both ends go to the staff of the start. Only a pedal mark can stand without its stop."""
        open_lines: dict[str, list[_LineEnd]] = {}
        in_time = sorted(
            self._line_ends, key=lambda end: (end.bar, end.mark.onset, end.mark.kind is MarkKind.LINE_START)
        )
        for end in in_time:
            waiting = open_lines.setdefault(end.key, [])
            if end.mark.kind is MarkKind.LINE_START:
                waiting.append(end)
                if end.mark.text == "pedal":
                    staves[end.staff].measures[end.bar].marks.append(end.mark)
            elif waiting:
                start = ([other for other in waiting if other.staff == end.staff] or waiting)[-1]
                waiting[:] = [other for other in waiting if other is not start]
                end.mark.text = start.mark.text
                measures = staves[start.staff].measures
                if start.mark.text != "pedal":
                    measures[start.bar].marks.append(start.mark)
                measures[end.bar].marks.append(end.mark)
