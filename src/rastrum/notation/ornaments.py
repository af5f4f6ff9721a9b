"""Everything that is attached to a note and has no text of its own."""

from collections.abc import Iterable
from typing import NamedTuple

from rastrum.notation.model import Measure


class Ornament(NamedTuple):
    """How MusicXML writes it, within `<notations>`."""

    parent: str
    tag: str
    attribute: tuple[str, str] | None = None
    text: str = ""


def _same_names(parent: str, names: str) -> dict[str, Ornament]:
    return {name: Ornament(parent, name) for name in names.split()}


# A tremolo between two notes: the first has this mark, and the second gives the number of strokes.
TREMOLO_START = "trem("
TREMOLO_STOPS = tuple(f"trem{strokes}" for strokes in range(1, 5))
# This chord's arpeggio goes on from another chord's, in a voice or staff above.
ARPEGGIO_JOIN = "arpeggio-join"
# On a bar's first note or rest: the bar is printed as the sign that repeats the one before.
BAR_REPEAT = "bar-repeat"

# By the name of the ABC decoration, in the order of writing.
ORNAMENTS: dict[str, Ornament] = {
    BAR_REPEAT: Ornament("", ""),
    "fermata": Ornament("", "fermata", ("type", "upright")),
    "invertedfermata": Ornament("", "fermata", ("type", "inverted")),
    "arpeggio": Ornament("", "arpeggiate"),
    "arpeggio-up": Ornament("", "arpeggiate", ("direction", "up")),
    "arpeggio-down": Ornament("", "arpeggiate", ("direction", "down")),
    ARPEGGIO_JOIN: Ornament("", ""),
    "non-arpeggio": Ornament("", "non-arpeggiate"),
    "-)": Ornament("", "slide", ("type", "stop")),
    "-(": Ornament("", "slide", ("type", "start")),
    "~)": Ornament("", "glissando", ("type", "stop")),
    "~(": Ornament("", "glissando", ("type", "start")),
    "trill": Ornament("ornaments", "trill-mark"),
    "trill(": Ornament("ornaments", "wavy-line", ("type", "start")),
    "trill)": Ornament("ornaments", "wavy-line", ("type", "stop")),
    "mordent": Ornament("ornaments", "mordent"),
    "long-mordent": Ornament("ornaments", "mordent", ("long", "yes")),
    "pralltriller": Ornament("ornaments", "inverted-mordent"),
    "long-pralltriller": Ornament("ornaments", "inverted-mordent", ("long", "yes")),
    "turn": Ornament("ornaments", "turn"),
    "invertedturn": Ornament("ornaments", "inverted-turn"),
    **_same_names("ornaments", "delayed-turn delayed-inverted-turn vertical-turn shake schleifer haydn"),
    **{
        f"ornament-{sign}": Ornament("ornaments", "accidental-mark", text=sign)
        for sign in ("sharp", "flat", "natural", "double-sharp", "flat-flat")
    },
    **{
        "/" * strokes: Ornament("ornaments", "tremolo", ("type", "single"), str(strokes))
        for strokes in range(1, 5)
    },
    TREMOLO_START: Ornament("", ""),
    **{name: Ornament("ornaments", "tremolo", ("type", "stop"), name[-1]) for name in TREMOLO_STOPS},
    "upbow": Ornament("technical", "up-bow"),
    "downbow": Ornament("technical", "down-bow"),
    "open": Ornament("technical", "open-string"),
    "thumb": Ornament("technical", "thumb-position"),
    "snap": Ornament("technical", "snap-pizzicato"),
    "plus": Ornament("technical", "stopped"),
    **_same_names("technical", "harmonic double-tongue triple-tongue heel toe"),
    "breath": Ornament("articulations", "breath-mark"),
    "slide": Ornament("articulations", "scoop"),
    **_same_names("articulations", "caesura plop doit falloff stress unstress soft-accent spiccato"),
    "marcato": Ornament("articulations", "strong-accent"),
    "accent": Ornament("articulations", "accent"),
    "portato": Ornament("articulations", "detached-legato"),
    "tenuto": Ornament("articulations", "tenuto"),
    "wedge": Ornament("articulations", "staccatissimo"),
    "staccato": Ornament("articulations", "staccato"),
}

_RANK = {name: rank for rank, name in enumerate(ORNAMENTS)}


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Each ornament once, in the order of writing."""
    return tuple(sorted(set(names), key=_RANK.__getitem__))


def repeats_bar(measure: Measure) -> bool:
    return any(BAR_REPEAT in event.ornaments for voice in measure.voices for event in voice[:1])


def in_tremolo_pair(ornaments: tuple[str, ...]) -> bool:
    """Such a note lasts half of what it shows."""
    return any(name.startswith("trem") for name in ornaments)
