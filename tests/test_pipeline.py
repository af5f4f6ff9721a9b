"""A tiny but real `dvc repro`, in a workspace made by `rastrum init`."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from random import Random

import pytest
from PIL import Image
from ruamel.yaml import YAML

from rastrum.corpus.schema import Corpus
from rastrum.engraving.drawing import Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.style import Style
from rastrum.notation.abc.reader import read_abc
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.printed import make_printed
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.exported import SHIPPED, Exported
from tests.pipelines import ENVIRONMENT, ROOT, git, run, set_params, stages_run
from tests.recognition.toy import MODEL

FROM_TRAINING = {"train", "tune", "assess", "choose"}
TUNES = {"Ayre": "G A B c | d4 | e/d/c/B/ A/G/A/B/ | G4", "Brawl": "d4 | f/e/d/c/ B/A/B/c/ | A2 F2 | D E F D"}
TINY = {
    "build": {
        "sources": {"mine": {"path": "scores"}},
        "styles": "transforms/styles/plain.yaml",
        "variations": "transforms/variations/plain.yaml",
        "validation_share": 0.2,
        "test_share": 0.3,
        "workers": 1,
    },
    "detector": {"pages": 2, "held_out_pages": 2, "epochs": 1, "batch": 2},
    "train": {"minutes": None, "steps": 2, "batch_size": 2, "batches_per_step": 1, "validations": 1},
    "tune": {"grid": {"beam_size": [1, 2]}, "max_systems": 2},
    "assess": {"max_systems": 3, "examples": 2},
    "choose": {"pages": 1, "general": 0, "examples": 0},
}


def write_scores(folder):
    folder.mkdir()
    random = Random(folder.name)
    for title in (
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
    ):
        bars = " | ".join(" ".join(random.choices("CDEFGABcdefg", k=4)) for _ in range(8))
        score = read_abc(f"X:1\nT:{title}\nM:4/4\nL:1/4\nK:G\n{bars} |]\n").score
        (folder / f"{title}.musicxml").write_bytes(write_musicxml(score))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A workspace after its first run, which is committed."""
    folder = tmp_path_factory.mktemp("pipeline") / "my workspace"
    run(folder.parent, "rastrum", "init", folder)
    write_scores(folder / "scores")
    set_params(folder, **TINY)
    with pytest.MonkeyPatch.context() as patch:
        # Tracing is slow and has its own tests, so the shipped graphs serve even if the code has changed since.
        shipped = Exported.load(SHIPPED)
        patch.setattr(
            "rastrum.recognition.export.stage._graphs", lambda *_: (shipped.encoder, shipped.decoder)
        )
        assert stages_run(run(folder, "dvc", "repro")) == {"ingest@mine", "build", "detector", *FROM_TRAINING}
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Run")
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / finished.name)


def test_from_scores_to_a_report(folder):
    # The shipped weights, barely fine-tuned, read these simple tunes well.
    assert json.loads((folder / "outputs/evaluation/metrics.json").read_text())["omr_ned"] < 30
    lines = (folder / "outputs/evaluation/predictions.jsonl").read_text().splitlines()
    assert {json.loads(line)["source"].partition("/")[0] for line in lines} == {"mine"}
    table = run(folder, "dvc", "metrics", "show").splitlines()
    assert "corpus.after" in table[0]
    assert max(map(len, table)) <= 100


def test_nothing_unused_is_made_and_no_data_is_committed(folder):
    assert not [*folder.glob("data/starter"), *folder.glob("outputs/*/tokenizer.json")]
    assert git(folder, "show", "--name-only", "--format=") == ["dvc.lock", "params.yaml"]
    assert stages_run(run(folder, "dvc", "repro")) == set()


def test_an_experiment_is_compared_with_the_last_commit(folder):
    output = run(folder, "dvc", "exp", "run", "--name", "alone", "--set-param", "+choose.before=none")
    assert stages_run(output) == {"choose"}
    assert json.loads(run(folder, "dvc", "params", "diff", "--json")) == {
        "params.yaml": {"choose.before": {"old": None, "new": "none"}}
    }
    [metrics] = json.loads(run(folder, "dvc", "metrics", "diff", "--json")).values()
    assert metrics["handed_over"] == {"old": "starting", "new": "new"}
    [experiment] = git(folder, "for-each-ref", "--format=%(refname)", "refs/exps/*/*/alone")
    assert git(folder, "show", "--name-only", "--format=", experiment) == ["dvc.lock", "params.yaml"]


