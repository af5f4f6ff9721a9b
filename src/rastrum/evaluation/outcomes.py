"""What came of reading one system, and the sums over many."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from rastrum.evaluation.omr_ned import Distance, pooled

_BAND = 10


@dataclass(frozen=True)
class Outcome:
    score_id: str
    variant: int
    system_index: int
    source: str
    truth: str
    prediction: str
    complete: bool  # False where the model's limit of tokens cut the prediction off
    distance: Distance


def character_error_rate(pairs: Sequence[tuple[str, str]]) -> float:
    """Of predictions and truths, pooled, in per cent. Predictions that run on can take it past 100."""
    edits = sum(Levenshtein.distance(prediction, truth) for prediction, truth in pairs)
    return 100 * edits / max(1, sum(len(truth) for _, truth in pairs))


def summarise(outcomes: Sequence[Outcome]) -> dict[str, float]:
    distances = [outcome.distance for outcome in outcomes]
    pairs = [(outcome.prediction, outcome.truth) for outcome in outcomes]
    unscored = sum(distance.failure == "unreadable truth" for distance in distances)
    return {
        "omr_ned": round(pooled(distances), 2),
        "character_error_rate": round(character_error_rate(pairs), 2),
        "systems": len(outcomes),
        "exact_systems": sum(prediction == truth for prediction, truth in pairs),
        "cut_off_predictions": sum(not outcome.complete for outcome in outcomes),
        "failed_predictions": sum(distance.failure is not None for distance in distances) - unscored,
        "unreadable_truths": unscored,
    }


def edits_by_kind(outcomes: Sequence[Outcome]) -> list[dict[str, object]]:
    kinds: Counter[str] = Counter()
    for outcome in outcomes:
        kinds.update(outcome.distance.kinds)
    return [{"kind": kind, "edits": edits} for kind, edits in kinds.most_common()]


def systems_by_error(outcomes: Sequence[Outcome]) -> list[dict[str, object]]:
    bands = Counter(min(100 - _BAND, int(outcome.distance.ned // _BAND) * _BAND) for outcome in outcomes)
    return [{"omr_ned": f"{low:02}-{low + _BAND}", "systems": bands[low]} for low in range(0, 100, _BAND)]
