"""Error rates of sequences: characters, words, lines or tokens."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein


class Errors(NamedTuple):
    edits: int = 0
    length: int = 0  # of the truth

    @property
    def rate(self) -> float:
        """In per cent. Predictions that run on can take it past 100."""
        return 100 * self.edits / max(1, self.length)


def count_errors(prediction: Sequence[Hashable], truth: Sequence[Hashable]) -> Errors:
    return Errors(Levenshtein.distance(prediction, truth), len(truth))


def added(counts: Iterable[Errors]) -> Errors:
    return Errors(*map(sum, zip(*counts, strict=True)))


def error_rate(pairs: Iterable[tuple[Sequence[Hashable], Sequence[Hashable]]]) -> float:
    """Of predictions and truths, pooled, in per cent."""
    return added(count_errors(*pair) for pair in pairs).rate
