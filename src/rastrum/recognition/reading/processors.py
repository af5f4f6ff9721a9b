"""The logits processors: second opinions on each token, from the CTC head, the bars, unread ink and usual clefs."""

from collections.abc import Sequence

import numpy as np

from rastrum.correction.bar_tracker import BarState, BarTracker, closed_bar
from rastrum.correction.consensus import LOST_BAR, Consensus
from rastrum.notation.abc.lexer import AnchorKind
from rastrum.recognition.model.coverage import KIND, PROBABILITY, X
from rastrum.recognition.reading.decoding import Flags, Floats, Indices
from rastrum.recognition.reading.tracking import SymbolTracker, twins
from rastrum.tokenization.tokenizer import EOS, NEWLINE, PAD

_TOKENS_IN_STAFF = 96
_NEVER = -1e4
_PASSED, _FRAMES_DROPPED = -120, 16  # nats, and frames at a time
_WORST = 1e-7  # for one token: a staff too crowded for the head must still be read
_REACH = 1.5  # staff spaces between a barline and its token
# Nats for a barline where the ink shows one, and elsewhere. The ink misses more of them than it invents.
_AT_INK, _ELSEWHERE = 5.0, -2.0

_LIKELY = 0.5
_MOST_VOICES = 4
_GAP_FAULT = 0.7  # in a first voice, where a gap would make any bar add up
_INSISTENCE = 4  # faults, for each token of a line or phrase that should have ended
_LONGEST_PHRASE = 30  # characters; in a faulty staff, a longer one is mostly a loop
_UNLIKELY = -9  # nats; a barline below this is not worth checking


def anchored(
    head: Floats, barlines: Sequence[int], places: Sequence[float], frames_per_space: float
) -> Floats:
    """The head's log-probabilities [frames, vocabulary], leaning to a barline token at each place, and no other."""
    if not places:
        return head
    spaces = (np.arange(len(head)) + 0.5) / frames_per_space
    near = np.abs(spaces - np.array(places)[:, None]) < _REACH  # [places, frames]
    probs = np.exp(head[:, barlines]).sum(1)
    lean = np.where(near.any(0), 0, _ELSEWHERE)
    lean[(near * probs).argmax(1)] = _AT_INK
    result = head - np.log1p(probs * np.expm1(lean), dtype=np.float32)[:, None]
    result[:, barlines] += lean[:, None]
    return np.asarray(result, np.float32)


