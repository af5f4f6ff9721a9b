"""One writer's hand: it draws a page's signs with a pen, and no two alike."""

from cmath import rect
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from math import tau
from random import Random

from rastrum.engraving.style import Style
from rastrum.engraving.verovio.options import SPACE, habits
from rastrum.engraving.verovio.pen_signs import PEN_SIGNS

_WHOLE, _HALF, _BLACK = 0xE0A2, 0xE0A3, 0xE0A4
_CHANGE_CLEFS = range(0xE07A, 0xE07D)
_FLAGS = range(0xE240, 0xE250)
_DIGITS = range(0xE080, 0xE08A)


@cache
def _strokes(form: str) -> list[tuple[bool, list[complex]]]:
    return [
        (stroke[0] != "L", [complex(*map(float, point.split(","))) for point in stroke.lstrip("L").split()])
        for stroke in form.split("|")
    ]


def _pair(point: complex) -> str:
    return f"{point.real:.0f} {point.imag:.0f}"


def _through(points: Sequence[complex]) -> str:
    """A Catmull-Rom spline."""
    ends = [points[0], *points, points[-1]]
    return f"M{_pair(points[0])}" + "".join(
        f"C{_pair(b + (c - a) / 5)} {_pair(c - (d - b) / 5)} {_pair(c)}"
        for a, b, c, d in zip(ends, ends[1:], ends[2:], ends[3:], strict=False)
    )


