"""Where a new movement or piece begins, and what its heading says."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import mode

from rastrum.notation.limits import MAX_BARS, MAX_MEASURES
from rastrum.notation.model import Mark, MarkKind, Score
from rastrum.transcription.results import ReadSystem


def opens_piece(before: Score | None, system: Score, indented: bool) -> bool:
    """It prints a metre, after a final barline; or it does so indented, after any double bar.

    Where the system `before` is not known yet, the metre is enough.
    """
    if before is None:
        return _prints_metre(system)
    if not before.staves or not _prints_metre(system):
        return False
    barline = mode(staff.measures[-1].barline for staff in before.staves)
    return barline == "light-heavy" or (indented and barline != "regular")


def piece_slices(systems: Sequence[ReadSystem]) -> list[slice]:
    """Where each movement or piece lies among `systems`."""
    starts = [number for number, system in enumerate(systems) if system.opens_piece or not number]
    return [slice(start, stop) for start, stop in pairwise([*starts, len(systems)])]


def _prints_metre(system: Score) -> bool:
    return 2 * sum(staff.measures[0].metre is not None for staff in system.staves) >= len(system.staves) > 0


def split_scores(systems: Sequence[ReadSystem], at_pieces: bool) -> Iterator[list[ReadSystem]]:
    """The systems of each score: all of them, unless `at_pieces` or the limits of a score's size part them."""
    score: list[ReadSystem] = []
    bars = staves = 0
    for system in systems:
        own = system.draft.score
        bars, staves = bars + (own.bar_count or 1), max(staves, len(own.staves))
        full = bars > MAX_BARS or bars * staves > MAX_MEASURES
        if (full or (at_pieces and system.opens_piece)) and not all(earlier.is_missing for earlier in score):
            yield score
            score, bars, staves = [], own.bar_count or 1, len(own.staves)
        score.append(system)
    yield score


def tidy_heading(system: Score) -> None:
    """Remove what stands above a system without being its heading.

    A system with no metre is the middle of a piece, under a running head. Elsewhere a page number or the tempo
    may have been taken for a title.
    """
    marks = (mark for staff in system.staves[:1] for mark in staff.measures[0].marks)
    words = {mark.text.strip(" .") for mark in marks if mark.kind is MarkKind.WORDS}
    for lines in (system.titles, system.composers, system.lyricists):
        lines[:] = [
            line
            for line in dict.fromkeys(lines)
            if _prints_metre(system) and any(map(str.isalpha, line)) and line.strip(" .") not in words
        ]


def heading_marks(system: Score) -> list[Mark]:
    """A later piece's heading, as words for its first bar."""
    text = "\n".join([*system.titles, *system.composers])
    return [Mark(0, MarkKind.WORDS, text, above=True, font="bold")] if text else []
