"""A collection's table: a row for each input, for spreadsheets and for programs."""

import csv
import io
import os
import re
from collections.abc import Iterable

from rastrum.transcription.collection.receipts import Receipt

TABLE = "transcribed.csv"

_COUNTS = ("pages", "bars", "doubtful_bars", "unread_systems")
_LONGEST_CELL = 30_000  # Excel holds 32,767 characters
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
# A folder's name may pass for a number, a date or a truth value. A file's extension prevents that.
_VALUE = re.compile(r"(?is)(?!.*\.[a-z]{2})(.*\d|true$|false$)")


def table_bytes(receipts: Iterable[Receipt]) -> bytes:
    """CSV in UTF-8, with the mark by which Excel knows that."""
    text = io.StringIO()
    rows = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    rows.writerow(["file", "status", "scores", *_COUNTS, "failures", "remarks"])
    for own in receipts:
        counts = (getattr(own, name) for name in _COUNTS)
        scores = "\n".join(map(_path, own.scores))
        rows.writerow(
            [_path(own.file), own.status, scores, *counts, *map(_text, (own.failures, own.remarks))]
        )
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _path(path: str) -> str:
    """The same file, in a form that stays text."""
    return os.path.join(".", path) if _FORMULA.match(path) or _VALUE.match(path) else path  # noqa: PTH118


def _text(lines: Iterable[str]) -> str:
    text = "\n".join(lines)[:_LONGEST_CELL]
    return f"'{text}" if _FORMULA.match(text) else text
