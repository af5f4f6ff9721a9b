"""One HTML file that needs nothing else: pictures, engravings, downloads and script are all in it."""

import secrets
from base64 import b64encode
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from rastrum.errors import RastrumError
from rastrum.notation.durations import QUARTER
from rastrum.notation.formats import FORMATS
from rastrum.notation.model import Score
from rastrum.notation.pagination import bar_labels
from rastrum.notation.playback.order import playing_order
from rastrum.outputs import is_sealed, kept_remark, sealed, set_aside, write_output
from rastrum.transcription.doubts import LIKELY_WRONG
from rastrum.transcription.remarks import plain_text
from rastrum.transcription.results import Transcription
from rastrum.transcription.review.engraving import engrave_pages, engrave_systems
from rastrum.transcription.review.views import Sheet, reading_view, scan_view

if TYPE_CHECKING:
    from jinja2 import Template

_DOWNLOADS = ("musicxml", "midi", "abc")


def review_page(result: Transcription, name: str, cores: int = 1) -> Iterator[str]:
    """The page, piece by piece. `name` is the stem of the downloads."""
    score = result.score
    doubted = {(doubt.bar, note.place) for doubt in result.doubts for note in doubt.notes}
    glyphs: dict[str, str] = {}
    fonts: dict[str, None] = {}

    def sheets() -> Iterator[Sheet]:
        engravings = engrave_systems(score, result.systems, doubted, cores)
        for system, engraved in zip(result.systems, engravings, strict=True):
            if engraved:
                glyphs.update(engraved.glyphs)
                fonts[engraved.font] = None
            yield Sheet(system, engraved, scan_view(score, system), reading_view(system, engraved))

    return _template("review.html").generate(
        name=name,
        result=result,
        sheets=sheets(),
        glyphs=glyphs,
        fonts=fonts,
        doubts={doubt[:2]: doubt for doubt in result.doubts},
        doubtful_bars=len({doubt.bar for doubt in result.doubts}),
        facts=_facts(result),
        downloads=_downloads(score),
        likely_wrong=LIKELY_WRONG,
        nonce=secrets.token_urlsafe(),
    )


def _facts(result: Transcription) -> dict[str, object]:
    """What the page's scripts know. They play the MIDI download, in which `order` finds the bars."""
    score, order = result.score, playing_order(result.score)
    starts = accumulate((score.staves[0].measures[bar].length / QUARTER for bar in order), initial=0.0)
    return {
        "numbers": bar_labels(score),
        "staves": _staff_names(score),
        "parts": [part for part, staves in enumerate(score.instruments()) for _ in staves],
        "doubts": [
            {
                "bar": doubt.bar,
                "staff": doubt.staff,
                "confidence": round(doubt.confidence, 4),
                "isLikelyWrong": doubt.confidence < LIKELY_WRONG,
                "reasons": doubt.reasons,
                "notes": [{"reason": note.reason, "isInScore": note.is_in_score} for note in doubt.notes],
            }
            for doubt in result.doubts
        ],
        "order": order,
        "quarters": [round(start, 4) for start in starts],
    }


def notebook_html(result: Transcription) -> str:
    """The first pages as engraved music, under the remarks."""
    return _template("notebook.html").render(result=result, pages=engrave_pages(result.score))


def _template(name: str) -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import

    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"base64": lambda data: b64encode(data).decode(), "plain": plain_text}
    return templates.get_template(name)


def _staff_names(score: Score) -> list[str]:
    names = []
    for staves in score.instruments():
        name = score.staves[staves[0]].name or score.staves[staves[0]].short_name
        hands = {2: ("upper", "lower"), 3: ("upper", "middle", "lower")}.get(len(staves))
        if name and hands:
            names += [f"{name}, {hand} staff" for hand in hands]
        else:
            names += [name or f"Staff {index + 1}" for index in staves]
    return names


def _downloads(score: Score) -> Iterator[tuple[str, str, bytes]]:
    for target in (FORMATS[name] for name in _DOWNLOADS):
        try:
            yield target.title, target.suffix, target.write([score])
        except RastrumError:
            continue  # this format cannot hold the score; the others are still offered


def review_path(score_file: Path) -> Path:
    return score_file.with_suffix(".review.html")


def write_review(result: Transcription, path: Path, title: str, cores: int = 1) -> None:
    page = "".join(review_page(result, title, cores)).encode()
    write_output(path, sealed(page))


def remove_review(path: Path) -> list[str]:
    """Take an earlier page away from a new score. One that was edited is set aside, and gets a remark."""
    if not path.is_file():
        return []
    if is_sealed(path.read_bytes()):
        path.unlink()
        return []
    return [kept_remark(path, set_aside(path))]
