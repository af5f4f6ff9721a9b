"""The ways in which one chord is written, of which a user chooses one."""

import re
from collections.abc import Mapping

from rastrum.errors import RastrumError
from rastrum.notation.chords import harmony_suffix, parse_harmony
from rastrum.notation.model import Harmony, Mark, Score

# What each style puts for a piece of our own spelling. "(" goes where a style has no parentheses.
CHORD_STYLES: dict[str, dict[str, str]] = {
    "standard": {},
    "symbols": {"m7b5": "ø7", "maj": "Δ", "m": "-", "dim": "°", "aug": "+", "69": "6/9"},
    "real-book": {"m7b5": "-7b5", "m": "-", "dim": "°", "aug": "+", "69": "6/9", "(": ""},
    "short": {"maj": "M", "dim": "o", "aug": "+", "sus4": "sus", "(": ""},
    "long": {"m7b5": "min7(b5)", "m": "min"},
    "german": {"B": "H"},
}
_PIECES = re.compile(r"m7b5|maj|dim|aug|sus4|69|m|\(")


def spell_chords(score: Score, style: str | None) -> None:
    """Have the MusicXML and ABC writers spell the score's chord symbols in one of CHORD_STYLES."""
    if style is None:
        return
    if style not in CHORD_STYLES:
        raise RastrumError(f"'{style}' is no spelling of chords: choose from {', '.join(CHORD_STYLES)}")
    for staff in score.staves:
        for mark in (mark for measure in staff.measures for mark in measure.marks if mark.harmony):
            mark.font = style


def respelled_suffix(chord: Harmony, pieces: Mapping[str, str]) -> str:
    """What stands between root and bass. Where it would read as another chord, our own spelling stays."""
    ours = harmony_suffix(chord)
    text = _PIECES.sub(lambda match: pieces.get(match[0], match[0]), ours)
    text = text if "(" in text else text.replace(")", "").replace(",", "")
    return text if parse_harmony(chord.root + text) == chord._replace(bass="") else ours


def written_chord(mark: Mark) -> tuple[str, str, str]:
    """The root, suffix and bass of a chord symbol, in its style."""
    chord, pieces = mark.harmony, CHORD_STYLES.get(mark.font)
    if not chord or not chord.root:
        return "", "N.C.", ""
    if not pieces:
        return chord.root, harmony_suffix(chord), chord.bass
    return (
        pieces.get(chord.root, chord.root),
        respelled_suffix(chord, pieces),
        pieces.get(chord.bass, chord.bass),
    )
