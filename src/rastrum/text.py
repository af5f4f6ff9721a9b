"""Bytes to text, for every text file that people write."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from rastrum.errors import RastrumError

# What editors and spreadsheets save. An open choice misreads short Western text as other scripts.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Files that declare one of these often hold Windows-1252's quotes and dashes.
_WESTERN = re.compile(r"(?i)utf.?8|(us.)?ascii|iso.?8859.1|latin.?1")

# Control characters, and others that XML cannot carry.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def decode_text(data: bytes, name: str, charset: str | None = None) -> str:
    """The text of a file called `name`, without a byte-order mark and with Unix line ends.

    `charset` is the one that the file declares. Editors save as UTF-8 whatever it says, so that comes first.
    """
    narrow = charset if charset and not _WESTERN.fullmatch(charset) else "Windows-1252"
    # Notation is mostly punctuation, which the library's default threshold takes for noise.
    matches = from_bytes(data, cp_isolation=_WIDE if b"\0" in data else ["utf_8", narrow], threshold=100)
    match = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    if match is None:
        raise RastrumError(f"{name}: not a text file in UTF-8, UTF-16 or {narrow}")
    # A file that Windows has converted twice has two returns before each line feed.
    return re.sub("\r\r?\n|\r", "\n", str(match).removeprefix("\ufeff"))


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))
