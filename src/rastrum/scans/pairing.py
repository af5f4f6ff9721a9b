"""The systems found on a scan's pages, paired with those into which its edition breaks the score.

Counts cannot tell one four-bar system from another, so the ink in each bar is also compared with its notes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rastrum.corpus.records import Reject
from rastrum.correction.bar_counts import closing_barlines
from rastrum.imaging.crops import STAFF_SPACE, cut
from rastrum.imaging.pages import Page
from rastrum.imaging.png import decode_grey, encode_png
from rastrum.layout.barlines import find_barlines
from rastrum.layout.detector import Detector
from rastrum.layout.model import Box
from rastrum.layout.segmentation import segment_page
from rastrum.layout.straightening import SystemPicture, system_pictures
from rastrum.notation.durations import QUARTER
from rastrum.notation.files import read_scores
from rastrum.notation.model import Event, Measure, Score
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt
from rastrum.scans.samples import ScannedSystem

_LEAST_CORRELATION = 0.7
_UNBROKEN = 0.2  # added to the correlation of a page that goes on where the one before it stopped
Weights = NDArray[np.float64]  # [staff, bar], in square staff spaces

# In staff spaces, and their squares.
_REACH = 2.5  # beyond a staff's lines
_HEAD, _STEM, _BEAM, _ACCIDENTAL, _REST, _CLEF, _METRE = 1.1, 0.5, 1.0, 1.0, 1.0, 5.0, 4.0


@dataclass(frozen=True)
class ScoreSystem:
    """The bars and staves of a score that its edition prints as one system."""

    score: Score  # as printed
    bars: range
    shown: list[int]  # its staves
    index: int  # it leaves a gap before each movement, so that none is the context of the next
    name: str  # of the score's file

    def __str__(self) -> str:
        return f"bars {self.bars.start + 1} to {self.bars.stop} of {self.name}"

    @cached_property
    def drawn_bars(self) -> list[int]:
        """The bars that are drawn, counted within the system. A rest of several bars is drawn as one."""
        measures = self.score.staves[0].measures[self.bars.start : self.bars.stop]
        resting = {bar + n for bar, measure in enumerate(measures) for n in range(1, measure.rest_bars)}
        return [bar for bar in range(len(measures)) if bar not in resting]

    def staves(self, count: int) -> list[int] | None:
        """Which staves a picture with so many shows: all, or those of the instruments that play."""
        if count == len(self.shown):
            return self.shown
        playing = [
            index
            for instrument in self.score.instruments()
            if any(map(self._plays, instrument))
            for index in instrument
            if index in self.shown
        ]
        return playing if count == len(playing) else None

    def has_bars(self, barlines: Sequence[float]) -> bool:
        first = self.score.staves[0].measures[self.bars.start]
        return closing_barlines(barlines, first, len(self.drawn_bars)) is not None

    def music(self, staves: Sequence[int]) -> Score:
        return excerpt(self.score, self.bars, staves)

    def _plays(self, staff: int) -> bool:
        measures = self.score.staves[staff].measures[self.bars.start : self.bars.stop]
        return any(event.notes for measure in measures for event in measure.events())


def read_edition(paths: Sequence[Path]) -> list[ScoreSystem]:
    """The systems of scores that follow each other in one edition."""
    systems: list[ScoreSystem] = []
    for path in paths:
        for score in read_scores(path):
            systems += score_systems(score, path.name, systems[-1].index + 2 if systems else 0)
    return systems


def score_systems(score: Score, name: str, first: int = 0) -> Iterator[ScoreSystem]:
    """The systems of `score`, numbered from `first`. It makes the score printed, which loses its breaks."""
    staves = [staff for staff in score.staves if not staff.hidden]
    layout = [
        (bars, [index for index, staff in enumerate(staves) if not staff.measures[bars.start].hidden])
        for bars in score.systems()
    ]
    make_printed(score)
    for index, (bars, shown) in enumerate(layout, first):
        yield ScoreSystem(score, bars, shown, index, name)


class _FoundSystem(NamedTuple):
    png: bytes  # a whole scan waits in memory
    staves: list[Box]
    box: Box
    barlines: list[float]
    ink: Weights


class _ScannedPage(NamedTuple):
    place: str
    page: int
    systems: list[_FoundSystem]


class _Alignment(NamedTuple):
    worth: float
    starts: tuple[tuple[int, int], ...]  # of each sheet in it: its index, and its first system's in the score


def pair_pages(
    pages: Iterable[Page], edition: Sequence[ScoreSystem], detector: Detector
) -> Iterator[ScannedSystem | Reject]:
    """The systems of the pages that fit, and a reject for each system of the others.

    A page fits whole or not at all: beside a misplaced break, a system can have the right number of wrong bars.
    """
    sheets = [
        sheet for index, page in enumerate(pages) if (sheet := _find_systems(page, index, detector)).systems
    ]
    starts = _align_pages(sheets, edition)
    start = count = 0
    for index, sheet in enumerate(sheets):
        start = starts.get(index, start)
        if index in starts:
            for found, system in zip(sheet.systems, edition[start:], strict=False):
                image = decode_grey(found.png)
                music = system.music(system.staves(len(found.staves)) or [])
                picture = SystemPicture(image, found.staves)
                yield ScannedSystem(
                    picture, music, sheet.page, system.index, found.box, system.score, system.bars
                )
        else:
            reason, detail = _misfit_reason(sheet, edition[start:])
            yield from (
                Reject(reason, f"{sheet.place}: {detail}", count + n) for n in range(len(sheet.systems))
            )
        start, count = start + len(sheet.systems), count + len(sheet.systems)
    if not sheets:
        yield Reject("no_music", "no music was found")


def _find_systems(page: Page, index: int, detector: Detector) -> _ScannedPage:
    layout = segment_page(page.image, detector)
    systems = []
    for picture, system in zip(
        system_pictures(page.image, layout, STAFF_SPACE), layout.to_json()["systems"], strict=True
    ):
        barlines = find_barlines(picture)
        png = encode_png(picture.image)
        systems.append(
            _FoundSystem(png, picture.staves, system["box"], barlines, ink_by_bar(picture, barlines))
        )
    # The files of a folder all have a page 1.
    return _ScannedPage(f"{page.file.name}, page {page.number}", max(index, page.number - 1), systems)


def _align_pages(sheets: Sequence[_ScannedPage], edition: Sequence[ScoreSystem]) -> dict[int, int]:
    """The best choice of places that keeps the pages in order. Either side may have more than the other."""
    chains = {0: _Alignment(0.0, ())}  # the best that ends before each system
    for index, sheet in enumerate(sheets):
        length, longer = len(sheet.systems), {}
        best = chains[0]
        for start in range(len(edition) - length + 1):
            best = max(best, chains.get(start, best))
            if (fit := _fit(sheet, edition[start : start + length])) >= _LEAST_CORRELATION:
                joined = chains.get(start)
                before = max(best, joined._replace(worth=joined.worth + _UNBROKEN)) if joined else best
                longer[start + length] = _Alignment(before.worth + fit, (*before.starts, (index, start)))
        chains |= {stop: max(chain, chains.get(stop, chain)) for stop, chain in longer.items()}
    return dict(max(chains.values()).starts)


def _fit(sheet: _ScannedPage, systems: Sequence[ScoreSystem]) -> float:
    pairs = list(zip(sheet.systems, systems, strict=True))
    if any(difference(len(found.staves), found.barlines, system) for found, system in pairs):
        return -1.0
    ink, notes = [], []
    for found, system in pairs:
        notes.append(expected_ink(system.music(system.staves(len(found.staves)) or []), system.drawn_bars))
        # What stands before an opening repeat sign is part of the first bar.
        spare = len(found.barlines) - len(system.drawn_bars)
        ink.append(np.add.reduceat(found.ink, [0, *range(spare + 1, len(found.barlines))], axis=1))
    return ink_correlation(ink, notes)


def difference(staves: int, barlines: Sequence[float], system: ScoreSystem) -> tuple[str, str] | None:
    """The reason and the detail, where a picture with these cannot show the system."""
    if not system.has_bars(barlines):
        return "bar_count", f"has {len(barlines)} bars, against {len(system.drawn_bars)} in {system}"
    if system.staves(staves) is None:
        return "staff_count", f"has {staves} staves, against {len(system.shown)} in {system}"
    return None


def _misfit_reason(sheet: _ScannedPage, ahead: Sequence[ScoreSystem]) -> tuple[str, str]:
    """Why a page does not fit where it was due."""
    for number, (found, system) in enumerate(zip(sheet.systems, ahead, strict=False), 1):
        if differs := difference(len(found.staves), found.barlines, system):
            return differs[0], f"system {number} {differs[1]}"
    if len(ahead) < len(sheet.systems):
        return "system_count", f"it has {len(sheet.systems)} systems, and the score has {len(ahead)} left"
    return "other_music", f"its notes do not look like those from {ahead[0]} on"


def ink_by_bar(picture: SystemPicture, barlines: Sequence[float]) -> Weights:
    """The ink up to each barline from the one before, without staff lines, slurs and hairpins."""
    weights = []
    for left, top, _, bottom in picture.staves:
        space = (bottom - top) / 4
        strip = cut(picture.image, (0, top - _REACH * space, picture.image.shape[1], bottom + _REACH * space))
        tall = np.ones((round(0.4 * space), 1), np.uint8)
        so_far = np.cumsum(cv2.morphologyEx((strip < 128).astype(np.uint8), cv2.MORPH_OPEN, tall).sum(axis=0))
        starts = np.add([left, *barlines[:-1]], space)
        stops = np.maximum(np.subtract(barlines, space), starts)
        weights.append(
            np.diff(np.interp([starts, stops], np.arange(len(so_far)), so_far), axis=0)[0] / space**2
        )
    return np.array(weights)


def expected_ink(system: Score, bars: Sequence[int]) -> Weights:
    """About the ink that these bars of each staff take."""
    return np.array([[_measure_ink(staff.measures[bar]) for bar in bars] for staff in system.staves])


def ink_correlation(ink: Sequence[Weights], notes: Sequence[Weights]) -> float:
    """The correlation of ink and notes over the bars of a page's systems. Too few bars cannot disagree."""
    a, b = (np.concatenate([np.sqrt(weights).ravel() for weights in side]) for side in (ink, notes))
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 3 and np.ptp(a) and np.ptp(b) else 1.0


def _measure_ink(measure: Measure) -> float:
    signatures = _CLEF * len(measure.clefs) + _ACCIDENTAL * abs(measure.key.fifths if measure.key else 0)
    signatures += _METRE * bool(measure.metre and not measure.metre.hidden)
    return signatures + sum(_event_ink(event) for event in measure.events() if not event.hidden)


def _event_ink(event: Event) -> float:
    if not event.notes:
        return _REST
    beams = max(0, (QUARTER // max(event.value, 1)).bit_length() - 1)
    heads = sum(_HEAD + _ACCIDENTAL * bool(note.accidental) for note in event.notes)
    return (heads + _STEM + _BEAM * beams) * (0.5 if event.grace or event.cue else 1)
