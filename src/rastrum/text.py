"""Bytes to text, for every text file that people write."""

from pathlib import Path

from charset_normalizer import from_bytes

from rastrum.errors import RastrumError

# What editors and spreadsheets save. An open choice misreads short Western text as other scripts.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode_text(data: bytes, name: str) -> str:
    """The text of a file called `name`, without a byte-order mark and with Unix line ends."""
    # Notation is mostly punctuation, which the library's default threshold takes for noise.
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100).best()
    if match is None:
        raise RastrumError(f"{name}: not a text file in UTF-8, UTF-16 or Windows-1252")
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))
