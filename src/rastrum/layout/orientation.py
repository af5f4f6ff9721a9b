"""Is a level page the right way up? Each witness answers from -1, upside down, to 1, upright."""

import numpy as np

from rastrum.layout.detector import Detection, Kind
from rastrum.layout.lines import LineMaps
from rastrum.layout.model import GAPS, Staff

_CLEF_COLUMNS = np.arange(1.2, 3.2, 0.1)  # staff spaces from the staff's end


def detector_vote(detections: list[Detection]) -> float:
    upright, inverted = (
        sum(found.score**2 for found in detections if found.kind == kind)
        for kind in (Kind.SYSTEM, Kind.INVERTED_SYSTEM)
    )
    return (upright - inverted) / max(upright + inverted, 1.0)


def clef_vote(maps: LineMaps, staves: list[Staff]) -> float:
    """Every staff opens with a clef, whereas only some end in as much ink."""
    if not staves:
        return 0.0

    def clef_like(staff: Staff, end: float, inward: int) -> float:
        inked = maps.along(staff, end + inward * staff.space * _CLEF_COLUMNS, GAPS).mean()
        return min(1.0, float(inked) / 0.3)

    return float(
        np.mean([clef_like(staff, staff.left, 1) - clef_like(staff, staff.right, -1) for staff in staves])
    )
