"""Any system's predictions against their truths: error rates, as JSON and as a report."""

import json
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import NonNegativeInt

from rastrum.errors import RastrumError, without_folders
from rastrum.evaluation.omr_ned import UNREADABLE_TRUTH, Pair
from rastrum.evaluation.paired import Change, paired_change
from rastrum.evaluation.paper_sets import SetParams, truth_samples
from rastrum.evaluation.report import Baseline, ReportExample, render_template, write_report
from rastrum.evaluation.samples import Sample, file_samples, pair_up
from rastrum.evaluation.scoring import Scored, ScoringParams, score_pairs, summarise
from rastrum.notation.convert import OutputNames
from rastrum.outputs import OutputFolder
from rastrum.params import parse_params

RESULTS = "results.json"


class EvaluateParams(ScoringParams, SetParams):
    examples: NonNegativeInt = 12  # the worst pairs, which the report engraves
    against: Path | None = None  # another system's predictions, to compare with pair by pair


class Result(NamedTuple):
    """One truth, its prediction if there is one, and the errors."""

    truth: Sample
    prediction: Sample | None
    scored: Scored


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The figures of a set of predictions. It prints as a summary, and a notebook shows a table of its pairs."""

    metrics: dict[str, Any]  # as in results.json
    results: list[Result]  # one for each truth, the worst first
    unpaired: list[str]  # predictions that have no truth
    baselines: dict[str, Baseline]  # what the system of `against` made of each truth, by its name
    change: Change | None  # from that system to this one

    def summary(self) -> str:
        """The main figures, in a few lines."""
        metrics = self.metrics
        bounds = " (95% interval {:.2f} to {:.2f})".format(*b) if (b := metrics["omr_ned_interval"]) else ""
        kinds = [f"{kind} {edits:,}" for kind, edits in metrics["edits_by_kind"].items()]
        lines = [
            f"OMR-NED {metrics['omr_ned']:.2f}%{bounds}",
            f"Pairs: {metrics['pairs']:,}, with {metrics['failed_predictions']:,} failed predictions",
            f"Commonest edits: {', '.join(kinds[:4]) or 'none'}",
        ]
        if self.change:
            lines.append(f"From the baseline to this: {self.change}")
        if rates := [f"{name} {rate:.1f}%" for name, rate in metrics["cer"].items() if rate is not None]:
            lines.append(f"Character errors: {', '.join(rates)}")
        if lyrics := metrics["lyrics"]:
            lines.append(
                "Lyrics: F1 {f1:.1f}%, precision {precision:.1f}%, recall {recall:.1f}%".format(**lyrics)
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return render_template("notebook.html", summary=self.summary(), **vars(self))

    def as_json(self) -> str:
        """The text of results.json."""
        against = {
            name: {"against": {"omr_ned": distance.ned, **vars(distance)}}
            for name, (distance, _) in self.baselines.items()
        }
        pairs = [
            {
                "name": truth.name,
                "prediction": prediction and prediction.name,
                "omr_ned": None if distance.failure == UNREADABLE_TRUTH else distance.ned,
                **vars(distance),
                "text_errors": {name: errors._asdict() for name, errors in text.items()},
                "lyrics": asdict(lyrics),
            }
            | against.get(truth.name, {})
            for truth, prediction, (distance, text, lyrics) in self.results
        ]
        return json.dumps(self.metrics | {"unpaired_predictions": self.unpaired, "results": pairs})


def evaluate(
    predicted: str | PathLike[str],
    truth: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    params: EvaluateParams | None = None,
    **options: object,
) -> Evaluation:
    """Score the `predicted` scores against the `truth`, and return the figures.

    Each side is a file or a folder of MusicXML, ABC or kern, paired by name. With a folder `output`, results.json
    and report.html are written there. `options` set single keys of `params`, as in `ignore=["lyrics"]`, or
    `against="other"` for a paired test against another system's predictions.
    """
    predicted, truth, output = Path(predicted), Path(truth), None if output is None else Path(output)
    params = parse_params(EvaluateParams, dict(params or {}) | options, "evaluate")
    truths = list(truth_samples(truth, params))
    predictions = file_samples(predicted)
    paired = _paired(predicted, predictions, truth, truths, params)
    others = (
        _paired(params.against, file_samples(params.against), truth, truths, params) if params.against else []
    )
    inputs = [predicted, truth, *filter(None, [params.against])]
    if output:
        OutputNames(inputs).claim(output / RESULTS)
    folder = output and OutputFolder(output)
    pairs: list[Pair] = [(ours and ours.score, true.score) for ours, true in zip(paired, truths, strict=True)]
    scored = [_without_folders_in_cause(one, inputs) for one in score_pairs(pairs, len(pairs), params)]
    metrics = summarise(scored) | {"ignored": sorted(params.ignore), "musicdiff": version("musicdiff")}
    baselines, change = {}, None
    if params.against:
        pairs = [(other and other.score, true.score) for other, true in zip(others, truths, strict=True)]
        theirs = [
            _without_folders_in_cause(one, inputs).distance for one in score_pairs(pairs, len(pairs), params)
        ]
        baselines = {
            true.name: Baseline(own, read) for true, own, (read, _) in zip(truths, theirs, pairs, strict=True)
        }
        change = paired_change(theirs, [one.distance for one in scored])
        metrics["against"] = asdict(change)
    used = {prediction.name for prediction in paired if prediction}
    evaluation = Evaluation(
        metrics,
        sorted(map(Result, truths, paired, scored), key=lambda result: -result.scored.distance.ned),
        [] if params.only else [prediction.name for prediction in predictions if prediction.name not in used],
        baselines,
        change,
    )
    if folder:
        folder.write(RESULTS, evaluation.as_json() + "\n")
        _report(folder, f"{predicted.resolve().name} against {truth.resolve().name}", evaluation, params)
    return evaluation


def _without_folders_in_cause(scored: Scored, inputs: list[Path]) -> Scored:
    cause = without_folders(scored.distance.cause, inputs) if scored.distance.cause else ""
    return scored._replace(distance=replace(scored.distance, cause=cause))


def _paired(
    predicted: Path, predictions: list[Sample], truth: Path, truths: list[Sample], params: SetParams
) -> list[Sample | None]:
    if predicted.is_file() and truth.is_file() and len(predictions) == len(truths) == 1 and not params.only:
        return [predictions[0]]
    paired = pair_up(predictions, truths)
    if predictions and not any(paired):
        raise RastrumError(
            f"{predicted}: no prediction is named after a truth of {truth}: "
            f"there is '{predictions[0].name}', where '{truths[0].name}' is wanted"
        )
    return paired


def _report(folder: OutputFolder, title: str, evaluation: Evaluation, params: EvaluateParams) -> None:
    wrong = {
        number: ReportExample(
            truth.name,
            scored.distance,
            truth.picture,
            truth.score,
            prediction.score,
            None,
            evaluation.baselines.get(truth.name),
        )
        for number, (truth, prediction, scored) in enumerate(evaluation.results)
        if prediction and (scored.distance.edits or params.against) and not scored.distance.failure
    }
    if params.against:
        by_change = sorted(wrong.items(), key=lambda item: -abs(item[1].added_edits))
        wrong = {number: example for number, example in by_change if example.added_edits}
    shown = list(wrong.values())
    write_report(
        folder,
        "comparison.html",
        [result.scored.distance for result in evaluation.results],
        shown[: params.examples],
        title=title,
        others=shown[params.examples :],
        against=params.against and params.against.resolve().name,
        links={number: place for place, number in enumerate(wrong, 1)},
        **vars(evaluation),
    )
