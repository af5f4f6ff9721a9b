"""The training loop, and its step: degrade the pictures, take the losses, move the weights."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import BatchNorm2d
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from rastrum.errors import RastrumError
from rastrum.imaging.scan_recipe import ScanRecipe
from rastrum.recognition.model import devices
from rastrum.recognition.model.base import BaseNetwork, Outputs
from rastrum.recognition.model.devices import Distributed
from rastrum.recognition.training.backward import BACKWARD_THREADS, Backward
from rastrum.recognition.training.batches import Batch, Pools, Position
from rastrum.recognition.training.losses import batch_losses, force_aligned, token_loss
from rastrum.recognition.training.monitoring import Curves, Point, Utilisation
from rastrum.recognition.training.optimiser import learning_rate, make_optimisers
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import PAD, Tokenizer

_LOSSES = "loss", "ctc_loss", "symbol_loss", "pointer_loss"
_LOOKS_ON_A_GPU = 2  # in one batch; the host issues hundreds of operations for each
_POINTS_IN_CURVE = 100
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def batches_in_hand(params: TrainParams, device: torch.device, distributed: Distributed) -> int:
    """How many batches of a step are worked on at the same time, each by its own threads."""
    alone = device.type == "cpu" and distributed.world_size == 1
    return BACKWARD_THREADS + 1 if alone and params.batches_per_step > 1 and not params.compile else 1


class Trainer:
    """A network on its device, with its optimisers and the best weights that validation has seen."""

    def __init__(
        self,
        network: BaseNetwork,
        params: TrainParams,
        recipe: ScanRecipe | None,
        device: torch.device,
        distributed: Distributed,
        tokenizer: Tokenizer,
    ) -> None:
        self.network = network.to(device)
        self._params, self._recipe, self.device, self._rank = params, recipe, device, distributed.rank
        self._tokenizer = tokenizer
        self._frozen = [
            part for part in network.modules() if params.freeze_norms and isinstance(part, BatchNorm2d)
        ]
        self.dtype = devices.pick_dtype(device, params.precision)
        self._optimisers = make_optimisers(network, params, self.dtype)
        self._best: dict[str, Any] = {"accuracy": -1.0}
        self._forward: Any = DistributedDataParallel(network) if distributed.world_size > 1 else network
        self._backward = Backward(network, batches_in_hand(params, device, distributed) > 1)
        if params.compile:
            self._forward = torch.compile(self._forward)

    def step(self, batches: Sequence[Batch], step: int, rate: float) -> Tensor:
        """One optimiser step on the batches' summed gradients. Returns the mean `_LOSSES`, still on the device."""
        # All randomness in a step comes from its number, so a resumed run has no random state to restore.
        seed = int(np.random.SeedSequence([self._params.seed, self._rank, step]).generate_state(1)[0])
        torch.manual_seed(seed)
        tokens = sum(int((batch.targets != PAD).sum()) for batch in batches)
        lengths = [length for batch in batches for length in batch.first_voice_lengths]
        symbols = sum(int(batch.kinds.count_nonzero()) for batch in batches)
        counts = tokens, max(sum(lengths), len(lengths) * 8), max(symbols, len(lengths) * 8), tokens
        weights = 1, self._params.ctc_weight, self._params.symbol_weight, self._params.pointer_weight
        means = torch.zeros(len(_LOSSES), device=self.device)
        for number, batch in enumerate(batches):
            batch = force_aligned(batch, self.network, self._tokenizer).to(self.device)
            if self._recipe:
                batch = batch.degraded(
                    self.network.model.staff_space, self._recipe, seed + number, _LOOKS_ON_A_GPU
                )
            if self._params.compile:  # once for all batch sizes, widths and lengths
                torch._dynamo.maybe_mark_dynamic(batch.images, [0, 2])
                for tensor in batch.tokens, batch.places, batch.kinds, batch.points:
                    torch._dynamo.maybe_mark_dynamic(tensor, [0, 1])
            for norm in self._frozen:
                norm.eval()
            sums = batch_losses(self._outputs(self._forward, batch), batch)
            shares = [own / count for own, count in zip(sums, counts, strict=True)]
            self._backward.start(
                torch.stack([share * weight for share, weight in zip(shares, weights, strict=True)]).sum()
            )
            means += torch.stack(shares).detach()
        self._backward.wait()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        for optimiser, multiple in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * multiple
            optimiser.step()
            optimiser.zero_grad()
        return means

    def _outputs(self, forward: Callable[..., Outputs], batch: Batch) -> Outputs:
        anchors = batch.anchors if self.network.model.uses_symbols else None
        with devices.autocast(self.device, self.dtype):
            return forward(batch.images, batch.tokens, batch.places, anchors)

    @torch.no_grad()
    def validate(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Loss and accuracy of each next token, given the true ones before it, on clean pictures."""
        self.network.eval()
        totals = torch.zeros(3, device=self.device)
        for batch in batches:
            batch = force_aligned(batch, self.network, self._tokenizer).to(self.device)
            logits = self._outputs(self.network, batch).logits
            counted = batch.targets != PAD
            right = (logits.argmax(-1) == batch.targets) & counted
            totals += torch.stack([token_loss(logits, batch), right.sum(), counted.sum()])
        self.network.train()
        loss, accuracy = (totals[:2] / totals[2]).tolist()
        if self._params.keep_best and accuracy >= self._best["accuracy"]:
            weights = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
            self._best = {"accuracy": accuracy, "weights": weights}
        return {"validation/loss": loss, "validation/token_accuracy": accuracy}

    def restore_best(self) -> None:
        if "weights" in self._best:
            self.network.load_state_dict(self._best["weights"])

    def state_dict(self) -> list[dict[str, Any]]:
        return [self._best, *(optimiser.state_dict() for optimiser, _ in self._optimisers)]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        self._best = states[0]
        for (optimiser, _), state in zip(self._optimisers, states[1:], strict=True):
            optimiser.load_state_dict(state)


@dataclass
class TrainingRun:
    """How far a run has come."""

    positions: list[list[int]]  # in the stream of batches, for each process
    step: int = 0
    seconds: float = 0
    epochs: float = 0
    pictures: int = 0
    points: list[Point] = field(default_factory=list)

    def progress(self, params: TrainParams) -> float:
        ends = (self.step, params.steps), (self.seconds / 60, params.minutes), (self.epochs, params.epochs)
        return min(1, max(done / end for done, end in ends if end))

    def mean(self, name: str) -> float | None:
        """The mean of a curve over the run's time."""
        minutes = [0.0, *(values["train/minutes"] for _, values in self.points)]
        spans = zip(pairwise(minutes), self.points, strict=True)
        known = [(values[name], end - start) for (start, end), (_, values) in spans if name in values]
        total = sum(span for _, span in known)
        return sum(value * span for value, span in known) / total if total else None


def train_to_end(
    trainer: Trainer,
    pools: Pools,
    validation: list[Batch],
    run: TrainingRun,
    params: TrainParams,
    distributed: Distributed,
    curves: Curves | None,
) -> Iterator[None]:
    """Train until `run` reaches its end, and yield whenever it should be saved."""
    losses: list[Tensor] = []
    progress, saved_at, began = run.progress(params), run.seconds, None
    stream = pools.stream(
        Position(*run.positions[distributed.rank]), distributed.rank, distributed.world_size
    )
    bar = tqdm(desc="Training", total=1, initial=progress, bar_format=_BAR, disable=not distributed.is_main)
    utilisation = Utilisation()
    with closing(stream), bar, utilisation.watching(trainer.device), _deferred_interrupt() as interrupted:
        while progress < 1:
            with utilisation.waiting():
                batches, positions = zip(*islice(stream, params.batches_per_step), strict=True)
            rate = learning_rate(progress, run.step, params)
            losses.append(trainer.step(batches, run.step, rate))
            run.step += 1
            run.pictures += sum(len(batch.images) for batch in batches) * distributed.world_size
            # The clock starts after the first step, or compiling would use up the warm-up.
            if began is None:
                began = time.monotonic() - run.seconds
                utilisation.take()
            ours = (
                time.monotonic() - began,
                pools.epochs(positions[-1], distributed.world_size),
                interrupted.is_set(),
            )
            run.seconds, run.epochs, stop = distributed.all_max(ours)
            before, progress = progress, run.progress(params)

            validate = _passes(before, progress, params.validations)
            if validate or _passes(before, progress, _POINTS_IN_CURVE):
                values = _mean_losses(losses, run.step) | {"train/learning_rate": rate}
                values |= {"train/pictures": run.pictures, "train/minutes": run.seconds / 60}
                values |= {"train/epochs": run.epochs} | utilisation.take()
                if validate and validation:
                    values |= trainer.validate(validation)
                losses.clear()
                run.points.append((run.step, values))
                if curves:
                    curves.add(run.points[-1])
                bar.n = progress
                bar.set_postfix(step=run.step, loss=f"{values['train/loss']:.3f}")
            due = run.seconds - saved_at >= params.save_seconds or _passes(
                before, progress, params.checkpoints
            )
            if progress < 1 and (stop or due):
                run.positions, saved_at = distributed.all_gather(positions[-1]), run.seconds
                yield
                if stop:
                    raise RastrumError(f"interrupted at step {run.step}; the same command goes on from there")


def _passes(before: float, after: float, marks: int) -> bool:
    """Whether progress has passed one of so many evenly spaced marks, the last of which is the end."""
    return int(after * marks) > int(before * marks)


def _mean_losses(losses: list[Tensor], step: int) -> dict[str, float]:
    means = torch.stack(losses).mean(0).tolist()
    if not math.isfinite(sum(means)):
        raise RastrumError(f"training diverged by step {step}: lower learning_rate")
    return {f"train/{name}": mean for name, mean in zip(_LOSSES, means, strict=True)}


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C and a polite kill set the event, so that the step in hand is finished and saved."""
    interrupted = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
