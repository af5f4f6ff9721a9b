"""A tiny but real `dvc repro` of pipelines/quartets."""

import json
import re
import shutil
import subprocess
from itertools import product
from random import Random

import pytest
from click.testing import CliRunner

from rastrum.cli.main import main
from rastrum.notation.convert import convert
from rastrum.recognition.reading.engines import load_recogniser
from tests.pipelines import ROOT, run, set_params, stages_run

STAGES = {"scores", "build", "pair@prints", "pool", "runs", "table"}
CLEFS = ["treble", "treble", "alto", "bass"]
TINY = {
    "units": ["system", "staff"],
    "tokenizations": ["lmxe-p", "bpe-256"],
    "scans": {"prints": "my scans"},
    "splits": 1,
    "train": {"steps": 2, "batch_size": 2, "validations": 1, "model": {"target_tokens": 24}},
    "max_systems": 1,
    "seconds": 120,
}


def write_quartets(folder):
    folder.mkdir()
    for title in ("Air", "Canon", "Dance", "Elegy"):
        random, text = Random(title), f"X:1\nT:{title}\nM:4/4\nL:1/4\nK:G\n"
        for voice, clef in enumerate(CLEFS, 1):
            bars = " | ".join(" ".join(random.choices("CDEFGAB", k=4)) for _ in range(4))
            text += f"V:{voice} {clef}\n{bars} |]\n"
        (folder / f"{title}.abc").write_text(text)


def write_scan(score, folder):
    """MuseScore's own PDF stands in for a scan."""
    folder.mkdir()
    convert([score], folder / "Air.musicxml")
    command = "env QT_QPA_PLATFORM=offscreen mscore3 -s -m -o Air.pdf Air.musicxml"
    subprocess.run(command.split(), cwd=folder, check=True)


def test_from_scores_to_the_table(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "transforms", tmp_path / "transforms")
    folder = tmp_path / "pipelines/quartets"
    left = shutil.ignore_patterns("data", "outputs", "cache", "tmp", "dvc.lock")
    shutil.copytree(ROOT / "pipelines/quartets", folder, ignore=left)
    (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    write_quartets(folder / "mine")
    write_scan(folder / "mine/Air.abc", folder / "my scans")
    set_params(folder, quartets=TINY, build={"sources": {"quartets": {"path": "mine"}}, "workers": 1})

    assert stages_run(run(folder, "dvc", "repro")) == STAGES
    assert len(list((folder / "data/scores").rglob("*.mxl"))) == 8
    assert "| in the pool | " in (folder / "data/pool/pool.md").read_text()
    metrics = json.loads((folder / "outputs/metrics.json").read_text())
    cells = ("system_lmxe-p", "system_bpe-256", "staff_bpe-256")
    grid = product(("zeus-small", "smt-small"), cells, ("synthetic", "scanned"))
    assert set(metrics) == set(map("_".join, grid))
    assert "| ABC | BPE-256 | " in (folder / "outputs/table.md").read_text()
    lines = (folder / "outputs/runs/smt-small_staff_bpe-256_1/predictions.jsonl").read_text().splitlines()
    engraved, scanned = map(json.loads, lines)
    assert len(engraved["predictions"]) == len(engraved["truths"]) == 4
    assert engraved["truths"] == scanned["truths"]

    # Finished runs are kept, and none stands in the table for other settings than its own.
    monkeypatch.chdir(folder)
    monkeypatch.setattr(
        "rastrum.experiments.training.train_recogniser", lambda *_: pytest.fail("trained again")
    )
    quartets("run data/pool")
    set_params(folder, quartets={"max_systems": 2})
    assert "not done with this pool and these settings" in quartets("table data/pool outputs/runs", status=1)

    # Two steps teach nothing, so the shipped recogniser stands in: a good reading must get a low figure.
    monkeypatch.setattr("rastrum.experiments.quartets.runs.load_recogniser", lambda *_: load_recogniser())
    printed = quartets("run data/pool --only smt-small_staff_*")
    [figures] = re.findall(r"OMR-NED (.*)% synthetic, (.*)% scanned", printed)
    assert max(map(float, figures)) < 15


def quartets(arguments, status=0):
    result = CliRunner().invoke(main, ["quartets", *arguments.split(), "--params", "params.yaml"])
    assert result.exit_code == status, result.output
    return result.output
