"""Scores from files, by their extension."""

import re
from pathlib import Path, PurePath

from rastrum.errors import RastrumError, naming
from rastrum.notation.abc.books import declared_charset, split_tunes
from rastrum.notation.abc.reader import NO_MUSIC, read_abc
from rastrum.notation.kern.reader import read_kern
from rastrum.notation.labels import read_systems, split_systems
from rastrum.notation.limits import MAX_FILE_BYTES
from rastrum.notation.lmxe.reader import read_lmxe
from rastrum.notation.model import Reading, Score
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.text import decode_text

MUSICXML_SUFFIXES = (".musicxml", ".xml", ".mxl")
ABC_SUFFIXES = (".abc", ".sabc")
KERN_SUFFIXES = (".krn", ".kern")
LMXE_SUFFIXES = (".lmxe", ".plmxe", ".rlmxe", ".lmx")
SUFFIXES = (*MUSICXML_SUFFIXES, *ABC_SUFFIXES, *KERN_SUFFIXES, *LMXE_SUFFIXES)


def read_scores(path: Path) -> list[Score]:
    """The file's scores: one, or several from an ABC tune book."""
    return [reading.score for reading in read_file(path)]


def parse_scores(data: bytes, name: str) -> list[Score]:
    """As `read_scores`, for the contents of a file called `name`."""
    return [reading.score for reading in parse_readings(data, name)]


def read_file(path: Path) -> list[Reading]:
    """The file's scores, each with what had to be mended or left out."""
    check_file(str(path), path.stat().st_size)
    return parse_readings(path.read_bytes(), str(path))


def check_file(name: str, size: int) -> None:
    if PurePath(name).suffix.lower() not in SUFFIXES:
        raise RastrumError(f"{name}: not a kind of file that can be read ({', '.join(SUFFIXES)})")
    if not size:
        raise RastrumError(f"{name}: the file is empty")
    if size > MAX_FILE_BYTES:
        raise RastrumError(f"{name}: larger than {MAX_FILE_BYTES >> 20} MiB")


def score_text(data: bytes, name: str) -> str:
    """The text of a score file, in the character set that ABC may declare."""
    return decode_text(data, name, declared_charset(data) if name.lower().endswith(ABC_SUFFIXES) else None)


def parse_readings(data: bytes, name: str) -> list[Reading]:
    """As `read_file`, for the contents of a file called `name`."""
    check_file(name, len(data))
    suffix = PurePath(name).suffix.lower()
    if suffix in MUSICXML_SUFFIXES:
        return [read_musicxml(data, name)]
    text = score_text(data, name)
    with naming(name):
        if suffix in LMXE_SUFFIXES:
            score, repairs = read_lmxe(text)
            if suffix != ".lmx" and not re.search(r"(?m)^[ \t]*---", text):
                repairs.append("the file may be cut off: no --- line ends its music")
            return [Reading(score, repairs)]
        return [read_kern(text)] if suffix in KERN_SUFFIXES else _read_tunes(text)


def _read_tunes(text: str) -> list[Reading]:
    if not re.search(r"(?m)^[ \t]*[XKV]:", text):
        raise RastrumError("not ABC: no line starts with X:, K: or V:")
    readings = [
        read_systems(labels) if (labels := split_systems(tune)) else read_abc(tune)
        for tune in split_tunes(text)
    ]
    with_music = [reading for reading in readings if NO_MUSIC not in reading.repairs]
    if not with_music:
        raise RastrumError(NO_MUSIC)
    with_music[0].repairs.extend(
        f"left out tune {number}, in which {NO_MUSIC}"
        for number, reading in enumerate(readings, 1)
        if NO_MUSIC in reading.repairs
    )
    return with_music
