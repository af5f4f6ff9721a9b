"""The pitch to give MuseScore so that it draws a note where we want it, with our accidental or none.

MuseScore derives accidentals from pitches. So a note that prints none takes whatever alteration MuseScore
holds for its line at that moment, whatever it sounds.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rastrum.engraving.musescore.tints import Role, colour
from rastrum.engraving.placing import Clefs, clef_at, staff_position
from rastrum.engraving.smufl import ACCIDENTAL_GLYPHS
from rastrum.notation.accidentals import ALTERS, KEY_ALTERS
from rastrum.notation.model import Event, Note

_SEMITONES = (0, 2, 4, 5, 7, 9, 11)
_FIFTHS = (0, 2, 4, -1, 1, 3, 5)  # of each white key, from C
_C_IN_MUSESCORE = 14


class StaffBar(NamedTuple):
    """What places a note on one staff in one bar."""

    clefs: Clefs
    lines: int


class Speller:
    """For one bar of one staff. Notes must come in MuseScore's order: by onset, then by voice."""

    def __init__(self, fifths: int, staves: Sequence[StaffBar], staff: int) -> None:
        self._key, self._staves, self._staff = KEY_ALTERS[fifths], staves, staff
        self._alters: dict[int, int] = {}

    def spell(self, event: Event, note: Note) -> str:
        clefs, lines = self._staves[self._staff + event.staff_shift]
        clef = clef_at(clefs, event.onset)
        # MuseScore counts from the top line, as if every staff had five.
        step = note.step + 7 * clef.octave + 2 * (5 - lines)
        tint = f"<color {colour(Role.NOTE, staff_position(note.step, clef) > lines)}/>"
        xml = tint
        if name := ACCIDENTAL_GLYPHS.get(note.accidental):
            alter = self._alters[step] = ALTERS[note.accidental]
            bracket = "<bracket>1</bracket>" if note.cautionary else ""
            xml += f"<Accidental>{bracket}<role>1</role><subtype>{name}</subtype>{tint}</Accidental>"
        else:
            alter = self._alters.get(step, self._key[step % 7])
        pitch = 12 * (step // 7 + 1) + _SEMITONES[step % 7] + alter
        return f"{xml}<pitch>{pitch}</pitch><tpc>{_C_IN_MUSESCORE + _FIFTHS[step % 7] + 7 * alter}</tpc>"
