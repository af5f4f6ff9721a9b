"""The pages of one piece, read into one score."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tqdm import tqdm

from rastrum.errors import RastrumError
from rastrum.imaging.crops import heading_box
from rastrum.imaging.pages import Page
from rastrum.layout.detector import Detector
from rastrum.layout.segmentation import segment_page
from rastrum.layout.straightening import system_pictures
from rastrum.notation.labels import read_systems
from rastrum.notation.model import Mark, MarkKind, Reading, Score
from rastrum.recognition.model.pictures import SystemInput
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.recogniser import Recogniser, SystemReading

UNREAD = "[not read]"
# That of a corpus's rows, so that a page takes the way to the network that its training pictures took.
_STAFF_SPACE = 10


@dataclass(frozen=True)
class Transcriber:
    recogniser: Recogniser
    detector: Detector
    params: DecodeParams = field(default_factory=DecodeParams)

    def read(self, pages: Iterable[Page]) -> Reading:
        """One score, with a remark for each page without music, each system not read and each repair."""
        places: list[str] = []
        remarks: list[str] = []
        files: dict[str, None] = {}

        def systems() -> Iterator[SystemInput]:
            for page in tqdm(pages, "Reading", unit=" pages", leave=False, disable=None):
                files[page.file.name] = None
                place = f"{page.file.name}, page {page.number}"
                found = self._systems(page, opens_piece=not places)
                places.extend(f"{place}, system {number}" for number in range(1, len(found) + 1))
                remarks.extend([] if found else [f"{place}: no music was found"])
                yield from found

        readings = self.recogniser.read(systems(), self.params)
        if not readings:
            raise RastrumError(f"{', '.join(files) or 'the input'}: no music was found")
        score, repairs = read_systems([reading.abc for reading in readings])
        remarks += _mark_unread(score, readings, places)
        score.source = f"Machine-read by Rastrum from {', '.join(files)}, and not proofread."
        return Reading(score, remarks + repairs)

    def _systems(self, page: Page, opens_piece: bool) -> list[SystemInput]:
        layout = segment_page(page.image, self.detector)
        return [
            SystemInput(
                picture.image,
                _STAFF_SPACE,
                picture.staves,
                heading_box(picture.image, picture.staves[0], _STAFF_SPACE)
                if opens_piece and not number
                else None,
            )
            for number, picture in enumerate(system_pictures(page.image, layout, _STAFF_SPACE))
        ]


def _mark_unread(score: Score, readings: list[SystemReading], places: list[str]) -> list[str]:
    """Write a warning above each system that gave nothing or was cut off, where a proofreader will see it."""
    remarks = []
    first_bar = 0
    for reading, place in zip(readings, places, strict=True):
        alone = read_systems([reading.abc]).score
        if not reading.complete or not alone.has_music:
            cause = "nothing could be read" if reading.complete else "its reading was cut off"
            remarks.append(f"{place} (from bar {first_bar + 1}): {cause}; it is marked {UNREAD}")
            top = next(staff for staff in score.staves if not staff.measures[first_bar].hidden)
            top.measures[first_bar].marks.insert(0, Mark(0, MarkKind.WORDS, UNREAD, above=True))
        first_bar += alone.bar_count
    return remarks
