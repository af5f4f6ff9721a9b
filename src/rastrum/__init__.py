"""Open optical music recognition."""
