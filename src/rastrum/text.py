"""Bytes to text, for every text file that people write."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from rastrum.errors import RastrumError

# What editors and spreadsheets save. An open choice misreads short Western text as other scripts.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]

# Control characters, and others that XML cannot carry.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def decode_text(data: bytes, name: str) -> str:
    """The text of a file called `name`, without a byte-order mark and with Unix line ends."""
    # Notation is mostly punctuation, which the library's default threshold takes for noise.
    matches = from_bytes(data, cp_isolation=_WIDE if b"\0" in data else _NARROW, threshold=100)
    match = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    if match is None:
        raise RastrumError(f"{name}: not a text file in UTF-8, UTF-16 or Windows-1252")
    # A file that Windows has converted twice has two returns before each line feed.
    return re.sub("\r\r?\n|\r", "\n", str(match).removeprefix("\ufeff"))


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))
