"""Systems and staves as Label Studio's rectangles, and back, with the checks that hand-drawn boxes need."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from rastrum.layout.labels import SystemBoxes, iou
from rastrum.layout.model import Box, PageLayout, overlap

Region = dict[str, Any]

_STRAY = 0.02  # of the page: a box may be dragged this far over its edge
_SMALLEST = 0.02, 0.002  # width and height: anything less is a slip of the mouse


class _Rectangle(BaseModel):
    """In per cent of the picture, from its top left corner."""

    x: FiniteFloat
    y: FiniteFloat
    width: FiniteFloat
    height: FiniteFloat
    rotation: FiniteFloat = 0
    rectanglelabels: tuple[Literal["system", "staff"]]


def to_regions(layout: PageLayout) -> list[Region]:
    """On the level picture. Staves come last, so that a click finds them and not the system under them."""
    boxes = [("system", system.box) for system in layout.systems]
    boxes += [("staff", staff.box) for system in layout.systems for staff in system.staves]
    regions = []
    for number, (label, box) in enumerate(boxes):
        x0, y0, x1, y1 = (100 * np.divide(box, layout.frame.size * 2).clip(0, 1)).tolist()
        value = {
            "x": x0,
            "y": y0,
            "width": x1 - x0,
            "height": y1 - y0,
            "rotation": 0,
            "rectanglelabels": [label],
        }
        regions.append(
            {
                "id": f"{label}{number}",
                "type": "rectanglelabels",
                "from_name": "boxes",
                "to_name": "page",
                "value": value,
            }
        )
    return regions


def from_regions(regions: Sequence[Region]) -> tuple[list[SystemBoxes], list[str]]:
    """The systems from the top down, each with its staves, and the faults that were found."""
    boxes: dict[str, list[Box]] = {"system": [], "staff": []}
    faults = []
    for region in regions:
        if region.get("type") == "relation":
            continue
        try:
            drawn = _Rectangle.model_validate(region.get("value"))
        except ValidationError:
            faults.append("a region is not a rectangle labelled 'system' or 'staff'")
            continue
        edges = np.array([drawn.x, drawn.y, drawn.x + drawn.width, drawn.y + drawn.height]) / 100
        box = tuple(edges.clip(0, 1).round(6).tolist())
        if fault := _fault(drawn, tuple(edges.tolist())):
            faults.append(f"{_name(drawn.rectanglelabels[0], box)} {fault}")
        else:
            boxes[drawn.rectanglelabels[0]].append(box)
    for label, same in boxes.items():
        same.sort(key=lambda box: (box[1], box[0]))
        twice = (one for one, other in combinations(same, 2) if iou([one], [other])[0, 0] > 0.5)
        faults += [f"{_name(label, box)} is drawn twice" for box in twice]
    systems = [SystemBoxes(box=box, staves=[]) for box in boxes["system"]]
    for staff in boxes["staff"]:
        home = max(systems, key=lambda system: _inside(staff, system.box), default=None)
        if home and _inside(staff, home.box) > 0.7:
            home.staves.append(staff)
        else:
            faults.append(f"{_name('staff', staff)} is in no system")
    return systems, faults + [
        f"{_name('system', system.box)} has no staff" for system in systems if not system.staves
    ]


def _fault(drawn: _Rectangle, box: Box) -> str | None:
    if abs((drawn.rotation + 180) % 360 - 180) > 0.1:
        return "is rotated"
    if min(box) < -_STRAY or max(box) > 1 + _STRAY:
        return "leaves the page"
    if box[2] - box[0] < _SMALLEST[0] or box[3] - box[1] < _SMALLEST[1]:
        return "is too small"
    return None


def _inside(staff: Box, system: Box) -> float:
    return overlap(staff[0], staff[2], system[0], system[2]) * overlap(
        staff[1], staff[3], system[1], system[3]
    )


def _name(label: str, box: Box) -> str:
    return f"the {label} {box[1]:.0%} down the page"
