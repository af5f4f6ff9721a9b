import json

import musicdiff
import pytest
from music21 import converter, corpus
from music21.musicxml.m21ToXml import GeneralObjectExporter

from rastrum.evaluation.omr_ned import Distance, compare_pairs, interval, pooled


def musicxml(notes, lyric=None):
    part = converter.parse(f"tinyNotation: 4/4 {notes}")
    part.flatten().notes[0].lyric = lyric
    return GeneralObjectExporter(part).parse()


TRUTH = musicxml("c4 d e f g1")
WRONG = musicxml("c4 d e8 e f4 a1")


@pytest.fixture(scope="module")
def distances():
    pairs = {
        "same": (TRUTH, TRUTH),
        "wrong": (WRONG, TRUTH),
        "lyrics": (musicxml("c4 d e f g1", "la"), TRUTH),
        "missing": (None, TRUTH),
        "unreadable": (TRUTH[:900], TRUTH),
        "bad truth": (TRUTH, b"<"),
    }
    return dict(zip(pairs, compare_pairs(pairs.values()), strict=True))


def test_it_is_musicdiffs_own_number(distances, tmp_path, capsys):
    paths = tmp_path / "predicted.musicxml", tmp_path / "truth.musicxml"
    paths[0].write_bytes(WRONG)
    paths[1].write_bytes(TRUTH)
    musicdiff.diff(*paths, visualize_diffs=False, print_omr_ned_output=True)
    theirs = json.loads(capsys.readouterr().out)
    ours = distances["wrong"]
    assert ours.edits == int(theirs["OMR-ED"]) == sum(ours.kinds.values()) > 0
    assert ours.ned == pytest.approx(100 * float(theirs["OMR-NED"]))


def test_equal_scores_and_lyrics_cost_nothing(distances):
    assert distances["same"].edits == distances["lyrics"].edits == 0
    assert distances["same"].truth_symbols > 0


@pytest.mark.parametrize("failure", ["missing", "unreadable"])
def test_a_failed_prediction_is_wholly_wrong(distances, failure):
    assert distances[failure].failure == failure
    assert distances[failure].edits == distances["same"].truth_symbols
    assert distances[failure].ned == 100


def test_an_unreadable_truth_is_named_and_never_looks_right(distances):
    assert distances["bad truth"].failure == "unreadable truth"
    assert distances["bad truth"].ned == 100


def test_a_time_out_costs_one_pair():
    chorale = GeneralObjectExporter(corpus.parse("bach/bwv66.6")).parse()
    late, following = compare_pairs([(chorale, TRUTH), (None, TRUTH)], seconds=0.001)
    assert (late.failure, late.ned) == ("timed out", 100)
    assert late.truth_symbols == following.truth_symbols > 0


def test_pooling_weighs_by_symbols():
    assert pooled([Distance(10, 5, 5), Distance(0, 45, 45)]) == 10


def test_the_interval_is_that_of_the_pooled_figure():
    # Each of 400 equal pairs is wholly wrong with a chance of 1/4: the standard error is 2.17 points.
    distances = [Distance(100 * (number % 4 == 0), 50, 50) for number in range(400)]
    assert interval(distances) == pytest.approx((25 - 4.24, 25 + 4.24), abs=0.4)
    assert interval(distances) == interval(distances[::-1])
    assert interval(distances[:1]) is None
