"""Every system restates its key, so its neighbours can outvote a misread one."""

from rastrum.notation.model import Key
from rastrum.transcription.mending.piece import Piece, steadiest

# What a change of key costs, where overruling one signature costs 1.
_AT_DOUBLE_BAR = 0.3
_WITHIN_SYSTEM = 0.6  # a signature in mid-system is seldom imagined
_AT_SYSTEM_START = 1.4


def steady_keys(piece: Piece) -> None:
    """Staff by staff, as transposing instruments have keys of their own."""
    starts = {bars.start for bars in piece.systems}
    for index, staff in enumerate(piece.score.staves):
        read = {bar: key for bar in piece.bars if (key := staff.measures[bar].key)}
        if not read:
            continue
        keys = dict.fromkeys(read.values())
        costs = [{key: float(key != own) for key in keys} for own in read.values()]
        changes = [
            _AT_DOUBLE_BAR
            if piece.after_double_bar(bar)
            else _AT_SYSTEM_START
            if bar in starts
            else _WITHIN_SYSTEM
            for bar in read
        ]
        before: Key | None = None
        for (bar, own), key in zip(read.items(), steadiest(costs, changes), strict=True):
            staff.measures[bar].key = key if key != before else None
            if key != own:
                piece.report(bar, index, "the key signature was taken from the systems around it")
            before = key
