"""Where a level page has staff lines, and the exact course and ends of a roughly placed staff."""

import cv2
import numpy as np
from numpy.typing import NDArray

from rastrum.imaging.crops import Grey
from rastrum.layout.levelling import SPACE, LevelPage
from rastrum.layout.model import LINES, Staff
from rastrum.layout.sightings import Floats

STRIP = 20  # pixels: the page is measured in upright strips of this width
_COLUMN = 4


class LineMaps:
    """Arrays are [strip, row]. `thin` and `dark` are shares of a strip's width."""

    def __init__(self, page: LevelPage) -> None:
        self.page = page
        height, width = page.ink.shape
        strips = -(-width // STRIP)
        padded = cv2.copyMakeBorder(page.ink, 0, 0, 0, strips * STRIP - width, cv2.BORDER_CONSTANT)
        columns = cv2.resize(padded, (strips * STRIP // _COLUMN, height), interpolation=cv2.INTER_AREA)
        ridges = cv2.morphologyEx(columns, cv2.MORPH_TOPHAT, np.ones((7, 1), np.uint8))
        upright = np.ones((3, 1), np.uint8)

        def by_strip(values: cv2.typing.MatLike) -> Floats:
            return (
                cv2.resize(values, (strips, height), interpolation=cv2.INTER_AREA).T.astype(np.float32) / 255
            )

        # Half as dark as this page's usual staff line counts as a whole line.
        rows = page.seen.y[:, None] + page.seen.space[:, None] * LINES
        sighted = _pick(cv2.dilate(ridges, upright), page.seen.x[:, None] / _COLUMN, rows)
        self.faint = max(6.0, 0.4 * float(np.median(sighted))) if sighted.size else 30.0
        gain = 255 / (1.25 * self.faint)
        self.ridges = by_strip(ridges)
        self.thin = by_strip(cv2.convertScaleAbs(ridges, alpha=gain))
        self.dark = by_strip(cv2.convertScaleAbs(cv2.dilate(columns, upright), alpha=gain))

    def snap(self, x: Floats, y: Floats, space: float) -> Staff:
        """The smooth curve through the lines within a third of a space of these points, one to a strip."""
        offsets = np.arange(-3, 4)
        rows = y[:, None, None] + offsets[:, None] + space * LINES
        # The median line is not swayed by a beam or a slur along one or two of the five.
        profile = np.median(_pick(self.ridges.T, x[:, None, None] / STRIP, rows), axis=2)
        peak = (profile - profile.mean(axis=1, keepdims=True)).clip(0) ** 2
        weight = peak.sum(axis=1) + 1e-6
        found = np.floor(y) + 0.5 + peak @ offsets / weight
        return Staff(np.column_stack([x, _smooth(x, found, np.sqrt(weight))]), space, 1.0)

    def inked(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.bool_]:
        return _pick(self.page.ink, x, y) > self.faint

    def along(self, staff: Staff, x: NDArray[np.float64], heights: NDArray[np.number]) -> NDArray[np.bool_]:
        """[x, height]: is there ink, at `heights` staff spaces below the middle line?"""
        rows = staff.y_at(x)[:, None, None] + staff.space * heights[:, None] + np.arange(-1, 2)
        return np.asarray(self.inked(x[:, None, None], rows).any(axis=2))

    def stretches(self, staff: Staff) -> list[Staff]:
        """The parts of a course along which the lines really are, to the pixel."""
        x = np.arange(round(staff.left - 3 * STRIP), staff.right + 3 * STRIP) + 0.5
        lined = (self.along(staff, x, LINES).sum(axis=1) >= 4).astype(np.uint8)[None]
        # Mend cracks, drop what only crosses (a brace, a name), then mend worn patches.
        for operation, length in ((cv2.MORPH_CLOSE, 3), (cv2.MORPH_OPEN, 13), (cv2.MORPH_CLOSE, 13)):
            lined = np.asarray(cv2.morphologyEx(lined, operation, np.ones((1, length), np.uint8)), np.uint8)
        edges = np.flatnonzero(np.diff(lined[0], prepend=0, append=0)).reshape(-1, 2) + x[0] - 0.5
        return [
            staff.between(left, right) for left, right in edges if right > staff.left and left < staff.right
        ]

    def coverage(self, staff: Staff, left: float, right: float) -> float:
        """The share of the five lines that is inked between two places."""
        return float(self.along(staff, np.arange(left, max(right, left + 1), 2), LINES).mean())

    def has_barline(self, staff: Staff, x: float) -> bool:
        near = np.arange(x - 0.5 * staff.space, x + 0.5 * staff.space)
        return bool(self.along(staff, near, np.arange(-1.5, 2)).all(axis=1).any())

    def sighted(self, staff: Staff) -> Floats:
        """The spaces of the sightings on this staff."""
        seen = self.page.seen
        on = (seen.x > staff.left) & (seen.x < staff.right) & (abs(seen.y - staff.y_at(seen.x)) < 0.4 * SPACE)
        return seen.space[on & (abs(seen.space / staff.space - 1) < 0.15)]


def _pick(image: Grey | Floats | cv2.typing.MatLike, x: NDArray[np.number], y: NDArray[np.number]) -> Floats:
    """The pixels at these places; beyond the picture there is no ink."""
    height, width = image.shape
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return np.asarray(image[y.astype(int).clip(0, height - 1), x.astype(int).clip(0, width - 1)] * inside)


def _smooth(x: Floats, y: Floats, weight: Floats) -> Floats:
    """At each place, the straight line that best fits its neighbourhood."""
    offset = (x[None] - x[:, None]) / (3 * STRIP)
    near = np.exp(-0.5 * np.minimum(offset**2, 60)) * weight
    near /= near.sum(axis=1, keepdims=True)
    mean_offset, mean = (near * offset).sum(axis=1), near @ y
    centred = offset - mean_offset[:, None]
    slope = (near * centred) @ y / ((near * centred**2).sum(axis=1) + 0.02)
    return np.asarray(mean - slope * mean_offset)
