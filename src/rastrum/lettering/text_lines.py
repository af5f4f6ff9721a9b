"""Where text may stand in a picture of 10 pixels a staff space, and each such line as the reader sees it."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from rastrum.imaging.blots import find_blots
from rastrum.imaging.crops import STAFF_SPACE, Grey, cut

HEIGHT = 24  # of a line's picture
INK = 170  # and darker

# In pixels.
_BARLINE = 7 * STAFF_SPACE + 1  # longer than a stem
_LETTER = 4 * STAFF_SPACE
_DOT = 5
_WORD_GAP = 13
_MARGIN = 2


class TextLine(NamedTuple):
    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0

    @property
    def level(self) -> float:
        return (self.y0 + self.y1) / 2

    def joined(self, other: "TextLine") -> "TextLine":
        return TextLine(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def moved(self, dx: int, dy: int) -> "TextLine":
        return TextLine(self.x0 + dx, self.y0 + dy, self.x1 + dx, self.y1 + dy)

    def holds(self, other: "TextLine") -> bool:
        """Whether the other's middle lies inside."""
        return self.x0 <= (other.x0 + other.x1) / 2 <= self.x1 and self.y0 <= other.level <= self.y1

    def is_level_with(self, other: "TextLine") -> bool:
        return min(self.y1, other.y1) - max(self.y0, other.y0) >= 0.55 * min(self.height, other.height)

    def meets(self, other: "TextLine") -> bool:
        return self.is_level_with(other) and self.x0 < other.x1 and other.x0 < self.x1


def find_lines(image: Grey, tallest: int = _LETTER, gap: float = 0.9) -> list[TextLine]:
    """Rows of blots that have a letter's size and touch no staff, from the left. Many are not text.

    Letters of one line are at most `gap` times their height apart.
    """
    ink = (image < INK).astype(np.uint8)
    barlines = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((max(_BARLINE, tallest | 1), 1), np.uint8))
    blots = find_blots(cv2.subtract(ink, barlines))[1]
    _, _, width, height, area = blots.T
    is_stroke = (width > 2.5 * STAFF_SPACE) & (area < np.where(width > 7 * STAFF_SPACE, 3, 2.3) * width) | (
        height > 6 * np.maximum(width, 4)
    )
    kept = blots[(height <= tallest) & ~is_stroke & (area > 2)].tolist()
    boxes = sorted(TextLine(x, y, x + width, y + height) for x, y, width, height, _ in kept)
    letters = [box for box in boxes if box.height > _DOT] + _equals_signs(boxes)
    lines = _rows(sorted(letters), gap)
    return _with_dots(lines, [box for box in boxes if box.height <= _DOT and box.width < STAFF_SPACE])


def _equals_signs(boxes: list[TextLine]) -> list[TextLine]:
    bars = [box for box in boxes if box.height <= _DOT and _DOT < box.width < 2 * STAFF_SPACE]
    return [
        one.joined(other)
        for one, other in pairwise(bars)
        if abs(one.x0 - other.x0) + abs(one.x1 - other.x1) <= 2 and 2 < abs(one.level - other.level) < 8
    ]


def _rows(letters: list[TextLine], gap: float) -> list[TextLine]:
    done: list[TextLine] = []
    growing: list[TextLine] = []
    for letter in letters:
        done += [line for line in growing if letter.x0 - line.x1 > max(_WORD_GAP, gap * line.height)]
        growing = [line for line in growing if letter.x0 - line.x1 <= max(_WORD_GAP, gap * line.height)]
        fits = [
            line
            for line in growing
            if line.is_level_with(letter)
            and line.joined(letter).height < 1.6 * max(line.height, letter.height)
        ]
        if fits:
            line = min(fits, key=lambda line: abs(line.level - letter.level))
            growing[growing.index(line)] = line.joined(letter)
        else:
            growing.append(letter)
    return sorted(done + growing)


def _with_dots(lines: list[TextLine], dots: list[TextLine]) -> list[TextLine]:
    """Accents, the dot of an i, and a full stop."""
    x0, y0, x1, y1 = np.array(dots, int).reshape(-1, 4).T
    whole = []
    for line in lines:
        reach = max(_DOT + 1, line.height // 3)
        near = (x1 > line.x0) & (x0 < line.x1 + reach) & (y0 >= line.y0 - reach) & (y1 <= line.y1 + 3)
        for index in np.flatnonzero(near):
            line = line.joined(dots[index])
        whole.append(line)
    return whole


def storeys(image: Grey, line: TextLine) -> list[TextLine]:
    """The line, or the two that it is where the letters of one touch those of the next."""
    if line.height < 2.6 * STAFF_SPACE or line.width < 2 * line.height:
        return [line]
    ink = cut(image, line) < INK
    counts = ink.sum(axis=1)
    # The ink of the densest six rows above and below each row.
    dense = np.lib.stride_tricks.sliding_window_view(counts, _DOT + 1).min(axis=1)
    rows = range(STAFF_SPACE, line.height - STAFF_SPACE)
    depths = [min(dense[: row - _DOT].max(), dense[row:].max()) / (counts[row] + 2) for row in rows]
    if max(depths) < 3:
        return [line]
    valley = rows[int(np.argmax(depths))]
    parts = []
    for top, bottom in ((0, valley), (valley + 1, line.height)):
        x, y, width, height = cv2.boundingRect(ink[top:bottom].astype(np.uint8))
        parts.append(TextLine(x, y, x + width, y + height).moved(line.x0, line.y0 + top))
    return parts


def trimmed(image: Grey, line: TextLine) -> TextLine:
    """Without the rows far above and below its small letters, which a note's stem or a speck has added."""
    ink = np.count_nonzero(cut(image, line) < INK, axis=1)
    top, bottom = (line.y0 + np.flatnonzero(ink >= 0.4 * ink.max())[[0, -1]] + (0, 1)).tolist()
    reach = round(0.8 * (bottom - top))
    return line._replace(y0=max(line.y0, top - reach), y1=min(line.y1, bottom + reach))


def line_picture(image: Grey, line: TextLine) -> Grey:
    """`HEIGHT` pixels high, the line in its middle. Small text keeps its size, which tells "con" from "CON"."""
    picture = cut(image, (line.x0 - _MARGIN, line.y0 - 1, line.x1 + _MARGIN, line.y1 + 1))
    height, width = picture.shape
    if height > HEIGHT:
        size = max(1, round(width * HEIGHT / height)), HEIGHT
        picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
    top = (len(picture) - HEIGHT) // 2
    return cut(picture, (-_MARGIN, top, picture.shape[1] + _MARGIN, top + HEIGHT))
