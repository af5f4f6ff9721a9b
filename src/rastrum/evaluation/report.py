"""One self-contained HTML page: the figures, and examples with their differences coloured."""

import base64
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from rastrum.engraving.drawing import DrawnPage, EngravingError, Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.style import Style
from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance, Place, count_by_band, edits_by_kind, interval
from rastrum.evaluation.samples import ScoreFile, Source, scores_of
from rastrum.imaging.crops import rescale
from rastrum.imaging.pages import read_pages
from rastrum.imaging.png import decode_grey, encode_png
from rastrum.notation.labels import label_system
from rastrum.notation.model import Score
from rastrum.notation.pagination import bar_numbers
from rastrum.notation.printed import make_printed
from rastrum.notation.signatures import drawn_bars
from rastrum.notation.slicing import copied, excerpt
from rastrum.outputs import OutputFolder

REPORT = "report.html"

# As narrow as half of a laptop's screen, so that staves keep their printed size side by side.
_STYLE = Style(
    engraver="verovio", page_width=150, margin=5, page_height=1000, bar_numbers=False, page_numbers=False
)
_UNDER_PICTURE = _STYLE.model_copy(update={"page_width": 300})
_PIXELS_PER_POINT = 2.5
_PICTURE_WIDTH = 1500
_ENGRAVING_SECONDS = 10
_MARGIN = 12  # pixels of paper that stay above and below the ink
_PASSAGE_BARS, _MOST_PASSAGES, _MOST_CHANGES = 4, 16, 3
_MISSED, _WRONG = (245, 226, 185), (180, 208, 251)  # blue and orange, as OpenCV orders colours


class Baseline(NamedTuple):
    """Another system's prediction of the same truth."""

    distance: Distance
    prediction: Source | None


class ReportExample(NamedTuple):
    """A prediction that the report shows beside its truth."""

    name: str
    distance: Distance
    picture: Path | ScoreFile | None
    truth: Source | None  # None is not engraved
    prediction: Source | None
    labels: tuple[str, str] | None = None  # of one system's truth and prediction, which is then shown whole
    baseline: Baseline | None = None  # with one, the passages are those in which the two predictions differ

    @property
    def added_edits(self) -> int:
        """The edits beyond those of the baseline, if there is one."""
        return self.distance.edits - (self.baseline.distance.edits if self.baseline else 0)


class _Side(NamedTuple):
    score: Score
    places: set[Place]
    colour: tuple[int, int, int]
    numbers: list[int]  # of its bars, in the whole score

    def cut(self, bars: range) -> "_Side | None":
        if not bars:
            return None
        places = {(staff, bar - bars.start) for staff, bar in self.places if bar in bars}
        return _Side(
            copied(excerpt(self.score, bars)), places, self.colour, self.numbers[bars.start : bars.stop]
        )


_Passage = list[_Side | None]  # the truth, the prediction, and any baseline


def write_report(
    folder: OutputFolder,
    template: str,
    distances: Sequence[Distance],
    examples: Sequence[ReportExample],
    **values: object,
) -> None:
    """Write report.html in `folder`: the figures of `distances`, and the engraved `examples`, in `template`."""
    page = render_template(
        template,
        bounds=interval(distances),
        kinds=list(edits_by_kind(distances).items()),
        bands=list(count_by_band(distances).items()),
        examples=list(_views(examples)),
        **values,
    )
    folder.write(REPORT, page)


def render_template(template: str, **values: object) -> str:
    """The HTML of `template`, with all text in `values` escaped."""
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    return templates.get_template(template).render(values)


def _text_diff(truth: str, prediction: str) -> list[tuple[str, str]]:
    """Both texts cut into matching pieces, each pair either equal or one edit."""
    edits = Levenshtein.opcodes(truth, prediction)
    return [
        (truth[edit.src_start : edit.src_end], prediction[edit.dest_start : edit.dest_end]) for edit in edits
    ]


def _views(examples: Sequence[ReportExample]) -> Iterator[dict[str, Any]]:
    found = [_passages(example) for example in examples]
    jobs = [
        # Engraving may change a score, and its label is still to be written.
        Job(copied(side.score), _STYLE if example.truth else _UNDER_PICTURE)
        for example, (passages, _) in zip(examples, found, strict=True)
        for sides in passages
        for side in sides
        if side
    ]
    engraved = engrave(jobs, _ENGRAVING_SECONDS)
    for example, (passages, left_out) in zip(examples, found, strict=True):
        views = [
            {
                "sides": [s and {"bars": s.numbers, "image": _engraving(next(engraved), s)} for s in sides],
                "pieces": _text_diff(*example.labels or map(_label, sides[:2])),
            }
            for sides in passages
        ]
        yield example._asdict() | {
            "picture": _picture(example.picture),
            "passages": views,
            "left_out": left_out,
        }


