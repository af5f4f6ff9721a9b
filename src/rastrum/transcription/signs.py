"""What a label does not say of the signs around a staff, found by their shapes in the system's picture.

A label gives no side for a dynamic or a hairpin. It may also lack a segno or coda sign, which decides what is played.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from rastrum.engraving.verovio.glyphs import find_glyph
from rastrum.imaging.blots import find_blots
from rastrum.imaging.crops import STAFF_SPACE, Edges, Grey, cut
from rastrum.lettering.landmarks import add_sign
from rastrum.lettering.letterer import DraftSystem
from rastrum.lettering.places import Ruler
from rastrum.lettering.text_lines import INK
from rastrum.notation.model import MarkKind, Staff
from rastrum.notation.spanners import HAIRPINS

_FONTS = ("Bravura", "Leipzig", "Gootville", "Leland", "Petaluma")
_FORTE, _PIANO = 0xE522, 0xE520  # SMuFL
_SIGNS = {0xE047: "segno", 0xE048: "coda", 0xE049: "coda"}
# In staff spaces.
_REACH, _SIGN_REACH = 8, 12  # from a staff to its furthest mark
_ASIDE = 4  # from a mark to the place of its moment
# Correlations of a glyph with the picture.
_LIKE_LETTER, _LIKE_SIGN = 0.72, {"segno": 0.6, "coda": 0.72}  # a circled letter is much like a coda
_PER_SPACE = 0.035  # of likeness, that a mark loses by standing further from the staff
_THUMBNAIL = (16, 16)


class _Blot(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    likeness: float = 1


def read_signs(draft: DraftSystem) -> None:
    """Set the side of each dynamic and hairpin of a system, and add the segno and coda signs that it lacks."""
    system, picture = draft.score, draft.around.picture
    if not system.has_music or not (ruler := draft.ruler):
        return
    for name, x in _signs_above(picture.image, picture.staves[0]):
        add_sign(system, ruler, name, x)
    image = picture.image.copy()  # what one staff has taken is wiped out, so that the next cannot take it
    edges = [0, *(edge for box in picture.staves for edge in box[1::2]), len(image)]
    for number, staff in enumerate(system.staves):
        before, top, bottom, after = edges[2 * number : 2 * number + 4]
        reach = _REACH * STAFF_SPACE
        above = image[round(max(before, top - reach)) + 2 : max(round(top) - 1, 0)]
        below = image[round(bottom) + 2 : round(min(after, bottom + reach)) - 1]
        _set_sides(staff, ruler, above, below)


def _set_sides(staff: Staff, ruler: Ruler, above: Grey, below: Grey) -> None:
    """A mark is the likest and nearest sign of its kind. One not found follows the rest, or avoids the lyrics."""
    marks = [(bar, mark) for bar, measure in enumerate(staff.measures) for mark in measure.marks]
    # Dynamics go first, as a hairpin may touch one.
    sought = [(_dynamics, *own) for own in marks if own[1].kind is MarkKind.DYNAMIC]
    sought += [
        (_hairpins, bar, m) for bar, m in marks if m.kind is MarkKind.LINE_START and m.text in HAIRPINS
    ]
    seen, unseen = [], []
    for find, bar, mark in sought:
        found = [
            (blot.likeness - _PER_SPACE * _distance(blot, band, band is above), band is above, blot)
            for band in (above, below)
            if band.size
            for blot in find(band, round(ruler.x(bar, mark.onset)), mark.text)
        ]
        if found:
            _, mark.above, (x, y, width, height, _) = max(found)
            (above if mark.above else below)[y : y + height, max(x, 0) : x + width] = 255
            seen.append(mark.above)
        else:
            unseen.append(mark)
    is_sung = any(event.lyrics for measure in staff.measures for event in measure.events())
    for mark in unseen:
        mark.above = 2 * sum(seen) + is_sung > len(seen)


def _distance(blot: _Blot, band: Grey, is_above: bool) -> float:
    return (len(band) - blot.y - blot.height if is_above else blot.y) / STAFF_SPACE


def _dynamics(band: Grey, x: int, text: str) -> list[_Blot]:
    """The dynamic near `x`, if there is one, by its most telling letter."""
    left = max(x - _ASIDE * STAFF_SPACE, 0)
    window = _blurred(
        cut(band, (left, -STAFF_SPACE, x + (_ASIDE + 2) * STAFF_SPACE, len(band) + STAFF_SPACE))
    )
    best, blots = _LIKE_LETTER, []
    for letter in _letters(_FORTE if "f" in text else _PIANO):
        height, width = letter.shape
        if height <= len(window):
            _, likeness, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(window, letter, cv2.TM_CCOEFF_NORMED))
            if likeness > best:
                others = (len(text) - 1) * STAFF_SPACE * 3 // 2
                best = likeness
                blots = [_Blot(left + x - others, max(y - STAFF_SPACE, 0), width + 2 * others, height, best)]
    return blots


def _hairpins(band: Grey, x: int, text: str) -> list[_Blot]:
    """The hairpins of this kind that start near `x`: two thin strokes that part evenly."""
    ink = (band < INK).astype(np.uint8)
    barlines = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((2 * STAFF_SPACE + 1, 1), np.uint8))
    joined = cv2.morphologyEx(ink - barlines, cv2.MORPH_CLOSE, np.ones((1, STAFF_SPACE // 2), np.uint8))
    labels, boxes = find_blots(joined)
    found = []
    for label, blot in enumerate((_Blot(*box[:4]) for box in boxes.tolist()), 1):
        is_near = blot.x - 2 * _ASIDE * STAFF_SPACE < x < blot.x + max(blot.width // 2, _ASIDE * STAFF_SPACE)
        if not (is_near and blot.width >= 2 * STAFF_SPACE):
            continue
        own = labels[blot.y : blot.y + blot.height, blot.x : blot.x + blot.width] == label
        own = own if text == "crescendo" else own[:, ::-1]
        hollow = blot.height - own.argmax(0) - own[::-1].argmax(0) - own.sum(0)
        tip, middle, mouth = (np.median(third) / STAFF_SPACE for third in np.array_split(hollow, 3))
        is_straight = tip < middle < mouth and abs(tip + mouth - 2 * middle) < 0.3
        if is_straight and 0.3 <= mouth < 1.5 and np.median(own.sum(0)) < 0.7 * STAFF_SPACE:
            found.append(blot)
    return found


def _signs_above(image: Grey, staff: Edges) -> list[tuple[str, float]]:
    """The name and the middle of each segno and coda sign."""
    top, right = staff[1] - _SIGN_REACH * STAFF_SPACE, staff[2] + _ASIDE * STAFF_SPACE
    band = cut(image, (0, top, right, staff[1] - 1))
    _, boxes = find_blots((band < INK).astype(np.uint8))
    dots = (boxes[:, :2] + (boxes[:, 2:4] - 1) / 2)[boxes[:, 2:4].max(axis=1) < 0.8 * STAFF_SPACE]
    signs = []
    for x, y, width, height, _ in boxes.tolist():
        if not (1.8 <= height / STAFF_SPACE <= 5 and 0.55 <= width / height <= 1.3):
            continue
        thumbnail = _thumbnail(band[y : y + height, x : x + width])
        likeness, name = max((float(thumbnail @ glyph), name) for name, glyph in _sign_thumbnails())
        # Segnos lean in many ways. All have two dots, and look the same upside down.
        own = (dots - (x + width / 2, y + height / 2)) / (width, height)
        own = own[abs(own).max(axis=1) < 0.6]
        if len(own) == 2 and abs(own.sum(axis=0)).max() < 0.2 and thumbnail @ thumbnail[::-1] > 0.5:
            likeness, name = 1, "segno"
        if likeness > _LIKE_SIGN[name]:
            signs.append((name, x + width / 2))
    return signs


def _thumbnail(picture: Grey) -> np.ndarray:
    """A unit vector, whose product with another is their correlation."""
    values = cv2.resize(picture, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel().astype(float)
    values -= values.mean()
    return np.asarray(values / (np.linalg.norm(values) or 1))


@cache
def _sign_thumbnails() -> list[tuple[str, np.ndarray]]:
    return [(name, _thumbnail(_glyph(font, code, 2))) for code, name in _SIGNS.items() for font in _FONTS]


@cache
def _letters(code: int) -> list[Grey]:
    glyphs = (_glyph(font, code, size) for font in _FONTS for size in (0.8, 1, 1.2))
    return [_blurred(np.pad(glyph, 1, constant_values=255)) for glyph in glyphs]


def _blurred(picture: Grey) -> Grey:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), 1), np.uint8)


def _glyph(font: str, code: int, size: float) -> Grey:
    """A glyph of a music font, at `size` times its usual size."""
    import pymupdf  # slow and large, and the processes that only help to read pages never come here

    glyph = find_glyph(font, code)
    assert glyph
    zoom = size * 4 * STAFF_SPACE / 1000
    svg = (
        f'<svg width="{glyph.width * zoom}" height="{glyph.height * zoom}"><path d="{glyph.outline}"'
        f' transform="scale({zoom},{-zoom}) translate({-glyph.x},{-glyph.y - glyph.height})"/></svg>'
    )
    pixels = pymupdf.open(stream=svg.encode(), filetype="svg")[0].get_pixmap(colorspace="gray")
    return np.frombuffer(pixels.samples, np.uint8).reshape(pixels.height, pixels.width)
