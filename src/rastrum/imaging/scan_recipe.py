"""The recipe for degrading pictures, as transforms/degradations/*.yaml gives it."""

from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from rastrum.imaging.recipe_files import Chance, Span, Weight, find_recipe
from rastrum.params import Params, load_params


class Limits(NamedTuple):
    low: float
    high: float
    sized: bool = False  # the effect also takes a size


# Every effect with the limits of its amount, in the order in which a page meets them.
EFFECTS = {
    "skew": Limits(-15, 15),
    "slant": Limits(-10, 10),
    "squeeze": Limits(0, 0.3),
    "shrink": Limits(0, 0.3),
    "perspective": Limits(0, 0.15),
    "curve": Limits(-8, 8),
    "ripple": Limits(0, 1, sized=True),
    "wobble": Limits(0, 0.2, sized=True),
    "ledger_spacing": Limits(-0.1, 0.3, sized=True),
    "line_weight": Limits(-0.8, 2),
    "stem_weight": Limits(-0.8, 2),
    "uneven_lines": Limits(0, 1, sized=True),
    "spread": Limits(-1, 2, sized=True),
    "pooling": Limits(0, 1, sized=True),
    "broken_lines": Limits(0, 0.5, sized=True),
    "ragged": Limits(0, 1, sized=True),
    "voids": Limits(0, 0.2, sized=True),
    "specks": Limits(0, 0.2, sized=True),
    "scribbles": Limits(0, 1, sized=True),
    "faded_ink": Limits(0, 0.8, sized=True),
    "show_through": Limits(0, 0.5, sized=True),
    "blur": Limits(0, 1, sized=True),
    "one_bit": Limits(0.1, 0.9, sized=True),
    "paper": Limits(0, 0.6, sized=True),
    "shadow": Limits(0, 0.8, sized=True),
    "page_edge": Limits(0, 1, sized=True),
    "low_resolution": Limits(0, 1, sized=True),
    "sharpen": Limits(0, 3, sized=True),
    "noise": Limits(0, 0.3),
    "jpeg": Limits(0, 1),
}
LARGEST_SIZE = 200  # staff spaces


class Effect(Params):
    chance: Chance = 1
    amount: Span
    size: Span | None = None  # staff spaces


class Look(Params):
    """One way in which pages come to us, such as a 1-bit scan or a photograph."""

    weight: Weight = 1
    effects: dict[str, Effect]

    @model_validator(mode="after")
    def _check_effects(self) -> Self:
        for name, effect in self.effects.items():
            if name not in EFFECTS:
                raise ValueError(f"there is no effect '{name}'; choose from {', '.join(EFFECTS)}")
            low, high, sized = EFFECTS[name]
            if effect.amount[0] < low or effect.amount[1] > high:
                raise ValueError(f"the amount of '{name}' must lie between {low} and {high}")
            if sized != (effect.size is not None):
                raise ValueError(f"'{name}' {'needs a' if sized else 'takes no'} size")
            if effect.size and not 0 < effect.size[0] <= effect.size[1] <= LARGEST_SIZE:
                raise ValueError(f"the size of '{name}' must be above 0 and at most {LARGEST_SIZE}")
        return self


class ScanRecipe(Params):
    clean: Chance = 0  # the share of pictures that stay as they are
    looks: dict[str, Look] = Field(min_length=1)


def load_scan_recipe(name_or_path: str | Path) -> ScanRecipe:
    return load_params(ScanRecipe, find_recipe("degradations", name_or_path))
