"""The garbage collector's settings in Rastrum's own processes. A caller's process keeps its own."""

import gc

# Between two collections; Python's default is 700. With many more, pages that a cycle holds would pile up.
_ALLOCATIONS = 10_000


def collect_seldom() -> None:
    """Importing PyTorch or Beam makes a million objects. Scanning them over and over takes a quarter of its time."""
    gc.set_threshold(_ALLOCATIONS)
