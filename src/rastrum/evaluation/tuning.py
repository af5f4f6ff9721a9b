"""The stage that picks decoding settings on the validation split, as LEGATO 2 does (section 3.4)."""

import io
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator
from ruamel.yaml import YAML

from rastrum.corpus.schema import Corpus
from rastrum.evaluation.page_sets import corpus_pages
from rastrum.evaluation.paired import Change, paired_change
from rastrum.evaluation.trials import Candidate, Trial, TrialParams, first_of_the_best, run_trials
from rastrum.outputs import OutputFolder
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import load_recogniser, standalone

DECODING = "decoding.yaml"

Grid = dict[str, Annotated[list[bool | int | float], Field(min_length=1)]]

_RISK = 0.05  # that any setting passes the test by chance


class TuneParams(TrialParams):
    # Values to try for keys of `DecodeParams`, such as `costs.gap`, the cheapest first. Every combination is read.
    grid: Grid = Field(default={"beam_size": [1, 2, 4], "repetition_penalty": [1, 1.1]})
    max_systems: PositiveInt | None = 200  # of each corpus, rounded up to whole pages
    tolerance: NonNegativeFloat = 0.2  # of OMR-NED; a setting that gains less is not worth its time

    @field_validator("grid")
    @classmethod
    def _check_grid(cls, grid: Grid) -> Grid:
        _settings(grid)
        return grid


class Tuning(NamedTuple):
    decoding: DecodeParams  # it sets no key where the model's own settings stay
    pages: int
    change: Change | None  # from the model's own settings, where others were chosen


def tune_decoding(
    model: Path,
    corpus: Path | Sequence[Path],
    output: Path,
    params: TuneParams | None = None,
    detector: Path | None = None,
) -> Tuning:
    """Try the grid with `model` on whole validation pages of one `corpus` or several.

    The trials and the choice are written in `output`.
    """
    params = params or TuneParams()
    corpora = [Corpus(folder) for folder in ([corpus] if isinstance(corpus, Path) else corpus)]
    folder = OutputFolder(output)
    pages = [page for own in corpora for page in corpus_pages(own, "validation", None, params.max_systems)]
    with TemporaryDirectory() as scratch:
        model = standalone(model, Path(scratch, "model"))
        usual = load_recogniser(model, "cpu").decoding
        others = [
            own
            for own in _settings(params.grid)
            if usual.overruled_by(own).model_dump() != usual.model_dump()
        ]
        candidates = [Candidate(model, own) for own in (DecodeParams(), *others)]
        trials = run_trials(candidates, pages, detector, params)
    chosen, changes = pick_trial(trials, params.tolerance)
    records = [
        {
            "setting": trial.candidate.decoding.model_dump(exclude_unset=True),
            "omr_ned": round(trial.omr_ned, 2),
            "seconds": round(sum(page.seconds for page in trial.pages), 1),
            "change": asdict(change),
        }
        for trial, change in zip(trials, changes, strict=True)
    ]
    settings = io.BytesIO()
    YAML().dump(records[chosen]["setting"], settings)
    folder.write_json("trials.json", records)
    folder.write(DECODING, settings.getvalue())
    return Tuning(candidates[chosen].decoding, len(pages), changes[chosen] if chosen else None)


def pick_trial(trials: Sequence[Trial], tolerance: float) -> tuple[int, list[Change]]:
    """The index of the trial to take, and each one's change from the first, which stays unless it is surely beaten."""
    risk = _RISK / max(1, len(trials) - 1)  # Bonferroni's correction
    changes = [paired_change(trials[0].distances, trial.distances, risk) for trial in trials]
    proven = [trial for trial, change in zip(trials, changes, strict=True) if change.sure_gain]
    return trials.index(first_of_the_best([trials[0], *proven], tolerance)), changes


def _settings(grid: Grid) -> list[DecodeParams]:
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [DecodeParams.model_validate(_nested(setting)) for setting in combinations]


def _nested(setting: dict[str, Any]) -> dict[str, Any]:
    costs = {
        key.removeprefix("costs."): setting.pop(key) for key in list(setting) if key.startswith("costs.")
    }
    return setting | {"costs": costs} if costs else setting
