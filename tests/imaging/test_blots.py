import cv2
import numpy as np
import pytest

from rastrum.imaging.blots import find_blots


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("share", [0, 0.1, 0.45, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (70, 91)])
def test_blots_are_those_that_opencv_measures(shape, share, connectivity):
    ink = (np.random.default_rng(0).random(shape) < share).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink, connectivity=connectivity)
    np.testing.assert_equal(find_blots(ink, connectivity), (labels, stats[1:]))
