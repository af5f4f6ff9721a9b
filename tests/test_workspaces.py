import pytest

from rastrum.corpus.ingest import ingest
from rastrum.corpus.schema import Corpus
from rastrum.corpus.sources.files import ARCHIVE_SUFFIXES, MUSESCORE_SUFFIXES
from rastrum.corpus.sources.starter import copy_starter
from rastrum.corpus.storage import Folder
from rastrum.corpus.works import find_works
from rastrum.imaging import pages
from rastrum.notation import files
from rastrum.params import RunnerOptions, load_params
from rastrum.workspaces import init_workspace
from tests.corpus.scores import settings, write_tunes
from tests.pipelines import ROOT, git, run, set_params, stages_run


def test_init_keeps_what_is_there(tmp_path):
    written = {str(path.relative_to(tmp_path)) for path in init_workspace(tmp_path)}
    assert {"dvc.yaml", "params.yaml", "transforms/styles/varied.yaml", ".dvc/config"} <= written
    assert set(git(tmp_path, "ls-tree", "-r", "--name-only", "HEAD")) == written
    (tmp_path / "params.yaml").write_text("mine")
    assert init_workspace(tmp_path) == []
    assert (tmp_path / "params.yaml").read_text() == "mine"


def test_git_is_given_no_data(tmp_path):
    (tmp_path / ".gitignore").write_text("/mine.txt")
    (tmp_path / "notes.txt").touch()
    init_workspace(tmp_path)
    suffixes = [
        *files.SUFFIXES,
        *pages.SUFFIXES,
        *MUSESCORE_SUFFIXES,
        *ARCHIVE_SUFFIXES,
        ".JPG",
        ".pt",
        ".pt.1",
    ]
    made = ["data/corpus/manifest.json", "outputs/a/report.html", "annotation/labels/1/a.json", "mine.txt"]
    for name in *made, *(f"scores/a{suffix}" for suffix in suffixes), "my_network.py":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    git(tmp_path, "add", "-A")
    assert git(tmp_path, "diff", "--cached", "--name-only") == ["my_network.py", "notes.txt"]


def test_a_repository_around_the_workspace_is_left_alone(tmp_path, caplog):
    (tmp_path / ".gitignore").write_text("/ignored/")
    git(tmp_path, "init")
    git(tmp_path, "commit", "--allow-empty", "-m", "Mine")
    init_workspace(tmp_path / "inside")
    assert git(tmp_path / "inside", "log", "--format=%s") == ["Mine"]
    assert "commit it" in caplog.text
    init_workspace(tmp_path / "ignored")  # where DVC could not use that one
    assert git(tmp_path / "ignored", "log", "--format=%s") == ["Lay out a Rastrum workspace"]


@pytest.mark.parametrize("place", ["inside", "orphan"])
def test_nothing_is_committed_on_a_branch_of_the_users_that_is_still_empty(place, tmp_path):
    git(tmp_path, "init")
    if place == "orphan":
        git(tmp_path, "commit", "--allow-empty", "-m", "Mine")
        git(tmp_path, "checkout", "--orphan", "other")
    settings = (tmp_path / ".git/config").read_text()
    init_workspace(tmp_path / place if place == "inside" else tmp_path)
    assert git(tmp_path, "log", "--all", "--format=%s") == ["Mine"] * (place == "orphan")
    assert (tmp_path / ".git/config").read_text() == settings


def test_the_users_own_exceptions_to_ignoring_hold(tmp_path, caplog):
    (tmp_path / ".gitignore").write_text("!logo.png", "utf-8-sig")
    git(tmp_path, "init")
    init_workspace(tmp_path)
    assert "now also leaves out" in caplog.text
    for name in "logo.png", "scan.png":
        (tmp_path / name).touch()
    assert git(tmp_path, "status", "--short") == ["?? logo.png"]


def test_without_git_dvc_still_runs_and_git_can_come_later(tmp_path, monkeypatch, caplog):
    folder = tmp_path / "workspace"
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        init_workspace(folder)
    assert "Git is not installed" in caplog.text
    assert "train" in run(folder, "dvc", "stage", "list")
    init_workspace(folder)
    assert git(folder, "status", "--short") == []
    assert "no_scm" not in run(folder, "dvc", "config", "--list")


def test_someone_whom_git_does_not_know_has_a_name_until_they_set_theirs(tmp_path, monkeypatch, caplog):
    for name in "HOME", "XDG_CONFIG_HOME":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    init_workspace(folder := tmp_path / "workspace")
    assert "no user.name" in caplog.text
    assert git(folder, "config", "user.name") == ["Rastrum"]
    (tmp_path / ".gitconfig").write_text("[user]\nname = Clara")
    assert git(folder, "config", "user.name") == ["Clara"]


def test_dvc_follows_the_named_folder_and_otherwise_does_nothing(tmp_path):
    workspace, scores = tmp_path / "workspace", write_tunes(tmp_path / "scores", [0, 1])
    init_workspace(workspace)
    plain = {"styles": "plain", "variations": "plain", "workers": 1}
    set_params(workspace, build=plain | {"sources": {"mine": {"path": str(scores)}}})
    run(workspace, "dvc", "repro", "build")
    assert stages_run(run(workspace, "dvc", "repro", "build")) == set()
    (scores / "tune0.musicxml").unlink()
    assert stages_run(run(workspace, "dvc", "repro", "build")) == {"ingest@mine", "build"}
    corpus = Corpus(workspace / "data/corpus")
    assert {row["score_id"] for row in corpus.rows()} == {"mine/tune1.musicxml"}
    assert set((workspace / "data/corpus/data").iterdir()) == set(corpus.shards())


def test_the_runner_files_are_valid():
    for path in (ROOT / "pipelines/runners").iterdir():
        assert load_params(RunnerOptions, path).runner == path.stem


def test_every_split_of_the_starter_has_the_main_kinds(tmp_path):
    assert copy_starter(tmp_path / "starter") > 150
    params = settings(tmp_path / "starter")
    catalogue = ingest(params, Folder(tmp_path / "cache"))
    assert not catalogue.rejects
    assert not [entry.source for entry in catalogue.entries if "reserved" in entry.rights.lower()]
    found = {
        (w.split, e.source.split("/")[1])
        for w in find_works(catalogue.entries, (), params)
        for e in w.entries
    }
    kinds = ("chorales", "quartets", "piano", "songs")
    assert found > {(split, kind) for split in ("train", "validation", "test") for kind in kinds}
    assert ("train", "lead-sheets") in found
