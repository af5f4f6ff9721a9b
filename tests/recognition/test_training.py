import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from rastrum.errors import RastrumError
from rastrum.outputs import OutputFolder
from rastrum.params import load_params
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.devices import cpu_for_training
from rastrum.recognition.model.exported import SHIPPED, Exported
from rastrum.recognition.model.network import Network
from rastrum.recognition.training.optimiser import learning_rate
from rastrum.recognition.training.stage import train_recogniser
from rastrum.recognition.training.train_params import TrainParams
from rastrum.recognition.training.trainer import Trainer
from rastrum.tokenization.tokenizer import TokenizerParams
from rastrum.tokenization.training import train_tokenizer
from tests.recognition.toy import toy_params, toy_rows, write_corpus

# Every source of chance is on, and the run crosses pools and epochs.
PARAMS = toy_params(steps=14, pool_size=8, dropout=0.1, degradation="strips", validations=2)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), train=toy_rows(6), validation=toy_rows(1, seed=1))


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    return train_recogniser(corpus, tmp_path_factory.mktemp("undisturbed"), PARAMS)


def same_weights(*paths):
    ours, theirs = (Checkpoint.load(path).network.state_dict() for path in paths)
    return all(ours[name].equal(theirs[name]) for name in theirs)


@pytest.fixture
def steps(monkeypatch):
    """The steps taken. `steps.faults` maps a step to what happens once, just before it."""

    class Steps(list):
        pass

    taken, learn = Steps(), Trainer.step
    taken.faults = {}

    def watched(self, batch, step, rate):
        taken.faults.pop(step, lambda: None)()
        taken.append(step)
        return learn(self, batch, step, rate)

    monkeypatch.setattr(Trainer, "step", watched)
    return taken


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def test_a_resumed_run_equals_an_undisturbed_one(corpus, undisturbed, steps, tmp_path):
    steps.faults = {2: press_ctrl_c, 9: lambda: 1 / 0}
    with pytest.raises(RastrumError, match="interrupted at step 3"):
        train_recogniser(corpus, tmp_path, PARAMS)
    with pytest.raises(ZeroDivisionError):
        train_recogniser(corpus, tmp_path, PARAMS.model_copy(update={"save_seconds": 0}))
    assert not (tmp_path / "model.pt").exists()

    assert same_weights(train_recogniser(corpus, tmp_path, PARAMS), undisturbed)
    assert steps == list(range(14))
    assert not list(tmp_path.glob("resume*"))
    for curve in "train/loss.tsv", "validation/loss.tsv":
        ours, theirs = (folder / "curves/plots/metrics" / curve for folder in (tmp_path, undisturbed.parent))
        assert ours.read_text() == theirs.read_text()


@pytest.mark.parametrize("change", ["parameters", "data", "tokenizer"])
def test_another_run_never_resumes_from_it(corpus, steps, tmp_path, change):
    steps.faults = {1: press_ctrl_c}
    with pytest.raises(RastrumError, match="interrupted"):
        train_recogniser(corpus, tmp_path, toy_params(steps=3))
    train_tokenizer(corpus, tmp_path)
    train_recogniser(
        write_corpus(tmp_path, train=toy_rows(6, seed=2)) if change == "data" else corpus,
        tmp_path,
        toy_params(steps=3, learning_rate=0.1) if change == "parameters" else toy_params(steps=3),
        tmp_path / "tokenizer.json" if change == "tokenizer" else None,
    )
    train_recogniser(corpus, tmp_path, toy_params(steps=3))
    assert steps == [0, 1, 0, 1, 2, 2]


def test_evenly_spaced_checkpoints_are_kept_even_across_an_interruption(corpus, steps, tmp_path):
    def kept():
        return {path.name: Checkpoint.load(path).training["steps"] for path in tmp_path.glob("checkpoints/*")}

    params = toy_params(steps=6, checkpoints=3, save_seconds=0, dvclive=False)
    steps.faults = {2: press_ctrl_c}
    with pytest.raises(RastrumError, match="interrupted"):
        train_recogniser(corpus, tmp_path, params)
    assert same_weights(train_recogniser(corpus, tmp_path, params), tmp_path / "checkpoints/3-of-3.pt")
    assert kept() == {"1-of-3.pt": 2, "2-of-3.pt": 4, "3-of-3.pt": 6}
    assert not list(tmp_path.glob("resume*"))
    train_recogniser(corpus, tmp_path, toy_params(steps=1, checkpoints=2, dvclive=False))
    assert kept() == {"2-of-2.pt": 1}


