"""Metronome marks, which the model keeps as ABC writes them: "3/8=60", or "1/4=3/8"."""

import re

from rastrum.notation.durations import NOTE_VALUES, QUARTER, WHOLE


def beat_value(fraction: str) -> tuple[int, int] | None:
    """The (value, dots) of the note that is this fraction of a whole one."""
    match = re.fullmatch(r"(\d{1,4})/([1-9]\d{0,3})", fraction)
    return NOTE_VALUES.get(int(match[1]) * WHOLE // int(match[2])) if match else None


def quarters_per_minute(tempo: str) -> float | None:
    match = re.fullmatch(r"(\d{1,4})/([1-9]\d{0,3})=[^\d/]*([1-9]\d{0,3}(?:\.\d+)?)[^/]*", tempo)
    return int(match[1]) * WHOLE // int(match[2]) / QUARTER * float(match[3]) if match else None
