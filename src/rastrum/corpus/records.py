"""The small records that pass between the steps of a build."""

from typing import NamedTuple

from rastrum.corpus.simplifications import Simplified
from rastrum.errors import one_line
from rastrum.notation.model import Score

# Reasons for leaving a score out on purpose. All others count against the error budget.
DELIBERATE = frozenset({"duplicate", "not_sampled", "pdmx_subset"})


def real_names(score: Score) -> tuple[str, str]:
    """A score's title with its subtitles, and its composers, each as one line."""
    return one_line("; ".join(score.titles) or score.work), one_line("; ".join(score.composers))


class Rejected(NamedTuple):
    """A line of rejects.jsonl."""

    source: str
    reason: str
    detail: str
    variant: int | None = None
    system_index: int | None = None  # None for a whole score


class Reject(NamedTuple):
    """Why a system or a whole score is left out, from code that does not know which score it is."""

    reason: str
    detail: str
    system_index: int | None = None  # None for the whole score

    def of(self, score_id: str, variant: int) -> Rejected:
        return Rejected(score_id, self.reason, one_line(self.detail), variant, self.system_index)


class Origin(NamedTuple):
    """What a source knows about one of its files."""

    source: str  # the source's name, then the path inside it
    licence: str = ""
    credit: str = ""
    title: str = ""
    composer: str = ""
    group: str = ""  # shared by the files that the source itself takes for one work
    aliases: tuple[str, ...] = ()  # further ids by which a benchmark may list it
    place: str = ""  # for a file that is a source by itself, a path that holds its folder


class SourceFile(NamedTuple):
    origin: Origin
    data: bytes


class CatalogueEntry(NamedTuple):
    """A parsed score in the catalogue."""

    score_id: str
    source: str
    licence: str
    credit: str
    rights: str  # the score's own notice
    aliases: list[str]
    keys: list[str]  # scores that share one are one work
    content: str  # the same for duplicates
    sketch: str  # shares numbers with editions, parts and transpositions
    notes: int
    bars: int
    bundle: str = ""  # the zip in the cache that holds it
    member: str = ""  # its name there, which changes with its file's bytes
    title: str = ""
    composer: str = ""
    simplified: Simplified | None = None

    @property
    def collection(self) -> str:
        return self.source.partition("/")[0]


class Engraving(NamedTuple):
    """One variant of one score, as planned."""

    score_id: str
    work_id: str
    variant: int
    source: str
    licence: str
    credit: str
    bundle: str
    member: str
    notes: int
    bars: int
    pages: int = 0  # how many whole pages to keep
    notice: str = ""
    title: str = ""
    composer: str = ""
    simplified: Simplified | None = None  # before its variations

    @property
    def collection(self) -> str:
        return self.source.partition("/")[0]

    @property
    def cost(self) -> int:
        """The work of engraving it, in notes. Even a short tune has a page to be laid out and drawn."""
        return self.notes + 200
