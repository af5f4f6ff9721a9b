"""Backward passes that run beside the next batches' forward passes, which is how a small network fills a CPU.

Its operations are too short to split between threads, which would all wait for the one that another program holds up.
Forward passes stay in order on one thread, and gradients are summed in that order, so the result does not change.
"""

from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor, nn

BACKWARD_THREADS = 2  # a backward pass takes twice as long as a forward one


class Backward:
    """Adds the gradients of a step's losses to the network's weights, at once or, if `overlapped`, in threads."""

    def __init__(self, network: nn.Module, overlapped: bool) -> None:
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._pool = ThreadPoolExecutor(BACKWARD_THREADS) if overlapped else None
        self._pending: list[Future[tuple[Tensor | None, ...]]] = []

    def start(self, loss: Tensor) -> None:
        if not self._pool:
            torch.autograd.backward(loss)
            return
        self._pending.append(self._pool.submit(torch.autograd.grad, loss, self._weights, allow_unused=True))
        self.wait(leaving=BACKWARD_THREADS + 1)  # each holds the activations of its batch

    def wait(self, leaving: int = 0) -> None:
        """Collect the gradients of all passes but the latest so many."""
        while len(self._pending) > leaving:
            for weight, gradient in zip(self._weights, self._pending.pop(0).result(), strict=True):
                if gradient is None:
                    continue
                if weight.grad is None:
                    weight.grad = torch.empty_like(weight).copy_(gradient)
                else:
                    weight.grad += gradient