def test_a_colleague_pulls_the_results_and_has_nothing_to_run(folder, tmp_path):
    run(folder, "dvc", "add", "scores")
    run(folder, "dvc", "remote", "add", "--default", "ours", tmp_path / "remote")
    run(folder, "dvc", "push")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Share")
    git(tmp_path, "clone", "--quiet", folder, clone := tmp_path / "clone")
    run(clone, "dvc", "pull")
    for name in "recogniser/model.pt", "evaluation/report.html":
        assert (clone / "outputs" / name).read_bytes() == (folder / "outputs" / name).read_bytes()
    assert json.loads(run(clone, "dvc", "status", "--json")) == {"prepare": ["always changed"]}
    assert stages_run(run(clone, "dvc", "repro")) == set()


def test_training_from_scratch_learns_a_tokenizer_and_outlasts_ctrl_c(folder):
    scratch = {"start_from": None, "preset": "small", "model": MODEL, "degradation": None}
    set_params(folder, train=scratch | {"steps": 20, "save_seconds": 0}, tokenizer={"scheme": "signs"})
    interrupt_training(folder)
    output = run(folder, "dvc", "repro", "train")
    assert stages_run(output) == {"train"}
    assert "resuming at step" in output
    assert Checkpoint.load(folder / "outputs/recogniser/model.pt").tokenizer.params.scheme == "signs"
    stale = json.loads(run(folder, "dvc", "status", "--json"))
    assert stale.keys() == {"prepare", "tune", "assess", "choose"}

    run(folder, "dvc", "repro", "--single-item", "assess")  # this model has errors to plot
    run(folder, "dvc", "plots", "show")
    plots = (folder / "dvc_plots/index.html").read_text()
    assert "Edits by kind of error" in plots
    assert "validation/loss.tsv" in plots


def test_named_scans_are_paired_and_learnt_from(folder):
    (scans := folder / "my scans").mkdir()
    for title, key in ("Ayre", "G"), ("Brawl", "D"):
        score = read_abc(f"X:1\nT:{title}\nM:4/4\nL:1/4\nK:{key}\n{TUNES[title]} |]\n").score
        (scans / f"{title}.musicxml").write_bytes(write_musicxml(score))
        make_printed(score)
        [[page]] = map(list, engrave([Job(score, Style(engraver="verovio", page_height=100))]))
        Image.fromarray(page.rasterise(2.4)).save(scans / f"{title}.png")
    set_params(folder, scans={"mine": "my scans"}, pair={"split": "train", "test": ["Brawl"]})
    output = run(folder, "dvc", "repro", "train")
    assert stages_run(output) == {"pair@mine", "train"}
    engraved = Corpus(folder / "data/corpus").manifest["splits"]["train"]["systems"]
    assert int(re.search(r"parameters, (\d+) systems", output)[1]) > engraved + 1
    assert [row["source"] for row in Corpus(folder / "data/scans/mine").rows("test")] == [
        "my scans/Brawl.png"
    ]
    stages = YAML(typ="safe").load(folder / "dvc.yaml")["stages"]
    for name in "tune", "choose":
        assert "data/scans" in stages[name]["deps"]
        assert "$(cat data/scans/corpora.txt)" in stages[name]["cmd"]

    # Its corpus stays on the disk, and is no longer used.
    params = json.loads((folder / "params.yaml").read_text())
    (folder / "params.yaml").write_text(json.dumps(params | {"scans": {}}))
    run(folder, "dvc", "repro", "prepare")
    assert not (folder / "data/scans/corpora.txt").read_text()


def test_the_further_pipelines_are_no_part_of_the_main_project():
    """Or `dvc pull` would fail for want of their outputs."""
    stages = run(ROOT, "dvc", "stage", "list", "--all", "--name-only").split()
    assert "train" in stages
    assert [stage for stage in stages if "pipelines/" in stage] == []


def interrupt_training(folder):
    """As Ctrl-C does: the signal goes to DVC and to the stage."""
    with subprocess.Popen(
        ["dvc", "repro", "train"], cwd=folder, env=os.environ | ENVIRONMENT, process_group=0
    ) as dvc:
        while not list(folder.glob("outputs/recogniser/resume-*.pt")):
            assert dvc.poll() is None
            time.sleep(0.02)
        os.killpg(dvc.pid, signal.SIGINT)
    assert dvc.returncode != 0
    assert not (folder / "outputs/recogniser/model.pt").exists()
