"""From a system's picture to what the network sees, the same for training and for reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rastrum.imaging import crops
from rastrum.imaging.crops import Edges, Grey
from rastrum.imaging.png import decode_grey
from rastrum.recognition.model.network_params import NetworkParams

LABEL_COLUMNS = ["score_id", "variant", "system_index", "abc", "heading", "heading_box", "staves"]
PICTURE_COLUMNS = [*LABEL_COLUMNS, "image", "staff_space"]

Points = NDArray[np.float32]

# Pictures are padded to multiples of these, so that a GPU meets few shapes.
_WIDTH_STEP = 64
_SYSTEM_HEIGHT_STEP = 32
_SPACES_BELOW_SYSTEM = 10
_SMALLEST_STAFF = 0.55  # of the others' height; a lower one has fewer than five lines


@dataclass(frozen=True)
class SystemInput:
    """One system as `imaging.crops` cuts it from its page. Boxes and staff space are in its pixels."""

    image: Grey
    staff_space: float
    staves: Sequence[Edges]
    heading: Edges | None = None
    barlines: Sequence[float] = ()  # where the ink shows a bar to end, if that was looked for

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        name = f"{row.get('score_id')}: the picture of system {row.get('system_index')}"
        staves = [staff["box"] for staff in row["staves"]]
        return cls(decode_grey(row["image"]["bytes"], name), row["staff_space"], staves, row["heading_box"])

    def trimmed(self) -> Grey:
        """The picture without the blank paper that a page's last system has below it."""
        if not self.staves:
            return self.image
        return self.image[: round(self.staves[-1][3] + _SPACES_BELOW_SYSTEM * self.staff_space)]


def unit_pictures(system: SystemInput, model: NetworkParams) -> list[Grey]:
    """The whole system; or, with the staff unit, its heading if it has one and then each staff."""
    pictures = _scaled(system, model)
    if model.tower:
        return [_tiled(picture, model.tile, model.max_tiles) for picture in pictures]
    return [_padded(picture, 1 if model.sees_strips else _SYSTEM_HEIGHT_STEP) for picture in pictures]


def strip_barlines(system: SystemInput, staff: Edges, model: NetworkParams) -> list[float]:
    """The system's barlines in a staff's strip, in staff spaces of the model."""
    space = _own_space(staff, system.staff_space)
    return [x / max(space, staff[2] * model.staff_space / model.max_side) for x in system.barlines]


def strip_points(system: SystemInput, staff: Edges, model: NetworkParams, points: Points) -> Points:
    """Places [N, 2] in the system's picture, in pixels of a staff's strip."""
    origin, scale = _strip_frame(system, staff, model)
    return (points - origin) * scale


def system_points(system: SystemInput, staff: Edges, model: NetworkParams, points: Points) -> Points:
    """The inverse of `strip_points`."""
    origin, scale = _strip_frame(system, staff, model)
    return points / scale + origin


def _strip_frame(system: SystemInput, staff: Edges, model: NetworkParams) -> tuple[Points, Points]:
    space = _own_space(staff, system.staff_space)
    x0, y0, x1, y1 = crops.staff_strip_box(staff, space, model.staff_space, model.strip_height)
    width = min(round((x1 - x0) * model.staff_space / space), model.max_side)
    return np.array([x0, y0], np.float32), np.array(
        [width / (x1 - x0), model.strip_height / (y1 - y0)], np.float32
    )


def _scaled(system: SystemInput, model: NetworkParams) -> list[Grey]:
    image, space = system.image, system.staff_space
    if not model.sees_strips:
        image = system.trimmed()
        factor = min(model.staff_space / space, model.max_side / max(image.shape))
        if height := model.system_height:
            return [crops.centred(crops.rescale(image, min(factor, height / len(image))), height)]
        return [crops.rescale(image, factor)]
    scale = model.staff_space, model.strip_height
    strips = [crops.staff_strip(image, staff, _own_space(staff, space), *scale) for staff in system.staves]
    if model.strip_spaces:
        shown = round(model.strip_spaces * model.staff_space)
        strips = [crops.centred(crops.centred(strip, shown), model.strip_height) for strip in strips]
    if system.heading is not None:
        strips.insert(0, crops.heading_strip(image, system.heading, space, *scale))
    # Only the width shrinks: pitch is read from the height.
    widest = model.max_side
    strips = [crops.resize(own, widest, len(own)) if own.shape[1] > widest else own for own in strips]
    return strips if model.unit == "staff" else [np.hstack(strips)]


def _tiled(image: Grey, tile: int, most: int) -> Grey:
    """The picture on the canvas of square tiles that shrinks it least, and of those the smallest."""
    height, width = image.shape
    canvases = [(rows, columns) for rows in range(1, most + 1) for columns in range(1, most // rows + 1)]
    factor, _, rows, columns = max(
        (min(1, rows * tile / height, columns * tile / width), -rows * columns, rows, columns)
        for rows, columns in canvases
    )
    return crops.cut(crops.rescale(image, factor), (0, 0, columns * tile, rows * tile))


def _own_space(staff: Edges, usual: float) -> float:
    """A small staff, such as a singer's or an ossia, is enlarged to the size of the others."""
    own = (staff[3] - staff[1]) / 4
    return own if _SMALLEST_STAFF * usual < own < 0.98 * usual else usual


def _padded(image: Grey, height_step: int) -> Grey:
    height, width = image.shape
    return crops.cut(image, (0, 0, width + -width % _WIDTH_STEP, height + -height % height_step))
