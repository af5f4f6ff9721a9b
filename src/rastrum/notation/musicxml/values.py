"""MusicXML's names for things, shared by its reader and its writer."""

from xml.sax.saxutils import escape

from rastrum.notation.durations import LONGEST
from rastrum.text import UNPRINTABLE

TYPE_NAMES = "maxima long breve whole half quarter eighth 16th 32nd 64th 128th 256th 512th 1024th".split()  # noqa: SIM905
TYPE_VALUES = {name: LONGEST >> halvings for halvings, name in enumerate(TYPE_NAMES)}
VALUE_TYPES = {value: name for name, value in TYPE_VALUES.items()}

DYNAMICS = frozenset(
    [letter * times for letter in "pf" for times in range(1, 7)]
    + ["mp", "mf", "sf", "sfp", "sfpp", "fp", "rf", "rfz", "sfz", "sffz", "fz", "n", "pf", "sfzp"]
)
# (type, size) of an <octave-shift>: its type says which way the notes are moved on the page.
OCTAVE_SHIFTS = {"8va": ("down", "8"), "8vb": ("up", "8"), "15ma": ("down", "15"), "15mb": ("up", "15")}


class UnsupportedError(Exception):
    """Notation that the model cannot hold without changing the music."""


def clean_text(text: str | None) -> str:
    """Without surrounding space, and without the characters that XML cannot carry."""
    return UNPRINTABLE.sub("", text).strip() if text else ""


def xml_text(text: str) -> str:
    """Safe between tags and in a double-quoted attribute."""
    return escape(UNPRINTABLE.sub("", text), {'"': "&quot;"})
