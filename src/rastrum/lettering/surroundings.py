"""A system's straightened picture on its page: the paper above and below it, and the page's own text."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rastrum.imaging.crops import STAFF_SPACE, Grey, cut
from rastrum.imaging.documents.limits import Glyph
from rastrum.imaging.frames import Points, grid_line
from rastrum.imaging.pages import Page
from rastrum.layout.model import PageLayout, StaffRegion, SystemRegion, stacked
from rastrum.layout.straightening import SystemPicture

_PALEST_PAPER = 0.9  # of its usual tone


@dataclass(frozen=True)
class Surroundings:
    """Of a picture that has no page. Places are pixels of the picture, and may lie outside it."""

    picture: SystemPicture

    @property
    def ceiling(self) -> float:
        """The bottom line of the system above, or minus infinity."""
        return -np.inf

    @property
    def floor(self) -> float:
        """The top line of the system below, or infinity."""
        return np.inf

    def rows(self, top: int, bottom: int) -> Grey:
        """These rows of the picture, continued beyond its edges."""
        return cut(self.picture.image, (0, top, self.picture.image.shape[1], bottom))

    def glyphs(self) -> tuple[Sequence[Glyph], Points]:
        """The page's own letters, and for each its start, end and top."""
        return (), np.zeros((0, 3, 2))


@dataclass(frozen=True)
class OnPage(Surroundings):
    page: Page
    layout: PageLayout
    system: SystemRegion

    @property
    def ceiling(self) -> float:
        levels = [staff.level + 2 * staff.space for staff in self._neighbours()]
        return self._y(max((y for y in levels if y < self.system.staves[0].level), default=-np.inf))

    @property
    def floor(self) -> float:
        levels = [staff.level - 2 * staff.space for staff in self._neighbours()]
        return self._y(min((y for y in levels if y > self.system.staves[-1].level), default=np.inf))

    def rows(self, top: int, bottom: int) -> Grey:
        rows, height = super().rows(top, bottom).copy(), len(self.picture.image)
        if top < 0:
            rows[:-top] = self._sample(top, min(0, bottom), self.system.staves[0])
        if bottom > height:
            rows[height - bottom :] = self._sample(max(top, height), bottom, self.system.staves[-1])
        return rows

    def glyphs(self) -> tuple[Sequence[Glyph], Points]:
        fractions = np.reshape([(own.start, own.end, own.top) for own in self.page.glyphs], (-1, 3, 2))
        level = self.layout.frame.to_level(fractions * self.layout.frame.page_size)
        return self.page.glyphs, level * self._zoom + self._origin

    @property
    def _zoom(self) -> float:
        _, top, _, bottom = self.picture.staves[0]
        return (bottom - top) / 4 / self.system.staves[0].space

    @property
    def _origin(self) -> Points:
        """Where the level page's corner lies."""
        (left, top, _, bottom), staff = self.picture.staves[0], self.system.staves[0]
        return np.array([left - staff.left * self._zoom, (top + bottom) / 2 - staff.level * self._zoom])

    def _y(self, level: float) -> float:
        return float(level * self._zoom + self._origin[1])

    def _neighbours(self) -> list[StaffRegion]:
        staves = (
            staff for other in self.layout.systems if other is not self.system for staff in other.staves
        )
        return [staff for staff in staves if stacked(staff, self.system.staves[0])]

    def _sample(self, top: int, bottom: int, beside: StaffRegion) -> Grey:
        """The paper there is taken to bend as the staff `beside` it."""
        width = self.picture.image.shape[1]
        grid = np.dstack(np.meshgrid(grid_line(width), top + grid_line(bottom - top)))
        grid = (grid - self._origin) / self._zoom
        grid[..., 1] += beside.y_at(grid[..., 0]) - beside.level
        rows = self.layout.frame.sample(self.page.image, grid, cv2.INTER_LINEAR)[: bottom - top, :width]
        paper = cv2.blur(
            cv2.dilate(rows, np.ones((2 * STAFF_SPACE, 2 * STAFF_SPACE), np.uint8)),
            (STAFF_SPACE, STAFF_SPACE),
        )
        return np.asarray(cv2.divide(rows, paper.clip(1), scale=255 / _PALEST_PAPER), np.uint8)
