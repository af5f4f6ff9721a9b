import pytest

from rastrum.errors import RastrumError
from rastrum.evaluation.tuning import TuneParams, first_of_the_best
from rastrum.params import parse_params


def test_a_dearer_setting_must_gain_more_than_the_tolerance():
    trials = [{"setting": name, "omr_ned": error} for name, error in [("a", 9), ("b", 8.1), ("c", 8)]]
    assert [first_of_the_best(trials, tolerance) for tolerance in (0, 0.2, 1)] == ["c", "b", "a"]


@pytest.mark.parametrize("grid", [{"beam": [1]}, {"beam_size": [1, 0]}, {"beam_size": []}])
def test_a_faulty_grid_is_refused_before_any_reading(grid):
    with pytest.raises(RastrumError, match=r"params\.yaml: tune\.grid.*beam"):
        parse_params(TuneParams, {"grid": grid}, "params.yaml", "tune")
