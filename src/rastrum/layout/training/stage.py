"""The detector stage: make a dataset, train, compare on held-out pages, and hand over the better detector."""

import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import torch
from tqdm import tqdm

from rastrum.corpus.schema import SPLITS, Corpus
from rastrum.errors import RastrumError
from rastrum.imaging.scan_recipe import load_scan_recipe
from rastrum.layout.corpus_pages import count_pages
from rastrum.layout.detector import SHIPPED, Detector
from rastrum.layout.labels import LabelledPage, read_labels
from rastrum.layout.training import yolo
from rastrum.layout.training.examples import (
    PageExample,
    annotated_examples,
    describe_dataset,
    engraved_examples,
    write_examples,
)
from rastrum.layout.training.scoring import Scorer
from rastrum.layout.training.settings import DetectorParams
from rastrum.outputs import OutputFolder

Comparison = dict[str, dict[str, float]]  # "before" and "after" -> figures
_MARK = ".rastrum-detector"


@dataclass(frozen=True)
class Report:
    pages: dict[str, int]
    held_out: dict[str, Comparison]  # "engraved" and "annotated", where there are such pages
    improved: bool  # if not, detector.onnx is the detector from before


def train_detector(
    corpus_folder: Path, output: Path, params: DetectorParams, labels: Path | None = None
) -> Report:
    """Write detector.onnx (the better of before and after), trained.onnx, metrics.json, dataset/ and run/."""
    results = OutputFolder(output)
    corpus, recipe = Corpus(corpus_folder), load_scan_recipe(params.degradation)
    torch.manual_seed(params.seed)
    network = yolo.load_network(params.start)
    start = Path(params.start) if params.start.endswith(".onnx") else SHIPPED
    before = start.read_bytes()
    for_training, held_out = _split(labels, params.held_out_share)
    sizes = {split: count_pages(corpus, split) for split in SPLITS}
    if not sizes["train"] and not for_training:
        raise RastrumError(
            f"{corpus_folder}: there are no whole pages to train on, and no annotated ones either"
        )
    dataset, size = _clear(output) / "dataset", (params.width, params.height)

    engraved = engraved_examples(corpus, "train", params.pages, recipe, params.seed, varied=True)
    pages = {
        "engraved": write_examples(
            dataset, "train", tqdm(engraved, "Degrading pages", params.pages, unit="page"), size
        ),
        "annotated": write_examples(
            dataset, "train", annotated_examples(for_training), size, params.label_repeats
        ),
    }
    # Ultralytics insists on validation pages, but they decide something only when an epoch is to be chosen.
    watched = engraved_examples(
        corpus, "validation", params.held_out_pages if params.keep_best_epoch else 2, recipe, params.seed
    )
    validated = write_examples(dataset, "val", watched, size) > 0
    trained = yolo.fit(network, describe_dataset(dataset, validated), output / "run", params)
    after = yolo.export_network(trained, size)

    detectors = {"before": Detector(start), "after": Detector(results.write("trained.onnx", after))}
    split = "test" if sizes["test"] else "validation"
    pages |= {
        "held_out_engraved": min(sizes[split], params.held_out_pages),
        "held_out_annotated": len(held_out),
    }
    comparisons = {
        "engraved": _compare(
            detectors, engraved_examples(corpus, split, params.held_out_pages, recipe, params.seed)
        ),
        "annotated": _compare(detectors, annotated_examples(held_out)),
    }
    comparisons = {name: figures for name, figures in comparisons.items() if figures["after"]}
    report = Report(pages, comparisons, is_improvement(comparisons))
    results.write("detector.onnx", after if report.improved else before)
    results.write_json("metrics.json", asdict(report))
    brief = {name: {when: own[when]["mAP50-95"] for when in own} for name, own in comparisons.items()}
    results.write_json("mAP.json", brief)  # few enough columns for `dvc metrics show`
    return report


def is_improvement(comparisons: dict[str, Comparison]) -> bool:
    """Better over both kinds of page, and no worse on the annotated ones: those are the real thing."""
    gains = {
        name: each["after"]["mAP50-95"] - each["before"]["mAP50-95"] for name, each in comparisons.items()
    }
    return bool(gains) and fmean(gains.values()) > 0 and gains.get("annotated", 0) >= 0


def _split(labels: Path | None, share: float) -> tuple[list[LabelledPage], list[LabelledPage]]:
    # They come sorted by their names, which are hashes: a fair draw that changes little as labels are added.
    pages = [page for page in read_labels(labels) if page.settled] if labels else []
    held_out = int(share * len(pages))
    return pages[held_out:], pages[:held_out]


def _clear(output: Path) -> Path:
    """Remove what an earlier run left, and nothing else."""
    for folder in (output / "dataset", output / "run"):
        if folder.exists():
            if not (folder / _MARK).exists():
                raise RastrumError(f"{folder}: this stage did not make that folder; choose another output")
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        (folder / _MARK).touch()
    return output


def _compare(detectors: dict[str, Detector], examples: Iterable[PageExample]) -> Comparison:
    scorers = {name: Scorer(detector) for name, detector in detectors.items()}
    for example in tqdm(examples, "Scoring held-out pages", unit="page", leave=False):
        for scorer in scorers.values():
            scorer.add(example)
    return {name: scorer.result() for name, scorer in scorers.items()}
