"""One step of learning: degrade the pictures, take the losses, move the weights."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from rastrum.imaging.scan_recipe import ScanRecipe
from rastrum.recognition.model import devices
from rastrum.recognition.model.base import BaseNetwork
from rastrum.recognition.model.network import CTC_BLANK
from rastrum.recognition.training.batches import Batch
from rastrum.recognition.training.optimiser import make_optimisers
from rastrum.recognition.training.settings import TrainParams
from rastrum.tokenization.tokenizer import PAD


class Learner:
    def __init__(
        self,
        network: BaseNetwork,
        params: TrainParams,
        recipe: ScanRecipe | None,
        device: torch.device,
        team: devices.Team,
    ) -> None:
        self.network = network.to(device)
        self._params, self._recipe, self.device, self._rank = params, recipe, device, team.rank
        self.dtype = devices.pick_dtype(device, params.precision)
        self._optimisers = make_optimisers(network, params, self.dtype)
        self._best: dict[str, Any] = {"accuracy": -1.0}
        self._forward: Any = DistributedDataParallel(network) if team.size > 1 else network
        if params.compile:
            self._forward = torch.compile(self._forward)

    def learn(self, batches: Sequence[Batch], step: int, rate: float) -> Tensor:
        """Returns the token loss and the CTC loss, still on the device."""
        # All chance in a step comes from its number, so a resumed run has no random state to restore.
        seed = int(np.random.SeedSequence([self._params.seed, self._rank, step]).generate_state(1)[0])
        torch.manual_seed(seed)
        tokens = sum(int((batch.targets != PAD).sum()) for batch in batches)
        lengths = [length for batch in batches for length in batch.first_voice_lengths]
        losses = torch.zeros(2, device=self.device)
        for number, batch in enumerate(batches):
            batch = batch.to(self.device)
            if self._recipe:
                batch = batch.degraded(self.network.model.staff_space, self._recipe, seed + number)
            if self._params.compile:  # once for all batch sizes, widths and lengths
                for tensor in batch.images, batch.tokens, batch.places:
                    torch._dynamo.maybe_mark_dynamic(tensor, [0, tensor.ndim - 1])
            with devices.autocast(self.device, self.dtype):
                logits, ctc = self._forward(batch.images, batch.tokens, batch.places)
            token_loss = _token_loss(logits, batch.targets) / tokens
            ctc_loss = torch.zeros_like(token_loss) if ctc is None else _ctc_loss(ctc, batch)
            ctc_loss = ctc_loss / max(sum(lengths), len(lengths) * 8)
            torch.autograd.backward(token_loss + self._params.ctc_weight * ctc_loss)
            losses += torch.stack([token_loss, ctc_loss]).detach()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        return losses

    @torch.no_grad()
    def validate(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Loss and accuracy of each next token, given the true ones before it, on clean pictures."""
        self.network.eval()
        totals = torch.zeros(3, device=self.device)
        for batch in batches:
            batch = batch.to(self.device)
            with devices.autocast(self.device, self.dtype):
                logits, _ = self.network(batch.images, batch.tokens, batch.places)
            counted = batch.targets != PAD
            right = (logits.argmax(-1) == batch.targets) & counted
            totals += torch.stack([_token_loss(logits, batch.targets), right.sum(), counted.sum()])
        self.network.train()
        loss, accuracy = (totals[:2] / totals[2]).tolist()
        if self._params.keep_best and accuracy >= self._best["accuracy"]:
            weights = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
            self._best = {"accuracy": accuracy, "weights": weights}
        return {"validation/loss": loss, "validation/token_accuracy": accuracy}

    def return_to_best(self) -> None:
        if "weights" in self._best:
            self.network.load_state_dict(self._best["weights"])

    def state(self) -> list[dict[str, Any]]:
        return [self._best, *(optimiser.state_dict() for optimiser in self._optimisers)]

    def restore(self, states: list[dict[str, Any]]) -> None:
        self._best = states[0]
        for optimiser, state in zip(self._optimisers, states[1:], strict=True):
            optimiser.load_state_dict(state)


def _token_loss(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(
        logits.flatten(0, 1).float(), targets.flatten(), ignore_index=PAD, reduction="sum"
    )


def _ctc_loss(ctc: Tensor, batch: Batch) -> Tensor:
    lengths = batch.first_voice_lengths
    frames = torch.full((len(lengths),), ctc.shape[1])
    voices = batch.first_voices
    if ctc.is_cpu:  # there the loss is slow for each class, so the tokens that the batch lacks count as one
        used, voices = torch.unique(functional.pad(voices, (0, 1), value=CTC_BLANK), return_inverse=True)
        others = ctc.index_fill(2, used, -torch.inf).logsumexp(2, keepdim=True)
        ctc, voices = torch.cat([ctc.index_select(2, used), others], 2), voices[:, :-1]
    # A voice with more tokens than there are frames cannot be aligned, and is left to the decoder.
    return functional.ctc_loss(
        ctc.transpose(0, 1),
        voices,
        frames,
        torch.tensor(lengths),
        CTC_BLANK,
        "sum",
        zero_infinity=True,
    )
