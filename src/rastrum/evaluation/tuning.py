"""The stage that picks a checkpoint and its decoding on validation pages, as LEGATO 2 does (section 3.4)."""

import io
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

from natsort import natsorted
from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator
from ruamel.yaml import YAML

from rastrum.corpus.schema import MANIFEST, Corpus
from rastrum.errors import RastrumError
from rastrum.evaluation.page_sets import corpus_pages, folder_pages
from rastrum.evaluation.paired import Change, paired_change
from rastrum.evaluation.samples import Sample
from rastrum.evaluation.trials import Candidate, Trial, TrialParams, first_of_the_best, run_trials
from rastrum.outputs import OutputFolder
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import load_recogniser, standalone

DECODING = "decoding.yaml"
TUNED = "tuned.model"

Grid = dict[str, Annotated[list[bool | int | float], Field(min_length=1)]]

_RISK = 0.05  # that any setting passes the test by chance


class TuneParams(TrialParams):
    # Values to try for keys of `DecodeParams`, such as `costs.gap`, the cheapest first. Every combination is read.
    grid: Grid = Field(default={"beam_size": [1, 2, 4], "repetition_penalty": [1, 1.1]})
    max_systems: PositiveInt | None = 200  # of each corpus, rounded up to whole pages
    tolerance: NonNegativeFloat = 0.2  # of OMR-NED; a setting that gains less is not worth its time
    paired_test: bool = True  # without it the lowest OMR-NED wins, even by luck

    @field_validator("grid")
    @classmethod
    def _check_grid(cls, grid: Grid) -> Grid:
        _settings(grid)
        return grid


class Tuning(NamedTuple):
    decoding: DecodeParams  # it sets no key where the model's own settings stay
    pages: int
    change: Change | None  # from the model's own settings, where others were chosen
    checkpoint: Path


def tune_decoding(
    model: Path,
    corpus: Path | Sequence[Path],
    output: Path,
    params: TuneParams | None = None,
    detector: Path | None = None,
) -> Tuning:
    """Try the grid with `model`, or with each checkpoint in that folder, on whole validation pages.

    They are those of one `corpus` or several; a folder of pictures beside their scores may stand for one.
    `output` gets the trials, the chosen settings, and the chosen model as one file with those inside.
    """
    params, checkpoints = params or TuneParams(), _checkpoints(model)
    sets = [corpus] if isinstance(corpus, Path) else corpus
    pages = [page for own in sets for page in _validation_pages(own, params.max_systems)]
    if not pages and not params.paired_test:
        raise RastrumError(f"{sets[0]}: the validation split is empty; add scores, or raise its share")
    folder = OutputFolder(output)
    with TemporaryDirectory() as scratch:
        files = {standalone(own, Path(scratch, str(number))): own for number, own in enumerate(checkpoints)}
        usual = load_recogniser(next(iter(files)), "cpu").decoding
        others = [
            own
            for own in _settings(params.grid)
            if usual.overruled_by(own).model_dump() != usual.model_dump()
        ]
        candidates = [Candidate(file, own) for file in files for own in (DecodeParams(), *others)]
        trials = run_trials(candidates, pages, detector, params)
        chosen, changes = pick_trial(trials, params.tolerance, params.paired_test)
        file, decoding = candidates[chosen]
        folder.write(TUNED, standalone(file, Path(scratch, TUNED), decoding).read_bytes())
    records = [
        {
            "checkpoint": files[trial.candidate.model].name,
            "setting": trial.candidate.decoding.model_dump(exclude_unset=True),
            "omr_ned": round(trial.omr_ned, 2),
            "seconds": round(sum(page.seconds for page in trial.pages), 1),
            "change": asdict(change),
            "chosen": number == chosen,
        }
        for number, (trial, change) in enumerate(zip(trials, changes, strict=True))
    ]
    settings = io.BytesIO()
    YAML().dump(records[chosen]["setting"], settings)
    folder.write_json("trials.json", records)
    folder.write(DECODING, settings.getvalue())
    return Tuning(decoding, len(pages), changes[chosen] if chosen else None, files[file])


def _checkpoints(model: Path) -> list[Path]:
    """`model`, or the checkpoints in that folder from the last to the first."""
    found: list[Path] = natsorted(model.glob("*.pt"), reverse=True) if model.is_dir() else [model]
    if not found:
        raise RastrumError(f"{model}: no checkpoint there; train.checkpoints says how many a run keeps")
    return found


def _validation_pages(folder: Path, most_systems: int | None) -> list[Sample]:
    if (folder / MANIFEST).exists():
        return corpus_pages(Corpus(folder), "validation", None, most_systems)
    return folder_pages(folder)


def pick_trial(
    trials: Sequence[Trial], tolerance: float, paired_test: bool = True
) -> tuple[int, list[Change]]:
    """The index of the trial to take, and each one's change from the first, which stays unless it is surely beaten."""
    risk = _RISK / max(1, len(trials) - 1)  # Bonferroni's correction
    changes = [paired_change(trials[0].distances, trial.distances, risk) for trial in trials]
    proven = [
        trial for trial, change in zip(trials, changes, strict=True) if change.sure_gain or not paired_test
    ]
    return trials.index(first_of_the_best([trials[0], *proven], tolerance)), changes


def _settings(grid: Grid) -> list[DecodeParams]:
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [DecodeParams.model_validate(_nested(setting)) for setting in combinations]


def _nested(setting: dict[str, Any]) -> dict[str, Any]:
    costs = {
        key.removeprefix("costs."): setting.pop(key) for key in list(setting) if key.startswith("costs.")
    }
    return setting | {"costs": costs} if costs else setting
