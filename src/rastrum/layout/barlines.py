"""The barlines in a straightened system's ink."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from rastrum.imaging.blots import find_blots
from rastrum.imaging.crops import Grey, cut
from rastrum.imaging.frames import bounds
from rastrum.layout.model import GAPS, Box
from rastrum.layout.staff_lines import runs
from rastrum.layout.straightening import SystemPicture

Columns = NDArray[np.bool_]
FAINT = 60  # of 255

# In staff spaces.
_OPENING = 5.0  # the line, bracket and clef that a system starts with
_DOUBLE = 2.2  # lines this near are one double bar or repeat sign
_OUT_OF_LINE = 0.45  # between a barline's places on two staves
_SIGNATURES = 14  # clef, key and metre; anything longer after the last barline is an open bar
_REACH = 1.5  # above and below a staff, in which a stem has its head or beam


def find_barlines(picture: SystemPicture) -> list[float]:
    """Where each bar ends, in pixels from the left. A repeat sign before the first bar is listed too.

    A barline crosses every staff of its system. Where stems do that as well, their heads tell them apart.
    """
    space = max(y1 - y0 for _, y0, _, y1 in picture.staves) / 4
    near = np.ones((1, 2 * round(_OUT_OF_LINE * space) + 1), np.uint8)
    crossed, bare, clear = (
        np.mean(cv2.dilate(np.array(columns, np.uint8), near), axis=0)
        for columns in zip(*(_strokes(picture.image, staff) for staff in picture.staves), strict=True)
    )
    left, _, right, _ = bounds(picture.staves)
    inward = (np.arange(len(crossed)) - left) / space
    crosses = (crossed > 0.6) & (bare > 0) & (inward > _OPENING)
    gaps = [_through(picture.image, *pair, near) & crosses for pair in pairwise(picture.staves)]
    likely = len(_lines(crosses & (bare > 0.9), space))
    # Where this edition draws barlines from staff to staff, that tells them best, also from a metre's digits.
    if joined := [gap for gap in gaps if len(_lines(gap, space)) > likely / 2]:
        evidence = np.mean(joined, axis=0) + bare * np.where(inward > _SIGNATURES, 1, 0.5)
    else:
        evidence = clear + 0.1
    found = _lines(crosses & (evidence > 0.7), space)
    return found + [right] * (right - max(found, default=left) > _SIGNATURES * space)


def staff_barlines(image: Grey, staff: Box) -> tuple[list[float], NDArray[np.intp]]:
    """The plain barlines inside one straight staff, and all columns that a barline or a stem crosses."""
    left, top, right, bottom = staff
    space = (bottom - top) / 4
    crossed, _, clear = _strokes(image, staff)
    x = np.arange(len(clear))
    inner = clear & (x > left + _SIGNATURES * space) & (x < right - _DOUBLE * space)
    return _lines(inner, space), np.flatnonzero(crossed)


def lone_line_barlines(image: Grey, staff: Box) -> list[int]:
    """The columns of the barlines on a staff of one line. Unlike a stem, such a stroke crosses the line alone."""
    left, top, right, bottom = staff
    space, middle = (bottom - top) / 4, (top + bottom) / 2
    ink = cut(image, (0, middle - 2 * space, image.shape[1], middle + 2 * space)) < 255 - FAINT
    height = (np.arange(len(ink)) + 0.5 - len(ink) / 2) / space
    crosses = np.asarray(ink[abs(height) < 0.45].all(axis=0))
    # Heads, rests and digits have ink beside their upright strokes, and a stem ends on one side only.
    above, below = (np.cumprod(half, axis=0).sum(axis=0) for half in (ink[height < 0][::-1], ink[height > 0]))
    beside = np.asarray(ink[(abs(height) > 0.2) & (abs(height) < 1.3)].any(axis=0))
    found = []
    for start, stop in runs(beside).tolist():
        own = np.arange(start, stop)
        is_stroke = (
            crosses[own]
            & (abs(above[own] - below[own]) < 0.3 * space)
            & (above[own] > 0.8 * np.median(above[own]))
        )
        if (
            is_stroke.mean() > 0.6
            and stop - start < 0.9 * space
            and left + _OPENING * space < start < right + space
        ):
            found += own[is_stroke].tolist()
    return found


def _lines(columns: Columns, space: float) -> list[float]:
    x = np.flatnonzero(columns) + 0.5
    lines = np.split(x, np.flatnonzero(np.diff(x) > (_DOUBLE - 2 * _OUT_OF_LINE) * space) + 1)
    return [float(line.mean()) for line in lines if len(line)]


def _through(image: Grey, upper: Box, lower: Box, near: Grey) -> Columns:
    """The columns in which a line goes from one staff to the next."""
    gap = cut(image, (0, upper[3] - 1, image.shape[1], max(lower[1], upper[3]) + 1)) < 255 - FAINT
    line = cv2.dilate(gap.astype(np.uint8), np.ones((1, 3), np.uint8)).mean(axis=0) > 0.93
    return np.asarray(cv2.dilate(line.astype(np.uint8)[None], near)[0] > 0)


def _strokes(image: Grey, staff: Box) -> tuple[Columns, Columns, Columns]:
    """The columns that are inked from top line to bottom line; those without a black head; those without any."""
    _, top, _, bottom = staff
    space = (bottom - top) / 4
    reach, height = round(_REACH * space), round(bottom - top)
    ink = 255 - cut(image, (0, round(top) - reach, image.shape[1], round(top) + height + reach))
    faint = cv2.dilate((ink > FAINT).astype(np.uint8), np.ones((1, 3), np.uint8))
    # Staff lines are there in every column, and the ends of a stroke say most about it.
    inside = faint[reach : reach + height]
    end = round(0.7 * space)
    crossed = (inside.mean(axis=0) > 0.9) & (
        np.minimum(inside[:end].mean(axis=0), inside[-end:].mean(axis=0)) > 0.8
    )

    # Heads and beams are thick and wide, and are not as tall as a heavy barline.
    solid = (ink > 128).astype(np.uint8)
    upright = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((round(3.5 * space) | 1, 1), np.uint8))
    rest = np.asarray(solid > upright, np.uint8)
    blob = np.ones((round(0.4 * space), round(0.6 * space)), np.uint8)
    heads = cv2.erode(rest, blob).any(axis=0)
    beside = np.convolve(heads, np.ones(2 * round(0.55 * space) + 1), "same") > 0
    # A barline stops at the staff, or goes on to the next. A stem sticks out a little.
    out = round(0.6 * space)
    stub = np.zeros_like(crossed)
    for outward in (faint[:reach][::-1], faint[reach + height :]):
        stub |= outward[:out].all(axis=0) & (outward.mean(axis=0) < 0.85)
    lone = crossed & ~beside & ~stub
    stems = cv2.dilate((crossed & beside).astype(np.uint8)[None], np.ones((1, 5), np.uint8))[0] > 0
    bare = lone & ~stems
    return crossed, bare, bare & ~_beside_holes(solid, space) & ~_among_digits(rest, staff)


def _beside_holes(solid: Grey, space: float) -> Columns:
    """The columns next to a small oval of enclosed paper, which is a minim's head."""
    _, blots = find_blots(1 - solid, connectivity=4)
    beside = np.zeros(solid.shape[1], bool)
    for x, y, width, height, area in blots.tolist():
        is_oval = 0.08 * space**2 < area < 0.85 * width * height and max(width, height) < 1.3 * space
        below_middle = (y + height / 2) / space - _REACH - 2
        # A stem that spans the staff falls from the left of a high head, or rises from the right of a low one.
        if is_oval and 1.2 < abs(below_middle) < 2.3:
            stem = x + width + 0.15 * space if below_middle > 0 else x - 0.15 * space
            beside[max(0, round(stem - 0.45 * space)) : round(stem + 0.45 * space)] = True
    return beside


def _among_digits(solid: Grey, staff: Box) -> Columns:
    """The columns, near a staff's start, that have much ink around them. Two fours make an upright line."""
    left, top, _, bottom = staff
    space = (bottom - top) / 4
    gaps = solid[np.round(space * (_REACH + 2 + GAPS[:, None] + (-0.15, 0, 0.15))).astype(int).ravel()]
    around = cv2.dilate(gaps, np.ones((1, 2 * round(0.6 * space) + 1), np.uint8)).mean(axis=0)
    return np.asarray((around > 0.45) & (np.arange(len(around)) < left + _SIGNATURES * space))
