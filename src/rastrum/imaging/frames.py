"""The turn and the scale between a page as it was given and its upright, level picture."""

from dataclasses import dataclass
from math import cos, radians, sin

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rastrum.imaging.crops import Edges, Grey, rescale

Points = NDArray[np.float64]  # [..., 2]: x, y in pixels, from the top left corner of the top left pixel


@dataclass(frozen=True)
class Frame:
    page_size: tuple[int, int]  # width, height
    angle: float  # the degrees by which the music is turned clockwise on the page
    scale: float  # level pixels to one pixel of the page

    @property
    def size(self) -> tuple[int, int]:
        """Of the level picture, which holds the whole page."""
        width, height = abs(self._matrix) @ self.page_size
        return max(1, round(width)), max(1, round(height))

    @property
    def _matrix(self) -> Points:
        c, s = cos(radians(self.angle)), sin(radians(self.angle))
        return np.asarray(self.scale * np.array([[c, s], [-s, c]]))

    def to_level(self, points: ArrayLike) -> Points:
        centred = np.asarray(points, float) - np.divide(self.page_size, 2)
        return np.asarray(centred @ self._matrix.T + np.divide(self.size, 2))

    def to_page(self, points: ArrayLike) -> Points:
        centred = np.asarray(points, float) - np.divide(self.size, 2)
        return np.asarray(centred @ np.linalg.inv(self._matrix).T + np.divide(self.page_size, 2))

    def level(self, page: Grey, paper: int = 255) -> Grey:
        # Interpolation alone would step over thin lines when it shrinks by much.
        source = rescale(page, self.scale) if self.scale < 0.6 else page
        ratio = np.divide(source.shape[::-1], self.page_size)
        origin, across, down = self.to_page(np.array([[0, 0], [1, 0], [0, 1]]) + 0.5) * ratio - 0.5
        matrix = np.column_stack([across - origin, down - origin, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(source, matrix, self.size, flags=flags, borderValue=(paper,)), np.uint8
        )


def corners(box: Edges) -> Points:
    x0, y0, x1, y1 = box
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)


def bounds(points: ArrayLike) -> tuple[float, float, float, float]:
    x, y = np.reshape(np.asarray(points, float), (-1, 2)).T
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())
