"""A system cut down to what LMXE holds, with its barlines, so that labels in different encodings say the same."""

from rastrum.notation.lmxe.vocabulary import ORNAMENT_NAMES, ORNAMENT_TOKENS
from rastrum.notation.model import Score
from rastrum.notation.ornaments import in_order

_PLAIN_ORNAMENTS = {name: ORNAMENT_NAMES[token] for name, token in ORNAMENT_TOKENS.items()}


def make_plain(score: Score) -> Score:
    """In place. Notes stay where they are printed, although their octave lines go."""
    score.groups = [
        group for group in score.groups if range(group.first, group.last + 1) in score.instruments()
    ]
    score.groups = [group for group in score.groups if group.symbol == "brace" and group.first < group.last]
    score.opens_piece = False
    for index, staff in enumerate(score.staves):
        staff.name = staff.short_name = ""
        staff.bars_through = any(group.first <= index < group.last for group in score.groups)
        for measure in staff.measures:
            measure.marks, measure.ending, measure.ending_stop, measure.rest_bars = [], "", "", 0
            measure.metre = measure.metre and measure.metre._replace(symbol="")
            for event in measure.events():
                event.cue, event.fingerings = False, ()
                event.ornaments = in_order(filter(None, map(_PLAIN_ORNAMENTS.get, event.ornaments)))
                for note in event.notes:
                    note.cautionary, note.head = False, ""
    return score
