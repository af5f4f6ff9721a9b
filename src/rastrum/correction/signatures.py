"""Clefs that hold on over a line without one, and keys, which the systems around can outvote."""

from math import inf

from rastrum.correction.piece import Piece, viterbi
from rastrum.notation.model import Clef, Key
from rastrum.notation.signatures import clefs_by_bar, staff_position


def carry_clefs(piece: Piece) -> None:
    """A line without a clef, as in a fake book, is read as if in the treble. The clef before it holds on."""
    for staff in piece.score.staves:
        clefs = clefs_by_bar(staff)
        for bars in piece.systems[1:]:
            interval = staff_position(0, Clef()) - staff_position(0, clefs[bars.start][0][1])
            for measure in staff.measures[bars.start : bars.stop]:
                until = measure.clefs[0][0] if measure.clefs else inf
                for event in (event for event in measure.events() if event.onset < until):
                    for note in event.notes:
                        note.step += interval
                if measure.clefs:
                    break


def steady_keys(piece: Piece) -> None:
    """Staff by staff, as transposing instruments have keys of their own."""
    starts = {bars.start for bars in piece.systems}
    for index, staff in enumerate(piece.score.staves):
        read = {bar: key for bar in piece.bars if (key := staff.measures[bar].key)}
        if not read:
            continue
        keys = dict.fromkeys(read.values())
        costs = [{key: float(key != own) for key in keys} for own in read.values()]
        changes = [
            piece.costs.key_at_double_bar
            if piece.after_double_bar(bar)
            else piece.costs.key_at_system_start
            if bar in starts
            else piece.costs.key_within_system
            for bar in read
        ]
        before: Key | None = None
        for (bar, own), key in zip(read.items(), viterbi(costs, changes), strict=True):
            staff.measures[bar].key = key if key != before else None
            if key != own:
                piece.report(bar, index, "the key signature was taken from the systems around it")
            before = key
