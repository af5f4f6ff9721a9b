"""The review page's file. It ends in its own checksum, by which a later run knows that it may remove it."""

import hashlib
from pathlib import Path

from rastrum.outputs import kept_remark, set_aside, write_output
from rastrum.transcription.results import Transcription


def review_path(score_file: Path) -> Path:
    return score_file.with_suffix(".review.html")


def write_review(result: Transcription, path: Path, title: str) -> None:
    from rastrum.transcription.review.page import review_page  # Jinja is slow to import

    page = "".join(review_page(result, title)).encode()
    write_output(path, page + _checksum_comment(page))


def remove_review(path: Path) -> list[str]:
    """Take an earlier page away from a new score. One that was edited is set aside, and gets a remark."""
    if not path.is_file():
        return []
    data = path.read_bytes()
    if data.endswith(_checksum_comment(data[: data.rfind(b"<!--")])):
        path.unlink()
        return []
    return [kept_remark(path, set_aside(path))]


def _checksum_comment(page: bytes) -> bytes:
    return f"<!-- sha256 {hashlib.sha256(page).hexdigest()} -->\n".encode()
