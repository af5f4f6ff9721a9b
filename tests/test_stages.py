"""Which stages of the pipelines a change reaches, by the fingerprints that `rastrum prepare` writes."""

import os
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

from rastrum.workspaces import init_workspace
from tests.pipelines import ENVIRONMENT, ROOT, copy_pipeline, run, set_params

PIPELINES = sorted(path.parent.name for path in ROOT.glob("pipelines/*/dvc.yaml"))


def written(folder):
    return {path.name: path.read_text() for path in folder.glob("data/fingerprints/*")}


def changed(folder, prepare=lambda folder: run(folder, "rastrum", "prepare")):
    before = written(folder)
    prepare(folder)
    return {name for name, text in written(folder).items() if text != before.get(name)}


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.fixture
def workspace(tmp_path):
    init_workspace(folder := tmp_path / "workspace")
    set_params(folder, build={"sources": {"mine": {"path": "scores"}}})
    return folder


@pytest.mark.parametrize("name", [".", *PIPELINES])
def test_every_stage_that_runs_our_code_has_its_own_fingerprint(name, tmp_path):
    folder = copy_pipeline(name, tmp_path) if name in PIPELINES else init_workspace(tmp_path)[0].parent
    run(folder, "rastrum", "prepare")
    stages = YAML(typ="safe").load(folder / "dvc.yaml")["stages"]
    assert stages.pop("prepare")["always_changed"]
    for stage, definition in stages.items():
        definition = definition.get("do", definition)
        assert "always_changed" not in definition
        if "rastrum " in str(definition["cmd"]) or "python " in str(definition["cmd"]):
            assert f"data/fingerprints/{stage}" in [path.partition("@")[0] for path in definition["deps"]]
    for stage, text in written(folder).items():
        assert "  rastrum.cli." in text or "  choose.py\n" in text, stage
        assert "rastrum.workspaces" not in text, stage
    assert (folder / "data/starter").exists() == ("data/starter" in (folder / "params.yaml").read_text())


def test_a_recipe_reaches_its_stage_and_a_comment_in_it_none(workspace):
    run(workspace, "rastrum", "prepare")
    assert not (workspace / "data/starter").exists()
    strips = workspace / "transforms/degradations/strips.yaml"
    replace_in(strips, "# ", "# Mine. ")
    replace_in(workspace / "transforms/styles/parts.yaml", "weight: ", "weight: 1")
    assert changed(workspace) == set()
    replace_in(strips, ": [0.", ": [0.0")
    assert changed(workspace) == {"train"}
    set_params(workspace, build={"variations": "plain"})
    assert changed(workspace) == {"build"}
    assert "shipped variations/plain.yaml" in written(workspace)["build"]


def test_a_starting_checkpoint_reaches_its_stage(workspace, tmp_path):
    (tmp_path / "my start.pt").write_text("weights")
    (workspace / "start.onnx").write_text("weights")
    set_params(workspace, train={"start_from": "../my start.pt"}, detector={"start": "start.onnx"})
    run(workspace, "rastrum", "prepare")
    (tmp_path / "my start.pt").write_text("other weights")
    assert changed(workspace) - {"choose"} == {"train"}
    (workspace / "start.onnx").write_text("other weights")
    assert changed(workspace) == {"detector"}


def test_a_checkpoint_among_the_scores_reaches_its_stage(workspace):
    (workspace / "scores").mkdir()
    (workspace / "scores/start.pt").write_text("weights")
    set_params(workspace, train={"start_from": "scores/start.pt"})
    run(workspace, "rastrum", "prepare")
    (workspace / "scores/start.pt").write_text("other weights")
    assert changed(workspace) == {"train", "choose"}


@pytest.mark.parametrize("name", ["outputs/recogniser/model.pt", "outputs/chosen/recogniser.model"])
def test_a_start_that_dvc_would_delete_is_refused(name, workspace):
    (workspace / name).parent.mkdir(parents=True)
    (workspace / name).write_text("weights")
    set_params(workspace, train={"start_from": name})
    assert "name the copy" in run(workspace, "dvc", "repro", status=1)
    assert (workspace / name).read_text() == "weights"


def test_a_class_of_the_users_reaches_its_stage(workspace, tmp_path, monkeypatch):
    (tmp_path / "my_networks.py").write_text("class Wide: pass")
    (metadata := tmp_path / "my_networks-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: my-networks\nVersion: 1")
    (metadata / "entry_points.txt").write_text("[rastrum.networks]\nwide = my_networks:Wide")
    monkeypatch.syspath_prepend(tmp_path)
    run(workspace, "rastrum", "prepare")
    set_params(workspace, train={"model": {"architecture": "wide"}})
    assert changed(workspace) == {"train"}
    assert "  my_networks\n" in written(workspace)["train"]


def test_an_upgrade_reaches_the_stages_whose_code_it_changes(workspace, tmp_path):
    """The package is laid out as a wheel installs it, and has the fingerprints of a checkout."""
    package = shutil.copytree(ROOT / "src/rastrum", tmp_path / "site/rastrum")
    shutil.copytree(ROOT / "transforms", package / "workspace/transforms")

    def prepare(folder):
        environment = os.environ | ENVIRONMENT | {"PYTHONPATH": str(package.parent)}
        subprocess.run(["rastrum", "prepare"], cwd=folder, env=environment, check=True)

    everything = changed(workspace)
    replace_in(package / "notation/model.py", '"""', '# A comment.\n"""More words. ')
    replace_in(package / "recognition/training/losses.py", "\n\n\ndef ", "\n\n\ndef unused(): ...\ndef ")
    assert changed(workspace, prepare) == set()
    replace_in(package / "notation/playback/midi.py", "def write_midi(", "@cache\ndef write_midi(")
    replace_in(package / "correction/costs.py", " = ", " = 2 * ")
    readers = changed(workspace, prepare)
    assert "tune" in readers
    assert not readers & {"ingest", "build", "detector", "train"}
    with (package / "layout/detector.onnx").open("ab") as weights:
        weights.write(b"new")
    replace_in(package / "engraving/verovio/mei.py", "\n\n\ndef ", "\n\n\nprint()\ndef ")
    assert {"build", "detector"} <= changed(workspace, prepare) <= everything - {"ingest", "train"}
