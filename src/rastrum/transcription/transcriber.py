"""Pages, read on all cores and finished in their order. Only the few in hand are kept as pictures."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from rastrum.cores import map_on_cores
from rastrum.correction.bar_counts import closing_barlines, cut_surplus
from rastrum.errors import RastrumError
from rastrum.garbage import return_freed_memory
from rastrum.imaging.crops import STAFF_SPACE, Grey
from rastrum.imaging.pages import Page
from rastrum.layout.corrections import Corrections
from rastrum.layout.detector import Detector
from rastrum.layout.model import PageLayout
from rastrum.layout.segmentation import segment_page
from rastrum.layout.straightening import SystemPicture
from rastrum.lettering.chords import without_chords
from rastrum.lettering.layer import TextLayer
from rastrum.lettering.letterer import DraftSystem, Letterer
from rastrum.lettering.lyrics import Singers
from rastrum.lettering.surroundings import OnPage
from rastrum.notation.abc.reader import Draft
from rastrum.notation.labels import draft_system
from rastrum.notation.model import Score
from rastrum.notation.signatures import drawn_bars
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.onnx_engine import OnnxEngine
from rastrum.recognition.reading.recogniser import Recogniser, ScoreMemory, SystemReading
from rastrum.subprocesses import usable_cores
from rastrum.transcription.assembly import assemble
from rastrum.transcription.numbers import use_numbers
from rastrum.transcription.paper import measure_paper
from rastrum.transcription.pieces import opens_piece
from rastrum.transcription.remarks import page_notices, page_remarks
from rastrum.transcription.results import (
    MissingPage,
    ReadPage,
    ReadSystem,
    SystemScan,
    Transcription,
    systems_of,
)
from rastrum.transcription.signs import read_signs
from rastrum.transcription.systems import FoundSystem, find_systems

# Eight greys make a PNG as small as a WebP of them all, in a fifteenth of the time.
_FEW_GREYS = (np.arange(256) // 32 * 255 // 7).astype(np.uint8)
MOST_WORKERS = 8  # this process opens and joins all pages, and could keep no more of them busy


class _LonePage(NamedTuple):
    """A page, as far as it can be read without those before it."""

    read: ReadPage
    layout: PageLayout
    found: list[FoundSystem]
    drafts: list[DraftSystem]
    layers: list[TextLayer]


@dataclass(frozen=True)
class Transcriber:
    """The networks that read a page, and their settings. `load_transcriber` gives the shipped ones."""

    recogniser: Recogniser
    detector: Detector
    params: DecodeParams = field(default_factory=DecodeParams)
    segment: Callable[[Grey, Detector], PageLayout] = segment_page
    letterer: Letterer | None = None  # without one, text stays as the recogniser wrote it
    corrections: Corrections | None = None  # boxes that overrule `segment`
    workers: int | None = None  # pages that are read at once; by default one for each core

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise RastrumError("the number of workers must be above 0")

    @property
    def cores(self) -> int:
        """How many it may keep busy."""
        return self.workers or min(usable_cores(), MOST_WORKERS)

    def read(self, pages: Iterable[Page], scans: bool = False) -> Transcription:
        """All the pages as one score. With `scans`, its systems keep their pictures for the review page."""
        read = list(self.read_pages(pages, scans))
        return assemble(systems_of(read), page_remarks(read), self.params.costs)

    def read_pages(
        self, pages: Iterable[Page | MissingPage], scans: bool = False
    ) -> Iterator[ReadPage | MissingPage]:
        """The systems of each page of one score, as they were read and before they are joined."""
        memory = self.recogniser.new_memory(self.params)
        last, singers = None, Singers()
        workers = self.cores if self._travels and not memory else 1
        # Pages that are drawn ahead cannot know whether music comes before them. Most have some.
        marked = ((page, not last and (workers == 1 or not number)) for number, page in enumerate(pages))
        with closing(map_on_cores(partial(self._read_alone, memory, scans), marked, workers)) as lone_pages:
            for lone in lone_pages:
                if isinstance(lone, MissingPage):
                    yield lone
                    continue
                read = self._finish(lone, last, singers)
                last = read.systems[-1] if read.systems else last
                yield read

    @property
    def _travels(self) -> bool:
        """Whether other processes would read alike. PyTorch, and a caller's own parts, stay in this one."""
        parts = self.recogniser, getattr(self.recogniser, "engine", None), self.detector, self.letterer
        are_ours = list(map(type, parts)) == [Recogniser, OnnxEngine, Detector, Letterer]
        return are_ours and self.segment is segment_page

    def _read_alone(
        self, memory: ScoreMemory | None, scans: bool, marked: tuple[Page | MissingPage, bool]
    ) -> _LonePage | MissingPage:
        page, is_first = marked
        if isinstance(page, MissingPage):
            return page
        return_freed_memory()
        corrected = self.corrections.layout(page, self.detector) if self.corrections else None
        layout = corrected or self.segment(page.image, self.detector)
        found = find_systems(page.image, layout)
        arounds = [OnPage(own.picture, page, layout, own.region) for own in found]
        inputs = [own.for_recogniser(is_first and not self.letterer and own is found[0]) for own in found]
        usual, early = [not position for position in range(len(found))], None
        with ThreadPoolExecutor(1) as beside:
            if letterer := self.letterer:
                if is_first and self.cores > 1:  # the other cores have no page yet
                    early = beside.submit(letterer.read_layers, arounds, usual)
                inputs = [
                    replace(own, image=without_chords(own.image, own.staves[0], letterer.reader))
                    for own in inputs
                ]
            readings = self.recogniser.read(inputs, self.params, memory)
        systems = self._systems(page, found, readings, is_first, scans)
        drafts = [
            DraftSystem(own.draft.score, around, own.bar_ends, own.opens_piece)
            for own, around in zip(systems, arounds, strict=True)
        ]
        headings = [own.opens_piece for own in systems]
        layers = early.result() if early and headings == usual else []
        if letterer and not layers:
            layers = letterer.read_layers(arounds, headings)
        notices = page_notices(layout, lacks_boxes=bool(self.corrections and not corrected))
        return _LonePage(ReadPage(page.file, page.number, systems, notices), layout, found, drafts, layers)

    def _systems(
        self, page: Page, found: list[FoundSystem], readings: list[SystemReading], is_first: bool, scans: bool
    ) -> list[ReadSystem]:
        systems: list[ReadSystem] = []
        for own, reading in zip(found, readings, strict=True):
            before = systems[-1].draft if systems else None
            draft = self._draft(reading, own, before.unit if before else None)
            own.mark_drums(draft.score)
            opens = opens_piece(before.score if before else None, draft.score, own.is_indented)
            failure = "" if draft.score.has_music else "nothing could be read"
            read = ReadSystem(
                page.file,
                page.number,
                len(systems) + 1,
                draft,
                reading.confidences,
                failure if reading.complete else "its reading was cut off",
                opens or (is_first and not before),
                _scan(own.picture) if scans else None,
                reading.staves,
                _bar_ends(reading, draft.score, own.barlines),
                doubts=own.doubts(reading, draft.score),
            )
            systems.append(read)
        return systems

    def _finish(self, lone: _LonePage, last: ReadSystem | None, singers: Singers) -> ReadPage:
        """The page in its turn, after the `last` system so far."""
        page, layout, found, drafts, layers = lone
        systems = page.systems
        if systems:
            opens = not last or opens_piece(last.draft.score, drafts[0].score, found[0].is_indented)
            if opens != systems[0].opens_piece:  # so its words were not sought in the right places
                systems[0], drafts[0] = (
                    replace(systems[0], opens_piece=opens),
                    replace(drafts[0], has_heading=opens),
                )
                layers = []
        numbers = self.letterer.reread_page(drafts, singers, layers) if self.letterer else None
        for position, (draft, own) in enumerate(zip(drafts, found, strict=True)):
            read_signs(draft)
            if numbers:
                systems[position] = use_numbers(
                    systems[position], numbers[position], own.picture.staves, own.barlines
                )
            measure_paper(draft.score, layout, position)
        return page

    def _draft(self, reading: SystemReading, found: FoundSystem, unit: int | None) -> Draft:
        places = [voice for staff in reading.staves for voice in staff.voices or [[]]]
        revise = partial(cut_surplus, inked=len(found.barlines), costs=self.params.costs)
        return draft_system(reading.abc, unit, revise, places)


def _bar_ends(reading: SystemReading, system: Score, barlines: list[float]) -> list[float]:
    """One for each drawn bar, or none: from the staves that were read with that many, or else from the ink."""
    count = len(drawn_bars(system))
    agreeing = [staff.barlines for staff in reading.staves if len(staff.barlines) == count]
    if agreeing or not count:
        return [median(ends) for ends in zip(*agreeing, strict=True)]
    return closing_barlines(barlines, system.staves[0].measures[0], count) or []


def _scan(picture: SystemPicture) -> SystemScan:
    # A page's last system comes with all the paper below it.
    image = picture.image[: round(picture.staves[-1][3] + 8 * STAFF_SPACE)]
    _, png = cv2.imencode(".png", cv2.LUT(image, _FEW_GREYS))
    height, width = image.shape
    return SystemScan(png.tobytes(), width, height, picture.staves)
