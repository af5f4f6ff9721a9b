"""One self-contained HTML page: each system's picture, its reading engraved, and both labels compared."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from rapidfuzz.distance import Levenshtein

from rastrum.corpus.schema import Corpus
from rastrum.engraving.drawing import EngravingError, Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.style import Style
from rastrum.evaluation.outcomes import Outcome, edits_by_kind, summarise, systems_by_error
from rastrum.imaging.crops import Grey, cut
from rastrum.notation.labels import read_systems
from rastrum.notation.printed import make_printed

_KEY = ["score_id", "variant", "system_index"]
_STYLE = Style(engraver="verovio", page_width=260, bar_numbers=False, page_numbers=False)
_PIXELS_PER_POINT = 2
_ENGRAVING_SECONDS = 10
_MARGIN = 12  # pixels of paper that stay above and below the ink


def write_report(path: Path, outcomes: Sequence[Outcome], corpus: Corpus, split: str, examples: int) -> None:
    """Shows `examples` systems, evenly spaced from the best reading to the worst."""
    ranked = sorted(outcomes, key=lambda outcome: outcome.distance.ned)
    ranks = np.linspace(0, len(ranked) - 1, min(examples, len(ranked))).round().astype(int)
    shown = [ranked[rank] for rank in ranks]
    pictures = {(outcome.score_id, outcome.variant, outcome.system_index): b"" for outcome in shown}
    for row in corpus.rows(split, [*_KEY, "image"]):
        if (key := (row["score_id"], row["variant"], row["system_index"])) in pictures:
            pictures[key] = row["image"]["bytes"]
    systems = [
        {
            "outcome": outcome,
            "picture": _data_url(np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), 0), np.uint8)),
            "engraving": engraving,
            "pieces": compared_pieces(outcome.truth, outcome.prediction),
        }
        for outcome, png, engraving in zip(shown, pictures.values(), _engravings(shown), strict=True)
    ]
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("report.html").render(
        split=split,
        metrics=summarise(outcomes),
        kinds=edits_by_kind(outcomes),
        bands=systems_by_error(outcomes),
        systems=systems,
    )
    path.write_text(page, encoding="utf-8")


def compared_pieces(truth: str, prediction: str) -> list[tuple[str, str]]:
    """Both texts cut into matching pieces, each pair either equal or one edit."""
    edits = Levenshtein.opcodes(truth, prediction)
    return [
        (truth[edit.src_start : edit.src_end], prediction[edit.dest_start : edit.dest_end]) for edit in edits
    ]


def _engravings(outcomes: Sequence[Outcome]) -> Iterator[str | None]:
    """Of the predictions; None for one that cannot be drawn."""
    scores = [read_systems([outcome.prediction]).score for outcome in outcomes]
    for score in scores:
        make_printed(score)
    engraved = engrave([Job(score, _STYLE) for score in scores if score.staves], _ENGRAVING_SECONDS)
    for score in scores:
        try:
            page = next(next(engraved), None) if score.staves else None
        except EngravingError:
            page = None
        yield _data_url(page.rasterise(_PIXELS_PER_POINT)) if page else None


def _data_url(image: Grey) -> str:
    inked = np.flatnonzero(image.min(axis=1) < 128)
    if len(inked):
        image = cut(image, (0, inked[0] - _MARGIN, image.shape[1], inked[-1] + _MARGIN))
    return "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", image)[1].tobytes()).decode()
