"""pipelines/pdmx from its downloads to its scores, on a small release and with a tiny tower of Llama's design."""

import json
import re

import pytest
import torch
from transformers import MllamaImageProcessorPil, MllamaVisionConfig, MllamaVisionModel

from rastrum.corpus.schema import Corpus
from rastrum.corpus.sources import fetch
from rastrum.evaluation import choosing, trials, tuning
from rastrum.params import load_params
from rastrum.recognition.model.checkpoint import Checkpoint
from tests.corpus.scores import musicxml
from tests.corpus.servers import Handler, serving
from tests.corpus.test_sources import write_archive
from tests.pipelines import ROOT, copy_pipeline, run, set_params, stages_run

TILE = 32
DECODER = {"width": 32, "feed_forward": 40, "heads": 4, "key_value_heads": 2, "decoder_layers": 4}
SONGS = "data/sources/openscore-lieder"


class Files(Handler):
    def get(self):
        self.reply(200, (self.server.folder / self.path[1:]).read_bytes())


def write_tower(folder):
    torch.manual_seed(0)
    layers = {"num_hidden_layers": 1, "num_global_layers": 1, "intermediate_layers_indices": [0]}
    sizes = {"hidden_size": 16, "intermediate_size": 16, "attention_heads": 2, "vision_output_dim": 32}
    config = MllamaVisionConfig(image_size=TILE, patch_size=16, **layers, **sizes)
    MllamaVisionModel(config).save_pretrained(folder)
    MllamaImageProcessorPil(image_mean=[0.5] * 3, image_std=[0.3] * 3).save_pretrained(folder)


def write_downloads(folder):
    """PDMX's first score is a copy of one of OpenScore's songs."""
    folder.mkdir()
    container = '<container><rootfiles><rootfile full-path="score.xml"/></rootfiles></container>'
    lines, music = ["path,mxl,subset:no_license_conflict,subset:all_valid,subset:deduplicated"], {}
    for number in range(6):
        members = {"META-INF/container.xml": container, "score.xml": musicxml(number, bars=8)}
        music[f"mxl/{number}.mxl"] = write_archive(folder / "score.mxl", members).read_bytes()
        lines.append(f"./data/{number}.json,./mxl/{number}.mxl,True,True,True")
    (folder / "PDMX.csv").write_text("\n".join(lines))
    write_archive(folder / "mxl.tar.gz", music)
    write_archive(
        folder / "main.zip", {f"{seed}.musicxml": musicxml(seed, bars=8) for seed in (0, 10, 11, 12)}
    )
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = copy_pipeline("pdmx", tmp_path)
    write_tower(tmp_path / "tower")
    sources = {"pdmx": {"path": "data/sources/pdmx"}, "openscore-lieder": {"path": SONGS, "held_out": True}}
    model = DECODER | {"tower": str(tmp_path / "tower"), "tile": TILE, "target_tokens": 12}
    set_params(
        folder,
        build={"sources": sources, "styles": "plain", "variations": "plain", "workers": 1},
        detector={"start": "shipped", "width": 192, "height": 768, "freeze": 10, "keep_best_epoch": False}
        | {"pages": 2, "held_out_pages": 1, "epochs": 1, "batch": 2, "learning_rate": 1e-5},
        tokenizer={"size": 300},
        train={"model": model, "steps": 4, "checkpoints": 2, "batch_size": 2, "workers": 0},
        tune={"grid": {"beam_size": [1, 2]}, "max_systems": 1},
        choose={"pages": 1, "examples": 0},
    )
    params = json.loads((folder / "params.yaml").read_text())
    params["openscore"] = {"lieder": SONGS}
    params |= {key: params[key].replace(" data/openscore/quartets", "") for key in params if "_sets" in key}
    (folder / "params.yaml").write_text(json.dumps(params))
    with serving(Files, folder=write_downloads(tmp_path / "site")) as server:
        local = {
            name: source._replace(
                downloads=[fetch.Download(f"{server.url}/{own.name}") for own in source.downloads]
            )
            for name, source in fetch.PUBLIC_SOURCES.items()
        }
        monkeypatch.setattr(fetch, "PUBLIC_SOURCES", local)
        yield folder


def test_from_the_downloads_to_the_scores_of_whole_pages(folder, monkeypatch):
    detectors = []

    def run_trials(candidates, pages, detector, params):
        detectors.append(str(detector))
        return trials.run_trials(candidates, pages, detector, params)

    for stage in tuning, choosing:
        monkeypatch.setattr(stage, "run_trials", run_trials)
    output = run(folder, "dvc", "repro")
    assert output.index("Tower: ") < output.index("stage 'fetch")
    trained_on = {row["source"] for row in Corpus(folder / "data/corpus").rows("train")}
    assert trained_on == {f"pdmx/mxl/{number}.mxl" for number in range(1, 6)}
    assert detectors == ["outputs/detector/trained.onnx"] * 2

    tried = json.loads((folder / "outputs/tuning/trials.json").read_text())
    assert [(own["checkpoint"], own["setting"]) for own in tried] == [
        (name, setting) for name in ("2-of-2.pt", "1-of-2.pt") for setting in ({}, {"beam_size": 2})
    ]
    [chosen] = [own for own in tried if own["chosen"]]
    assert chosen["omr_ned"] == min(own["omr_ned"] for own in tried)
    tuned = Checkpoint.load(folder / "outputs/tuning/tuned.model")
    assert (tuned.network.model.architecture, tuned.network.model.unit) == ("legato", "system")
    assert tuned.training["steps"] == 2 * int(chosen["checkpoint"][0])

    sets = json.loads((folder / "outputs/scores/results.json").read_text())["sets"]
    assert {name: len(own["pages"]) for name, own in sets.items()} == {"corpus": 1, "lieder": 1}
    assert "lieder.after" in run(folder, "dvc", "metrics", "show")

    # Checking new settings again does not build again.
    set_params(folder, train={"seed": 1})
    assert stages_run(run(folder, "dvc", "repro", "build", "openscore", "detector")) == {"check"}


def test_what_would_fail_after_the_build_fails_before_the_downloads(folder, tmp_path, monkeypatch):
    (tmp_path / "tower/model.safetensors").unlink()
    assert "tower: cannot be used as model.tower" in run(folder, "dvc", "repro", "build", status=1)
    assert not (folder / "data/sources").exists()

    monkeypatch.setattr("rastrum.preflight.requirements", lambda: [("absent", "tower"), ("unneeded", "ask")])
    assert re.search(r"needs absent: .*rastrum\[.*,tower\]", run(folder, "rastrum", "check", status=1))

    set_params(folder, tune={"grid": {"beams": [1]}})
    assert "params.yaml: tune.grid" in run(folder, "rastrum", "check", status=1)


def test_the_search_is_the_papers():
    params = load_params(tuning.TuneParams, ROOT / "pipelines/pdmx/params.yaml", "tune")
    assert params.grid == {"beam_size": [1, 2, 5, 10], "repetition_penalty": [1, 1.1, 1.2]}
    assert (params.paired_test, params.tolerance) == (False, 0)
