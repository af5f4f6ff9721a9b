"""The paired test of two systems' OMR-NED on the same truths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rastrum.evaluation.omr_ned import Distance, pooled

_MOST_ENUMERATED = 12  # pairs; of more, as many subsets are drawn as these have


@dataclass(frozen=True)
class Change:
    """From one system's OMR-NED to another's, in per cent. A negative `difference` is a gain."""

    before: float
    after: float
    difference: float
    interval: tuple[float, float] | None  # of the difference; None where the pairs are too few
    better: int  # pairs
    worse: int
    same: int

    @property
    def sure_gain(self) -> float:
        """The gain at the less favourable end of the interval, or 0 where the test shows none."""
        return max(0.0, -self.interval[1]) if self.interval else 0.0

    def __str__(self) -> str:
        bounds = (
            "95% interval {:+.2f} to {:+.2f}".format(*self.interval) if self.interval else "too few to test"
        )
        return (
            f"{self.before:.2f} -> {self.after:.2f} ({self.difference:+.2f}, {bounds}); "
            f"{self.better} better, {self.worse} worse, {self.same} the same"
        )


def paired_change(before: Sequence[Distance], after: Sequence[Distance], risk: float = 0.05) -> Change:
    """The change between two systems' distances from the same truths, in the same order.

    The interval misses the true difference with a chance of `risk`. It is Hartigan's, from the differences on all
    subsets of the pairs, and so inverts the sign-flip test. Unlike a bootstrap it holds for a handful of pairs.
    """
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if old.symbols and new.symbols]
    counts = np.array(sorted((old.edits, old.symbols, new.edits, new.symbols) for old, new in pairs), float)
    if len(pairs) <= _MOST_ENUMERATED:
        subsets: Iterator[NDArray[Any]] = map(np.array, islice(product((0, 1), repeat=len(pairs)), 1, None))
    else:
        random = np.random.default_rng(0)
        subsets = (random.random(len(pairs)) < 0.5 for _ in range(2**_MOST_ENUMERATED - 1))
    sums = (subset @ counts for subset in subsets if subset.any())
    differences = sorted(float(100 * (own[2] / own[3] - own[0] / own[1])) for own in sums)
    outside = int((len(differences) + 1) * risk / 2)
    first, second = pooled(before), pooled(after)
    return Change(
        first,
        second,
        second - first,
        (differences[outside - 1], differences[-outside]) if outside else None,
        sum(new.edits < old.edits for old, new in pairs),
        sum(new.edits > old.edits for old, new in pairs),
        sum(new.edits == old.edits for old, new in pairs),
    )
