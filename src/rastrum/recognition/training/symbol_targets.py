"""What a network with symbols is taught beside the tokens: where each stands, and what it is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rastrum.corpus.anchors import AnchoredStaff
from rastrum.imaging.crops import Edges
from rastrum.notation.durations import WHOLE
from rastrum.notation.spelling_order import Sign
from rastrum.recognition.model.anchor_tokens import Kind, lex_tokens
from rastrum.recognition.model.context import Tokens
from rastrum.recognition.model.pictures import Points, SystemInput, strip_points
from rastrum.recognition.model.settings import ATTRIBUTE_CLASSES, ATTRIBUTES, ModelParams
from rastrum.tokenization.tokenizer import Tokenizer

_ACCIDENTALS = ("", "sharp", "flat", "natural", "double-sharp", "flat-flat")
_ORNAMENTS = ("", "staccato", "accent", "tenuto", "wedge", "trill", "arpeggio", "/", "//")


class SymbolTargets(NamedTuple):
    """For each token of a label."""

    kinds: NDArray[np.uint8]
    points: Points  # [tokens, 2], in pixels of the strip
    attributes: NDArray[np.uint8]  # [tokens, attributes]
    letters: NDArray[np.bool_]  # whether it spells words
    placed: bool  # False where only the kinds are known


def symbol_targets(
    staff: AnchoredStaff,
    label: Tokens,
    system: SystemInput,
    box: Edges,
    model: ModelParams,
    tokenizer: Tokenizer,
) -> SymbolTargets:
    states, own_kinds = zip(*lex_tokens(label, tokenizer), strict=True)
    kinds = np.array(own_kinds, np.uint8)
    letters = np.array([False, *(state.closer == '"' for state in states[:-1])])
    points = np.zeros((len(label), 2), np.float32)
    attributes = np.zeros((len(label), len(ATTRIBUTES)), np.uint8)
    anchors = staff.anchors or []
    placed = bool(anchors) and [_kind(anchor.sign) for anchor in anchors] == kinds[kinds > 0].tolist()
    if placed:
        points[kinds > 0] = strip_points(system, box, model, np.array([a.point for a in anchors], np.float32))
        attributes[kinds > 0] = [_attributes(anchor.sign) for anchor in anchors]
    return SymbolTargets(kinds, points, attributes.clip(max=ATTRIBUTE_CLASSES - 1), letters, placed)


def _kind(sign: Sign) -> Kind:
    return Kind.NOTEHEAD if sign.note else Kind.REST if sign.event else Kind.BARLINE


def _attributes(sign: Sign) -> list[int]:
    event, note = sign.event, sign.note
    if not event:
        return [0] * len(ATTRIBUTES)
    classes = {
        "value": (2 * WHOLE // (event.value or WHOLE)).bit_length(),
        "dots": event.dots,
        "accidental": _class_of(note.accidental if note else "", _ACCIDENTALS),
        "size": 1 if event.grace else 2 * event.cue,
        "voice": 0 if sign.is_alone else sign.voice + 1,
        "beams": event.beams,
        "tuplet": int(
            bool(event.value and event.duration and event.value % event.duration and not event.dots)
        ),
        "tie": int(bool(note and note.tie)),
        "slur": bool(event.slur_starts) + 2 * bool(event.slur_stops),
        "ornament": _class_of(event.ornaments[0] if event.ornaments else "", _ORNAMENTS),
    }
    return [classes[name] for name in ATTRIBUTES]


def _class_of(name: str, names: tuple[str, ...]) -> int:
    return names.index(name) if name in names else len(names)
