"""What the network learns of each notehead and rest beside its place, as classes."""

from rastrum.notation.abc.spelling_order import Sign
from rastrum.notation.durations import WHOLE

ATTRIBUTES = ("value", "dots", "accidental", "size", "voice", "beams", "tuplet", "tie", "slur", "ornament")
CLASSES = 10  # of each; the last also stands for all beyond it
FULL_SIZE, GRACE_SIZE, CUE_SIZE = range(3)
_ACCIDENTALS = ("", "sharp", "flat", "natural", "double-sharp", "flat-flat")
_ORNAMENTS = ("", "staccato", "accent", "tenuto", "wedge", "trill", "arpeggio", "/", "//")


def value_class(value: int) -> int:
    """A note value's class: 1 for a breve, 2 for a whole note or a whole-bar rest, and so on."""
    return min((2 * WHOLE // (value or WHOLE)).bit_length(), CLASSES - 1)


def accidental_class(accidental: str) -> int:
    return _class_of(accidental, _ACCIDENTALS)


def attribute_classes(sign: Sign) -> list[int]:
    """A sign's classes, in the order of `ATTRIBUTES`; all 0 for a barline."""
    event, note = sign.event, sign.note
    if not event:
        return [0] * len(ATTRIBUTES)
    classes = {
        "value": value_class(event.value),
        "dots": event.dots,
        "accidental": accidental_class(note.accidental if note else ""),
        "size": GRACE_SIZE if event.grace else CUE_SIZE if event.cue else FULL_SIZE,
        "voice": 0 if sign.is_alone else sign.voice + 1,
        "beams": event.beams,
        "tuplet": int(
            bool(event.value and event.duration and event.value % event.duration and not event.dots)
        ),
        "tie": int(bool(note and note.tie)),
        "slur": bool(event.slur_starts) + 2 * bool(event.slur_stops),
        "ornament": _class_of(event.ornaments[0] if event.ornaments else "", _ORNAMENTS),
    }
    return [min(classes[name], CLASSES - 1) for name in ATTRIBUTES]


def _class_of(name: str, names: tuple[str, ...]) -> int:
    return names.index(name) if name in names else len(names)
