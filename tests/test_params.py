"""What a faulty setting is told."""

import pytest
from pydantic import model_validator

from rastrum.errors import RastrumError
from rastrum.params import Params, parse_params


class Span(Params):
    low: int = 0
    high: int = 1

    @model_validator(mode="after")
    def _is_ordered(self):
        if self.low > self.high:
            raise ValueError("low is above high")
        return self


class Recipe(Params):
    spans: tuple[Span, ...] = ()


@pytest.mark.parametrize(
    ("kind", "values", "section", "fault"),
    [
        (Span, {"low": 2}, None, "low is above high"),
        (Span, {"low": 2}, "build", "build: low is above high"),
        (Recipe, {"spans": [{}, {"low": 2}]}, "build", "build.spans.1: low is above high"),
        (
            Span,
            {"a": 1, "b": 2},
            None,
            "a: Extra inputs are not permitted; b: Extra inputs are not permitted",
        ),
    ],
)
def test_a_fault_follows_the_keys_that_lead_to_it(kind, values, section, fault):
    with pytest.raises(RastrumError) as caught:
        parse_params(kind, values, "recipe.yaml", section)
    assert str(caught.value) == f"recipe.yaml: {fault}"
