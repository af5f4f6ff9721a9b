"""Pictures of systems with their music, whichever source they come from."""

from collections.abc import Iterable
from typing import NamedTuple

from rastrum.corpus.records import Reject
from rastrum.layout.model import Box
from rastrum.layout.straightening import SystemPicture
from rastrum.notation.model import Score


class ScannedSystem(NamedTuple):
    picture: SystemPicture
    music: Score  # one system's excerpt of a score that `make_printed` has been through
    page: int  # from 0
    system_index: int  # a row is the context of the one with the next index
    box: Box = (0.0, 0.0, 1.0, 1.0)  # in fractions of the page
    whole: Score | None = None  # the score that `music` is an excerpt of
    bars: range = range(0)  # of that score
    model_labelled: bool = False  # `music` is what a recogniser read, and no score's


class Piece(NamedTuple):
    """One scan of one score. Its samples are taken once, in their order."""

    score_id: str
    work_id: str
    split: str
    source: str  # the collection's name, a slash, and the file's
    licence: str
    credit: str
    samples: Iterable[ScannedSystem | Reject]
    notice: str = ""  # what its scores say of their rights
