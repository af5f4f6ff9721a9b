"""The review page's file. It is sealed, so a later run knows whether it may remove it."""

from pathlib import Path

from rastrum.outputs import is_sealed, kept_remark, sealed, set_aside, write_output
from rastrum.transcription.results import Transcription


def review_path(score_file: Path) -> Path:
    return score_file.with_suffix(".review.html")


def write_review(result: Transcription, path: Path, title: str) -> None:
    from rastrum.transcription.review.page import review_page  # Jinja is slow to import

    page = "".join(review_page(result, title)).encode()
    write_output(path, sealed(page))


def remove_review(path: Path) -> list[str]:
    """Take an earlier page away from a new score. One that was edited is set aside, and gets a remark."""
    if not path.is_file():
        return []
    if is_sealed(path.read_bytes()):
        path.unlink()
        return []
    return [kept_remark(path, set_aside(path))]
