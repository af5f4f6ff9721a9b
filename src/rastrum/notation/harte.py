"""Chords in Harte's syntax, as restricted for jazz lead sheets: `root:shorthand(extensions)/bass`.

A chord has one name. Its extensions are chord-symbol degrees, so `7` is the minor seventh and `#7` the major one.
"""

import re

from rastrum.notation.chords import (
    KIND_TONES,
    NO_CHORD,
    Tones,
    harmony_tones,
    named_chord,
    pitch_alter,
    pitch_name,
)
from rastrum.notation.model import Harmony
from rastrum.notation.transposition import moved_name

SHORTHANDS = {
    "maj": "major",
    "min": "minor",
    "aug": "augmented",
    "dim": "diminished",
    "sus2": "suspended-second",
    "sus4": "suspended-fourth",
    "maj6": "major-sixth",
    "min6": "minor-sixth",
    "7": "dominant",
    "maj7": "major-seventh",
    "min7": "minor-seventh",
    "aug7": "augmented-seventh",
    "dim7": "diminished-seventh",
    "hdim7": "half-diminished",
    "minmaj7": "major-minor",
    "9": "dominant-ninth",
    "maj9": "major-ninth",
    "min9": "minor-ninth",
    "11": "dominant-11th",
    "maj11": "major-11th",
    "min11": "minor-11th",
    "13": "dominant-13th",
    "maj13": "major-13th",
    "min13": "minor-13th",
}
_BY_KIND = {kind: shorthand for shorthand, kind in SHORTHANDS.items()}
_SIGN = r"(?:##?|bb?|--?)?"
_DEGREE = r"(?:1[13]|[1-79])"
_EXTENSION = rf"(?:no|\*)?{_SIGN}{_DEGREE}"
_CHORD = re.compile(
    rf"(?P<root>[A-H]{_SIGN})(?::(?P<kind>[\w-]*))?(?:\((?P<extensions>{_EXTENSION}(?:,{_EXTENSION})*)\))?"
    rf"(?:/(?:(?P<bass>[A-H]{_SIGN})|(?P<sign>{_SIGN})(?P<degree>{_DEGREE})))?"
)
# How far up the line of fifths the major scale's degrees lie.
_FIFTHS = (0, 2, 4, -1, 1, 3, 5)


def harte_name(harmony: Harmony) -> str:
    """As in `Bb:7(b9,#11)/D`. No chord is `N`."""
    if not harmony.root:
        return "N"
    shorthand = _BY_KIND.get(harmony.kind, "maj")
    tones = harmony_tones(harmony)
    extensions = []
    for degree in sorted({degree for degree, _ in tones ^ KIND_TONES[SHORTHANDS[shorthand]]}):
        changes = sorted(change for other, change in tones if other == degree)
        signs = (pitch_name("", change + (degree == 7 and -2 < change < 2)) for change in changes)
        extensions += [f"{sign}{degree}" for sign in signs] or [f"no{degree}"]
    listed = f"({','.join(extensions)})" if extensions else ""
    return f"{harmony.root}:{shorthand}{listed}" + f"/{harmony.bass}" * bool(harmony.bass)


def parse_harte(text: str, original: bool = False) -> Harmony | None:
    """The chord of that name, or None. With `original`, as in Harte's own syntax, `7` is the major seventh.

    It also takes a MusicXML kind for the shorthand, `-` for a flat, `*5` for `no5`, and a degree for the bass.
    """
    if text in ("N", "N.C.") or text.endswith(":none"):
        return NO_CHORD
    if not (match := _CHORD.fullmatch(text)):
        return None
    name = match["kind"] or ("" if match["extensions"] else "maj")
    plain = KIND_TONES.get(SHORTHANDS.get(name, name)) if name else frozenset()
    if plain is None:
        return None
    root, bass = _pitch(match["root"]), _pitch(match["bass"] or "")
    if match["degree"]:
        fifths = _FIFTHS[(int(match["degree"]) - 1) % 7] + 7 * _alter(match["sign"])
        try:
            bass = moved_name(root, fifths)
        except KeyError:  # a triple sharp or flat
            return None
    return named_chord(root, _extended(plain, match["extensions"] or "", original), bass)


def _extended(plain: Tones, extensions: str, original: bool) -> Tones:
    """A degree that is listed takes the place of the shorthand's."""
    listed = re.findall(rf"(no|\*|)({_SIGN})(\d+)", extensions)
    tones = {tone for tone in plain if all(tone[0] != int(degree) for _, _, degree in listed)}
    for omitted, sign, degree in listed:
        if not omitted and degree != "1":
            lowered = degree == "7" and not original and _alter(sign) >= 0
            tones.add((int(degree), _alter(sign) - lowered))
    return frozenset(tones)


def _alter(sign: str) -> int:
    return pitch_alter("C" + sign.replace("-", "b"))


def _pitch(name: str) -> str:
    return name.replace("H", "B").replace("-", "b")
