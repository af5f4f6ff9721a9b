"""Character errors in the text of a score, as in LEGATO 2's appendix E.2."""

from collections import Counter
from collections.abc import Iterable, Sequence

import lap
import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from rastrum.evaluation.rates import Errors, added, count_errors
from rastrum.notation.model import MarkKind, Score
from rastrum.notation.printed import make_printed

KINDS = ("title", "composer", "other")
RATES = (*KINDS, "total", "unordered")
Texts = dict[str, list[str]]  # by kind

_SEPARATOR = "__"


def printed_texts(scores: Iterable[Score]) -> Texts:
    """Words and rehearsal marks come bar by bar, and in a bar from the top staff down. Changes the scores."""
    texts: Texts = {kind: [] for kind in KINDS}
    for score in scores:
        make_printed(score)
        texts["title"] += score.titles
        texts["composer"] += score.composers + score.lyricists
        texts["other"] += [
            mark.text
            for measures in zip(*(staff.measures for staff in score.staves), strict=True)
            for measure in measures
            for mark in measure.marks
            if mark.kind in (MarkKind.WORDS, MarkKind.REHEARSAL)
        ]
    return {kind: [" ".join(text.split()) for text in found] for kind, found in texts.items()}


def text_errors(predicted: Texts, truth: Texts) -> dict[str, Errors]:
    """For each kind, for all three together ("total"), and for all items in no order ("unordered")."""
    items = [[text for kind in KINDS for text in texts.get(kind, [])] for texts in (predicted, truth)]
    errors = {
        kind: count_errors(*(_SEPARATOR.join(texts.get(kind, [])) for texts in (predicted, truth)))
        for kind in KINDS
    }
    return errors | {"total": added(errors.values()), "unordered": unordered_errors(*items)}


def unordered_errors(predicted: Sequence[str], truth: Sequence[str]) -> Errors:
    """The cheapest pairing of the items. One without a partner costs its length."""
    # Equal items may be paired at once, since the distance obeys the triangle inequality.
    ours = list((Counter(predicted) - Counter(truth)).elements())
    theirs = list((Counter(truth) - Counter(predicted)).elements())
    size = max(len(ours), len(theirs))
    ours, theirs = (items + [""] * (size - len(items)) for items in (ours, theirs))
    edits = lap.lapjv(cdist(ours, theirs, scorer=Levenshtein.distance, dtype=np.float64))[0] if size else 0
    return Errors(round(edits), sum(map(len, truth)))
