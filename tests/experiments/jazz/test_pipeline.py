"""A tiny but real `dvc repro` of pipelines/jazz."""

import json
import shutil

import pytest
from ruamel.yaml import YAML

from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.experiments.jazz.grid import JazzParams
from rastrum.experiments.jazz.runs import run_grid
from rastrum.params import load_params
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.exported import SHIPPED
from tests.experiments.jazz.sheets import tune_text
from tests.pipelines import ROOT, run, set_params

BRIEF = {"steps": 2, "batch_size": 2, "validations": 0, "dvclive": False, "model": {"target_tokens": 24}}


def workspace(root):
    folder = root / "pipelines" / "jazz"
    shutil.copytree(ROOT / "transforms", root / "transforms")
    (folder / ".dvc").mkdir(parents=True)
    for name in ("dvc.yaml", "params.yaml", ".dvc/config"):
        shutil.copy(ROOT / "pipelines" / "jazz" / name, folder / name)
    (folder / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
    (root / "tunes.abc").write_text("\n".join(tune_text(f"Tune {letter}") for letter in "ABCDEFGH"))
    (root / "other.abc").write_text(tune_text("Study"))
    data = {"tunes": str(root / "tunes.abc"), "other_music": str(root / "other.abc"), "workers": 1}
    set_params(folder, jazz=data | {"pretrain": BRIEF, "train": BRIEF, "most_regions": 2})
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = workspace(tmp_path_factory.mktemp("jazz"))
    run(folder, "dvc", "repro")
    return folder


def test_all_twelve_runs_are_in_the_table(folder):
    metrics = json.loads((folder / "outputs" / "metrics.json").read_text())
    table, *rankings = map(str.splitlines, (folder / "outputs" / "table.md").read_text().split("\n\n"))
    assert (len(metrics), len(table), len(rankings)) == (12, 14, 8)
    last = metrics["pretrained+handwritten+synthetic_character"]
    assert table[-1].startswith(f"| pretrained + handwritten + synthetic | character | {last['wer']:.2f} |")
    [ranked] = [line for line in rankings[-1] if "| character |" in line]
    assert f"| {last['wer']:.1f} (" in ranked
    assert ranked.endswith("| 12.9 (rank 3) |")


def test_no_piece_that_is_tested_is_trained_on(folder):
    def pieces(name, split):
        return {
            row["score_id"] for row in Corpus(folder / "data" / "corpora" / name).rows(split, ["score_id"])
        }

    assert pieces("handwritten", "test")
    assert pieces("synthetic", "train") == pieces("handwritten", "train")
    assert not pieces("synthetic", "train") & pieces("handwritten", "test")


def test_a_run_has_its_tokenizer_its_start_and_its_predictions(folder):
    for name, start in [
        ("pretrained+handwritten_medium", "outputs/pretraining/model.pt"),
        ("handwritten_medium", None),
    ]:
        checkpoint = Checkpoint.load(folder / "outputs" / name / "model.pt")
        assert (checkpoint.tokenizer.params.scheme, checkpoint.training["params"]["start_from"]) == (
            "jazz-medium",
            start,
        )
        regions = (folder / "outputs" / name / "predictions.jsonl").read_text().splitlines()
        assert [json.loads(region)["truth"][:13] for region in regions] == ["**kern\t**mxhm"] * 2


def test_only_what_changed_is_done_again(folder, tmp_path):
    params = load_params(JazzParams, folder / "params.yaml", "jazz")
    outputs = shutil.copytree(folder / "outputs", tmp_path / "outputs")
    checkpoint = outputs / "handwritten_word" / "model.pt"
    before = checkpoint.read_bytes()
    checkpoint.write_bytes(b"kept")
    run_grid(folder / "data" / "corpora", outputs, params, ["handwritten_word"])
    assert checkpoint.read_bytes() == b"kept"
    longer = params.model_copy(update={"train": BRIEF | {"steps": 3}})
    run_grid(folder / "data" / "corpora", outputs, longer, ["handwritten_word"])
    assert checkpoint.read_bytes() not in (b"kept", before)
    with pytest.raises(RastrumError, match="no run is called tango"):
        run_grid(folder / "data" / "corpora", outputs, params, ["tango"])


def test_a_changed_tune_is_gathered_again(tmp_path):
    folder = workspace(tmp_path)
    run(folder, "dvc", "repro", "scores")
    with (tmp_path / "other.abc").open("a") as book:
        book.write(f"\n{tune_text('Second study')}")
    run(folder, "dvc", "repro", "scores")
    assert len(list((folder / "data" / "scores" / "other").glob("*.musicxml"))) == 2


def test_the_papers_size_is_one_parameter_away():
    values = YAML(typ="safe").load(ROOT / "pipelines" / "jazz" / "params.yaml")["jazz"]
    params = JazzParams(**values | {"size": "paper"})
    train = params.training("train")
    assert (len(params.runs()), params.most_scores, params.most_regions) == (12, None, None)
    assert (train.epochs, train.batch_size, train.learning_rate, train.warm_up_steps) == (100, 64, 5e-4, 150)
    assert (train.model.strip_height, train.model.decoder_layers, train.model.width) == (128, 8, 256)


def test_the_size_for_a_cpu_compares_the_tokenizers_from_the_shipped_encoder():
    values = YAML(typ="safe").load(ROOT / "pipelines" / "jazz" / "params.yaml")["jazz"]
    params = JazzParams(**values | {"size": "cpu"})
    assert [(run.pretrained, run.synthetic) for run in params.runs()] == [(True, True)] * 3
    train = params.training("train", params.pretrained)
    assert (train.start_from, train.new_vocabulary, train.freeze_convolutions) == (SHIPPED, True, True)
