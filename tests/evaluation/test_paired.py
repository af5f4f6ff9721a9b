import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rastrum.evaluation.omr_ned import Distance
from rastrum.evaluation.paired import paired_change


def distances(edits):
    return [Distance(int(own), 500, 500) for own in edits]


def test_a_small_steady_gain_shows_among_pages_that_differ_widely():
    before = np.arange(20, 420, 20)
    change = paired_change(distances(before), distances(before - 5))
    assert change.interval == pytest.approx((-0.5, -0.5))
    assert (change.sure_gain, change.better, change.worse) == (pytest.approx(0.5), 20, 0)


def test_one_lucky_page_is_no_sure_gain():
    change = paired_change(distances([500] + [20] * 29), distances([20] * 30))
    assert (change.difference, change.sure_gain, change.same) == (pytest.approx(-1.6), 0, 29)


@pytest.mark.parametrize("count", range(8))
def test_the_test_needs_six_pairs(count):
    change = paired_change(distances([90] * count), distances([10] * count))
    assert change.sure_gain == pytest.approx(8 * (count >= 6))
    assert ("too few" in str(change)) == (count < 6)


def test_equal_systems_seldom_pass():
    random = np.random.default_rng(0)
    noise = (random.exponential(random.uniform(5, 80, 7), (2, 7)) for _ in range(400))
    passed = sum(paired_change(*map(distances, own)).sure_gain > 0 for own in noise)
    assert 0 < passed <= 0.04 * 400


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 900)), min_size=6, max_size=10))
def test_swapping_the_systems_mirrors_the_change(pairs):
    one, other = map(distances, zip(*pairs, strict=True))
    there, back = paired_change(one, other), paired_change(other[::-1], one[::-1])
    assert there.interval == pytest.approx([-end for end in reversed(back.interval)])
    assert there.interval[0] - 1e-9 <= there.difference <= there.interval[1] + 1e-9
