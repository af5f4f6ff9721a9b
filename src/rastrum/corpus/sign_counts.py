"""How many systems show each sign, by their labels. Reading the ABC of a whole corpus would take minutes."""

import pyarrow as pa
import pyarrow.compute as pc

_NOTE = r"[A-Ga-g\]z][,']*"
_CLEF = r"(?m)(?:^V:\d+ |clef=)"
# Words and names could spell anything.
_TEXTS = r'(?m)^[TCI]:.*$|"[_^][^"]*"|nm="[^"]*"'

SIGNS = {
    "three voices on a staff": r"\( \d+ \d+ \d+",
    "note on the other staff": r"\[I:staff ",
    "breve": rf"{_NOTE}(?:16|24)\b",
    "32nd": rf"{_NOTE}3?/4",
    "64th": rf"{_NOTE}3?/8",
    "tuplet": r"\(\d",
    "unnumbered tuplet": "!unnumbered!",
    "grace note": r"\{[^ ]",
    "cue note": "!cue!",
    "multi-bar rest": r"Z\d",
    "cross notehead": "!head-x!",
    "slash": "!head-(?:slash|beat)!",
    "bar repeat": "!bar-repeat!",
    "accidental in parentheses": "!cautionary!",
    "double sharp or flat": r"\^\^|__",
    "alto clef": rf"{_CLEF}alto(?:\W|$)",
    "tenor clef": rf"{_CLEF}tenor",
    "other C clef": rf"{_CLEF}(?:alto\d|soprano|mezzo)",
    "octave clef": rf"{_CLEF}\w+[-+](?:8|15)",
    "percussion clef": rf"{_CLEF}perc",
    "change of clef": "clef=",
    "line with no clef": r"(?m)^V:1$",
    "octave line": r"!(?:8v|15m)[ab][()]!",
    "pedal": "!ped",
    "hairpin": r"![<>][()]!",
    "fingering": r"!(?:\d|finger=[^!]*)!",
    "arpeggio": "!arpeggio",
    "arpeggio over two voices or staves": "!arpeggio-join!",
    "glissando": r"![-~][()]!",
    "one-note tremolo": "!/+!",
    "two-note tremolo": r"!trem\d!",
    "trill": r"!trill\(?!",
    "mordent": "mordent!|pralltriller!",
    "turn": "turn!",
    "accidental on an ornament": "!ornament-",
    "fermata": "fermata!",
    "repeat sign": r":\||\|:|::",
    "ending": r"\[\d",
    "segno": "!segno!",
    "coda": "!coda!",
    "rehearsal mark": r"\[P:",
    "metronome mark": r"\[Q:",
    "chord symbol": r'"[A-G][^"]*"',
}


def count_signs(labels: pa.Array | pa.ChunkedArray) -> dict[str, int]:
    """For each of `SIGNS`, the number of these labels that have it."""
    music = pc.replace_substring_regex(labels, _TEXTS, '""')
    return {
        name: pc.sum(pc.match_substring_regex(music, pattern)).as_py() or 0 for name, pattern in SIGNS.items()
    }
