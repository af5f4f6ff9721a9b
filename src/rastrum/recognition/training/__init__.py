"""From shards to a checkpoint."""

import os

# PyTorch reads this as it loads. Its threads otherwise spin while they wait for each other, which on a busy machine
# makes two several times slower than one.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
