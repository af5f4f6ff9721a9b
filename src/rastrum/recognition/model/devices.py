"""Where and how precisely PyTorch computes, alone or as one of `torchrun`'s processes."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil
import torch
from torch import distributed as dist

from rastrum.errors import RastrumError
from rastrum.gpus import gpu_fault
from rastrum.subprocesses import usable_cores


def pick_device(name: str = "auto") -> torch.device:
    """The device for `name`, which is auto, cpu or cuda. Under `torchrun` a GPU is this process's own."""
    if name == "cpu":
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    if fault := gpu_fault(device):
        if name == "cuda":
            raise RastrumError(f"device: cuda was asked for, but {fault}")
        if torch.cuda.is_available():
            logging.getLogger(__name__).warning("The CPU is used, as %s", fault)
        return torch.device("cpu")
    # cuDNN's attention makes a new plan for each shape, and labels come in all lengths.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def pick_dtype(device: torch.device, name: str = "auto") -> torch.dtype:
    """The precision for `name`. auto is bfloat16 only where the hardware has it, as emulating it is slow."""
    if name != "auto":
        return torch.bfloat16 if name == "bfloat16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


@contextmanager
def cpu_for_training(workers: int, in_hand: int) -> Iterator[None]:
    """Share the cores between the `workers` and the batches that are `in_hand` at one time.

    An operation's threads would all wait for the one that another holds up.
    """
    # Batches come in thousands of shapes, and oneDNN keeps the kernels of only a thousand.
    # Each takes up to half a megabyte, so they may fill half of the memory.
    kernels = min(30_000, psutil.virtual_memory().total // 2**20)
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(kernels))
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, min(threads, (usable_cores() - workers) // in_hand)))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Distributed:
    """The processes of one run. They agree on small things over the CPU, which waits for no GPU."""

    def __init__(self) -> None:
        self.world_size = dist.get_world_size() if dist.is_initialized() else 1
        self.rank = dist.get_rank() if self.world_size > 1 else 0
        self.is_main = self.rank == 0

    def all_max(self, values: Sequence[float]) -> list[float]:
        shared = torch.tensor(values, dtype=torch.float64)
        if self.world_size > 1:
            dist.all_reduce(shared, dist.ReduceOp.MAX)
        return shared.tolist()

    def all_gather(self, values: Sequence[int]) -> list[list[int]]:
        """Each process's values, by rank."""
        table = torch.zeros(self.world_size, len(values), dtype=torch.int64)
        table[self.rank] = torch.tensor(values)
        if self.world_size > 1:
            dist.all_reduce(table)
        return table.tolist()


@contextmanager
def process_group(device: torch.device) -> Iterator[Distributed]:
    """Join the other processes that `torchrun` started, if any."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Distributed()
        return
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield Distributed()
    finally:
        dist.destroy_process_group()
