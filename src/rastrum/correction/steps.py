"""The steps that correct a joined score, in their order."""

from collections.abc import Sequence

from rastrum.correction.bars import agree_on_barlines, fit_bars
from rastrum.correction.chords import agree_on_chords
from rastrum.correction.cues import confirm_cues
from rastrum.correction.metres import steady_metres
from rastrum.correction.piece import Piece
from rastrum.correction.signatures import carry_clefs, steady_keys
from rastrum.correction.slurs import mend_slurs
from rastrum.correction.spanners import mend_lines
from rastrum.correction.ties import mend_ties, untie_other_pitches
from rastrum.notation.abc.reader import finish
from rastrum.notation.cross_staff import join_cross_staff
from rastrum.notation.model import Score
from rastrum.notation.normalising import normalise


def correct_bars(piece: Piece) -> None:
    """Barlines, signatures, cues, rhythm and chord symbols. Every note stays on the staff that it was read on."""
    agree_on_barlines(piece)
    carry_clefs(piece)
    steady_keys(piece)
    steady_metres(piece)
    confirm_cues(piece)
    fit_bars(piece)
    agree_on_chords(piece)


def correct_joins(score: Score, pieces: Sequence[Piece]) -> None:
    """What joins one note to another: voices across staves, lines, ties and slurs. Pitches then follow."""
    join_cross_staff(score)
    normalise(score)
    for piece in pieces:
        mend_lines(piece)
        mend_ties(piece)
        mend_slurs(piece)
    finish(score, [], suspect=True)
    untie_other_pitches(score)
