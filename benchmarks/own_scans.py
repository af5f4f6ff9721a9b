"""What fine-tuning on some works of a scanned edition gains on its other works.

    python benchmarks/own_scans.py EDITION CORPUS -o DIR [--steps N] [--folds 1 2] [--train KEY=VALUE...]

EDITION holds WORK-pNN.pdf beside WORK-pNN.musicxml, and CORPUS engravings. The works are dealt into two folds,
and each fold's pages are read, with no hints, by recognisers that learnt from the other's:

    shipped         is not fine-tuned
    engravings      is fine-tuned on CORPUS alone: the control
    with scores     also on what `rastrum pair` makes of the scans and their scores
    without scores  also on what `rastrum pair --model-labels shipped` makes of the scans alone

The weights stay in DIR, and must not be shipped. Started again, it does only what is left.
"""

import argparse
import json
import shutil
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML
from whole_pages import IGNORED_ON_SCANS

from rastrum.corpus.schema import MANIFEST, Corpus
from rastrum.evaluation.comparison import RESULTS
from rastrum.evaluation.omr_ned import Distance, edits_by_kind
from rastrum.evaluation.paired import paired_change
from rastrum.evaluation.whole_pages import pictures_in, read_pages, score_pages
from rastrum.experiments.grids import paired_gap, with_interval
from rastrum.recognition.training.stage import CHECKPOINT, train_recogniser
from rastrum.recognition.training.train_params import TrainParams
from rastrum.scans.settings import PairParams
from rastrum.scans.stage import pair_scans
from rastrum.transcription.files import load_transcriber


def with_scores(pictures: list[Path], output: Path) -> None:
    pair_scans(pictures, output, PairParams(split="train"))


def without_scores(pictures: list[Path], output: Path) -> None:
    with TemporaryDirectory() as scratch:
        (alone := Path(scratch, "edition")).mkdir()
        for picture in pictures:
            shutil.copy(picture, alone)
        pair_scans([alone], output, PairParams(split="train", model_labels="shipped"))


def trained(corpora: list[Path], output: Path, params: TrainParams) -> Path:
    return (
        output / CHECKPOINT if (output / CHECKPOINT).exists() else train_recogniser(corpora, output, params)
    )


def page_errors(model: Path | None, pictures: list[Path], output: Path) -> list[Distance]:
    if not (output / RESULTS).exists():
        list(read_pages(load_transcriber(model), pictures, output))
        score_pages(pictures, output, IGNORED_ON_SCANS)
    pages = sorted(json.loads((output / RESULTS).read_text())["results"], key=itemgetter("name"))
    return [
        Distance(*itemgetter("edits", "predicted_symbols", "truth_symbols", "kinds")(own)) for own in pages
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("edition", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--folds", type=int, nargs="+", choices=(1, 2), default=[1, 2])
    parser.add_argument("--train", nargs="+", default=[], metavar="KEY=VALUE", help="keys of `train`")
    options = parser.parse_args()
    changes = {key: YAML().load(value) for key, value in (own.split("=") for own in options.train)}
    params = TrainParams(start_from="shipped", steps=options.steps, validations=0, dvclive=False, **changes)
    pictures = pictures_in(options.edition)
    works = sorted({picture.stem.rpartition("-p")[0] for picture in pictures})

    results: dict[str, list[Distance]] = {}
    for fold in options.folds:
        folder = options.output / f"fold-{fold}"
        tested = [picture for picture in pictures if picture.stem.rpartition("-p")[0] in works[fold - 1 :: 2]]
        models = {
            "shipped": None,
            "engravings": trained([options.corpus], options.output / "control", params),
        }
        for label in with_scores, without_scores:
            name, scans = label.__name__.replace("_", " "), folder / label.__name__ / "corpus"
            if not (scans / MANIFEST).exists():
                label([picture for picture in pictures if picture not in tested], scans)
            print(f"fold {fold}, {name}: {Corpus(scans).manifest['systems']['accepted']} systems", flush=True)
            models[name] = trained([options.corpus, scans], scans.parent, params)
        for name, model in models.items():
            own = page_errors(model, tested, folder / name.replace(" ", "_") / "pages")
            results.setdefault(name, []).extend(own)

    print(
        "recogniser | OMR-NED | against shipped | against engravings | pages better; worse than with engravings"
    )
    for name, own in results.items():
        gaps = (paired_gap(results[other], own) for other in ("shipped", "engravings"))
        change = paired_change(results["engravings"], own)
        print(name, with_interval(own), *gaps, f"{change.better}; {change.worse}", sep=" | ")
    for name, own in results.items():
        print(
            f"{name}:", ", ".join(f"{kind} {edits}" for kind, edits in list(edits_by_kind(own).items())[:8])
        )


if __name__ == "__main__":
    main()
