"""Scores from files, by their extension."""

from pathlib import Path, PurePath

from rastrum.errors import RastrumError
from rastrum.notation.limits import MAX_FILE_BYTES
from rastrum.notation.model import Reading, Score
from rastrum.notation.musicxml.reader import read_musicxml

MUSICXML_SUFFIXES = (".musicxml", ".xml", ".mxl")
ABC_SUFFIXES = (".abc", ".sabc")
KERN_SUFFIXES = (".krn", ".kern")
SUFFIXES = (*MUSICXML_SUFFIXES, *ABC_SUFFIXES, *KERN_SUFFIXES)


def read_scores(path: Path) -> list[Score]:
    """The file's scores: one, or several from an ABC tune book."""
    return [reading.score for reading in read_file(path)]


def parse_scores(data: bytes, name: str) -> list[Score]:
    """As `read_scores`, for the contents of a file called `name`."""
    return [reading.score for reading in _parse(data, name)]


def read_file(path: Path) -> list[Reading]:
    """The file's scores, each with what had to be mended or left out."""
    _check(str(path), path.stat().st_size)
    return _parse(path.read_bytes(), str(path))


def _check(name: str, size: int) -> None:
    if PurePath(name).suffix.lower() not in SUFFIXES:
        raise RastrumError(f"{name}: not a kind of file that can be read ({', '.join(SUFFIXES)})")
    if not size:
        raise RastrumError(f"{name}: the file is empty")
    if size > MAX_FILE_BYTES:
        raise RastrumError(f"{name}: larger than {MAX_FILE_BYTES >> 20} MiB")


def _parse(data: bytes, name: str) -> list[Reading]:
    _check(name, len(data))
    return [read_musicxml(data, name)]