class CtcPrefixScorer:
    """The CTC head reads once from left to right, so it objects when the decoder skips or loops.

    This is the prefix scoring of hybrid CTC and attention speech recognisers (Watanabe et al., 2017).
    Shapes: P pictures, R rows, K tokens, and F frames after one that stands for the left edge.
    """

    def __init__(
        self, heads: Sequence[Floats], are_staves: Sequence[bool], weight: float, voice_lines: bool = True
    ) -> None:
        """With `voice_lines` the head has read a label's first voice, and without them all of it."""
        self._weight, self._end = weight, NEWLINE if voice_lines else EOS
        self._heads = np.full((len(heads), heads[0].shape[1], max(map(len, heads))), _NEVER, np.float32)
        self._heads[:, PAD] = 0  # past its end, a picture is blank
        for own, head in zip(self._heads, heads, strict=True):
            own[:, : len(head)] = head.T
        # Most tokens are nowhere in a staff, so only the others are scored: [P, K] and [P, K, F].
        self._seen = np.argsort(-self._heads.max(2))[:, :_TOKENS_IN_STAFF]
        self._probs = np.exp(np.take_along_axis(self._heads, self._seen[..., None], 1))
        self._owners = np.arange(len(heads))
        self._lines = np.where(are_staves, 0 if voice_lines else 1, 2)  # the first voice is line 1
        self._last = np.full(len(heads), PAD)
        self._blanks = _running(self._heads[:, PAD])
        # [R, F + 1]: that the voice so far has been written by a frame which shows its last token, or a blank.
        self._on_token, self._on_blank = np.full_like(self._blanks, -np.inf), self._blanks.copy()

    def process(self, log_probs: Floats) -> None:
        rows = np.flatnonzero(self._lines == 1)
        if not len(rows):
            return
        on_blank = np.exp(self._on_blank[rows], dtype=np.float32)
        before = on_blank + np.exp(self._on_token[rows], dtype=np.float32)
        votes = np.zeros((len(rows), log_probs.shape[1]), np.float32)
        for own, owner, reached in zip(votes, self._owners[rows].tolist(), before, strict=True):
            own[self._seen[owner]] = self._probs[owner] @ reached[:-1]
        # A token is written twice only across a blank.
        again = np.exp(self._heads[self._owners[rows], self._last[rows]])
        votes[np.arange(len(rows)), self._last[rows]] = (again * on_blank[:, :-1]).sum(1)
        votes[:, self._end] = before[:, -1]
        log_probs[rows] = (1 - self._weight) * log_probs[rows] + self._weight * np.log(votes.clip(_WORST, 1))

    def follow(self, parents: Indices, tokens: Indices, scores: Floats) -> bool:
        self._owners, self._last = self._owners[parents], self._last[parents]
        self._on_token, self._on_blank = self._on_token[parents], self._on_blank[parents]
        self._lines = self._lines[parents] + (tokens == self._end)
        rows = np.flatnonzero((self._lines == 1) & (tokens != self._end))
        if len(rows):
            tokens, owners = tokens[rows], self._owners[rows]
            repeated = np.where(tokens == self._last[rows], -np.inf, 0)[:, None]
            before = np.logaddexp(self._on_blank[rows], self._on_token[rows] + repeated)
            head = self._heads[owners, tokens]
            # Each row is kept relative to the probability of its own beginning, so that votes are for one token.
            entered = before[:, :-1] + head
            highest = entered.max(1, keepdims=True)
            before -= highest + np.log(np.exp(entered - highest).sum(1, keepdims=True))
            self._on_token[rows] = on_token = _staying(before, _running(head))
            self._on_blank[rows] = _staying(on_token, self._blanks[owners])
            self._last[rows] = tokens
            self._drop_passed_frames()
        return True

    def _drop_passed_frames(self) -> None:
        """Those that every unfinished voice has left behind would only cost time."""
        states = self._on_token, self._on_blank
        first = [own[self._lines <= 1, : _FRAMES_DROPPED + 1] for own in states]
        if self._heads.shape[2] > _FRAMES_DROPPED and max(own.max() for own in first) < _PASSED:
            arrays = self._heads, self._probs, self._blanks, *states
            self._heads, self._probs, self._blanks, self._on_token, self._on_blank = (
                own[..., _FRAMES_DROPPED:] for own in arrays
            )


def _running(head: Floats) -> Floats:
    running = np.zeros((len(head), head.shape[1] + 1))
    head.cumsum(1, np.float64, running[:, 1:])
    return running


def _staying(before: Floats, running: Floats) -> Floats:
    """The probability of being in a state at each frame, having entered it at any frame from `before`."""
    result = np.full_like(before, _NEVER)
    result[:, 1:] = np.logaddexp.accumulate(before - running, axis=1)[:, :-1] + running[:, 1:]
    return result


class FaultPenalty:
    """Steers the second pass toward what a staff's system agrees on.

    It charges each barline for the faults of its bar, and keeps one row of those that have come equally far.
    """

    def __init__(
        self,
        bar_tracker: BarTracker,
        consensuses: Sequence[Consensus],
        to_beat: Sequence[float],
        penalty: float,
    ) -> None:
        self._bar_tracker, self._consensuses, self._penalty = bar_tracker, consensuses, penalty
        self._to_beat = np.array(to_beat)
        self._owners = list(range(len(consensuses)))
        self._states = [BarState()] * len(consensuses)
        self._scores_at_barline = [0.0] * len(consensuses)
        self._best: dict[tuple[int, int, int], float] = {}

    def process(self, log_probs: Floats) -> None:
        bar_tracker, penalty = self._bar_tracker, self._penalty
        may_close = (log_probs[:, bar_tracker.barlines].max(axis=1) > _UNLIKELY).tolist()
        for own, owner, state, closes in zip(log_probs, self._owners, self._states, may_close, strict=True):
            consensus = self._consensuses[owner]
            bars_left = len(consensus.bars) - state.bar
            # Going on is charged at once. Or a row that puts off the end would always be ahead of one that pays.
            if bars_left <= 0 if state.in_music else state.has_named_staff:
                _insist(own, bar_tracker.line_ends, penalty)
            elif state.lexer.in_phrase:
                if len(state.phrase) > _LONGEST_PHRASE:
                    _insist(own, bar_tracker.phrase_ends, penalty)
            elif (closes or state.text.endswith(" ")) and (bar := closed_bar(state)):
                closing = own[bar_tracker.barlines] - penalty * consensus.fault(state.voice, state.bar, bar)
                own -= penalty * consensus.is_overfull(state.bar, bar)
                own[bar_tracker.barlines] = closing
                own[bar_tracker.last_barlines if bars_left > bar.span else bar_tracker.inner_barlines] -= (
                    penalty
                )
            if state.voice == 0:
                own[bar_tracker.gaps] -= _GAP_FAULT * penalty
            if state.in_music and bars_left > 0:
                own[NEWLINE] -= LOST_BAR * penalty
            # Or saying nothing would be the cheapest way to have no faults.
            if state.voice < 0 or state.in_music:
                own[EOS] = -np.inf

    def follow(self, parents: Indices, tokens: Indices, scores: Floats) -> Flags:
        owners, states, scores_at_barline = [], [], []
        for parent, token, score in zip(parents.tolist(), tokens.tolist(), scores.tolist(), strict=True):
            state, bar = self._bar_tracker.after(self._states[parent], token)
            owners.append(self._owners[parent])
            states.append(state)
            scores_at_barline.append(score if bar else self._scores_at_barline[parent])
            if bar:
                place = owners[-1], state.voice, state.bar
                self._best[place] = max(score, self._best.get(place, score))
        self._owners, self._states, self._scores_at_barline = owners, states, scores_at_barline
        rows = zip(owners, states, scores_at_barline, strict=True)
        leading = [score >= self._best.get((owner, *state[:2]), score) for owner, state, score in rows]
        return np.logical_and(leading, scores > self._to_beat[owners])


