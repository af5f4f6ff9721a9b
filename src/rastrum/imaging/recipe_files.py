"""What all recipes share: where the shipped ones are, and ranges to draw from."""

from pathlib import Path
from random import Random
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat

from rastrum.errors import RastrumError

_PACKAGE = Path(__file__).parents[1]


def shipped_recipes() -> Path:
    """The transforms folder: a wheel holds a copy, and a checkout has it at its root."""
    packaged = _PACKAGE / "workspace" / "transforms"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / "transforms"


def find_recipe(folder: str, name_or_path: str | Path) -> Path:
    """A YAML file, or by a bare name the shipped recipe in that folder of transforms."""
    shipped = {path.stem: path for path in (shipped_recipes() / folder).glob("*.yaml")}
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        names = ", ".join(sorted(shipped))
        raise RastrumError(f"{path}: no such recipe file; the shipped {folder} are {names}")
    return path


def _as_pair(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("a range is written [low, high]")
    return span


# One number, or [low, high] to draw from evenly.
Span = Annotated[tuple[FiniteFloat, FiniteFloat], BeforeValidator(_as_pair), AfterValidator(_ordered)]
Chance = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[FiniteFloat, Field(gt=0)]


def seeded(*key: object) -> Random:
    """A generator that depends on the key alone, in any process."""
    return Random(repr(key))