def test_minutes_end_a_run(corpus, tmp_path):
    checkpoint = train_recogniser(corpus, tmp_path, toy_params(steps=10**9, minutes=1e-5))
    assert Checkpoint.load(checkpoint).training["steps"] < 10


def test_epochs_end_a_run(corpus, tmp_path):
    checkpoint = train_recogniser(corpus, tmp_path, toy_params(steps=None, epochs=2, pool_size=8))
    _, last = Checkpoint.load(checkpoint).training["curves"][-1]
    assert last["train/pictures"] == 2 * 2 * len(toy_rows(6))


def test_the_learning_rates_are_the_papers():
    def rates(preset, *moments):
        return [learning_rate(progress, step, TrainParams(preset=preset)) for progress, step in moments]

    moments = (0.015, 74), (0.03, 149), (0.515, 9999), (1, 9999)
    assert rates("legato2", *moments) == pytest.approx([1.5e-4, 3e-4, 1.5e-4, 0])
    assert rates("smt", *moments) == [1e-4] * 4
    assert rates("zeus", (0, 0), (0.5, 9999), (1, 9999)) == pytest.approx([1e-3, 5e-4, 0])
    assert rates("jazz", (0, 74), (0, 149), (0.5, 9999)) == pytest.approx([2.5e-4, 5e-4, 2.5e-4])


def test_the_best_weights_are_kept_even_across_an_interruption(corpus, steps, tmp_path, monkeypatch):
    params = toy_params(steps=8, schedule="constant", warm_up=0, validations=2, keep_best=True)
    best = train_recogniser(
        corpus, tmp_path / "half", params.model_copy(update={"steps": 4, "validations": 1})
    )
    learn = Trainer.step
    monkeypatch.setattr(
        Trainer,
        "step",
        lambda self, batches, step, rate: learn(self, batches, step, rate if step < 4 else 1),
    )
    steps.faults = {5: press_ctrl_c}
    with pytest.raises(RastrumError, match="interrupted"):
        train_recogniser(corpus, tmp_path, params)
    assert same_weights(train_recogniser(corpus, tmp_path, params), best)


def test_a_step_of_several_batches_takes_them_all(corpus, tmp_path):
    checkpoint = train_recogniser(corpus, tmp_path, toy_params(steps=2, batch_size=4, batches_per_step=3))
    assert Checkpoint.load(checkpoint).training["curves"][-1][1]["train/pictures"] == 24


def test_fine_tuning_starts_from_the_shipped_weights(corpus, tmp_path):
    params = TrainParams(start_from="shipped", steps=1, learning_rate=1e-7, batch_size=2, validations=0)
    tuned, shipped = Checkpoint.load(train_recogniser(corpus, tmp_path, params)), Exported.load(SHIPPED)
    assert tuned.tokenizer.to_json() == shipped.tokenizer.to_json()
    assert tuned.network.output.weight.allclose(
        torch.tensor(shipped.weights["output.weight"]).float(), atol=1e-5
    )


