"""As `rastrum.garbage`, for the other programs that tests start: DVC, Dask, Jupyter, torchrun and data loaders."""

import gc

gc.set_threshold(50_000)
