import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from rastrum.cli.main import main
from rastrum.errors import RastrumError
from rastrum.recognition.export import stage
from rastrum.recognition.export.stage import export_recogniser
from rastrum.recognition.model import exported
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.exported import SHIPPED, Exported
from rastrum.recognition.model.network import Network
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.reading import engines
from rastrum.recognition.reading.engines import load_recogniser
from rastrum.recognition.reading.onnx_engine import OnnxEngine
from rastrum.recognition.reading.torch_engine import TorchEngine
from rastrum.tokenization.tokenizer import PAD, Tokenizer, TokenizerParams
from tests.recognition.toy import MODEL

TOKENIZER = Tokenizer(TokenizerParams(scheme="bytes"))
SHAPES = {
    "staff": {
        "stem_stride": 2,
        "channels": (8, 8, 16, 16),
        "blocks": (0, 0, 1, 0),
        "ctc_frames": 3,
        "encoder_layers": 0,
        "decoder_layers": 2,
    },
    "system": {"unit": "system"},
}


def saved_network(folder, shape="staff", seed=0):
    """Every weight and statistic matters to its output, and is exact in 16 bits."""
    torch.manual_seed(seed)
    network = Network(NetworkParams(**MODEL | SHAPES[shape]), TOKENIZER.size).eval()
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            changed = value * 2 if value.ndim == 2 else value + 0.3 * torch.rand_like(value)
            value.copy_(changed.half() * (0.1 if name.endswith("running_mean") else 1))
    Checkpoint(network, TOKENIZER, {"steps": 7}).save(folder / "model.pt")
    return network


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Tracing takes seconds, so each shape is exported once."""

    @cache
    def export(shape):
        folder = tmp_path_factory.mktemp(shape)
        saved_network(folder, shape)
        return export_recogniser(folder / "model.pt", folder / "recogniser.npz")

    return export


@pytest.fixture
def file(exports, tmp_path):
    return shutil.copytree(exports("staff").parent, tmp_path / "copy") / "recogniser.npz"


@pytest.mark.parametrize("shape", [*SHAPES, "version 2"])
def test_both_engines_agree_however_rows_branch_and_end(exports, tmp_path, shape):
    file = exports(shape) if shape in SHAPES else Path(__file__).with_name("version-2.npz")
    network = Checkpoint.load(file).network
    engine = load_recogniser(shutil.copy(file, tmp_path / "any name"), "cpu").engine
    assert isinstance(engine, OnnxEngine)
    random = np.random.default_rng(0)
    heights = [32 * (1 + n % 2 * (shape == "system")) for n in range(5)]
    pictures = [random.integers(0, 256, (high, 64 * (1 + n % 3)), np.uint8) for n, high in enumerate(heights)]
    ours, theirs = engine.begin(pictures), TorchEngine(network).begin(pictures)
    assert len(ours.first_voices) == 5 * network.model.uses_ctc
    for own, other in zip(ours.first_voices, theirs.first_voices, strict=True):
        np.testing.assert_allclose(own, other, atol=2e-3)

    owners = np.arange(5)
    for step in range(60):
        tokens = random.integers(
            4, TOKENIZER.size, (len(owners), 9 if step == 0 else 1 + 2 * (step % 7 == 0))
        )
        if step == 0:
            tokens[np.arange(9) < 2 * owners[:, None]] = PAD
        places = random.uniform(0, 20, tokens.shape).astype(np.float32)
        np.testing.assert_allclose(ours.step(tokens, places), theirs.step(tokens, places), atol=2e-3)
        # Pictures end from the middle outward, and the others' rows come in any number and order.
        going = [picture for picture in range(5) if picture not in [2, 0, 3, 4][: step // 12]]
        rows = [random.choice(np.flatnonzero(owners == picture), random.integers(1, 5)) for picture in going]
        rows = random.permutation(np.concatenate(rows))
        owners = owners[rows]
        ours.keep(rows)
        theirs.keep(rows)


def test_a_picture_that_comes_back_is_read_as_it_now_is(file):
    engine, picture = load_recogniser(file, "cpu").engine, np.zeros((32, 64), np.uint8)
    [first], [again] = (engine.begin([picture]).first_voices for _ in range(2))
    picture[:, 32:] = 255
    assert again is first
    assert not np.allclose(engine.begin([picture]).first_voices[0], first)


def test_beams_store_their_common_past_once(file):
    steps = load_recogniser(file, "cpu").engine.begin([np.zeros((32, 64), np.uint8)])
    for _ in range(100):
        steps.keep(np.zeros(8, np.int64))
        steps.step(np.full((8, 1), 9), np.zeros((8, 1), np.float32))
    assert 100 < steps._seen.shape[-1] < 150


def test_each_weight_is_stored_once_and_loads_back_for_training(file):
    original, again = Checkpoint.load(file.with_name("model.pt")), Checkpoint.load(file)
    torch.testing.assert_close(again.network.state_dict(), original.network.state_dict(), rtol=0, atol=0)
    assert (again.network.model, again.training) == (original.network.model, {"steps": 7})
    count = sum(weight.numel() for weight in original.network.parameters())
    assert 2 * count < file.stat().st_size < 2 * count + 120_000 < 4 * count


def test_an_exported_file_exports_to_the_same_bytes_without_our_paths(file):
    again = file.with_name("new") / "again.npz"
    assert CliRunner().invoke(main, ["export", str(file), "-o", str(again)]).exit_code == 0
    assert again.read_bytes() == file.read_bytes()
    assert b"network.py" not in file.read_bytes()


def test_a_fine_tuned_network_takes_the_shipped_graphs_while_the_code_is_the_same(file, monkeypatch):
    monkeypatch.setattr(stage, "SHIPPED", file)
    monkeypatch.setattr(stage, "export_module", Mock(side_effect=InterruptedError))
    folder = file.parent
    network = saved_network(folder, seed=1)
    tuned = export_recogniser(folder / "model.pt", folder / "tuned.npz")
    picture = np.random.default_rng(0).integers(0, 256, (32, 64), np.uint8)
    three = load_recogniser(tuned, "cpu").engine, TorchEngine(network), load_recogniser(file, "cpu").engine
    ours, theirs, before = (
        engine.begin([picture]).step(np.full((1, 2), 9), np.zeros((1, 2), np.float32)) for engine in three
    )
    np.testing.assert_allclose(ours, theirs, atol=2e-3)
    assert not np.allclose(ours, before, atol=0.1)

    replace(Exported.load(file), traced_code="older").save(file)
    with pytest.raises(InterruptedError):
        export_recogniser(folder / "model.pt", tuned)


def test_an_export_never_replaces_its_checkpoint(file):
    checkpoint = file.with_name("model.pt")
    with pytest.raises(RastrumError, match="checkpoint itself"):
        export_recogniser(checkpoint, checkpoint)
    assert isinstance(load_recogniser(checkpoint, "cpu").engine, TorchEngine)


def test_weights_too_large_for_16_bits_are_refused(tmp_path):
    network = saved_network(tmp_path)
    network.output.weight.data[0, 0] = 1e6
    Checkpoint(network, TOKENIZER, {}).save(tmp_path / "model.pt")
    with pytest.raises(RastrumError, match=r"model\.pt: some weights are not finite"):
        export_recogniser(tmp_path / "model.pt", tmp_path / "recogniser.npz")


@pytest.mark.parametrize("damage", ["empty", "cut off", "one byte", "other arrays", "missing"])
def test_a_damaged_file_is_named(file, damage):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes({"empty": b"", "cut off": data[:5000]}.get(damage, data))
    if damage == "other arrays":
        np.savez(file, about=json.dumps({}))
    if damage == "missing":
        file.unlink()
    with pytest.raises(RastrumError, match=r"recogniser\.npz: (not a whole exported|there is no) recogniser"):
        load_recogniser(file)


def test_an_unknown_version_is_named(file, monkeypatch):
    with monkeypatch.context() as patch:
        stored = Exported.load(file)
        patch.setattr(exported, "FORMAT_VERSION", 99)
        stored.save(file)
    with pytest.raises(RastrumError, match="format version 99, but this Rastrum reads up to 3"):
        load_recogniser(file)


@pytest.mark.parametrize(
    ("gpu", "device", "kind"),
    [(True, "auto", TorchEngine), (True, "cpu", OnnxEngine), (False, "auto", OnnxEngine)],
)
def test_a_gpu_is_taken_where_pytorch_finds_one(file, monkeypatch, gpu, device, kind):
    monkeypatch.setattr(engines.shutil, "which", lambda name: name)
    monkeypatch.setattr("rastrum.recognition.model.devices.gpu_fault", lambda _: "" if gpu else "none")
    monkeypatch.setattr(Network, "to", lambda network, _: network)
    assert isinstance(load_recogniser(file, device).engine, kind)


def test_the_shipped_recogniser_reads_without_pytorch_or_telemetry(tmp_path):
    code = """
import os, sys, numpy
from rastrum.recognition.model.pictures import SystemInput
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
from rastrum.recognition.reading.engines import load_recogniser
image = numpy.full((160, 400), 255, numpy.uint8)
image[60:101:10] = 0
[reading] = load_recogniser(device="cpu").read([SystemInput(image, 10, [(0, 60, 400, 100)])])
assert isinstance(reading.abc, str) and not {"torch", "onnx", "pyarrow"} & set(sys.modules)
"""
    home = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], check=True, env=home)
    assert not list(tmp_path.iterdir())  # where ONNX Runtime would keep an identifier and a queue of reports
    assert SHIPPED.stat().st_size < 22_000_000
