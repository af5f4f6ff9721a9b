"""ABC's names for things, shared by its reader and its writer."""

import re
from functools import cache
from math import gcd

from rastrum.notation.durations import EIGHTH
from rastrum.notation.model import Clef, Key, Metre

ACCIDENTAL_SIGNS = {"flat-flat": "__", "flat": "_", "natural": "=", "sharp": "^", "double-sharp": "^^"}
BARLINES = {
    "regular": "|",
    "repeat": ":|",
    "light-light": "||",
    "light-heavy": "|]",
    "heavy-light": "[|",
    "none": "[|]",
    "dotted": ".|",
}
ENDING_STOPS = {"closed": "rbend", "open": "rbstop"}
MAJOR_KEYS = dict(zip(range(-7, 8), "Cb Gb Db Ab Eb Bb F C G D A E B F# C#".split(), strict=True))  # noqa: SIM905
CLEFS = {
    "treble": ("G", 2),
    "bass": ("F", 4),
    "alto": ("C", 3),
    "tenor": ("C", 4),
    "perc": ("percussion", 2),
    "none": ("none", 2),
}
DYNAMIC_LETTERS = re.compile("[pmfrszn]{1,8}")

# abcm2ps reads no more than 15 characters of a decoration's name.
SHORT_NAMES = {
    "long-pralltriller": "long-prall",
    "delayed-inverted-turn": "delayed-invturn",
    "ornament-natural": "ornament-nat",
    "ornament-double-sharp": "ornament-x",
    "ornament-flat-flat": "ornament-bb",
    "head-inverted_triangle": "head-vee",
    "head-parentheses": "head-parens",
    "head-back_slashed": "head-backslash",
    "barline-heavy-heavy": "barline-heavy2",
    "hid-invertedfermata": "hid-invfermata",
    "hid-pralltriller": "hid-prall",
    "hid-invertedturn": "hid-invturn",
}

# Those that abcm2ps knows. It refuses any other unless the tune declares it.
_KNOWN_DECORATIONS = frozenset(
    """0 1 2 3 4 5 p pp ppp pppp f ff fff ffff mp mf sfz <( <) >( >) 8va( 8va) 8vb( 8vb) ped ped-up segno coda
    fermata invertedfermata arpeggio -( -) ~( ~) trill trill( trill) mordent pralltriller turn invertedturn
    / // /// trem1 trem2 trem3 trem4 upbow downbow open thumb snap plus breath slide marcato accent tenuto wedge
    invisible beamon beambr1 beambr2 rbend rbstop""".split()  # noqa: SIM905
)
_QUOTED_OR_DECORATION = re.compile(r'"[^"\n]*"|\[[A-Z]:[^]\n]*]|!([^!\s]+)!')


def decoration(name: str) -> str:
    name = name.replace(" ", "_")
    return f"!{SHORT_NAMES.get(name, name)}!"


def declare_decorations(music: str) -> str:
    """Lines that tell abcm2ps to draw nothing for our own decorations in this music."""
    names = sorted(set(_QUOTED_OR_DECORATION.findall(music)) - _KNOWN_DECORATIONS - {""})
    # Its class 0 may stand on one head of a chord, and its class 6 on a barline.
    on_head = ("tie", "cautionary", "head-")
    return "".join(f"%%deco {name} {0 if name.startswith(on_head) else 6} - 0 0 0\n" for name in names)


@cache
def pitch_text(step: int) -> str:
    octave, letter = divmod(step, 7)
    return "CDEFGAB"[letter] + "," * (4 - octave) if octave < 5 else "cdefgab"[letter] + "'" * (octave - 5)


@cache
def length_text(ticks: int) -> str:
    """In eighth notes."""
    common = gcd(ticks, EIGHTH)
    count, divisor = ticks // common, EIGHTH // common
    if count == 1:
        return {1: "", 2: "/"}.get(divisor, f"/{divisor}")
    return f"{count}/{divisor}" if divisor > 1 else str(count)


def clef_text(clef: Clef) -> str:
    names = {shape: name for name, shape in CLEFS.items()}
    name = names.get((clef.sign, clef.line)) or {"G": "treble", "F": "bass", "C": "alto"}[clef.sign] + str(
        clef.line
    )
    return name + {0: "", 1: "+8", -1: "-8", 2: "+15", -2: "-15"}[clef.octave]


def key_text(key: Key) -> str:
    return MAJOR_KEYS[key.fifths]


def metre_text(metre: Metre | None) -> str:
    if metre is None:
        return "none"
    return {"common": "C", "cut": "C|"}.get(metre.symbol, f"{metre.beats}/{metre.unit}")
