"""The garbage collector's settings in Rastrum's own processes. A caller's process keeps its own."""

import gc

_ALLOCATIONS = 50_000  # between two collections; Python's default is 700


def collect_seldom() -> None:
    """Importing PyTorch or Beam makes a million objects. Scanning them over and over takes a quarter of its time."""
    gc.set_threshold(_ALLOCATIONS)
