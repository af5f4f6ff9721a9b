"""What the papers' grids of runs share: their sizes, their start, the choice among runs, and their tables."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from pydantic import model_validator

from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance, interval, pooled
from rastrum.evaluation.paired import paired_change
from rastrum.outputs import OutputFolder
from rastrum.params import Params

SHIPPED_MODEL = "shipped"


class GridParams(Params):
    """Settings whose `size` gives every value of `sizes` that the user leaves out."""

    sizes: ClassVar[dict[str, dict[str, Any]]]
    size: Literal["small", "cpu", "paper"] = "small"

    @model_validator(mode="before")
    @classmethod
    def _apply_size(cls, values: dict[str, Any]) -> dict[str, Any]:
        return cls.sizes.get(str(values.get("size")), cls.sizes["small"]) | values


def from_shipped(train: dict[str, Any]) -> dict[str, Any]:
    """The keys of `train` for a run that starts from the shipped recogniser, and favours no encoding.

    Its token tables and CTC head are new, and its pointer is left out, since that knows only ABC.
    As in the papers, there is no context. The head has room for the longest encodings.
    """
    given = train.get("model") or {}
    model = {"symbols": 0, "context_tokens": 0, "ctc_frames": 4} | given if isinstance(given, dict) else given
    return {"preset": "transfer"} | train | {"start_from": "shipped", "new_vocabulary": True, "model": model}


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


def with_interval(errors: Sequence[Distance]) -> str:
    """The pooled error in per cent, and its 95% interval."""
    bounds = interval(errors)
    return f"{pooled(errors):.1f}" + (" ({:.1f} to {:.1f})".format(*bounds) if bounds else "")


def paired_gap(first: Sequence[Distance], second: Sequence[Distance]) -> str:
    """How much more error `second` has on the same items, and the paired 95% interval of that."""
    change = paired_change(first, second)
    bounds = " ({:+.1f} to {:+.1f})".format(*change.interval) if change.interval else ""
    return f"{change.difference:+.1f}{bounds}"


def ranking_table(
    heads: Sequence[str], errors: Mapping[str, Sequence[Distance]], papers: Mapping[str, Mapping[str, float]]
) -> str:
    """Runs from the best down, each with its gap to the one above, and with its figure and rank in the paper.

    `heads` name the runs and their measure. `errors` has each run's on the same test items, and `papers` a column of
    the paper's figures under each of its heads.
    """

    def in_paper(name: str, figures: Mapping[str, float]) -> str:
        if name not in figures:
            return "—"
        rank = 1 + sum(figures[other] < figures[name] for other in errors.keys() & figures.keys())
        return f"{figures[name]:.1f} (rank {rank})"

    names = sorted(errors, key=lambda name: pooled(errors[name]))
    rows = (
        [
            str(rank),
            name,
            with_interval(errors[name]),
            paired_gap(errors[above], errors[name]) if above else "",
            *(in_paper(name, figures) for figures in papers.values()),
        ]
        for rank, (above, name) in enumerate(zip(["", *names], names, strict=False), 1)
    )
    return markdown_table(["Rank", *heads, "Behind the one above", *papers], rows)


def write_results(folder: OutputFolder, table: str, metrics: object) -> None:
    """Write a grid's `table` and its `metrics` for DVC in `folder`."""
    folder.write("table.md", table)
    folder.write_json("metrics.json", metrics)
    folder.write_metrics(metrics)
