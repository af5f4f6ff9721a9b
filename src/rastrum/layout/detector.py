"""The YOLO network, run by ONNX Runtime: rough boxes of systems and staves, and which way up they are."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from rastrum.errors import RastrumError
from rastrum.imaging.crops import Grey
from rastrum.imaging.sightings import Floats
from rastrum.layout.levelling import USUAL_HEIGHT
from rastrum.layout.model import Box

FORMAT_VERSION = 1
VERSION_KEY = "rastrum_detector_format"
SHIPPED = Path(__file__).with_name("detector.onnx")
_MAX_OVERLAP = 0.5


class Kind(IntEnum):
    SYSTEM = 0
    STAFF = 1
    INVERTED_SYSTEM = 2


@dataclass(frozen=True)
class Detection:
    kind: Kind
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
    def __init__(self, weights: Path | None = None) -> None:
        path = weights or SHIPPED
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a network this small loses more to idle threads than it gains
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except (
            failures.Fail,
            failures.InvalidArgument,
            failures.InvalidGraph,
            failures.InvalidProtobuf,
        ) as error:
            raise RastrumError(f"{path}: not an ONNX file; `rastrum detector` makes one") from error
        version = self._session.get_modelmeta().custom_metadata_map.get(VERSION_KEY)
        if version != str(FORMAT_VERSION):
            raise RastrumError(f"{path}: detector format {version}, but this Rastrum reads {FORMAT_VERSION}")
        height, width = self._session.get_inputs()[0].shape[2:]
        self.size: tuple[int, int] = width, height

    def detect(self, ink: Grey, min_score: float = 0.05) -> list[Detection]:
        """On a level page, best first."""
        picture, factors = network_picture(ink, self.size)
        found = self._session.run(None, {"page": picture[None, None].astype(np.float32) / 255})[0][0].T
        found = found[found[:, 4:].max(axis=1) >= min_score]  # [box, centre and size + a score for each kind]
        boxes = np.hstack([found[:, :2] - found[:, 2:4] / 2, found[:, 2:4]])
        scores, kinds = found[:, 4:].max(axis=1), found[:, 4:].argmax(axis=1)
        # A system is upright or inverted, never both; but a lone staff is a system too.
        kept = cv2.dnn.NMSBoxesBatched(
            boxes.tolist(), scores.tolist(), (kinds == Kind.STAFF).astype(int).tolist(), 0.0, _MAX_OVERLAP
        )
        boxes[:, 2:] += boxes[:, :2]
        return [
            Detection(Kind(kinds[i]), tuple((boxes[i] / factors).tolist()), float(scores[i])) for i in kept
        ]
