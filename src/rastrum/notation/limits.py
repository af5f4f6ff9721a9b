"""How large a score may be."""

from rastrum.errors import RastrumError
from rastrum.notation.durations import WHOLE

MAX_FILE_BYTES = 256 * 2**20
MAX_STAVES = 128
MAX_BARS = 20_000
MAX_MEASURES = 500_000  # staves times bars
MAX_NOTE_LENGTH = 64 * WHOLE


def check_size(staves: int, bars: int) -> None:
    if staves > MAX_STAVES or bars > MAX_BARS or staves * bars > MAX_MEASURES:
        raise RastrumError(
            f"{staves} staves of {bars} bars is past the limit of "
            f"{MAX_STAVES} staves, {MAX_BARS} bars and {MAX_MEASURES} of both multiplied"
        )
