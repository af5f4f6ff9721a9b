"""The CTC head as a guide. It reads once from left to right, so it objects when the decoder skips or loops.

This is the prefix scoring of hybrid CTC and attention speech recognisers (Watanabe et al., 2017).
"""

from collections.abc import Sequence

import numpy as np

from rastrum.recognition.reading.decoding import Floats, Indices
from rastrum.tokenization.tokenizer import NEWLINE, PAD

_CANDIDATES = 6  # of the decoder's likeliest tokens
_NEVER = -1e4
_WORST = -16  # for one token: a staff too crowded for the head must still be read


class FirstVoiceGuide:
    """Shapes: R rows, and F frames after one that stands for the left edge."""

    def __init__(self, heads: Sequence[Floats], are_staves: Sequence[bool], weight: float) -> None:
        self._weight = weight
        self._heads = np.full((len(heads), heads[0].shape[1], max(map(len, heads))), _NEVER, np.float32)
        self._heads[:, PAD] = 0  # past its end, a picture is blank
        for own, head in zip(self._heads, heads, strict=True):
            own[:, : len(head)] = head.T
        self._owners = np.arange(len(heads))
        self._lines = np.where(are_staves, 0, 2)  # the first voice is line 1
        self._last = np.full(len(heads), PAD)
        self._blanks = _running(self._heads[:, PAD])
        # [R, F + 1]: that the voice so far has been written by a frame which shows its last token, or a blank.
        self._on_token, self._on_blank = np.full_like(self._blanks, -np.inf), self._blanks.copy()

    def steer(self, chances: Floats) -> None:
        rows = np.flatnonzero(self._lines == 1)[:, None]
        if not len(rows):
            return
        tokens = np.argpartition(chances[rows[:, 0]], -_CANDIDATES)[:, -_CANDIDATES:]
        before = (
            np.exp(self._on_blank[rows])
            + np.exp(self._on_token[rows]) * (tokens != self._last[rows])[..., None]
        )
        going_on = (before[..., :-1] * np.exp(self._heads[self._owners[rows], tokens])).sum(-1)
        votes = np.log(np.where(tokens == NEWLINE, before[..., -1], going_on).clip(np.exp(_WORST), 1))
        steered = (1 - self._weight) * chances[rows, tokens] + self._weight * votes
        chances[rows] += self._weight * _WORST
        chances[rows, tokens] = steered

    def follow(self, parents: Indices, tokens: Indices, scores: Floats) -> bool:
        self._owners, self._last = self._owners[parents], self._last[parents]
        self._on_token, self._on_blank = self._on_token[parents], self._on_blank[parents]
        self._lines = self._lines[parents] + (tokens == NEWLINE)
        rows = np.flatnonzero((self._lines == 1) & (tokens != NEWLINE))
        if len(rows):
            tokens, owners = tokens[rows], self._owners[rows]
            repeated = np.where(tokens == self._last[rows], -np.inf, 0)[:, None]
            before = np.logaddexp(self._on_blank[rows], self._on_token[rows] + repeated)
            head = self._heads[owners, tokens]
            # Each row is kept relative to the chance of its own beginning, so that votes are for one token.
            entered = before[:, :-1] + head
            highest = entered.max(1, keepdims=True)
            before -= highest + np.log(np.exp(entered - highest).sum(1, keepdims=True))
            self._on_token[rows] = on_token = _staying(before, _running(head))
            self._on_blank[rows] = _staying(on_token, self._blanks[owners])
            self._last[rows] = tokens
        return True


def _running(head: Floats) -> Floats:
    return np.pad(head, ((0, 0), (1, 0))).cumsum(1, dtype=np.float64)


def _staying(before: Floats, running: Floats) -> Floats:
    """The chance of being in a state at each frame, having entered it at any frame from `before`."""
    result = np.full_like(before, _NEVER)
    result[:, 1:] = np.logaddexp.accumulate(before - running, axis=1)[:, :-1] + running[:, 1:]
    return result
