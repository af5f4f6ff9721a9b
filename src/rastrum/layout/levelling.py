"""A page made level and brought to one scale, as both the detector and the line tracer want it."""

from dataclasses import dataclass, replace
from math import sqrt

import cv2
import numpy as np

from rastrum.imaging.crops import Grey
from rastrum.imaging.frames import Frame
from rastrum.layout.sightings import NO_SIGHTINGS, Sightings, common_space, darkness, sight_staves, skew

SPACE = 10.0  # pixels between the lines of the page's commonest staves
USUAL_HEIGHT = 1920  # of a page at that scale
_MAX_PIXELS = 16_000_000
_MIN_ALIGNED = 8  # fewer sightings in a row are chance


@dataclass(frozen=True)
class LevelPage:
    frame: Frame
    ink: Grey  # 0 is paper
    seen: Sightings

    def half_turned(self) -> "LevelPage":
        width, height = self.frame.size
        return LevelPage(
            replace(self.frame, angle=self.frame.angle + 180),
            np.ascontiguousarray(self.ink[::-1, ::-1]),
            Sightings(width - self.seen.x, height - self.seen.y, self.seen.space),
        )


def level_page(page: Grey) -> LevelPage:
    """The staves come out horizontal. Whether they are upside down is decided later."""
    ink = darkness(page)
    size = page.shape[1], page.shape[0]
    across, down = sight_staves(ink), sight_staves(np.asarray(cv2.transpose(ink), np.uint8))
    (slope, aligned), (lean, aligned_down) = (
        skew(seen) if len(seen) else (0.0, 0.0) for seen in (across, down)
    )
    if max(aligned, aligned_down) < _MIN_ALIGNED:
        frame = Frame(size, 0.0, USUAL_HEIGHT / max(size))
        return LevelPage(frame, frame.level(ink, paper=0), NO_SIGHTINGS)
    seen, points, quarter = across, (across.x, across.y), 0
    if aligned_down > aligned:
        seen, points, quarter, slope = down, (down.y, down.x), 90, -lean
    foreshortening = np.cos(np.radians(slope))
    scale = min(SPACE / (common_space(seen) * foreshortening), sqrt(_MAX_PIXELS / page.size))
    frame = Frame(size, quarter + slope, float(scale))
    x, y = frame.to_level(np.column_stack(points)).astype(np.float32).T
    return LevelPage(frame, frame.level(ink, paper=0), Sightings(x, y, seen.space * scale * foreshortening))
