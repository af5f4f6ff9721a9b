"""The model reads the picture: it learns a small set, and fails once the pictures are shuffled."""

import pytest

from rastrum.recognition.model.pictures import SystemInput
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.torch_engine import load_recogniser
from rastrum.recognition.training.stage import train_recogniser
from tests.recognition.toy import toy_params, toy_rows, write_corpus


@pytest.fixture(scope="module", params=["staff", "system"])
def recogniser(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    corpus = write_corpus(folder, train=toy_rows(60))
    params = toy_params({"unit": request.param}, steps=400, learning_rate=0.008, batch_size=12)
    return load_recogniser(train_recogniser(corpus, folder, params), "cpu")


def share_right(recogniser, pictured, labelled, params=None):
    readings = recogniser.read(map(SystemInput.from_row, pictured), params)
    return sum(reading.abc == row["abc"] for reading, row in zip(readings, labelled, strict=True)) / len(
        labelled
    )


def test_it_learns_a_small_set_from_the_pictures(recogniser):
    rows = toy_rows(5)
    assert share_right(recogniser, rows, rows) >= 0.9
    assert share_right(recogniser, rows[7:] + rows[:7], rows) <= 0.1


@pytest.mark.parametrize("params", [DecodeParams(), DecodeParams(context=False), DecodeParams(beam_size=3)])
def test_it_reads_music_that_it_has_not_seen(recogniser, params):
    rows = toy_rows(4, seed=1)
    assert share_right(recogniser, rows, rows, params) >= 0.8


def test_scores_read_together_are_read_as_alone(recogniser):
    scores = [
        [SystemInput.from_row(row) for row in toy_rows(1, length, length)] for length in (3, 0, 1, 5, 2)
    ]
    together = [[] for _ in scores]
    for number, reading in recogniser.read_scores(scores, DecodeParams(batch_size=3)):
        together[number].append(reading)
    for readings, score in zip(together, scores, strict=True):
        for ours, alone in zip(readings, recogniser.read(score), strict=True):
            # A processor may add up a larger batch in another order.
            assert ours == alone._replace(
                confidences=[pytest.approx(own, rel=1e-4) for own in alone.confidences]
            )