def _passages(example: ReportExample) -> tuple[list[_Passage], int]:
    """The first stretches of a few bars in which truth and prediction differ, and the number of further ones."""
    read = [Baseline(example.distance, example.prediction), *filter(None, [example.baseline])]
    sides = [
        _Side(score, set(places), colour, bar_numbers(score)) if (score := _printed(source)) else None
        for source, places, colour in (
            (example.truth, [place for own in read for place in own.distance.truth_places], _MISSED),
            *((own.prediction, own.distance.predicted_places, _WRONG) for own in read),
        )
    ]
    if example.labels:
        return [sides], 0
    truth, *predictions = (side.score if side else Score() for side in sides)
    aligned = zip(*(_stretches(truth, prediction) for prediction in predictions), strict=True)
    stretches = [(pairs[0][0], *(bars for _, bars in pairs)) for pairs in aligned]
    wrong = [{bar for _, bar in side.places} if side else set() for side in sides]
    # What differs may be in no bar, as a title is.
    differing = [own for own in stretches if not all(map(set.isdisjoint, wrong, own))] or stretches[:1]
    passages = ([side and side.cut(bars) for side, bars in zip(sides, own, strict=True)] for own in differing)
    if example.baseline:
        changed = [own for own in passages if _label(own[1]) != _label(own[2])]
        return changed[:_MOST_CHANGES], len(changed[_MOST_CHANGES:])
    return list(islice(passages, _MOST_PASSAGES)), len(differing[_MOST_PASSAGES:])


def _label(side: _Side | None) -> str:
    return label_system(side.score).text if side else ""


def _stretches(truth: Score, prediction: Score) -> list[tuple[range, range]]:
    """Each few bars of the truth, with those that stand for them in a prediction that may have lost or gained some."""
    partners = {}
    for edit in Levenshtein.opcodes(_pitches(truth), _pitches(prediction)):
        for offset, bar in enumerate(range(edit.src_start, edit.src_end)):
            partners[bar] = min(edit.dest_start + offset, edit.dest_end)
    cuts = [(bar, partners[bar]) for bar in range(_PASSAGE_BARS, truth.bar_count, _PASSAGE_BARS)]
    edges = [(0, 0), *cuts, (truth.bar_count, prediction.bar_count)]
    longest = _PASSAGE_BARS * _MOST_PASSAGES  # a prediction may run on without end
    return [(range(a, b), range(c, d)[:longest]) for (a, c), (b, d) in pairwise(edges)]


def _pitches(score: Score) -> list[int]:
    """A hash of each bar's pitches."""
    return [
        hash(frozenset(note.step for measure in column for event in measure.events() for note in event.notes))
        for column in zip(*(staff.measures for staff in score.staves), strict=True)
    ]


def _printed(source: Source | None) -> Score | None:
    if source is None:
        return None
    try:
        score = scores_of(source)[0]
        make_printed(score)
    except RastrumError:
        return None
    return score


def _engraving(pages: Iterator[DrawnPage], side: _Side) -> str | None:
    try:
        coloured = [_trimmed(_coloured(page, side)) for page in pages]
    except EngravingError:
        return None
    return _data_url(np.vstack(coloured)) if coloured else None


def _coloured(page: DrawnPage, side: _Side) -> NDArray[np.uint8]:
    ink = page.rasterise(_PIXELS_PER_POINT)
    paper = np.full((*ink.shape, 3), 255, np.uint8)
    drawn = drawn_bars(side.score)
    for system in page.systems:
        own = (bars for bars in drawn if bars.start in system.bars)
        edges = [system.staves[0].box.x0, *system.bar_ends]
        for bars, x0, x1 in zip(own, edges, edges[1:], strict=False):
            for staff in system.staves:
                if any((staff.index, bar) in side.places for bar in bars):
                    box = x0, staff.box.y0 - 2 * staff.space, x1, staff.box.y1 + 2 * staff.space
                    left, top, right, bottom = (max(0, round(edge * _PIXELS_PER_POINT)) for edge in box)
                    paper[top:bottom, left:right] = side.colour
    return np.minimum(paper, ink[..., None], out=paper)


def _picture(picture: Path | ScoreFile | None) -> str | None:
    if picture is None:
        return None
    if isinstance(picture, ScoreFile):
        return _data_url(decode_grey(picture.data, picture.name))
    try:
        image = next(read_pages(picture)).image
    except RastrumError:
        return None
    return _data_url(rescale(image, min(1, _PICTURE_WIDTH / image.shape[1])))


def _trimmed(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    inked = np.flatnonzero(image.reshape(len(image), -1).min(axis=1) < 128)
    return image[max(0, inked[0] - _MARGIN) : inked[-1] + _MARGIN] if len(inked) else image


def _data_url(image: NDArray[np.uint8]) -> str:
    return "data:image/png;base64," + base64.b64encode(encode_png(_trimmed(image))).decode()
