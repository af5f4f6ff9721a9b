"""Training on machines with few descriptors, little shared memory, or a GPU that PyTorch cannot use."""

import resource
import subprocess
import sys

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from rastrum.errors import RastrumError
from rastrum.imaging.degradation import degrade
from rastrum.imaging.scan_recipe import load_scan_recipe
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.devices import pick_device
from rastrum.recognition.training.stage import train_recogniser
from tests.recognition.toy import toy_params, toy_rows, write_corpus

STREAM = """
import sys
from itertools import islice
from pathlib import Path
from rastrum.recognition.training.batches import Pools, Position
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams
from tests.recognition.toy import toy_params
params = toy_params(workers=1, batch_size=1)
pools = Pools([Path(sys.argv[1])], params.model, Tokenizer(TokenizerParams(scheme="bytes")), params)
batches = [batch for batch, _ in islice(pools.stream(Position()), 300)]
assert len(batches) == 300 and "/dev/shm/torch" not in Path("/proc/self/maps").read_text()
"""


def test_workers_need_neither_many_descriptors_nor_shared_memory(tmp_path):
    [shard] = (write_corpus(tmp_path, train=toy_rows(30)) / "data").iterdir()
    subprocess.run(
        [sys.executable, "-c", STREAM, shard],
        check=True,
        timeout=240,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )


def test_a_gpu_without_kernels_is_passed_over(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert pick_device().type == "cpu"
    with pytest.raises(RastrumError, match="cannot run on the GPU: CUDA error: no kernel image"):
        pick_device("cuda")


class Counting(TorchDispatchMode):
    operations = 0

    def __torch_dispatch__(self, function, _types, arguments=(), keywords=None):
        self.operations += 1
        return function(*arguments, **keywords or {})


def test_two_looks_a_batch_halve_the_operations_that_a_host_issues():
    images, recipe = torch.full((128, 32, 64), 255, dtype=torch.uint8), load_scan_recipe("strips")
    counts = {looks: Counting() for looks in (None, 2)}
    for looks, counting in counts.items():
        with counting:
            for seed in range(4):
                degrade(images, 8, recipe, seed, looks=looks)
    assert counts[2].operations < counts[None].operations / 2


def test_training_keeps_a_file_that_it_did_not_write_and_names_no_folder(tmp_path):
    corpus, output = write_corpus(tmp_path / "corpus", train=toy_rows(2)), tmp_path / "output"
    first = train_recogniser(corpus, tmp_path / "first", toy_params(steps=1, dvclive=False))
    output.mkdir()
    (output / "model.pt").write_text("another network")
    for seed in range(2):
        model = train_recogniser(
            corpus, output, toy_params(steps=1, seed=seed, dvclive=False, start_from=first)
        )
    assert [path.read_text() for path in output.glob("*.bak")] == ["another network"]
    assert str(tmp_path) not in str(Checkpoint.load(model).training)