def test_compiling_makes_one_graph_for_batches_of_all_sizes(tmp_path, monkeypatch):
    graphs = []

    def backend(graph, _inputs):  # in place of the code generator, which needs a C++ compiler and minutes
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    rows = [row for notes in (4, 9, 14) for row in toy_rows(notes // 3, 3, seed=notes, notes=notes)]
    corpus = write_corpus(tmp_path, train=rows)
    runs = [
        train_recogniser(corpus, tmp_path / str(compiled), toy_params(compile=compiled, batch_size=10))
        for compiled in (False, True)
    ]
    assert len(graphs) == 1
    assert same_weights(*runs)


def test_a_diverged_run_leaves_no_model(corpus, tmp_path):
    with pytest.raises(RastrumError, match="diverged"):
        train_recogniser(corpus, tmp_path, toy_params(learning_rate=1e20))
    assert not (tmp_path / "model.pt").exists()


def test_fine_tuning_keeps_the_checkpoints_model_and_tokenizer(corpus, tmp_path):
    tokenizer = train_tokenizer(corpus, tmp_path, TokenizerParams(size=260))
    start = train_recogniser(corpus, tmp_path, toy_params(), tmp_path / "tokenizer.json")
    params = TrainParams(start_from=start, steps=1, learning_rate=1e-6, seed=1)
    tuned = Checkpoint.load(train_recogniser(corpus, tmp_path / "tuned", params))
    assert tuned.network.model == toy_params().model
    assert tuned.tokenizer.to_json() == tokenizer.to_json()
    assert tuned.network.output.weight.allclose(Checkpoint.load(start).network.output.weight, atol=1e-4)


def test_a_new_vocabulary_replaces_only_the_token_tables(corpus, undisturbed, tmp_path):
    tokenizer = train_tokenizer(corpus, tmp_path, TokenizerParams(size=260))
    params = TrainParams(start_from=undisturbed, new_vocabulary=True, steps=1, learning_rate=1e-6, seed=1)
    tuned = Checkpoint.load(train_recogniser(corpus, tmp_path, params, tmp_path / "tokenizer.json"))
    assert tuned.tokenizer.to_json() == tokenizer.to_json()
    assert len(tuned.network.output.weight) == tokenizer.size
    before = Checkpoint.load(undisturbed).network.decoder.state_dict()
    torch.testing.assert_close(tuned.network.decoder.state_dict(), before, atol=1e-4, rtol=0)


def test_several_corpora_are_mixed(corpus, tmp_path):
    other = write_corpus(tmp_path / "other", train=toy_rows(2, seed=2))
    checkpoint = train_recogniser([corpus, other], tmp_path, toy_params(steps=None, epochs=1))
    assert Checkpoint.load(checkpoint).training["curves"][-1][1]["train/pictures"] == 2 * len(toy_rows(8))
    with pytest.raises(RastrumError, match="empty: the train split is empty"):
        train_recogniser([corpus, write_corpus(tmp_path / "empty", test=toy_rows(1))], tmp_path, toy_params())


def test_a_few_scans_are_repeated_to_their_share(corpus, tmp_path, caplog):
    tested = toy_rows(1, 1, seed=3)  # toy rows name no work, so all are of one
    scans = write_corpus(tmp_path / "scans", train=toy_rows(1, 2, seed=2), test=tested)
    manifest = json.loads((scans / "manifest.json").read_text())
    (scans / "manifest.json").write_text(json.dumps(manifest | {"paired": True}))
    checkpoint = train_recogniser(
        [corpus, scans], tmp_path, toy_params(steps=None, epochs=1, scan_share=0.25)
    )
    assert Checkpoint.load(checkpoint).training["curves"][-1][1]["train/pictures"] == 2 * (24 + 8)
    assert "3-0.musicxml is tested, and its work is trained on too" in caplog.text


def test_scans_may_be_for_testing_alone(corpus, tmp_path, caplog):
    scans = write_corpus(tmp_path / "scans", test=toy_rows(1, 1, seed=3))
    manifest = json.loads((scans / "manifest.json").read_text())
    (scans / "manifest.json").write_text(json.dumps(manifest | {"paired": True}))
    assert train_tokenizer([corpus, scans], tmp_path).to_json() == train_tokenizer(corpus, tmp_path).to_json()
    checkpoint = train_recogniser([corpus, scans], tmp_path, toy_params(steps=None, epochs=1, scan_share=0.3))
    assert Checkpoint.load(checkpoint).training["curves"][-1][1]["train/pictures"] == 2 * 24
    assert "3-0.musicxml is tested, and its work is trained on too" in caplog.text
    with pytest.raises(RastrumError, match="scans: the train split is empty"):
        train_recogniser(scans, tmp_path, toy_params())


def test_a_mismatch_with_the_checkpoint_is_an_error(corpus, undisturbed, tmp_path):
    with pytest.raises(RastrumError, match=r"model\.staff_space is 4"):
        train_recogniser(corpus, tmp_path, TrainParams(start_from=undisturbed, model={"staff_space": 10}))
    train_tokenizer(corpus, tmp_path)
    with pytest.raises(RastrumError, match="its tokenizer has scheme='bytes'"):
        train_recogniser(corpus, tmp_path, TrainParams(start_from=undisturbed), tmp_path / "tokenizer.json")


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_foreign_checkpoint_is_refused(undisturbed, tmp_path):
    path, stored = tmp_path / "other.pt", torch.load(undisturbed)
    torch.save(stored | {"format_version": 99}, path)
    with pytest.raises(RastrumError, match=r"other\.pt: format version 99"):
        Checkpoint.load(path)
    torch.save(stored | {"training": Touches(tmp_path / "touched")}, path)
    with pytest.raises(RastrumError, match="not a whole Rastrum checkpoint"):
        Checkpoint.load(path)
    assert not (tmp_path / "touched").exists()
    path.write_bytes(undisturbed.read_bytes()[:5000])
    with pytest.raises(RastrumError, match="not a whole Rastrum checkpoint"):
        Checkpoint.load(path)


def test_a_preset_yields_to_the_users_values():
    params = load_params(TrainParams, None, preset="compact", model={"unit": "system"}, steps=5)
    assert (params.model.unit, params.model.width, params.minutes) == ("system", 320, None)
    assert params.model.target_tokens == 4096
    network = Network(TrainParams(preset="compact").model, 512)
    assert 9e6 < sum(weight.numel() for weight in network.parameters()) < 13e6


def test_the_shipped_weights_are_tuned_gently_by_default():
    params = load_params(TrainParams, None, start_from=Path("shipped"), preset=None)
    assert (params.start_from, params.learning_rate, params.degradation) == (SHIPPED, 2e-4, "strips")
    assert TrainParams(start_from="shipped", preset="compact").learning_rate == 1.5e-3


def test_the_cpu_preset_is_the_shipped_model():
    assert TrainParams(preset="cpu").model == Exported.load(SHIPPED).model


@pytest.mark.parametrize(
    ("threads", "workers", "in_hand", "left"),
    [(4, 1, 1, 3), (2, 1, 1, 2), (4, 12, 1, 1), (4, 0, 3, 1)],
)
def test_each_worker_and_batch_is_left_a_core(monkeypatch, threads, workers, in_hand, left):
    settings = []
    monkeypatch.setattr("rastrum.recognition.model.devices.usable_cores", lambda: 4)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(torch, "set_num_threads", settings.append)
    with cpu_for_training(workers, in_hand):
        assert settings == [left]
    assert settings == [left, threads]


def test_two_processes_train_one_model_under_torchrun(corpus, undisturbed, tmp_path):
    (tmp_path / "params.yaml").write_text(json.dumps({"train": PARAMS.model_dump(mode="json")}))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"]
    train = [Path(sys.executable).with_name("rastrum"), "train", corpus, "-o", ".", "--params", "params.yaml"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    command = [*torchrun, "--local-addr=127.0.0.1", "--no-python", *train]
    subprocess.run(command, cwd=tmp_path, env=loopback, check=True, timeout=300)
    pictures = [
        json.loads((folder / "curves/metrics.json").read_text())["train"]["pictures"]
        for folder in (tmp_path, undisturbed.parent)
    ]
    assert pictures[0] > 1.8 * pictures[1]
    assert not same_weights(tmp_path / "model.pt", undisturbed)


@pytest.mark.parametrize("name", ["model.pt", "checkpoints/1-of-2.pt"])
def test_a_run_keeps_the_checkpoint_that_it_replaces(name, corpus, undisturbed, tmp_path):
    start = OutputFolder(tmp_path).write(name, undisturbed.read_bytes())
    end = train_recogniser(corpus, tmp_path, TrainParams(start_from=start, steps=2, validations=0))
    kept, first, new = (
        Checkpoint.load(path).network.output.weight for path in (tmp_path / "previous.pt", undisturbed, end)
    )
    assert torch.equal(kept, first)
    assert not torch.equal(new, first)
