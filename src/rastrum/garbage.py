"""The garbage collector's settings in Rastrum's own processes. A caller's process keeps its own."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# Between two collections; Python's default is 700. With many more, pages that a cycle holds would pile up.
_ALLOCATIONS = 10_000


def collect_seldom() -> None:
    """Importing PyTorch or Beam makes a million objects. Scanning them over and over takes a quarter of its time."""
    gc.set_threshold(_ALLOCATIONS)


def return_freed_memory() -> None:
    """glibc keeps the holes between the few small things that each page leaves, so a long score would keep growing."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def collecting_afterwards() -> Iterator[None]:
    """For work on scores: very many small objects, of which few are left at the end. No cycle may hold a picture."""
    usual = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
