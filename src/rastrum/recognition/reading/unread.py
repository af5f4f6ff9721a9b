"""The guide that charges a reading for the noteheads and rests that it would leave unread."""

import numpy as np

from rastrum.recognition.model.anchor_tokens import Kind
from rastrum.recognition.model.coverage import KIND, PROBABILITY, X
from rastrum.recognition.reading.bars import Speller
from rastrum.recognition.reading.decoding import Floats, Indices
from rastrum.recognition.reading.tracking import SymbolTracker, twins
from rastrum.tokenization.tokenizer import EOS, NEWLINE

_LIKELY = 0.5
_MOST_VOICES = 4


class UnreadGuide:
    """A staff pays for ending while symbols are unread, and a later voice for passing over those of its bar."""

    def __init__(self, tracker: SymbolTracker, speller: Speller, penalty: float) -> None:
        self._tracker, self._penalty = tracker, penalty
        self._ends, self._passes = [EOS, *speller.layouts], speller.barlines + speller.empty_bars
        tables = tracker.tables
        self._x, is_barline = tables[..., X], tables[..., KIND] == Kind.BARLINE
        sure = ((tables[..., PROBABILITY] - _LIKELY) / (1 - _LIKELY)).clip(0)
        self._costs, self._barlines = sure * ~is_barline, np.where(is_barline & (sure > 0), self._x, np.inf)
        self._twins = twins(tables)
        self._lines = np.zeros(len(tables), np.int64)  # each voice has two: its field, and its music
        self._read_before = np.zeros(len(tables), np.int64)  # when the latest voice began

    def steer(self, chances: Floats) -> None:
        tracker, owners = self._tracker, self._tracker.owners
        unread = self._costs[owners] * ~(self._twins[owners] & tracker.read[:, None]).any(2)
        # A voice that found nothing new to read shows that no further one would.
        may_go_on = (tracker.read.sum(1) > self._read_before) & (self._lines < 2 * _MOST_VOICES)
        between_voices = np.array([state.opens_line for state in tracker.states]) & (self._lines % 2 == 0)
        chances[:, self._ends] -= self._penalty * (unread.sum(1) * may_go_on * between_voices)[:, None]
        x, cursor = self._x[owners], self._x[owners, tracker.cursors][:, None]
        bar_end = np.where(self._barlines[owners] > cursor + 1, self._barlines[owners], np.inf).min(
            1, keepdims=True
        )
        passed = (unread * (x > cursor + 1) * (x < bar_end)).sum(1) * (self._lines > 2) * (self._lines % 2)
        chances[:, self._passes] -= self._penalty * passed[:, None]

    def follow(self, parents: Indices, tokens: Indices, scores: Floats) -> bool:
        self._lines = self._lines[parents] + (tokens == NEWLINE)
        opens = (tokens == NEWLINE) & (self._lines % 2 == 1)
        self._read_before = np.where(opens, self._tracker.read[parents].sum(1), self._read_before[parents])
        return True
