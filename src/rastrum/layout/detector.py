"""The YOLO network, run by ONNX Runtime: rough boxes of systems and staves, and which way up they are."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np

from rastrum.imaging.crops import Grey
from rastrum.imaging.staff_probes import Floats
from rastrum.layout.levelling import USUAL_HEIGHT
from rastrum.layout.model import Box
from rastrum.onnx_sessions import open_network
from rastrum.params import or_shipped

FORMAT_VERSION = 1
VERSION_KEY = "rastrum_detector_format"
SHIPPED = Path(__file__).with_name("detector.onnx")
_MAX_OVERLAP = 0.5


class BoxKind(IntEnum):
    SYSTEM = 0
    STAFF = 1
    INVERTED_SYSTEM = 2


@dataclass(frozen=True)
class Detection:
    kind: BoxKind
    box: Box
    score: float


def network_picture(ink: Grey, size: tuple[int, int]) -> tuple[Grey, Floats]:
    """A level page squeezed to `size` (width, height), and the factors that take its boxes there.

    Staves are wide and thin, so most of a page's width says nothing about them. A short page is padded, not
    stretched: staves are then about equally tall in every picture.
    """
    width, height = size
    rows = max(1, round(height * min(1.0, ink.shape[0] / USUAL_HEIGHT)))
    picture = np.full((height, width), 255, np.uint8)
    picture[:rows] -= cv2.resize(ink, (width, rows), interpolation=cv2.INTER_AREA).astype(np.uint8)
    return picture, np.array([width / ink.shape[1], rows / ink.shape[0]] * 2, np.float32)


class Detector:
    def __init__(self, weights: str | Path | None = None) -> None:
        self._session = open_network(or_shipped(weights, SHIPPED), "detector", VERSION_KEY, FORMAT_VERSION)
        height, width = self._session.get_inputs()[0].shape[2:]
        self.size: tuple[int, int] = width, height

    def detect(self, ink: Grey, min_score: float = 0.05) -> list[Detection]:
        """The boxes on a level page's `ink` that score at least `min_score`, best first."""
        picture, factors = network_picture(ink, self.size)
        found = self._session.run(None, {"page": picture[None, None].astype(np.float32) / 255})[0][0].T
        found = found[found[:, 4:].max(axis=1) >= min_score]  # [box, centre and size + a score for each kind]
        boxes = np.hstack([found[:, :2] - found[:, 2:4] / 2, found[:, 2:4]])
        scores, kinds = found[:, 4:].max(axis=1), found[:, 4:].argmax(axis=1)
        # A system is upright or inverted, never both; but a lone staff is a system too.
        kept = cv2.dnn.NMSBoxesBatched(
            boxes.tolist(), scores.tolist(), (kinds == BoxKind.STAFF).astype(int).tolist(), 0.0, _MAX_OVERLAP
        )
        boxes[:, 2:] += boxes[:, :2]
        return [
            Detection(BoxKind(kinds[i]), tuple((boxes[i] / factors).tolist()), float(scores[i])) for i in kept
        ]
