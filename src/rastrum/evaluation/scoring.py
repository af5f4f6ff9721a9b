"""All the figures of a set of predictions, each against its truth."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from pydantic import Field, PositiveInt
from tqdm import tqdm

from rastrum.errors import RastrumError
from rastrum.evaluation.error_rates import KINDS, RATES, Errors, Texts, printed_texts, sum_errors, text_errors
from rastrum.evaluation.lyrics import SyllableCounts, compare_lyrics
from rastrum.evaluation.omr_ned import (
    UNREADABLE_TRUTH,
    Distance,
    Ignorable,
    Pair,
    compare_in,
    count_failures,
    edits_by_kind,
    interval,
    pooled,
)
from rastrum.evaluation.samples import Source, scores_of
from rastrum.notation.model import Score
from rastrum.params import Params
from rastrum.subprocesses import Worker, map_in_workers, usable_cores


class ScoringParams(Params):
    ignore: frozenset[Ignorable] = frozenset()  # left out of both sides
    seconds: float = Field(300, gt=0, le=1e6)  # for one pair
    workers: PositiveInt | None = None  # by default, one a core


class Scored(NamedTuple):
    """The errors of one prediction: in its music, its text and its lyrics."""

    distance: Distance
    text: dict[str, Errors]  # by the names in `RATES`; empty where the truth's text cannot be read
    lyrics: SyllableCounts = SyllableCounts()


class _Words(NamedTuple):
    predicted: Texts
    truth: Texts
    lyrics: SyllableCounts


def summarise(scored: Sequence[Scored]) -> dict[str, Any]:
    """The pooled figures of `scored`. Rates are in per cent, and None where the truths hold nothing to measure."""
    distances = [pair.distance for pair in scored]
    bounds, failures = interval(distances), count_failures(distances)
    texts = {name: sum_errors(pair.text[name] for pair in scored if pair.text) for name in RATES}
    lyrics = sum((pair.lyrics for pair in scored), SyllableCounts())
    rates = {"precision": lyrics.precision, "recall": lyrics.recall, "f1": lyrics.f1}
    return {
        "omr_ned": pooled(distances),
        "omr_ned_interval": bounds and list(bounds),
        "edits": sum(distance.edits for distance in distances),
        "predicted_symbols": sum(distance.predicted_symbols for distance in distances),
        "truth_symbols": sum(distance.truth_symbols for distance in distances),
        "edits_by_kind": edits_by_kind(distances),
        "cer": {name: errors.rate if errors.length else None for name, errors in texts.items()},
        "text_errors": {name: errors._asdict() for name, errors in texts.items()},
        "lyrics": rates | asdict(lyrics) if lyrics.truth else None,
        "pairs": len(distances),
        **failures,
        "unread_truth_texts": sum(not pair.text for pair in scored) - failures["unreadable_truths"],
    }


def score_pairs(pairs: Iterable[Pair], count: int, params: ScoringParams) -> list[Scored]:
    """Score `count` `pairs`, in order, on all cores. No failure costs more than its own pair."""
    workers = min(params.workers or usable_cores(), count)
    scored = map_in_workers(partial(_score, params), pairs, max(1, workers))
    results = list(tqdm(scored, "Scoring", count, unit=" pairs", leave=False, delay=1))
    # Truths are often encoded without titles, say. The ones that were read are then no errors.
    kinds = [kind for kind in KINDS if any(words and words.truth[kind] for _, words in results)]
    return [
        Scored(distance, text_errors(words.predicted, words.truth, kinds), words.lyrics)
        if words
        else Scored(distance, {})
        for distance, words in results
    ]


def _score(params: ScoringParams, worker: Worker, pair: Pair) -> tuple[Distance, _Words | None]:
    predicted, truth = pair
    distance = compare_in(worker, pair, params.seconds, params.ignore)
    if distance.failure != UNREADABLE_TRUTH:
        # A prediction that Rastrum cannot read has no text.
        for read in [None] if distance.failure else [predicted, None]:
            with suppress(RastrumError):
                return distance, worker.call(_words, read, truth, params.ignore, seconds=params.seconds)
    return distance, None


def _words(predicted: Source | None, truth: Source, ignore: frozenset[Ignorable]) -> _Words:
    try:
        ours, theirs = [] if predicted is None else scores_of(predicted), scores_of(truth)
        tunes = () if "lyrics" in ignore else zip_longest(ours, theirs, fillvalue=Score())
        lyrics = sum((compare_lyrics(*tune) for tune in tunes), SyllableCounts())
        return _Words(printed_texts(ours), printed_texts(theirs), lyrics)
    except Exception as error:  # whatever a malformed file brings about must not end the whole run
        raise RastrumError(str(error)) from None
