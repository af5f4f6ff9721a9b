from pathlib import Path

import pytest
import torch

from rastrum.errors import RastrumError
from rastrum.outputs import OutputFolder
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.training.stage import train_recogniser
from tests.recognition.toy import toy_params, toy_rows, write_corpus

# A tiny network as Rastrum 0.1 saved it, with some inputs and the logits that it then gave.
VERSION_1 = Path(__file__).with_name("version-1.pt")


def test_a_checkpoint_of_version_1_computes_what_it_did():
    assert torch.load(VERSION_1)["format_version"] == 1
    saved = Checkpoint.load(VERSION_1)
    logits, *_ = saved.network.eval()(*saved.training["inputs"])
    torch.testing.assert_close(logits[0, -1], saved.training["logits"], atol=1e-4, rtol=1e-4)


def test_training_writes_16_bits_in_parts_that_open_as_one(tmp_path):
    corpus = write_corpus(tmp_path, train=toy_rows(2))
    whole = train_recogniser(corpus, tmp_path / "whole", toy_params(steps=1))
    path = train_recogniser(corpus, tmp_path / "parts", toy_params(steps=1, saved_bits=16, part_mib=1 / 16))
    sizes = [file.stat().st_size for file in path.parent.glob("model.pt*")]
    assert len(sizes) > 3
    assert max(sizes) == 2**16
    assert sum(sizes) < 0.6 * whole.stat().st_size
    ours, theirs = (Checkpoint.load(file).network.state_dict() for file in (path, whole))
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-3)


def test_a_part_that_is_not_right_is_named(tmp_path):
    saved, path = Checkpoint.load(VERSION_1), tmp_path / "model.pt"
    saved.save_in(OutputFolder(tmp_path), path.name, part_bytes=5000)
    saved.save_in(
        OutputFolder(tmp_path),
        path.name,
        part_bytes=sum(part.stat().st_size for part in tmp_path.glob("model.pt.*")) - 1,
    )
    assert sorted(file.name for file in tmp_path.glob("*model*")) == ["model.pt", "model.pt.1", "model.pt.2"]
    (tmp_path / "model.pt.2").write_bytes(b"other")
    with pytest.raises(RastrumError, match=r"model\.pt\.2: missing, damaged or of another run"):
        Checkpoint.load(path)
    (tmp_path / "model.pt.1").unlink()
    with pytest.raises(RastrumError, match=r"model\.pt\.1: missing"):
        Checkpoint.load(path)
