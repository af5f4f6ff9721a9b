import json
import shutil

import pytest

from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance
from rastrum.evaluation.trials import PageOutcome, Trial
from rastrum.evaluation.tuning import TuneParams, pick_trial, tune_decoding
from rastrum.params import load_params, parse_params
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import load_recogniser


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


def test_of_a_folder_the_checkpoint_that_reads_best_is_picked(tunes, spoilt, tmp_path):
    params = TuneParams(grid={}, max_systems=1, paired_test=False, workers=1)
    with pytest.raises(RastrumError, match="no checkpoint there"):
        tune_decoding(tmp_path, tunes, tmp_path / "tuning", params)
    shutil.copy(SHIPPED, tmp_path / "9-of-10.pt")
    shutil.copy(spoilt, tmp_path / "10-of-10.pt")
    assert tune_decoding(tmp_path, tunes, tmp_path / "tuning", params).checkpoint.name == "9-of-10.pt"
    assert load_recogniser(tmp_path / "tuning/tuned.model").decoding.repetition_penalty == 1
    last, earlier = json.loads((tmp_path / "tuning/trials.json").read_text())
    assert (last["checkpoint"], earlier["chosen"]) == ("10-of-10.pt", True)


@pytest.mark.parametrize("grid", [{"beam": [1]}, {"beam_size": [1, 0]}, {"beam_size": []}])
def test_a_faulty_grid_is_refused_before_any_reading(grid):
    with pytest.raises(RastrumError, match=r"params\.yaml: tune\.grid.*beam"):
        parse_params(TuneParams, {"grid": grid}, "params.yaml", "tune")
