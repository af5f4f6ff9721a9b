"""The package of docs/extending.md, from its scores to a transcription, and what goes wrong with others."""

import importlib
import json
import re
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from PIL import Image

import rastrum
from rastrum.corpus.manifest import library_versions
from rastrum.corpus.rows import RowParams
from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.notation.encodings import RoundTripError, as_abc, encode_system
from rastrum.notation.labels import read_systems
from rastrum.params import load_params
from rastrum.recognition.model.checkpoint import Checkpoint, make_network
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.training.optimiser import make_optimisers
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams
from tests.corpus.scores import write_tunes
from tests.manual import ROOT, examples, run_command

OTHERS = """
from rastrum.notation.encodings import Encoding
from rastrum.recognition.model.network import Network
from rastrum.recognition.model.papers.smt import SheetMusicTransformer
from rastrum.tokenization.schemes import Scheme

FRAGILE = Encoding(lambda score: "x", lambda label: label[9])
LETTERS = Scheme("lmxe", list)

class Frozen(Network):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.projection.requires_grad_(False)

class Plain(SheetMusicTransformer):
    pass

class Faulty(Plain):
    def __init__(self, model, *_):
        model.options["depth"]
"""
OFFERS = {
    "rastrum.encodings": {"fragile": "others:FRAGILE", "title": "others:FRAGILE", "odd": "others:LETTERS"},
    "rastrum.schemes": {"letters": "others:LETTERS"},
    "rastrum.networks": {name.lower(): f"others:{name}" for name in ("Frozen", "Plain", "Faulty", "Absent")},
}
BYTES = Tokenizer(TokenizerParams(scheme="bytes"))
SMALL = {"channels": (8, 8, 32), "width": 32, "heads": 1}


def install(folder, name, entry_points):
    """What pip leaves of a package's entry points. Building the package would need a download."""
    (about := folder / f"{name}-0.1.dist-info").mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.1\n")
    groups = (
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in points.items())
        for group, points in entry_points.items()
    )
    (about / "entry_points.txt").write_text("".join(groups))
    importlib.invalidate_caches()


@pytest.fixture
def others(tmp_path, monkeypatch):
    (tmp_path / "others.py").write_text(OTHERS)
    install(tmp_path, "others", OFFERS)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("others", None)


def test_the_manuals_package_goes_through_every_stage_and_its_workers(air, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tunes(Path("scores"), range(8), bars=4)
    Image.open(air / "page 1.png").save("scan.pdf")
    *files, (_, commands) = examples(ROOT / "docs/extending.md", "toml|python|yaml|sh")
    for _, text in files:
        (path := Path(re.match("# (.*)", text)[1])).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    project = tomllib.loads(Path("my-omr/pyproject.toml").read_text())["project"]
    install(tmp_path / "my-omr", "my_omr", project["entry-points"])
    monkeypatch.syspath_prepend(tmp_path / "my-omr")
    for line in commands.splitlines():
        run_command(line)

    corpus = Corpus("data/corpus")
    assert corpus.manifest["encodings"]["stemless"]["lost"] == {}
    assert all(row["stemless"].startswith("measure") for row in corpus.rows())
    saved = Checkpoint.load(Path("outputs/recogniser/model.pt"))
    assert (type(saved.network).__name__, saved.network.columns.stride) == ("Columns", (8, 8))
    assert {"measure", " quarter"} <= set(saved.tokenizer.spellings)
    losses = [values["train/loss"] for _, values in saved.training["curves"]]
    assert losses[-1] < losses[0] / 2
    assert any(event.notes for event in rastrum.load("scan.musicxml").events())


@pytest.mark.parametrize("key", ["architecture", "scheme"])
@pytest.mark.parametrize("name", ["strangers", "strangers:Network", "strangers.Network"])
def test_a_strangers_checkpoint_imports_nothing(key, name, tmp_path, monkeypatch):
    (tmp_path / "strangers.py").write_text("class Network: pass")
    monkeypatch.syspath_prepend(tmp_path)
    Checkpoint(make_network(NetworkParams(**SMALL), BYTES.size), BYTES, {}).save(
        path := tmp_path / "model.pt"
    )
    stored = torch.load(path)
    if key == "architecture":
        stored["model"][key] = name
    else:
        stored["tokenizer"] = stored["tokenizer"].replace('"bytes"', json.dumps(name))
    torch.save(stored, path)
    with pytest.raises(RastrumError, match=rf"model.pt: {name} is no \w+; choose from .* install a package"):
        Checkpoint.load(path)
    assert "strangers" not in sys.modules


def test_only_a_subclass_of_our_network_keeps_symbols_and_frozen_weights_stay(others):
    plain, frozen = (
        make_network(NetworkParams(architecture=name, symbols=8, **SMALL), 300)
        for name in ("plain", "frozen")
    )
    assert (plain.model.uses_symbols, frozen.model.uses_symbols, frozen.ctc is not None) == (
        False,
        True,
        True,
    )
    optimisers = make_optimisers(frozen, TrainParams(), torch.float32)
    moved = {id(weight) for own, _ in optimisers for group in own.param_groups for weight in group["params"]}
    assert moved == {id(weight) for weight in frozen.parameters() if weight.requires_grad}


def test_a_scheme_cuts_labels_its_own_way(others):
    tokenizer = Tokenizer.train(["ré"], TokenizerParams(scheme="letters"))
    again = Tokenizer.from_json(tokenizer.to_json(), "tokenizer.json")
    assert (again.encoding, len(again.encode("rér"))) == ("lmxe", 3)


def test_what_a_reader_raises_costs_one_label(others):
    with pytest.raises(RoundTripError, match="unreadable: IndexError"):
        encode_system(read_systems(["V:1 treble\n[K:C]C8 |$\n%%score 1\n"]).score, "fragile")
    assert as_abc("fragile", ["nonsense"]) == "V:1\nX |$\n%%score 1\n"


def test_an_edited_encoding_is_another_tool(others):
    before = library_versions(["fragile", "kern"])
    (others / "others.py").write_text(OTHERS.replace("9", "10"))
    after = library_versions(["fragile", "kern"])
    assert [name for name in after if after[name] != before[name]] == ["encoding fragile"]


def test_faults_are_named(others):
    for name, cause in (("title", "cannot be the name of a further column"), ("odd", "not an instance of")):
        with pytest.raises(RastrumError, match=f"encodings: .*{name}.* {cause}"):
            load_params(RowParams, None, encodings=[name])
    for name, cause in (
        ("absent", "cannot be imported: AttributeError"),
        ("faulty", "KeyError.*others.py, line"),
    ):
        with pytest.raises(RastrumError, match=f"the network {name}.*{cause}"):
            make_network(NetworkParams(architecture=name), 300)
    with pytest.raises(RastrumError, match="native architecture has no options"):
        load_params(NetworkParams, None, options={"depth": 2})

    network = make_network(NetworkParams(architecture="plain", **SMALL), BYTES.size)
    network.further = torch.nn.Linear(1, 1)
    Checkpoint(network, BYTES, {}).save(path := others / "model.pt")
    with pytest.raises(RastrumError, match=r"model.pt: its weights do not fit the network plain.*further"):
        Checkpoint.load(path)
    install(others, "rival", {"rastrum.networks": {"plain": "rival:Plain"}})
    with pytest.raises(RastrumError, match="offered as others:Plain and rival:Plain"):
        Checkpoint.load(path)
