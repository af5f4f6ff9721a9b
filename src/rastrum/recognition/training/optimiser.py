"""Muon for the hidden matrices and AdamW for the rest, or AdamW alone, and their learning rate."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from rastrum.recognition.model.base import SYMBOL_LAYERS, TOKEN_TABLES, BaseNetwork
from rastrum.recognition.training.train_params import TrainParams

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Keller Jordan's coefficients
_DECAY_SHARE = 0.6


class Muon(torch.optim.Optimizer):
    """Momentum whose matrices are made orthogonal, scaled so that AdamW's learning rates carry over.

    PyTorch's own goes one matrix at a time, which keeps a GPU waiting, and always in bfloat16, which crawls
    on most CPUs. This one stacks the matrices of one shape.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonal(gradients.lerp_(state["momentum"], _MOMENTUM), self._dtype)
            scale = 0.2 * max(matrices[0].shape) ** 0.5
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, updates.unbind(), alpha=-group["lr"] * scale)


def _orthogonal(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = (x / torch.linalg.matrix_norm(x, keepdim=True).clamp(min=1e-7)).to(dtype).contiguous()
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.mT if tall else x).contiguous().float()


def make_optimisers(
    network: BaseNetwork, params: TrainParams, dtype: torch.dtype
) -> list[tuple[torch.optim.Optimizer, float]]:
    """The optimisers of the network's weights that are not frozen, each with its multiple of the learning rate."""
    optimisers = []
    for for_symbols, rate in (False, 1.0), (True, params.symbol_rate):
        weights = {
            name: own
            for name, own in network.named_parameters()
            if own.requires_grad and name.startswith(SYMBOL_LAYERS) == for_symbols
        }
        optimisers += [(optimiser, rate) for optimiser in _optimisers(weights, params, dtype) if weights]
    return optimisers


def _optimisers(
    weights: dict[str, nn.Parameter], params: TrainParams, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    hidden, tables, vectors = [], [], []
    for name, weight in weights.items():
        if weight.ndim < 2:
            vectors.append(weight)
        elif (
            params.optimiser == "muon"
            and weight.ndim == 2
            and len(weight) > 1
            and not name.startswith(TOKEN_TABLES)
        ):
            hidden.append(weight)
        else:
            tables.append(weight)
    groups = [{"params": tables, "weight_decay": params.weight_decay}, {"params": vectors, "weight_decay": 0}]
    adamw = torch.optim.AdamW(groups, betas=(0.9, 0.99), eps=1e-6, fused=True)
    return [adamw, Muon(hidden, params.weight_decay, dtype)] if hidden else [adamw]


def learning_rate(progress: float, step: int, params: TrainParams) -> float:
    """The learning rate, which warms up and then follows the schedule as `progress` goes from 0 to 1."""
    rising = max(0.01, progress / params.warm_up) if params.warm_up else 1
    falling = {
        "trapezoid": (1 - progress) / _DECAY_SHARE,
        "cosine": (1 + math.cos(math.pi * max(0, progress - params.warm_up) / (1 - params.warm_up))) / 2,
        "constant": 1,
    }
    return params.learning_rate * min(
        1, rising, (step + 1) / (params.warm_up_steps or 1), falling[params.schedule]
    )
