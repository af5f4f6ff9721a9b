"""The order in which a score's bars are played: repeats, endings, da capo and dal segno."""

import re
from dataclasses import dataclass

from rastrum.notation.model import MarkKind, Measure, Score

_JUMP = re.compile(r"\b(?:(?P<start>d\. ?c\b|da capo)|d\. ?s\b|dal segno)")


@dataclass(slots=True)
class _Bar:
    """The signs of all staves, as any one of them speaks for the rest."""

    opens: bool
    closes: bool
    words: str
    signs: set[str]
    passes: frozenset[int] = frozenset()  # of the ending that it lies under
    last_pass: int = 0  # the highest number among that ending and its neighbours


def playing_order(score: Score) -> list[int]:
    """After a da capo or dal segno, repeats are not taken, and "Fine" and "To Coda" are."""
    bars = _bars(score)
    order: list[int] = []
    bar, start, turn, jumped_from = 0, 0, 1, None
    while bar < len(bars):
        here = bars[bar]
        if bar != start and (here.opens or (bar and bars[bar - 1].passes and not here.passes)):
            start, turn = bar, 1
        if here.passes and (turn if jumped_from is None else here.last_pass) not in here.passes:
            bar += 1
            continue
        order.append(bar)
        bar += 1
        if jumped_from is not None:
            if re.search(r"(?m)^\W*fine\W*$", here.words):
                break
            if bar <= jumped_from and ("coda" in here.signs or re.search(r"\b(to|da) coda", here.words)):
                bar = jumped_from + 1
            if bar > jumped_from:
                start, turn, jumped_from = bar, 1, None
        elif here.closes and turn < (here.last_pass or 2):
            bar, turn = start, turn + 1
        elif (target := _jump_target(bars, bar - 1)) is not None:
            bar, jumped_from = target, bar - 1
        elif here.closes and not here.passes:
            start, turn = bar, 1
    return order


def _jump_target(bars: list[_Bar], bar: int) -> int | None:
    if not (jump := _JUMP.search(bars[bar].words)):
        return None
    return 0 if jump["start"] else next((b for b in range(bar, -1, -1) if "segno" in bars[b].signs), None)


def _bars(score: Score) -> list[_Bar]:
    bars: list[_Bar] = []
    passes: frozenset[int] = frozenset()
    for measures in zip(*(staff.measures for staff in score.staves), strict=True):
        ending = next((measure.ending for measure in measures if measure.ending), "")
        passes = frozenset(map(int, re.findall(r"\d{1,2}", ending))) or passes
        bars.append(
            _Bar(
                any(measure.repeat_start for measure in measures),
                any(measure.barline == "repeat" for measure in measures),
                "\n".join(_texts(measures, MarkKind.WORDS)).lower(),
                _texts(measures, MarkKind.SIGN),
                passes,
            )
        )
        passes = frozenset() if any(measure.ending_stop for measure in measures) else passes
    last_pass, later = 0, frozenset[int]()
    for bar in reversed(bars):
        if not bar.passes or (later and min(later) < min(bar.passes)):
            last_pass = 0
        # A first ending alone still has a second pass, which skips it.
        last_pass = bar.last_pass = max(last_pass, *bar.passes, 2) if bar.passes else 0
        later = bar.passes
    return bars


def _texts(measures: tuple[Measure, ...], kind: MarkKind) -> set[str]:
    return {mark.text for measure in measures for mark in measure.marks if mark.kind is kind}
