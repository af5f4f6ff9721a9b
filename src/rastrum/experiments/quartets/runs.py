"""The grid of runs. Each learns a tokenizer, trains and is scored; started again, it does only what is left."""

import json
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
from rastrum.experiments.grids import SHIPPED_MODEL, chosen_runs, from_shipped, write_results
from rastrum.experiments.quartets.grid import KINDS, TOKENIZATIONS, Kind, QuartetParams, QuartetRun
from rastrum.experiments.quartets.pool import split_folder
from rastrum.experiments.quartets.tables import Results, all_tables, spreads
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


def run_grid(
    pool: Path, output: Path, params: QuartetParams, only: Sequence[str] = ()
) -> dict[QuartetRun, dict[str, float]]:
    """Do the runs, or those whose names match a pattern of `only`, and give OMR-NED by kind of picture.

    Each run has a folder in `output`.
    """
    # All settings are checked before the first run, which may take hours.
    jobs = [_Job(run, pool, output, params) for run in chosen_runs(params.runs(), only)]
    results = {}
    for number, job in enumerate(jobs, 1):
        tqdm.write(f"Run {number} of {len(jobs)}: {job.run.name}")
        results[job.run] = job.result() or job.train_and_score()
    return results


def write_table(pool: Path, runs: Path, output: Path, params: QuartetParams) -> str:
    """Write the tables of all runs and their figures in the folder `output`, and return the tables."""
    results: Results = {}
    for run in params.runs():
        if not _Job(run, pool, runs, params).result():
            raise RastrumError(
                f"{runs / run.name}: not done with this pool and these settings; `rastrum quartets run` does it"
            )
        results[run] = defaultdict(list)
        for system in map(json.loads, (runs / run.name / PREDICTIONS).read_bytes().splitlines()):
            results[run][system["kind"]].append(Distance(system["edits"], 0, system["symbols"]))
    metrics = {"_".join(cell): own._asdict() for cell, own in spreads(results).items()}
    table = all_tables(results)
    write_results(OutputFolder(output), table, metrics)
    return table


def train_params(run: QuartetRun, params: QuartetParams) -> TrainParams:
    """The training settings of `run`. As in the paper, a picture is read with no context, and up to its cap."""
    limit = params.cap(run.tokenization, run.unit) + 1
    given = params.train.get("model") or {}
    limits = {"context_tokens": 0, "target_tokens": limit}
    is_shipped = run.model == SHIPPED_MODEL
    unit = {"unit": run.unit} | ({"unrolled": True} if is_shipped and run.unit == "system" else {})
    values = params.train | {"model": limits | given | unit if isinstance(given, dict) else given}
    values = from_shipped(values) if is_shipped else values | {"preset": run.model}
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
