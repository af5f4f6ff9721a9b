"""Muon for the hidden matrices and AdamW for the rest, or AdamW alone, and their learning rate."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from rastrum.recognition.model.base import SYMBOL_LAYERS, TOKEN_TABLES, BaseNetwork
from rastrum.recognition.training.settings import TrainParams

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Keller Jordan's coefficients
_DECAY_SHARE = 0.6


class Muon(torch.optim.Optimizer):
    """Momentum whose matrices are made orthogonal, scaled so that AdamW's learning rates carry over.

    PyTorch's own goes one matrix at a time, which keeps a GPU waiting, and always in bfloat16, which crawls
    on most CPUs. This one stacks the matrices of one shape.
    """

    def __init__(self, groups: Iterable[dict[str, Any]], dtype: torch.dtype) -> None:
        """The matrices of each group have one shape."""
        super().__init__(groups, {"lr": 0.0})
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
) -> list[torch.optim.Optimizer]:
    """Each group's `rate` is its share of the learning rate."""
    members = defaultdict(list)
    for name, weight in network.named_parameters():
        is_hidden = weight.ndim == 2 and len(weight) > 1 and not name.startswith(TOKEN_TABLES)
        shape = weight.shape if is_hidden and params.optimiser == "muon" else None
        rate = params.symbol_rate if name.startswith(SYMBOL_LAYERS) else 1
        members[shape, params.weight_decay * (weight.ndim > 1), rate].append(weight)
    hidden: list[dict[str, Any]] = []
    others: list[dict[str, Any]] = []
    for (shape, decay, rate), weights in members.items():
        (hidden if shape else others).append({"params": weights, "weight_decay": decay, "rate": rate})
    adamw = torch.optim.AdamW(others, betas=(0.9, 0.99), eps=1e-6, fused=True)
    return [adamw, Muon(hidden, dtype)] if hidden else [adamw]


def learning_rate(progress: float, step: int, params: TrainParams) -> float:
    """It rises, and then follows the schedule as `progress` goes from 0 to 1."""
    rising = max(0.01, progress / params.warm_up) if params.warm_up else 1
    falling = {
        "trapezoid": (1 - progress) / _DECAY_SHARE,
        "cosine": (1 + math.cos(math.pi * max(0, progress - params.warm_up) / (1 - params.warm_up))) / 2,
        "constant": 1,
    }
    return params.learning_rate * min(
        1, rising, (step + 1) / (params.warm_up_steps or 1), falling[params.schedule]
    )
