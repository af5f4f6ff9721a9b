import os
import shutil
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from rastrum.corpus.build_params import BuildParams
from rastrum.corpus.ingest import ingest
from rastrum.corpus.schema import Corpus
from rastrum.corpus.sources.starter import copy_starter
from rastrum.corpus.storage import Folder
from rastrum.corpus.works import find_works
from rastrum.evaluation.assessment import AssessParams
from rastrum.layout.training.settings import DetectorParams
from rastrum.params import RunnerOptions, load_params
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import TokenizerParams
from rastrum.workspaces import init_workspace
from tests.corpus.scores import RASTRUM, settings, write_tunes

PIPELINES = Path(__file__).parents[1] / "pipelines"


def dvc(folder, *arguments):
    tools = Path(RASTRUM).parent
    environment = {"PATH": f"{tools}:{os.environ['PATH']}", "DVC_SITE_CACHE_DIR": str(folder.parent / "site")}
    result = subprocess.run(
        [tools / "dvc", *arguments], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_init_keeps_what_is_there(tmp_path):
    written = {str(path.relative_to(tmp_path)) for path in init_workspace(tmp_path)}
    assert {"dvc.yaml", "params.yaml", "transforms/styles/varied.yaml", ".dvc/config"} <= written
    assert "src/" not in (tmp_path / "dvc.yaml").read_text()
    (tmp_path / "params.yaml").write_text("mine")
    assert init_workspace(tmp_path) == []
    assert (tmp_path / "params.yaml").read_text() == "mine"


def test_dvc_follows_the_named_folder_and_otherwise_does_nothing(tmp_path):
    workspace, scores = tmp_path / "workspace", write_tunes(tmp_path / "scores", [0, 1])
    init_workspace(workspace)
    params = YAML().load(workspace / "params.yaml")
    params["build"]["sources"] = {"mine": {"path": str(scores)}}
    YAML().dump(params, workspace / "params.yaml")
    dvc(workspace, "repro", "build")
    assert "Running stage" not in dvc(workspace, "repro", "build")
    (scores / "tune0.musicxml").unlink()
    dvc(workspace, "repro", "build")
    corpus = Corpus(workspace / "data/corpus")
    assert {row["score_id"] for row in corpus.rows()} == {"mine/tune1.musicxml"}
    assert set((workspace / "data/corpus/data").iterdir()) == set(corpus.shards())


def test_the_pdmx_pipeline_and_runner_files_are_valid(tmp_path):
    sections = {"build": BuildParams, "detector": DetectorParams, "tokenizer": TokenizerParams}
    for section, kind in (sections | {"train": TrainParams, "assess": AssessParams}).items():
        assert load_params(kind, PIPELINES / "pdmx/params.yaml", section).model_fields_set
    for path in (PIPELINES / "runners").iterdir():
        assert load_params(RunnerOptions, path).runner == path.stem
    init_workspace(tmp_path / "w")
    (tmp_path / "w/pipelines/pdmx").mkdir(parents=True)
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(PIPELINES / "pdmx" / name, tmp_path / "w/pipelines/pdmx")
    edges = dvc(tmp_path / "w", "dag", "--dot").replace("pipelines/pdmx/dvc.yaml:", "")
    assert all(edge in edges for edge in ('"fetch@pdmx" -> "ingest@pdmx"', '"ingest@pdmx" -> "build"'))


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
