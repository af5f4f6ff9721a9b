"""What the papers' grids of runs share: their two sizes, the choice among runs, and the table of results."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from pydantic import model_validator

from rastrum.errors import RastrumError
from rastrum.outputs import OutputFolder
from rastrum.params import Params


class GridParams(Params):
    """Settings whose `size` gives every value of `sizes` that the user leaves out."""

    sizes: ClassVar[dict[str, dict[str, Any]]]
    size: Literal["small", "paper"] = "small"

    @model_validator(mode="before")
    @classmethod
    def _apply_size(cls, values: dict[str, Any]) -> dict[str, Any]:
        return cls.sizes.get(str(values.get("size")), cls.sizes["small"]) | values


class _Named(Protocol):
    @property
    def name(self) -> str: ...


R = TypeVar("R", bound=_Named)


def chosen_runs(runs: Sequence[R], only: Sequence[str]) -> list[R]:
    """All `runs`, or those whose names match a pattern of `only`."""
    chosen = [run for run in runs if not only or any(fnmatchcase(run.name, name) for name in only)]
    if not chosen:
        raise RastrumError(f"no run is called {' or '.join(only)}; the first is {runs[0].name}")
    return chosen


def markdown_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (heads, ["---"] * len(heads), *rows))


def write_results(folder: OutputFolder, table: str, metrics: object) -> None:
    """Write a grid's `table` and its `metrics` for DVC in `folder`."""
    folder.write("table.md", table)
    folder.write_json("metrics.json", metrics)
    folder.write_metrics(metrics)
