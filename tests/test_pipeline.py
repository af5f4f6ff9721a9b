"""A tiny but real `dvc repro`, in a workspace made by `rastrum init`."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import pytest
from ruamel.yaml import YAML

from rastrum.notation.abc.reader import read_abc
from rastrum.notation.musicxml.writer import write_musicxml
from tests.recognition.toy import MODEL

ROOT = Path(__file__).parents[1]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
TINY = {
    "build": {
        "sources": {"mine": {"path": "first"}},
        "validation_share": 0.2,
        "test_share": 0.3,
        "workers": 1,
    },
    "detector": {"pages": 2, "held_out_pages": 2, "epochs": 1, "batch": 2},
    "train": {"minutes": None, "steps": 4, "start_from": None, "preset": "small", "model": MODEL},
    "tune": {"grid": {"beam_size": [1, 2]}, "max_systems": 2},
    "assess": {"max_systems": 3, "examples": 2},
    "choose": {"pages": 1, "general": 0, "examples": 0},
}


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def stages_run(output):
    return set(re.findall(r"Running stage '(.+)'", output))


def set_params(folder, **sections):
    params = YAML(typ="safe").load(folder / "params.yaml")
    for name, values in sections.items():
        params[name] |= values
    (folder / "params.yaml").write_text(json.dumps(params))


def write_scores(folder):
    folder.mkdir()
    random = Random(folder.name)
    for title in [
        "Air",
        "Bourrée",
        "Canon",
        "Dance",
        "Elegy",
        "Fugue",
        "Gigue",
        "Hymn",
        "Idyll",
        "Jig",
        "Lied",
    ]:
        bars = " | ".join(" ".join(random.choices("CDEFGABcdefg", k=4)) for _ in range(12))
        score = read_abc(f"X:1\nT:{title}\nM:4/4\nL:1/4\nK:G\n{bars} |]\n").score
        (folder / f"{folder.name}-{title}.musicxml").write_bytes(write_musicxml(score))


def sources_read(folder):
    lines = (folder / "outputs/evaluation/predictions.jsonl").read_text().splitlines()
    return {re.search("first|second", json.loads(line)["source"])[0] for line in lines}


def test_from_scores_to_a_report(tmp_path):
    """One story, since each part needs the workspace as the last one left it."""
    folder = tmp_path / "my workspace"
    run(tmp_path, "rastrum", "init", folder)
    write_scores(folder / "first")
    set_params(folder, **TINY)

    stages = {"ingest@mine", "build", "detector", "tokenizer", "train", "tune", "assess", "choose"}
    assert stages_run(run(folder, "dvc", "repro")) == {"starter", *stages}
    metrics = json.loads(run(folder, "dvc", "metrics", "show", "--json"))[""]["data"]
    assert 0 < metrics["outputs/evaluation/metrics.json"]["data"]["omr_ned"] <= 100
    run(folder, "dvc", "plots", "show")
    plots = (folder / "dvc_plots/index.html").read_text()
    assert "Edits by kind of error" in plots
    assert "validation/loss.tsv" in plots
    assert sources_read(folder) == {"first"}

    assert stages_run(run(folder, "dvc", "repro")) == set()

    # A changed training parameter reruns training and evaluation, even across a Ctrl-C.
    set_params(folder, train={"steps": 150, "save_seconds": 0})
    interrupt_training(folder)
    output = run(folder, "dvc", "repro")
    assert stages_run(output) == {"train", "tune", "assess", "choose"}
    assert "resuming at step" in output

    # A colleague pulls the results from a remote, and has nothing left to run.
    run(folder, "dvc", "remote", "add", "--default", "ours", tmp_path / "remote")
    run(folder, "dvc", "push")
    clone = tmp_path / "clone"
    shutil.copytree(folder, clone, ignore=shutil.ignore_patterns("cache", "tmp", "data", "outputs"))
    run(clone, "dvc", "pull")
    for name in "recogniser/model.pt", "evaluation/report.html":
        assert (clone / "outputs" / name).read_bytes() == (folder / "outputs" / name).read_bytes()
    assert json.loads(run(clone, "dvc", "status", "--json")) == {}

    write_scores(folder / "second")
    # The shipped weights, barely fine-tuned, read these simple tunes well.
    fine_tuning = {"steps": 2, "start_from": "shipped", "preset": "finetune", "model": {}}
    plain = {"styles": "transforms/styles/plain.yaml", "variations": "transforms/variations/plain.yaml"}
    set_params(folder, build={"sources": {"other": {"path": "second"}}} | plain, train=fine_tuning)
    assert stages_run(run(folder, "dvc", "repro", "assess")) == {
        "ingest@other",
        "build",
        "tokenizer",
        "train",
        "tune",
        "assess",
    }
    assert sources_read(folder) == {"second"}
    assert json.loads((folder / "outputs/evaluation/metrics.json").read_text())["omr_ned"] < 30


def test_the_further_pipelines_are_no_part_of_the_main_project():
    """Or `dvc pull` would fail for want of their outputs."""
    stages = run(ROOT, "dvc", "stage", "list", "--all", "--name-only").split()
    assert "train" in stages
    assert [stage for stage in stages if "pipelines/" in stage] == []


def interrupt_training(folder):
    """As Ctrl-C does: the signal goes to DVC and to the stage."""
    with subprocess.Popen(["dvc", "repro"], cwd=folder, env=ENVIRONMENT, process_group=0) as dvc:
        while not list(folder.glob("outputs/recogniser/resume-*.pt")):
            assert dvc.poll() is None
            time.sleep(0.02)
        os.killpg(dvc.pid, signal.SIGINT)
    assert dvc.returncode != 0
    assert not (folder / "outputs/recogniser/model.pt").exists()


@pytest.mark.parametrize(
    "stage",
    YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].values(),
    ids=lambda stage: stage.get("do", stage)["cmd"].split()[1],
)
def test_the_code_that_a_stage_depends_on_exists(stage):
    """A workspace has no such dependencies, so the test above cannot notice a moved file."""
    code = [path for path in stage.get("do", stage)["deps"] if path.startswith("src/")]
    assert code
    assert [path for path in code if not (ROOT / path).exists()] == []
