"""MEI's clock: beats of the metre, from 1."""

from itertools import accumulate

from rastrum.notation.durations import WHOLE
from rastrum.notation.model import Score


class Beats:
    def __init__(self, score: Score) -> None:
        self._units = [
            list(
                accumulate(staff.measures, lambda unit, bar: bar.metre.unit if bar.metre else unit, initial=4)
            )
            for staff in score.staves
        ]

    def at(self, staff: int, bar: int, onset: int) -> float:
        return round(1 + onset * self._units[staff][bar + 1] / WHOLE, 4)
