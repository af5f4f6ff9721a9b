"""Glyphs that no font has: the old forms of clefs, and accidentals and heads as one workshop might have cut them.

A staff space is 250 units, and y runs upward. Outlines run anticlockwise, and their holes clockwise.
"""

from collections.abc import Callable
from math import cos, sin, sqrt, tau
from random import Random
from typing import NamedTuple

_HEAD_WIDTH = 300
_CORNERS = 24  # of a head's outline


class GlyphOutline(NamedTuple):
    outline: str  # SVG path data
    x: float
    y: float
    width: float
    height: float
    advance: float


def _bars(*boxes: tuple[float, float, float, float, float]) -> str:
    """An outline of slanted bars, from each one's left, bottom, width, height and rise."""
    return "".join(
        f"M{x:.0f} {y:.0f}l{w:.0f} {rise:.0f}l0 {h:.0f}l{-w:.0f} {-rise:.0f}z" for x, y, w, h, rise in boxes
    )


def _centred(outline: str, width: float, height: float) -> GlyphOutline:
    return GlyphOutline(outline, 0, -height / 2, width, height, width)


_POSTS = (0, -500, 90, 1000, 0), (140, -500, 35, 1000, 0)
_HOOKS = (175, 60, 400, 130, 40), (175, -190, 400, 130, -40), (545, 100, 35, 380, 0), (545, -480, 35, 380, 0)
_LADDER = (
    (175, 50, 330, 130, 50),
    (175, -220, 330, 130, 50),
    (490, -500, 35, 1000, 0),
    (570, -500, 70, 1000, 0),
)
SQUARE_C_CLEFS = tuple(_centred(_bars(*_POSTS, *body), 640, 1000) for body in (_HOOKS, _LADDER))
# A spiral that opens to the right, and its two dots.
OLD_BASS_CLEF = GlyphOutline(
    "M470 -330C330 -520 0 -400 0 -80C0 140 130 250 270 250C400 250 480 160 480 50C480 -50 410 -110 340 -110"
    "C270 -110 230 -60 230 -10C230 80 350 100 390 20C450 90 390 215 270 215C160 215 115 90 115 -80"
    "C115 -360 320 -450 450 -315z"
    + "".join(f"M540 {y}c0 65 100 65 100 0c0 -65 -100 -65 -100 0z" for y in (125, -125)),
    0,
    -430,
    640,
    680,
    640,
)


def _rungs(width: float, cutter: Random) -> tuple[str, float]:
    """The two heavy strokes of a natural or sharp, and how far they reach from its middle."""
    weight, apart, rise = cutter.uniform(65, 135), cutter.uniform(105, 150), width * cutter.uniform(0.1, 0.5)
    rungs = _bars(*((0, middle - (weight + rise) / 2, width, weight, rise) for middle in (apart, -apart)))
    return rungs, apart + (weight + rise) / 2


def _natural(cutter: Random) -> dict[int, GlyphOutline]:
    width, post = cutter.uniform(135, 240), cutter.uniform(18, 42)
    rungs, body = _rungs(width, cutter)
    top = max(cutter.uniform(290, 400), body + 70)
    posts = _bars((0, -body, post, body + top, 0), (width - post, -top, post, body + top, 0))
    return {0xE261: _centred(rungs + posts, width, 2 * top)}


def _sharp(cutter: Random) -> dict[int, GlyphOutline]:
    width, post = cutter.uniform(195, 280), cutter.uniform(18, 38)
    rungs, body = _rungs(width, cutter)
    top, inset = max(cutter.uniform(290, 390), body + 50), width * cutter.uniform(0.15, 0.26)
    length = 2 * top - cutter.uniform(10, 50)
    posts = _bars((inset, -top, post, length, 0), (width - inset - post, top - length, post, length, 0))
    return {0xE262: _centred(rungs + posts, width, 2 * top)}


def _flat(cutter: Random) -> dict[int, GlyphOutline]:
    width, top, foot = cutter.uniform(160, 240), cutter.uniform(330, 480), -cutter.uniform(135, 190)
    inner, crown, near = width - cutter.uniform(45, 90), cutter.uniform(135, 195), 0.4 * width
    bowl = (
        f"M0 {foot:.0f}C{near:.0f} -95 {width:.0f} -35 {width:.0f} 50"
        f"C{width:.0f} {crown:.0f} {near:.0f} {crown:.0f} 0 70L0 30"
        f"C{near:.0f} {crown - 55:.0f} {inner:.0f} {crown - 45:.0f} {inner:.0f} 45"
        f"C{inner:.0f} -15 {near:.0f} -65 0 {foot + 45:.0f}z"
    )
    post = _bars((0, foot, cutter.uniform(22, 44), top - foot, 0))
    return {0xE260: GlyphOutline(bowl + post, 0, foot, width, top - foot, width)}


def _oval(height: float, tilt: float, size: float = 1, turn: int = 1) -> str:
    """An ellipse that fills `size` of a head's box. It is a circle at no `tilt`, and the diagonal at a quarter turn."""
    angles = (turn * tau * corner / _CORNERS for corner in range(_CORNERS))
    points = ((_HEAD_WIDTH * (1 + size * cos(at)) / 2, size * height * sin(at + tilt) / 2) for at in angles)
    return "M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in points) + "z"


def _heads(cutter: Random) -> dict[int, GlyphOutline]:
    height, tilt, slit = cutter.uniform(235, 310), cutter.uniform(0.15, 0.72), cutter.uniform(0.8, 1.15)
    # The hole comes close to the rim at both ends of the diagonal.
    hole = _oval(height, slit, cutter.uniform(0.82, 0.94) * sqrt((1 + sin(tilt)) / (1 + sin(slit))), -1)
    black = _oval(height, tilt)
    return {0xE0A3: _centred(black + hole, _HEAD_WIDTH, height), 0xE0A4: _centred(black, _HEAD_WIDTH, height)}


# Each cuts one kind of sign, and gives its outlines by SMuFL code.
PUNCHES: tuple[Callable[[Random], dict[int, GlyphOutline]], ...] = (_natural, _sharp, _flat, _heads)
