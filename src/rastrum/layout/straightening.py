"""Systems as the recogniser's training pictures show them: upright, with straight lines, at one scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from rastrum.imaging.crops import Grey, rescale, system_crops
from rastrum.imaging.frames import Frame, Points
from rastrum.layout.model import Box, PageLayout, Staff, System, overlap

_GRID = 8  # pixels between the points at which the bend is computed


@dataclass(frozen=True)
class SystemPicture:
    image: Grey
    staves: list[Box]  # top line to bottom line, in pixels of the image


def system_pictures(image: Grey, layout: PageLayout, staff_space: float) -> Iterator[SystemPicture]:
    """Each system of the page in reading order, its full-sized staves' lines `staff_space` pixels apart."""
    for system in layout.systems:
        largest = max(staff.space for staff in system.staves)
        space = float(np.median([staff.space for staff in system.staves if staff.space > 0.9 * largest]))
        x0, y0, x1, y1 = _crop(layout, system, space)
        zoom = staff_space / space
        columns, rows = (int(np.ceil(length * zoom / _GRID)) for length in (x1 - x0, y1 - y0))
        # One more point on every side, since enlarging the grid does not extrapolate.
        x, y = (
            start + (np.arange(-1, count + 1) + 0.5) * _GRID / zoom
            for start, count in ((x0, columns), (y0, rows))
        )
        bent = np.stack(np.broadcast_arrays(x, y[:, None] + _bend(system.staves, x, y)), axis=-1)
        picture = _sample(image, layout.frame, bent, zoom)[
            : round((y1 - y0) * zoom), : round((x1 - x0) * zoom)
        ]
        boxes = [(np.array(_straight_box(staff)) - (x0, y0, x0, y0)) * zoom for staff in system.staves]
        yield SystemPicture(picture, [tuple(box.tolist()) for box in boxes])


def _straight_box(staff: Staff) -> Box:
    return staff.left, staff.level - 2 * staff.space, staff.right, staff.level + 2 * staff.space


def _crop(layout: PageLayout, system: System, space: float) -> Box:
    """As for training, but a system that shares its row gets only its own part of the page's width."""
    x0, y0, x1, y1 = system.box
    column = [other for other in layout.systems if overlap(x0, x1, other.box[0], other.box[2]) > 0.3]
    column.sort(key=lambda other: other.staves[0].level)
    staves = [[_straight_box(staff) for staff in other.staves] for other in column]
    crops = system_crops(layout.frame.size[::-1], [other.box for other in column], staves, space)
    left, top, right, bottom = map(float, crops[column.index(system)])
    for other in layout.systems:
        if other not in column and overlap(y0, y1, other.box[1], other.box[3]) > 0:
            if other.box[0] < x0:
                left = max(left, other.staves[0].right + space / 2)
            else:
                right = min(right, system.staves[0].right + space)
    return left, top, right, bottom


def _bend(staves: list[Staff], x: Points, y: Points) -> Points:
    """[row, column]: how far the paper has sunk. It is known along each staff, and blended between them."""
    sunk = np.repeat([staff.y_at(x) - staff.level for staff in staves], 2, axis=0)
    edges = [edge for staff in staves for edge in _straight_box(staff)[1::2]]
    return np.column_stack([np.interp(y, edges, column) for column in sunk.T])


def _sample(image: Grey, frame: Frame, grid: Points, zoom: float) -> Grey:
    factor = frame.scale * zoom
    source = rescale(image, factor) if factor < 0.8 else image  # averaging keeps thin lines
    places = frame.to_page(grid) * np.divide(source.shape[::-1], frame.page_size) - 0.5
    dense = cv2.resize(places.astype(np.float32), None, fx=_GRID, fy=_GRID)[_GRID:-_GRID, _GRID:-_GRID]
    return np.asarray(
        cv2.remap(source, dense[..., 0], dense[..., 1], cv2.INTER_LINEAR, borderValue=(255,)), np.uint8
    )
