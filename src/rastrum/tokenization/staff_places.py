"""Pitches respelt as the treble clef would name their place on the staff, and back.

A network then learns one name for each height, whatever the clef. Any text comes back as it was.
"""

import re

from rastrum.notation.abc.fields import read_step
from rastrum.notation.abc.vocabulary import pitch_text

_STEPS_TO_TREBLE = {"bass": 12, "tenor": 8, "alto": 6}
_VOICE = re.compile(r"(?m)^(V:\d+(?: ([a-z]+))?.*\n)(.*)")
_SIGN = re.compile(
    r"""\[K:clef=(?P<clef>[a-z]+)[^\]]*\] | \[[H-Z]:[^\]]*\] | ![^!]*! | "[^"]*"
    | (?P<barline>\|+) | (?P<pitch>[A-G],*(?![,'])|[a-g]'*(?![,']))""",
    re.VERBOSE,
)


def as_treble(label: str) -> str:
    return _respelt(label, 1)


def as_printed(label: str) -> str:
    return _respelt(label, -1)


def _respelt(label: str, direction: int) -> str:
    # Only a staff's first voice is sure to state its clefs. The others take them from it, bar by bar.
    bars: dict[int, int] = {}
    steps = bar = 0

    def sign(found: re.Match[str]) -> str:
        nonlocal steps, bar
        if found["clef"]:
            steps = _STEPS_TO_TREBLE.get(found["clef"], 0)
        elif found["barline"]:
            bars.setdefault(bar, steps)
            bar += 1
            steps = bars.get(bar, steps)
        elif found["pitch"]:
            bars.setdefault(bar, steps)
            return pitch_text(read_step(found["pitch"]) + direction * steps)
        return found[0]

    def voice(found: re.Match[str]) -> str:
        nonlocal steps, bar
        if found[2]:
            bars.clear()
        steps, bar = bars.get(0, _STEPS_TO_TREBLE.get(found[2], 0)), 0
        return found[1] + _SIGN.sub(sign, found[3])

    return _VOICE.sub(voice, label)
