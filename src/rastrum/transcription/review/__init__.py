"""The review page: each scanned system above what was read from it."""
