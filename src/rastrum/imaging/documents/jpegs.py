"""JPEGs that have lost their end, and that decoders fill up without a word."""

import warnings
from io import BytesIO

import numpy as np
from PIL import Image

_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_FILLER = 128  # the grey of a block without data
_LOOKAHEAD = 64  # bytes that a decoder may read past the last block


def is_cut_off(jpeg: bytes) -> bool:
    """Whether a broken download left zeros for its end, or a repair closed it before its last block."""
    if jpeg.endswith(bytes(_LOOKAHEAD)) and jpeg.rfind(_END) < jpeg.rfind(_SCAN):
        return True
    # Without its end marker the decoder asks for more data, if the grey is not the picture's own.
    return _last_row(jpeg) == {_FILLER} and _last_row(jpeg[: jpeg.rfind(_END)] + bytes(_LOOKAHEAD)) is None


def _last_row(jpeg: bytes) -> set[int] | None:
    """The greys at the foot of a baseline JPEG. None where it cannot be decoded."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(jpeg), formats=["JPEG"]) as picture:
            if picture.info.get("progressive"):
                return set()
            picture.draft("L", (1, 1))  # one pixel a block
            return set(np.asarray(picture.convert("L"))[-1].tolist())
    except (OSError, Image.DecompressionBombError):
        return None
