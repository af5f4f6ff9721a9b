"""Clefs, keys and metres: which are valid, and which are in force."""

from collections.abc import Iterator
from typing import NamedTuple

from rastrum.notation.model import Clef, Key, Measure, Metre, Score

DEFAULT_CLEF_LINES = {"G": 2, "F": 4, "C": 3}
SYMBOL_METRES = {"common": Metre("4", 4, "common"), "cut": Metre("2", 2, "cut")}


def make_metre(beats: list[int], unit: int, symbol: str = "", hidden: bool = False) -> Metre | None:
    """None where no music could be in this metre."""
    if not beats or min(beats) < 1 or sum(beats) > 128 or unit not in (1, 2, 4, 8, 16, 32, 64):
        return None
    return Metre("+".join(map(str, beats)), unit, symbol if symbol in SYMBOL_METRES else "", hidden)


class Signatures(NamedTuple):
    clef: Clef = Clef()
    key: Key = Key()
    metre: Metre | None = None

    def opening(self, measure: Measure) -> "Signatures":
        """What is in force at the first note of the measure that comes next."""
        clef = measure.clefs[0][1] if measure.clefs and measure.clefs[0][0] == 0 else self.clef
        return Signatures(clef, measure.key or self.key, measure.metre or self.metre)

    def after(self, measure: Measure) -> "Signatures":
        if not (measure.clefs or measure.key or measure.metre):
            return self
        clef = measure.clefs[-1][1] if measure.clefs else self.clef
        return Signatures(clef, measure.key or self.key, measure.metre or self.metre)


def bar_metres(score: Score) -> Iterator[Metre]:
    """The metre that gives each bar its usual length: the top staff's where they differ, 4/4 where there is none."""
    metre = Metre()
    for measures in zip(*(staff.measures for staff in score.staves), strict=True):
        metre = next((measure.metre for measure in measures if measure.metre), metre)
        yield metre
