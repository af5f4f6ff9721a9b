"""As `rastrum.garbage`, for the other programs that tests start: DVC, Dask, Jupyter, torchrun and data loaders."""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
