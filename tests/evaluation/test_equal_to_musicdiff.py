from itertools import pairwise
from pathlib import Path

import pytest
from music21 import corpus

from rastrum.evaluation.omr_ned import compare_pairs
from rastrum.notation.files import read_scores
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.slicing import excerpt
from tests.evaluation.pairs import SONG, misread, musicdiffs_own, written

SCANS = Path(__file__).parents[3] / "shared/data/scans"
WORKS = [
    "schumann_robert/dichterliebe_no2",
    "mozart/k80/movement1",
    "joplin/maple_leaf_rag",
    "berlinAlexandersRagtime",
]


def assert_equal(folder, pairs, suffix=".musicxml", lyrics=True):
    paths = []
    for number, pair in enumerate(pairs):
        paths.append((folder / f"{number}{suffix}", folder / f"{number}-truth{suffix}"))
        for path, data in zip(paths[-1], pair, strict=True):
            path.write_bytes(data)
    distances = list(compare_pairs(paths, 600, ignore=() if lyrics else ["lyrics"]))
    for pair, ours in zip(paths, distances, strict=True):
        assert ours.edits > 0
        counts = ours.edits, ours.predicted_symbols, ours.truth_symbols, ours.kinds
        assert counts == musicdiffs_own(*pair, lyrics), pair
    return distances


def test_real_music_misread_or_taken_for_another_piece(tmp_path):
    names = [corpus.getWork(name) for name in WORKS]
    truths = [write_musicxml(excerpt(read_scores(name)[0], range(10))) for name in names]
    pairs = [(misread(truth, seed), truth) for seed, truth in enumerate(truths)]
    assert_equal(tmp_path, pairs + list(pairwise(truths)))


@pytest.mark.parametrize("lyrics", [True, False])
def test_many_faulty_readings_of_one_song(tmp_path, lyrics):
    truth = written(SONG)
    assert_equal(tmp_path, [(misread(truth, seed, 0.5), truth) for seed in range(15)], lyrics=lyrics)


def test_bars_that_differ_only_in_their_moments_cost_nothing(tmp_path):
    head = "X:1\nL:1/4\nM:4/4\nK:C\n"
    pair = written(head + "G4 | x c d e | c d e x | g4 |]"), written(head + "G4 | c d e x | f4 |]")
    assert_equal(tmp_path, [pair, pair[::-1]])


def test_kern_with_its_faults_of_syntax(tmp_path):
    truth = b"**kern\n*clefG2\n*M2/4\n=1\n4c\n4d\n=2\n8eL\n8fJ\n4g\n==\n*-\n"
    pairs = [(truth.replace(b"4d", b"4.e"), truth), (truth.replace(b"4d", b"4d\t4e"), truth)]
    assert "bad kern syntax" in assert_equal(tmp_path, pairs, ".krn")[1].kinds


@pytest.mark.skipif(not SCANS.is_dir(), reason="the scanned pages' encodings are not here")
def test_pages_that_other_programs_wrote(tmp_path):
    truths = [min((SCANS / name).glob("*.musicxml")).read_bytes() for name in ("lieder", "scarlatti")]
    assert_equal(tmp_path, [(misread(truth, 0, 0.1), truth) for truth in truths])
