"""The grid of runs. Each learns a tokenizer, trains and is scored; started again, it does only what is left."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.schema import Corpus, Row, read_rows, row_labels
from rastrum.corpus.storage import Folder
from rastrum.digests import digest
from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance, Pair, pooled
from rastrum.evaluation.split_scoring import PREDICTIONS, SYSTEM_KEY, label_distances, read_passages
from rastrum.experiments.grids import chosen_runs, markdown_table, write_results
from rastrum.experiments.quartets.grid import KINDS, TOKENIZATIONS, Kind, QuartetParams, QuartetRun, spread
from rastrum.experiments.quartets.pool import split_folder
from rastrum.experiments.training import RECORD, train_once, training_key
from rastrum.fingerprints import code_digest
from rastrum.notation.encodings import read_label
from rastrum.notation.joining import infer_metre
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.outputs import OutputFolder
from rastrum.params import parse_params
from rastrum.recognition.model.pictures import PICTURE_COLUMNS
from rastrum.recognition.reading.engines import load_recogniser
from rastrum.recognition.reading.recogniser import Recogniser
from rastrum.recognition.training.stage import CHECKPOINT
from rastrum.recognition.training.train_params import TrainParams

Results = dict[QuartetRun, dict[str, float]]  # OMR-NED by kind of picture
Cell = tuple[str, str, str, str]  # model, unit, tokenization, kind


def run_grid(pool: Path, output: Path, params: QuartetParams, only: Sequence[str] = ()) -> Results:
    """Do the runs, or those whose names match a pattern of `only`. Each has a folder in `output`."""
    # All settings are checked before the first run, which may take hours.
    jobs = [_Job(run, pool, output, params) for run in chosen_runs(params.runs(), only)]
    results = {}
    for number, job in enumerate(jobs, 1):
        tqdm.write(f"Run {number} of {len(jobs)}: {job.run.name}")
        results[job.run] = job.result() or job.train_and_score()
    return results


def write_table(pool: Path, runs: Path, output: Path, params: QuartetParams) -> str:
    """Write the table of all runs and its figures in the folder `output`, and return the table."""
    results = {}
    for run in params.runs():
        if not (result := _Job(run, pool, runs, params).result()):
            raise RastrumError(
                f"{runs / run.name}: not done with this pool and these settings; `rastrum quartets run` does it"
            )
        results[run] = result
    metrics = {
        f"{model}_{unit}_{tokenization}_{kind}": spread(values)._asdict()
        for (model, unit, tokenization, kind), values in by_cell(results).items()
    }
    table = results_table(results)
    write_results(OutputFolder(output), table, metrics)
    return table


def train_params(run: QuartetRun, params: QuartetParams) -> TrainParams:
    """The training settings of `run`. As in the paper, a picture is read with no context, and up to its cap."""
    limit = params.cap(run.tokenization, run.unit) + 1
    given = params.train.get("model") or {}
    limits = {"context_tokens": 0, "target_tokens": limit}
    model = limits | given | {"unit": run.unit} if isinstance(given, dict) else given
    values = params.train | {"preset": run.model, "model": model}
    return parse_params(TrainParams, values, f"quartets.train, with the preset {run.model}")


class _Job:
    def __init__(self, run: QuartetRun, pool: Path, output: Path, params: QuartetParams) -> None:
        self.run, self._params, self._folder = run, params, output / run.name
        self._train = train_params(run, params)
        self._corpus = Corpus(split_folder(pool, run.split))
        trained = training_key([self._corpus.folder], self._train)
        self._scored = digest(trained, params.max_systems, params.seconds, code_digest(_Job))
        self._record = Folder(self._folder).read_json(RECORD) or {}

    def result(self) -> dict[str, float] | None:
        return self._record["omr_ned"] if self._record.get("scored") == self._scored else None

    def train_and_score(self) -> dict[str, float]:
        folder, tokenizer = self._folder, TOKENIZATIONS[self.run.tokenization].params
        record = train_once([self._corpus.folder], folder, tokenizer, self._train)
        recogniser = load_recogniser(folder / CHECKPOINT, self._train.device)
        result = score_run(recogniser, self._corpus, folder, self._params)
        Folder(folder).write_json(RECORD, record | {"scored": self._scored, "omr_ned": result}, indent=1)
        return result


def score_run(
    recogniser: Recogniser, corpus: Corpus, output: Path, params: QuartetParams
) -> dict[str, float]:
    """OMR-NED for each kind of picture that the test split has. Every prediction is written in `output`.

    A system's parts are scored one by one and pooled (the paper's equation 2).
    """
    systems = [system for kind in KINDS for system in _read(recogniser, corpus, kind, params.max_systems)]
    distances = system_distances(systems, recogniser.tokenizer.encoding, params.seconds)
    by_kind: dict[str, list[Distance]] = {}
    for system, parts in zip(systems, distances, strict=True):
        by_kind.setdefault(system["kind"], []).extend(parts)
        counts = {"edits": sum(part.edits for part in parts), "symbols": sum(p.symbols for p in parts)}
        system |= counts | {"omr_ned": pooled(parts)}
    OutputFolder(output).write_json_lines(PREDICTIONS, systems)
    return {kind: pooled(parts) for kind, parts in by_kind.items()}


def system_distances(systems: list[Row], encoding: str, seconds: float) -> list[list[Distance]]:
    """For each system, the distance between each of its `predictions` and its `truths`."""
    pairs: Iterator[Pair] = (
        (_comparable(encoding, prediction), _comparable(encoding, truth) or b"")
        for system in systems
        for prediction, truth in zip(system["predictions"], system["truths"], strict=True)
    )
    total = sum(len(system["truths"]) for system in systems)
    distances = iter(label_distances(pairs, total, seconds))
    return [list(islice(distances, len(system["truths"]))) for system in systems]


def _read(recogniser: Recogniser, corpus: Corpus, kind: Kind, most: int | None) -> list[Row]:
    encoding, unit = recogniser.tokenizer.encoding, recogniser.model.unit
    files = {
        corpus.folder / name: file["rows"]
        for name, file in corpus.manifest["files"].items()
        if (file["split"], file["kind"]) == ("test", kind)
    }
    total = sum(files.values())
    count = min(total, most or total)
    chosen = {index * total // count for index in range(count)}
    rows = read_rows(list(files), [*PICTURE_COLUMNS, encoding])
    passages = ([row] for index, row in enumerate(rows) if index in chosen)
    return [
        {name: row[name] for name in SYSTEM_KEY}
        | {"kind": kind, "truths": row_labels(row, encoding, unit)}
        | {"predictions": reading.labels, "complete": reading.complete}
        for [row], [reading] in (read_passages(recogniser, passages, systems=count) if count else ())
    ]


def _comparable(encoding: str, label: str) -> bytes | None:
    """A label as MusicXML, without what only some of the encodings hold, so that their figures compare."""
    score = read_label(encoding, label)
    if score is None:
        return None
    infer_metre(score)  # without one, musicdiff takes a whole-bar rest for a rest of the bar's length
    score.groups = []
    for staff in score.staves:
        staff.bars_through = False
    for measure in score.measures():
        measure.barline, measure.repeat_start = "regular", False
        for event in measure.events():
            event.stem = ""
            event.tuplets = tuple(tuplet._replace(numbered=True, bracket=None) for tuplet in event.tuplets)
    return write_musicxml(score)


def by_cell(results: Results) -> dict[Cell, list[float]]:
    cells: dict[Cell, list[float]] = defaultdict(list)
    for run, result in results.items():
        for kind, value in result.items():
            cells[run.model, run.unit, run.tokenization, kind].append(value)
    return cells


def results_table(results: Results) -> str:
    """The paper's Table 4: OMR-NED for each tokenization, model, unit and kind of picture."""
    cells = {cell: spread(values) for cell, values in by_cell(results).items()}
    splits = len({run.split for run in results})
    columns = [
        (model, unit, kind)
        for unit in ("system", "staff")
        for model in dict.fromkeys(run.model for run in results)
        for kind in KINDS
        if any((model, unit, name, kind) in cells for name in TOKENIZATIONS)
    ]

    def entry(name: str, model: str, unit: str, kind: str) -> str:
        if not (own := cells.get((model, unit, name, kind))):
            return "—"
        rivals = {other: cells.get((model, unit, other, kind)) for other in TOKENIZATIONS}
        better = [TOKENIZATIONS[other] for other, rival in rivals.items() if rival and rival.mean < own.mean]
        text = f"{own}" if own.splits == splits else f"{own}, {own.splits} of {splits} splits"
        text = text if any(other.format == TOKENIZATIONS[name].format for other in better) else f"**{text}**"
        return text if better else f"<u>{text}</u>"

    heads = [f"{model}, {'part' if unit == 'staff' else unit}, {kind}" for model, unit, kind in columns]
    rows = [
        [tokenization.format, tokenization.title, *(entry(name, *column) for column in columns)]
        for name, tokenization in TOKENIZATIONS.items()
        if any(run.tokenization == name for run in results)
    ]
    return (
        f"OMR-NED in per cent: mean (standard deviation) over {splits} splits. Lower is better. In each column, "
        f"each format's best is bold and the best of all is underlined.\n\n"
        f"{markdown_table(['Format', 'Tokenization', *heads], rows)}"
    )
