import json

import pytest

from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance
from rastrum.evaluation.trials import PageOutcome, Trial
from rastrum.evaluation.tuning import TuneParams, pick_trial, tune_decoding
from rastrum.params import load_params, parse_params
from rastrum.recognition.reading.decoding import DecodeParams


def picked(tolerance, *edits):
    trials = [
        Trial(number, [PageOutcome(None, Distance(own, 500, 500), 0) for own in pages])
        for number, pages in enumerate(edits)
    ]
    return pick_trial(trials, tolerance)[0]


def test_a_dearer_setting_must_gain_more_than_the_tolerance():
    assert [picked(tolerance, [90] * 8, [81] * 8, [80] * 8) for tolerance in (0, 0.2, 1.1)] == [2, 1, 0]


def test_the_defaults_stay_unless_the_paired_test_says_otherwise():
    assert picked(0, [400] + [20] * 11, [20] * 12) == 0
    assert picked(0, [90] * 6, [10] * 6) == 1
    assert picked(0, [90] * 6, [10] * 6, [90] * 6, [90] * 6) == 0  # more settings, more chances of luck


def test_whole_pages_choose_the_setting(tunes, spoilt, tmp_path):
    grid = {"repetition_penalty": [1], "costs.irregular": [5]}
    tuning = tune_decoding(spoilt, tunes, tmp_path, TuneParams(grid=grid, workers=1))
    assert (tuning.pages, tuning.change.better) == (7, 7)
    assert load_params(DecodeParams, tmp_path / "decoding.yaml").model_fields_set == {
        "repetition_penalty",
        "costs",
    }
    usual, chosen = json.loads((tmp_path / "trials.json").read_text())
    assert usual["setting"] == {}
    assert chosen["omr_ned"] < usual["omr_ned"]


@pytest.mark.parametrize("grid", [{"beam": [1]}, {"beam_size": [1, 0]}, {"beam_size": []}])
def test_a_faulty_grid_is_refused_before_any_reading(grid):
    with pytest.raises(RastrumError, match=r"params\.yaml: tune\.grid.*beam"):
        parse_params(TuneParams, {"grid": grid}, "params.yaml", "tune")
