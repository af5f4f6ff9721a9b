"""Open optical music recognition."""

import os

# Or ONNX Runtime reports to its maker. It reads this once, as it starts, whichever library imports it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
