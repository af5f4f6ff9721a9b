"""Systems as the recogniser's training pictures show them: upright, straight, black on white, at one scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from rastrum.imaging.crops import Grey, rescale, system_crops
from rastrum.imaging.frames import Points, bounds, corners, grid_line
from rastrum.imaging.tones import whitened
from rastrum.layout.model import GAPS, Box, PageLayout, StaffRegion, SystemRegion, overlap

_FAINT = 230  # darker than this is no paper
_PALE_STROKE = 195

# In staff spaces.
_MARGIN = 7
_LONGEST_NAME = 40
_NARROWEST_PAGE = 100
_UNUSED = 3
_BARLINE_LEAN = 1.2


@dataclass(frozen=True)
class SystemPicture:
    image: Grey
    staves: list[Box]  # top line to bottom line, in pixels of the image


def system_pictures(image: Grey, layout: PageLayout, staff_space: float) -> Iterator[SystemPicture]:
    """Each system of the page in reading order, its full-sized staves' lines `staff_space` pixels apart."""
    if not layout.systems:
        return
    spaces = list(map(_full_space, layout.systems))
    source = _source(image, layout, float(np.median(spaces)), staff_space)
    for system, space in zip(layout.systems, spaces, strict=True):
        column = _column(layout, system)
        x0, y0, x1, y1 = _crop(layout, column, system, space)
        zoom = staff_space / space
        width, height = round((x1 - x0) * zoom), round((y1 - y0) * zoom)
        x, y = x0 + grid_line(width) / zoom, y0 + grid_line(height) / zoom
        bent = np.stack(np.broadcast_arrays(x, y[:, None] + _bend(system.staves, x, y)), axis=-1)
        picture = layout.frame.sample(source, bent, cv2.INTER_CUBIC)[:height, :width]
        boxes = (np.array([_straight_box(staff) for staff in system.staves]) - (x0, y0, x0, y0)) * zoom
        _wipe_unused_ends(picture, boxes, staff_space)
        start = _clear_margin(picture, bounds(boxes), staff_space)
        if system is column[0]:  # a heading starts at the page's margin, however far its system is indented
            start = min(start, max(0, round((_left(column) - x0) * zoom - _MARGIN * staff_space)))
        top, bottom = _written_rows(picture, bounds(boxes), staff_space)
        staves = (boxes - (start, top, start, top)).tolist()
        yield SystemPicture(picture[top:bottom, start:], list(map(tuple, staves)))


def _full_space(system: SystemRegion) -> float:
    largest = max(staff.space for staff in system.staves)
    return float(np.median([staff.space for staff in system.staves if staff.space > 0.9 * largest]))


def _source(image: Grey, layout: PageLayout, space: float, staff_space: float) -> Grey:
    """The whole page, whitened, and no finer than sampling can take without dropping thin lines."""
    factor = layout.frame.scale * staff_space / space
    source = rescale(image, factor) if factor < 0.8 else image
    ratio = np.divide(source.shape[::-1], layout.frame.page_size)
    music = [layout.frame.to_page(corners(system.box)) * ratio for system in layout.systems]
    return whitened(source, space / layout.frame.scale * ratio[1], music)


def _straight_box(staff: StaffRegion) -> Box:
    return staff.left, staff.level - 2 * staff.space, staff.right, staff.level + 2 * staff.space


def _left(systems: list[SystemRegion]) -> float:
    return min(staff.left for system in systems for staff in system.staves)


def _right(systems: list[SystemRegion]) -> float:
    return max(staff.right for system in systems for staff in system.staves)


def _column(layout: PageLayout, system: SystemRegion) -> list[SystemRegion]:
    """The system with those above and below it, from the top down."""
    column = [other for other in layout.systems if overlap(*system.box[::2], *other.box[::2]) > 0.3]
    return sorted(column, key=lambda other: other.staves[0].level)


