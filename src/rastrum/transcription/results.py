"""What reading gives: each system as it was read, and the score that they make."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rastrum.correction.ink import PlacedStaff
from rastrum.notation.abc.reader import Draft
from rastrum.notation.convert import save
from rastrum.notation.labels import draft_system
from rastrum.notation.model import Score
from rastrum.subprocesses import usable_cores
from rastrum.transcription.evidence import BarEvidence, DoubtfulNote


class SystemScan(NamedTuple):
    """A system's picture, kept for the review page."""

    png: bytes
    width: int
    height: int
    staves: list[tuple[float, float, float, float]]


@dataclass(frozen=True)
class ReadSystem:
    """One system as the recogniser read it."""

    file: Path
    page: int
    number: int  # on its page, from 1
    draft: Draft  # `assemble` uses it up
    confidences: Sequence[Sequence[float]] = ()  # by its own staves and bars
    failure: str = ""  # why it counts as not read
    opens_piece: bool = False
    scan: SystemScan | None = None
    ink: Sequence[PlacedStaff] = ()  # by its own staves, where the network finds symbols
    bar_ends: Sequence[float] = ()  # of each drawn bar, if known; in pixels of its picture
    is_missing: bool = False  # it only stands for pages that could not be opened
    printed_bar: int | None = None  # the number over its first clef
    doubts: Sequence[str] = ()  # about its structure, each a clause such as "it may be two systems"
    drawn: Sequence[int] = ()  # the first of its bars in each drawn one; `assemble` notes them

    @property
    def place(self) -> str:
        return "an input" if self.is_missing else f"{self.file.name}, page {self.page}, system {self.number}"


class ReadPage(NamedTuple):
    file: Path
    number: int  # from 1
    systems: list[ReadSystem]
    notices: list[str]  # what is to be said of it, such as what was left out


class MissingPage(NamedTuple):
    """A file or page that could not be opened."""

    error: Exception


def systems_of(pages: Iterable[ReadPage | MissingPage]) -> list[ReadSystem]:
    """The systems of one score, in which one empty bar stands for each run of missing pages."""
    systems: list[ReadSystem] = []
    for page in pages:
        if isinstance(page, ReadPage):
            systems += page.systems
        elif not (systems and systems[-1].is_missing):
            gap = ReadSystem(
                Path(), 0, 0, draft_system(""), failure="it could not be opened", is_missing=True
            )
            systems.append(gap)
    return systems


class PlacedSystem(NamedTuple):
    read: ReadSystem
    bars: range  # of the score, from 0
    staves: list[int]  # those of the score that it shows


class Doubt(NamedTuple):
    """One staff's bar that a proofreader should look at."""

    bar: int
    staff: int
    confidence: float
    reasons: list[str]  # beyond the recogniser's own doubt
    notes: Sequence[DoubtfulNote] = ()  # the very noteheads and rests, as far as the ink points to any


@dataclass(frozen=True, repr=False)
class Transcription:
    """A score that was read from pages, with what is doubtful in it. Staves and bars count from 0."""

    score: Score
    remarks: list[str]
    systems: list[PlacedSystem]
    confidences: list[list[float]]  # by staff and bar, from 0 to 1
    doubts: list[Doubt]  # in reading order
    evidence: Mapping[tuple[int, int], BarEvidence] = field(default_factory=dict)  # by bar and staff

    @property
    def holds_music(self) -> bool:
        """Whether a system was read to its end with a note in it, or with a bar that is beyond doubt.

        Ruled paper and tables pass for staves, and give nothing, doubtful rests, or a reading without end.
        """
        bars = {bar for system in self.systems if not system.read.failure for bar in system.bars}
        measures = (staff.measures[bar] for staff in self.score.staves for bar in bars)
        has_notes = any(event.notes for measure in measures for event in measure.events())
        return has_notes or not bars <= {doubt.bar for doubt in self.doubts}

    def save(self, path: str | Path, chords: str | None = None) -> list[str]:
        """Write the score in the format that the extension of `path` names, or with `.html` its review page.

        `chords` names the way to spell chord symbols. Returns remarks on what the format cannot hold.
        """
        if (path := Path(path)).suffix.lower() != ".html":
            return save(self.score, path, chords)
        from rastrum.transcription.review.page import write_review

        write_review(self, path, path.stem.removesuffix(".review"), usable_cores())
        return []

    def __repr__(self) -> str:
        title = f"{self.score.titles[0]!r}, " if self.score.titles else ""
        counts = f"staves={len(self.score.staves)}, bars={self.score.bar_count}, doubts={len(self.doubts)}"
        return f"<Transcription {title}{counts}>"

    def _repr_html_(self) -> str:
        from rastrum.transcription.review.page import notebook_html

        return notebook_html(self)
