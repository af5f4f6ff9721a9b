"""The distance between printed and sounding notes, under octave lines and octave clefs."""

from collections.abc import Iterator

from rastrum.notation.lines import LINES, Moment, line_spans
from rastrum.notation.model import Event, Score, Staff


def octave_shifts(score: Score) -> Iterator[tuple[Event, int]]:
    """Each event that sounds away from its printed place, with the distance in octaves."""
    changes = [_changes(score, staff) for staff in score.staves]
    if not any(changes):
        return
    by_bar = [_by_bar(staff_changes, score.bar_count) for staff_changes in changes]
    for index, staff in enumerate(score.staves):
        for bar, measure in enumerate(staff.measures):
            for event in measure.events():
                # Grace notes that close a bar belong to the note before them.
                onset = min(event.onset, measure.length - 1)
                octaves = sum(
                    step for start, step in by_bar[index + event.staff_shift][bar] if start <= onset
                )
                if octaves:
                    yield event, octaves


def _changes(score: Score, staff: Staff) -> list[tuple[Moment, int]]:
    changes = []
    for span in line_spans(score, staff):
        if octaves := LINES[span.line].octaves:
            changes += [(span.start, octaves), (span.stop, -octaves)]
    current = 0
    for bar, measure in enumerate(staff.measures):
        for onset, clef in measure.clefs:
            if clef.octave != current:
                changes.append(((bar, onset), clef.octave - current))
                current = clef.octave
    return changes


def _by_bar(changes: list[tuple[Moment, int]], bar_count: int) -> list[list[tuple[int, int]]]:
    """For each bar, (onset, change) pairs that begin with what is in force as it opens."""
    bars: list[list[tuple[int, int]]] = [[] for _ in range(bar_count)]
    for (bar, onset), octaves in changes:
        bars[bar].append((onset, octaves))
    carried = 0
    for entries in bars:
        entries.append((-1, carried))
        carried = sum(octaves for _, octaves in entries)
    return bars
