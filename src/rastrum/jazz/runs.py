"""Pretraining, and the grid of runs. Started again, the grid does only what is left."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.schema import Corpus
from rastrum.corpus.storage import Folder, digest
from rastrum.errors import RastrumError
from rastrum.evaluation.lead_sheets import ENCODING, score_lead_sheets
from rastrum.evaluation.sequence_rates import SequenceRates
from rastrum.jazz.settings import JazzParams, Run
from rastrum.recognition.reading.engines import load_recogniser
from rastrum.recognition.training.settings import TrainParams
from rastrum.recognition.training.stage import CHECKPOINT, train_recogniser
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams
from rastrum.tokenization.training import TOKENIZER, train_tokenizer

TABLE = "table.md"
METRICS = "metrics.json"
PRETRAINING = "pretraining"
_RECORD = "run.json"

Results = dict[Run, SequenceRates]


def run_grid(data: Path, output: Path, params: JazzParams, only: Sequence[str] = ()) -> Results:
    """Do the runs, or those whose names match a pattern of `only`. `data` holds the three corpora.

    Each run has a folder in `output`, and so has the one pretraining that half of them start from.
    """
    runs = [run for run in params.runs() if not only or any(fnmatchcase(run.name, name) for name in only)]
    if not runs:
        raise RastrumError(f"no run is called {' or '.join(only)}; the first is {params.runs()[0].name}")
    params.training("train")  # a fault in the settings shows before hours of pretraining
    start = params.pretrained
    if not start and any(run.pretrained for run in runs):
        start = _pretrain(data / PRETRAINING, output / PRETRAINING, params.training("pretrain"))
    results = {}
    for number, run in enumerate(runs, 1):
        tqdm.write(f"Run {number} of {len(runs)}: {run.name}")
        results[run] = _finish(run, data, output / run.name, params, start if run.pretrained else None)
    metrics = {run.name: rates._asdict() for run, rates in results.items()}
    Folder(output).write_json(METRICS, metrics, indent=1)
    Folder(output).write(TABLE, results_table(results).encode())
    return results


def results_table(results: Results) -> str:
    """The paper's Table 1, with a line for each run."""
    lines = ["| Training | Tokenizer | WER | CER | LER |", "|---|---|---|---|---|"]
    for run, (cer, wer, ler) in results.items():
        lines.append(
            f"| {run.setting.replace('+', ' + ')} | {run.tokenizer} | {wer:.2f} | {cer:.2f} | {ler:.2f} |"
        )
    return "".join(f"{line}\n" for line in lines)


def _pretrain(corpus: Path, output: Path, train: TrainParams) -> Path:
    key = _key([corpus], train)
    if not _is_trained(output, key):
        tqdm.write("Pretraining")
        train_tokenizer(corpus, output, TokenizerParams(scheme="bekern"))
        _train([corpus], output, train, key)
    return output / CHECKPOINT


def _finish(run: Run, data: Path, output: Path, params: JazzParams, start: Path | None) -> SequenceRates:
    corpora = [data / "handwritten", *[data / "synthetic"] * run.synthetic]
    train = params.training("train", start)
    key = _key(corpora, train)
    if not _is_trained(output, key):
        rows = (row for corpus in corpora for row in Corpus(corpus).rows("train", [ENCODING]))
        labels = filter(None, (row[ENCODING] for row in rows))
        tokenizer = Tokenizer.train(labels, TokenizerParams(scheme=f"jazz-{run.tokenizer}"))
        Folder(output).write(TOKENIZER, tokenizer.to_json().encode())
        _train(corpora, output, train, key)
    record = Folder(output).read_json(_RECORD)
    if "rates" not in record or record["most_regions"] != params.most_regions:
        recogniser = load_recogniser(output / CHECKPOINT, train.device)
        rates = score_lead_sheets(recogniser, corpora[0], output, most=params.most_regions)
        record |= {"most_regions": params.most_regions, "rates": rates._asdict()}
        Folder(output).write_json(_RECORD, record, indent=1)
    return SequenceRates(**record["rates"])


def _key(corpora: list[Path], train: TrainParams) -> str:
    """Names all that decides what a run learns."""
    settings = train.model_dump(mode="json", exclude={"workers", "save_seconds", "compile", "device"})
    start = train.start_from and Folder(train.start_from.parent).sha256(train.start_from.name)
    return digest(settings, start, [Corpus(corpus).manifest["files"] for corpus in corpora])


def _is_trained(output: Path, key: str) -> bool:
    return (Folder(output).read_json(_RECORD) or {}).get("trained") == key and (output / CHECKPOINT).is_file()


def _train(corpora: list[Path], output: Path, train: TrainParams, key: str) -> None:
    Folder(output).remove(_RECORD)
    train_recogniser(corpora, output, train, output / TOKENIZER)
    Folder(output).write_json(_RECORD, {"trained": key})
