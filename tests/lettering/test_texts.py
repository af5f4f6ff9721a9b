import itertools
import math
from collections import Counter

import numpy as np
import pytest

from rastrum.lettering.text_lines import TextLine
from rastrum.lettering.texts import Text


@pytest.mark.parametrize("seed", range(20))
def test_the_search_agrees_with_all_paths(seed):
    chances = np.random.default_rng(seed).dirichlet([0.3] * 3, 5) + 1e-9
    sums = Counter()
    for path in itertools.product(range(3), repeat=5):
        letters = "".join("\0ab"[code] for code, _ in itertools.groupby(path) if code)
        sums[letters] += math.prod(chances[range(5), path])
    text = Text(TextLine(0, 0, 10, 10), np.log(chances).astype(np.float32), "\0ab")
    assert sums[text.text] > 0.9 * max(sums.values())


def test_a_letter_that_is_spread_over_frames_is_kept():
    assert Text(TextLine(0, 0, 9, 9), np.log([[0.6, 0.4]] * 2, dtype=np.float32), "\0a").text == "a"
