import numpy as np
import pytest

from rastrum.errors import RastrumError
from rastrum.imaging.png import decode_grey, encode_png

NOISE = np.random.default_rng(0).integers(0, 256, (30, 50), np.uint8)


def test_every_pixel_comes_back():
    assert np.array_equal(decode_grey(encode_png(NOISE)), NOISE)


@pytest.mark.parametrize("data", [b"", b"no picture", encode_png(NOISE)[:60]], ids=["empty", "text", "cut"])
def test_a_damaged_picture_is_named(data):
    with pytest.raises(RastrumError, match="page 3 is damaged"):
        decode_grey(data, "page 3")