def _crop(layout: PageLayout, column: list[SystemRegion], system: SystemRegion, space: float) -> Box:
    """As for training, but without the next system of its row, the facing page, or the table under the book."""
    staves = [[_straight_box(staff) for staff in other.staves] for other in column]
    crops = system_crops(layout.frame.size[::-1], [other.box for other in column], staves, space)
    left, top, right, bottom = map(float, crops[column.index(system)])
    left = max(left, _left(column) - _LONGEST_NAME * space)
    right = min(right, max(_right(column) + _MARGIN * space, _left(column) + _NARROWEST_PAGE * space))
    for other in layout.systems:
        if other in column:
            continue
        faces = _right([other]) < _left(column) or _left([other]) > _right(column)
        if faces or overlap(*system.box[1::2], *other.box[1::2]) > 0:
            if other.box[0] < system.box[0]:
                left = max(left, min(_right([other]) + space / 2, _left([system]) - space / 2))
            else:
                right = min(right, _right(column if faces else [system]) + space)
    return left, top, right, bottom


def _clear_margin(picture: Grey, staves: Box, space: float) -> int:
    """Wipe out a gutter, a frame or the paper's edge. Gives where the margin before the names should start."""
    x0, y0, _, y1 = staves
    margin = picture[:, : max(0, round(x0 - 1.5 * space))]
    if not margin.size:
        return 0
    top, bottom = max(0, round(y0 - 3 * space)), min(len(picture), round(y1 + 3 * space)) - 1
    if top or bottom < len(picture) - 1:  # in a tight crop, a bracket passes through too
        _, blots = cv2.connectedComponents((margin < _FAINT).astype(np.uint8))
        margin[np.isin(blots, np.intersect1d(blots[top], blots[bottom])) & (blots > 0)] = 255
    inked = np.flatnonzero(np.count_nonzero(margin[top:bottom] < 128, axis=0) > 1)
    places = np.concatenate([[-np.inf], inked, [margin.shape[1]]])
    first = places[1:][np.diff(places) > _MARGIN * space][-1]
    return max(0, int(first - _MARGIN * space))


def _wipe_unused_ends(picture: Grey, staves: Points, space: float) -> None:
    """End the staves at their last barline. On music paper their lines run on, and bars would be invented there."""
    ends = [_early_end(picture, staff, space) for staff in staves]
    for staff, end in zip(staves, ends, strict=True) if all(ends) else ():
        _, top, right, bottom = np.round(staff + np.array([0, -0.5, 1, 0.5]) * space).astype(int).clip(0)
        picture[top:bottom, end:right] = 255
        staff[2] = end


def _early_end(picture: Grey, staff: Points, space: float) -> int | None:
    """Where a staff has nothing between its lines after a stroke through all of them, well before its end."""
    left, top, right, bottom = staff
    rows = np.round((top + bottom) / 2 + GAPS * (bottom - top) / 4).astype(int).clip(0, len(picture) - 1)
    gaps = picture[rows, : round(right + space)] < _PALE_STROKE
    last = int(np.flatnonzero(gaps.any(axis=0)).max(initial=0))
    is_barline = gaps[:, max(0, last - round(_BARLINE_LEAN * space)) :].any(axis=1).all()
    return last + round(space / 3) if is_barline and left < last < right - _UNUSED * space else None


def _written_rows(picture: Grey, staves: Box, space: float) -> tuple[int, int]:
    """A page's first and last system keep a margin, but not all the blank paper."""
    rows = np.append(np.flatnonzero(picture.min(axis=1) < 128), staves[1::2])
    return max(0, int(rows.min() - _MARGIN * space)), int(rows.max() + _MARGIN * space)


def _bend(staves: list[StaffRegion], x: Points, y: Points) -> Points:
    """[row, column]: how far the paper has sunk. It is known along each staff, and blended between them."""
    sunk = np.repeat([staff.y_at(x) - staff.level for staff in staves], 2, axis=0)
    edges = [edge for staff in staves for edge in _straight_box(staff)[1::2]]
    return np.column_stack([np.interp(y, edges, column) for column in sunk.T])
