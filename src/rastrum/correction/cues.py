"""Cue notes, which the decoder goes on writing to the end of a line once it has begun."""

from numpy import logaddexp

from rastrum.correction.piece import Piece
from rastrum.tokenization.attributes import CUE_SIZE, FULL_SIZE, GRACE_SIZE


def confirm_cues(piece: Piece) -> None:
    """A line's cue notes get their full size where their symbols, taken together, look that size."""
    for index, staff in enumerate(piece.score.staves):
        for bars in piece.systems:
            cues = [(bar, event) for bar in bars for event in staff.measures[bar].events() if event.cue]
            sizes = (piece.ink[bar, index].log_probabilities(event, "size") for bar, event in cues)
            if sum(own[FULL_SIZE] - logaddexp(own[CUE_SIZE], own[GRACE_SIZE]) for own in sizes if own) > 0:
                for _, event in cues:
                    event.cue = False
