"""The one decoding loop: beam search, of which greedy decoding is the beam of one. It needs only NumPy."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from rastrum.imaging.crops import Grey
from rastrum.params import Params
from rastrum.recognition.model.context import Tokens, prompt
from rastrum.recognition.model.places import Cursor, Places
from rastrum.tokenization.tokenizer import BOS, EOS, IMAGE, PAD

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]


class DecodeParams(Params):
    beam_size: int = Field(1, ge=1, le=32)
    repetition_penalty: float = Field(1, ge=1)
    context: bool = True  # condition each system on what was read before it
    batch_size: PositiveInt = 64  # pictures that are decoded together


class Steps(Protocol):
    """A network at work on a batch of pictures, with its key/value cache. It starts with a row a picture."""

    def step(self, tokens: Indices, places: Floats) -> Floats:
        """Add tokens [rows, T], of which PAD is unseen; return the next token's logits [rows, vocabulary]."""

    def keep(self, rows: Indices) -> None:
        """Go on with only these rows, in this order. A row may be named more than once."""


class Engine(Protocol):
    """Whatever runs the network."""

    def begin(self, pictures: Sequence[Grey]) -> Steps: ...


class Decoded(NamedTuple):
    tokens: Tokens
    log_probability: float
    complete: bool  # False where the limit of tokens cut it off


def decode(
    engine: Engine,
    pictures: Sequence[Grey],
    contexts: Sequence[Tokens],
    limit: int,
    places: Places,
    params: DecodeParams,
) -> list[Decoded]:
    """The likeliest label of each picture, of at most `limit` tokens."""
    prompts = [prompt(context) for context in contexts]
    longest = max(map(len, prompts))
    # Padding on the left lets every row write its first token at the same step.
    tokens = np.array([[PAD] * (longest - len(row)) + row for row in prompts], np.int64)
    steps = engine.begin(pictures)
    logits = steps.step(tokens, places.of(tokens.tolist()))

    # A row is an unfinished label. The rows of one picture stand together, the likeliest first.
    owners = np.arange(len(pictures))
    scores = np.zeros(len(pictures), np.float32)
    cursors = [Cursor()] * len(pictures)
    written = np.zeros((len(pictures), 0), np.int64)
    best = [Decoded([], -np.inf, False)] * len(pictures)
    while True:
        chances = _log_probabilities(logits, written, params.repetition_penalty)
        parents, chosen, scores = _likeliest(scores[:, None] + chances, owners, params.beam_size)
        rows = len(owners)
        owners, written = owners[parents], np.column_stack([written[parents], chosen])

        ended = (chosen == EOS) | (written.shape[1] == limit)
        for row in np.flatnonzero(ended):
            if scores[row] > best[owners[row]].log_probability:
                complete = bool(chosen[row] == EOS)
                label = written[row, : -1 if complete else None].tolist()
                best[owners[row]] = Decoded(label, float(scores[row]), complete)
        # A score only falls, so a row that is behind a finished label stays behind.
        going = ~ended & (scores > np.array([result.log_probability for result in best])[owners])
        if not going.any():
            return best

        parents, chosen, owners, scores, written = (
            values[going] for values in (parents, chosen, owners, scores, written)
        )
        if not np.array_equal(parents, np.arange(rows)):
            steps.keep(parents)
        cursors = [
            places.after(cursors[row], token) for row, token in zip(parents, chosen.tolist(), strict=True)
        ]
        logits = steps.step(chosen[:, None], np.array([[cursor.place] for cursor in cursors], np.float32))


def _log_probabilities(logits: Floats, written: Indices, penalty: float) -> Floats:
    logits = logits.copy()
    logits[:, [PAD, BOS, IMAGE]] = -np.inf
    if penalty != 1:  # as Keskar et al. define it, and as transformers applies it
        seen = np.take_along_axis(logits, written, axis=1)
        np.put_along_axis(logits, written, np.where(seen > 0, seen / penalty, seen * penalty), axis=1)
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


def _likeliest(scores: Floats, owners: Indices, beam: int) -> tuple[Indices, Indices, Floats]:
    """The row, token and score of each picture's `beam` best continuations."""
    tokens = np.argpartition(scores, -beam, axis=1)[:, -beam:].ravel()
    rows = np.repeat(np.arange(len(scores)), beam)
    order = np.lexsort((-scores[rows, tokens], owners[rows]))
    ranks = np.arange(len(order)) - np.searchsorted(owners[rows], owners[rows])
    kept = order[ranks < beam]
    return rows[kept], tokens[kept], scores[rows[kept], tokens[kept]]