def _insist(log_probs: Floats, tokens: list[int], penalty: float) -> None:
    kept = log_probs[tokens]
    log_probs -= _INSISTENCE * penalty
    log_probs[tokens] = kept


class UnreadPenalty:
    """A staff pays for ending while symbols are unread, and a later voice for passing over those of its bar."""

    def __init__(self, tracker: SymbolTracker, bar_tracker: BarTracker, penalty: float) -> None:
        self._tracker, self._penalty = tracker, penalty
        self._ends, self._passes = [EOS, *bar_tracker.layouts], bar_tracker.barlines + bar_tracker.empty_bars
        tables = tracker.tables
        self._x, is_barline = tables[..., X], tables[..., KIND] == AnchorKind.BARLINE
        sure = ((tables[..., PROBABILITY] - _LIKELY) / (1 - _LIKELY)).clip(0)
        self._costs, self._barlines = sure * ~is_barline, np.where(is_barline & (sure > 0), self._x, np.inf)
        self._twins = twins(tables)
        self._lines = np.zeros(len(tables), np.int64)  # each voice has two: its field, and its music
        self._read_before = np.zeros(len(tables), np.int64)  # when the latest voice began

    def process(self, log_probs: Floats) -> None:
        tracker, owners = self._tracker, self._tracker.owners
        unread = self._costs[owners] * ~(self._twins[owners] & tracker.read[:, None]).any(2)
        # A voice that found nothing new to read shows that no further one would.
        may_go_on = (tracker.read.sum(1) > self._read_before) & (self._lines < 2 * _MOST_VOICES)
        between_voices = np.array([state.opens_line for state in tracker.states]) & (self._lines % 2 == 0)
        log_probs[:, self._ends] -= self._penalty * (unread.sum(1) * may_go_on * between_voices)[:, None]
        x, cursor = self._x[owners], self._x[owners, tracker.cursors][:, None]
        bar_end = np.where(self._barlines[owners] > cursor + 1, self._barlines[owners], np.inf).min(
            1, keepdims=True
        )
        passed = (unread * (x > cursor + 1) * (x < bar_end)).sum(1) * (self._lines > 2) * (self._lines % 2)
        log_probs[:, self._passes] -= self._penalty * passed[:, None]

    def follow(self, parents: Indices, tokens: Indices, scores: Floats) -> bool:
        self._lines = self._lines[parents] + (tokens == NEWLINE)
        opens = (tokens == NEWLINE) & (self._lines % 2 == 1)
        self._read_before = np.where(opens, self._tracker.read[parents].sum(1), self._read_before[parents])
        return True


class ClefPrior:
    """Favours treble and bass at a staff's opening. Training shows other clefs far more often than print does."""

    def __init__(self, rare_openings: Sequence[int], penalty: float) -> None:
        self._tokens, self._penalty = list(rare_openings), penalty

    def process(self, log_probs: Floats) -> None:
        log_probs[:, self._tokens] -= self._penalty

    def follow(self, parents: Indices, tokens: Indices, scores: Floats) -> bool:
        self._tokens = []
        return True
