"""A clef that one system alone was read with. Every note under it is then wrong by the same interval."""

from collections import Counter

from rastrum.engraving.placing import staff_position
from rastrum.transcription.mending.piece import Piece

_OTHER_SYSTEMS = 3  # at least so many must show the usual clef


def steady_clefs(piece: Piece) -> None:
    """A true change seldom falls on two line breaks in a row, to a clef that the staff has nowhere else."""
    for index, staff in enumerate(piece.score.staves):
        systems = [
            (bars, [clef for measure in staff.measures[bars.start : bars.stop] for _, clef in measure.clefs])
            for bars in piece.systems
            if [onset for onset, _ in staff.measures[bars.start].clefs[:1]] == [0]
        ]
        uses = Counter(clef for _, clefs in systems for clef in set(clefs))
        for number, (bars, own) in enumerate(systems):
            around = [clefs[-1] for _, clefs in systems[max(number - 1, 0) : number]]
            around += [clefs[0] for _, clefs in systems[number + 1 : number + 2]]
            if len(own) > 1 or uses[own[0]] > 1 or len(set(around)) != 1:
                continue
            usual = around[0]
            # At either end there is one witness, which is enough only for a C clef in a part in the treble.
            if uses[usual] < _OTHER_SYSTEMS or (len(around) == 1 and (own[0].sign, usual.sign) != ("C", "G")):
                continue
            staff.measures[bars.start].clefs = [(0, usual)]
            interval = staff_position(0, own[0]) - staff_position(0, usual)
            for bar in bars:
                piece.report(bar, index, "the clef was taken from the systems around it")
                for event in staff.measures[bar].events():
                    for note in () if event.staff_shift else event.notes:
                        note.step += interval
