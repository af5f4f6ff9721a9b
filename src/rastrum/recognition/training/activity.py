"""How busy the device is kept."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

import torch

_SAMPLE_SECONDS = 0.2


class Activity:
    """Shares of the time since they were last taken."""

    def __init__(self) -> None:
        self._samples: list[float] = []
        self._waited, self._since = 0.0, time.monotonic()

    @contextmanager
    def watching(self, device: torch.device) -> Iterator[None]:
        """Asks a GPU's driver for what `nvidia-smi` shows: how much of the time a kernel is running."""

        def sample() -> None:
            while not over.wait(_SAMPLE_SECONDS):
                self._samples.append(torch.cuda.utilization(device) / 100)

        over = threading.Event()
        if device.type == "cuda":
            threading.Thread(target=sample, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._waited += time.monotonic() - began

    def take(self) -> dict[str, float]:
        now = time.monotonic()
        shares = {"train/waiting_for_data": self._waited / max(now - self._since, 1e-9)}
        samples, self._samples, self._waited, self._since = self._samples, [], 0, now
        return shares | ({"train/gpu_busy": fmean(samples)} if samples else {})