class Hand:
    """One writer's handwriting. Its methods return SVG elements."""

    def __init__(self, style: Style, page: int) -> None:
        self._style, self._random = style, Random(page)
        habit = habits(style, "hand")
        self._nib = style.stem_width * SPACE
        self._unsteadiness = habit.uniform(0.5, 1.4)
        self._lean = habit.gauss(0.05, 0.1)
        self._sign_size = habit.uniform(0.8, 1.15)
        self._head_tilt = habit.uniform(-1, -0.2)
        self._head_roundness = habit.choice((0.25, 0.45, 0.6, 0.7, 0.8, 0.95))  # a stroke, to a blob
        self._stem_gap = habit.choice((0, 0, 0, 0.25, 0.7)) * SPACE
        self._stem_inset = habit.choice((0, 0, 0.2, 0.4)) * SPACE  # towards the middle of the head
        self._black_size = habit.choice((1, 1, 0.8, 0.6))  # a quick hand leaves little more than a dot
        self._thin_beams = habit.random() < 0.75
        self._forms = {code: habit.choice(forms) for code, forms in PEN_SIGNS.items()}
        self._printed = {code for code in PEN_SIGNS if habit.random() < 0.12}

    def _stray(self, spaces: float) -> float:
        return self._random.triangular(-2, 2) * spaces * self._unsteadiness

    def _off(self, across: float, down: float) -> complex:
        return complex(self._stray(across), self._stray(down)) * SPACE

    def _ink(self, path: str, width: float = 1, fill: str = "none") -> str:
        width *= self._nib * (1 + self._stray(0.12))
        return (
            f'<path d="{path}" stroke="#000" stroke-width="{width:.0f}" fill="{fill}" '
            'stroke-linecap="round" stroke-linejoin="round"/>'
        )

    def distortion(self) -> tuple[float, float, float]:
        """A random width, height and lean for one sign."""
        return 1 + self._stray(0.09), 1 + self._stray(0.08), self._lean + self._stray(0.06)

    def sign(self, code: int, origin: complex, width: float, size: float) -> str:
        """A glyph in pen strokes, or nothing if it has no such form. `size` is 1 at full size."""
        if code in (_WHOLE, _HALF, _BLACK):
            return self._head(code, origin, width)
        if code not in self._forms or code in self._printed:
            return ""
        size *= SPACE * (1 if code in _DIGITS else self._sign_size) * (0.75 if code in _CHANGE_CLEFS else 1)
        wide, tall, lean = self.distortion()
        origin += 0 if code in _FLAGS else self._off(0.07, 0.06)
        path = ""
        for rounded, points in _strokes(self._forms[code]):
            points = [point + self._off(0.055, 0.055) / SPACE for point in points]
            points = [origin + complex(p.real * wide - p.imag * lean, p.imag * tall) * size for p in points]
            if len(points) == 1:
                points += [points[0] + self._off(0.08, 0.08) + 12, points[0] + 15j]
            path += _through(points) if rounded else "M" + " ".join(map(_pair, points))
        return self._ink(path)

    def _head(self, code: int, origin: complex, width: float) -> str:
        middle = origin + width / 2 + self._off(0.04, 0.05)
        roundness = self._head_roundness if code == _BLACK else max(self._head_roundness * 0.9, 0.7)
        long = width / 2 * (1 + self._stray(0.1)) * (0.85 if code == _WHOLE else 1.1 - 0.2 * roundness)
        long *= self._black_size if code == _BLACK else 1
        long = max(long - self._nib / 4, self._nib / 2)
        short = min(long * roundness * (1 + self._stray(0.12)), 0.5 * SPACE)
        turn = rect(1, self._head_tilt * (0.4 if code == _WHOLE else 1) + self._stray(0.15))
        start = self._random.uniform(0, tau)
        sweep = tau * (1 if code == _BLACK else self._random.uniform(0.9, 1.12))  # a ring may not close
        ring = [rect(1 + self._stray(0.07), start + sweep * step / 7) for step in range(8)]
        path = _through([middle + complex(p.real * long, p.imag * short) * turn for p in ring])
        return self._ink(path, 0.9, "#000" if code == _BLACK else "none")

    def _wavering(self, start: complex, stop: complex) -> str:
        steps = min(2 + int(abs(stop - start) / (4 * SPACE)), 8)
        sway = min(0.02 + 0.008 * abs(stop - start) / SPACE, 0.09)
        between = [start + (stop - start) * step / steps + self._off(sway, sway) for step in range(1, steps)]
        return _through([start, *between, stop])

    def stem(self, foot: complex, tip: complex) -> str:
        outward = 1j if tip.imag > foot.imag else -1j
        foot += outward * self._stem_gap * self._random.uniform(0.3, 1.2) + self._off(0.07, 0.05)
        foot += outward.imag * self._stem_inset
        tip += self._off(0.08, 0.12) - outward.imag * self._lean * SPACE
        return self._ink(self._wavering(foot, tip))

    def beam(self, corners: Sequence[float]) -> str:
        x0, y0, x1, y1, _, y2, _, y3 = corners
        start, stop = complex(x0, (y0 + y3) / 2), complex(x1, (y1 + y2) / 2)
        width = 1.15 if self._thin_beams else max(self._style.beam_width * 1.6 * abs(y3 - y0) / self._nib, 1)
        return self._ink(self._wavering(start + self._off(0.12, 0.06), stop + self._off(0.15, 0.06)), width)

    def line(self, numbers: Sequence[float], width: float, level: bool = False) -> str:
        """A barline, hairpin or bracket. A `level` one, such as a ledger line, keeps its height."""
        down = 0.04 if level else 0.13
        points = [
            complex(x, y) + self._off(0.11, down) for x, y in zip(numbers[::2], numbers[1::2], strict=True)
        ]
        return self._ink(
            "".join(self._wavering(*ends) for ends in pairwise(points)), max(width / self._nib, 1)
        )

    def curve(self, numbers: Sequence[float]) -> str:
        """One edge of a slur or tie."""
        points = [complex(*numbers[at : at + 2]) + self._off(0.2, 0.12) for at in (0, 2, 4, 6)]
        return self._ink(f"M{_pair(points[0])}C{' '.join(map(_pair, points[1:]))}")

    def dot(self, x: float, y: float) -> str:
        middle = complex(x, y) + self._off(0.08, 0.06)
        return self._ink(f"M{_pair(middle)} {_pair(middle + self._off(0.07, 0.05) + 2)}", 1.6)
