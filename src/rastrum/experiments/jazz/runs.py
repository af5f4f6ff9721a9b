"""Pretraining, and the grid of runs. Started again, the grid does only what is left."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.storage import Folder
from rastrum.evaluation.omr_ned import Distance
from rastrum.evaluation.split_scoring import PREDICTIONS
from rastrum.experiments.grids import chosen_runs, markdown_table, ranking_table, write_results
from rastrum.experiments.jazz.grid import JazzParams, JazzRun
from rastrum.experiments.jazz.scoring import SequenceRates, score_lead_sheets, word_errors
from rastrum.experiments.training import RECORD, train_once
from rastrum.fingerprints import code_digest
from rastrum.outputs import OutputFolder
from rastrum.recognition.reading.engines import load_recogniser
from rastrum.recognition.training.stage import CHECKPOINT
from rastrum.tokenization.tokenizer import TokenizerParams

PRETRAINING = "pretraining"

Results = dict[JazzRun, SequenceRates]

# The WER of the paper's Table 1.
_PAPER = {
    "handwritten": {"word": 40.71, "medium": 44.15, "character": 40.96},
    "handwritten+synthetic": {"word": 41.38, "medium": 35.15, "character": 27.59},
    "pretrained+handwritten": {"word": 15.57, "medium": 12.42, "character": 15.91},
    "pretrained+handwritten+synthetic": {"word": 12.55, "medium": 11.90, "character": 12.86},
}


def run_grid(data: Path, output: Path, params: JazzParams, only: Sequence[str] = ()) -> Results:
    """Do the runs, or those whose names match a pattern of `only`. `data` holds the three corpora.

    Each run has a folder in `output`, and so has the one pretraining that half of them start from.
    """
    runs = chosen_runs(params.runs(), only)
    params.training("train")  # a fault in the settings shows before hours of pretraining
    start, folder = params.pretrained, OutputFolder(output)
    if not start and any(run.pretrained for run in runs):
        tqdm.write("Pretraining")
        train = params.training("pretrain")
        train_once([data / PRETRAINING], output / PRETRAINING, TokenizerParams(scheme="bekern"), train)
        start = output / PRETRAINING / CHECKPOINT
    results = {}
    for number, run in enumerate(runs, 1):
        tqdm.write(f"Run {number} of {len(runs)}: {run.name}")
        results[run] = _train_and_score(
            run, data, output / run.name, params, start if run.pretrained else None
        )
    metrics = {run.name: rates._asdict() for run, rates in results.items()}
    write_results(folder, all_tables(results, output), metrics)
    return results


def all_tables(results: Results, output: Path) -> str:
    """The paper's table, and for each setting the tokenizers in their order. `output` holds the runs' folders."""
    return "\n".join([results_table(results), *_rankings(list(results), output)])


def _rankings(runs: Sequence[JazzRun], output: Path) -> Iterator[str]:
    for setting, group in groupby(runs, lambda run: run.setting):
        errors = {str(run.tokenizer): list(_region_errors(output / run.name)) for run in group}
        if len(errors) > 1:
            table = ranking_table(["Tokenizer", "WER"], errors, {"Paper": _PAPER[setting]})
            regions = len(next(iter(errors.values())))
            yield f"Tokenizers: {setting.replace('+', ' + ')}, {regions} regions, with 95% intervals.\n\n{table}"


def _region_errors(folder: Path) -> Iterator[Distance]:
    """Words in place of symbols, and of the truth alone, so that these pool to the WER."""
    for region in map(json.loads, (folder / PREDICTIONS).read_bytes().splitlines()):
        edits, words = word_errors(region["prediction"], region["truth"])
        yield Distance(edits, 0, words)


def results_table(results: Results) -> str:
    """The paper's Table 1, with a line for each run."""
    rows = (
        [run.setting.replace("+", " + "), run.tokenizer, *(f"{rate:.2f}" for rate in (wer, cer, ler))]
        for run, (cer, wer, ler) in results.items()
    )
    return markdown_table(["Training", "Tokenizer", "WER", "CER", "LER"], rows)


def _train_and_score(
    run: JazzRun, data: Path, output: Path, params: JazzParams, start: Path | None
) -> SequenceRates:
    corpora = [data / "handwritten", *[data / "synthetic"] * run.synthetic]
    train = params.training("train", start)
    record = train_once(corpora, output, TokenizerParams(scheme=f"jazz-{run.tokenizer}"), train)
    scored = [params.most_regions, code_digest(_train_and_score)]
    if record.get("scored") != scored:
        recogniser = load_recogniser(output / CHECKPOINT, train.device)
        rates = score_lead_sheets(recogniser, corpora[0], output, most=params.most_regions)
        record |= {"scored": scored, "rates": rates._asdict()}
        Folder(output).write_json(RECORD, record, indent=1)
    return SequenceRates(**record["rates"])
