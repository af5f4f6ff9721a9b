"""The one decoding loop: beam search, of which greedy decoding is the beam of one. It needs only NumPy."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from rastrum.correction.costs import Costs
from rastrum.imaging.crops import Grey
from rastrum.params import Params, parse_params
from rastrum.recognition.model.context import Cursor, Places, Tokens, prompt
from rastrum.tokenization.tokenizer import BOS, EOS, IMAGE, PAD

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

_HOPELESS = 12  # nats behind the likeliest row of its picture


class DecodeParams(Params):
    """docs/recogniser.md explains each setting."""

    beam_size: int = Field(1, ge=1, le=32)
    repetition_penalty: float = Field(1, ge=1)
    ctc_weight: float = Field(0.3, ge=0, lt=1)  # the say of the CTC head in a staff's first voice
    unread_penalty: float = Field(1, ge=0)  # nats for each symbol that a staff would leave unread
    rare_clef_penalty: float = Field(5, ge=0)  # nats for opening a staff in neither treble nor bass
    check_beam: int = Field(4, ge=0, le=32)  # for a staff that fails a musical check; 0 only reports it
    fault_penalty: float = Field(6, ge=0)  # nats
    context: bool = True  # condition each system on what was read before it
    ctc_context: bool = True  # take that from the CTC head, so that no system waits for another
    batch_size: PositiveInt = 64  # pictures that are decoded together
    costs: Costs = Costs()

    def overruled_by(self, other: "DecodeParams | None") -> "DecodeParams":
        """These settings, but for the keys and costs that were given to `other`."""
        keys = set(DecodeParams.model_fields)
        own, given = (each.model_dump(include=keys, exclude_unset=True) for each in (self, other or self))
        costs = own.get("costs", {}) | given.get("costs", {})
        return DecodeParams.model_validate(own | given | ({"costs": costs} if costs else {}))


def stored_decoding(training: Mapping[str, Any], file: Path) -> DecodeParams:
    """The settings that `rastrum choose` has put in the `training` record of a recogniser's `file`."""
    return parse_params(DecodeParams, training.get("decoding", {}), str(file), "decoding")


class Steps(Protocol):
    """A network at work on a batch of pictures, with its key/value cache. It starts with a row a picture."""

    first_voices: list[Floats]  # each picture's CTC log-probabilities [frames, vocabulary], if it has a head

    def step(self, tokens: Indices, places: Floats) -> Floats:
        """Add tokens [rows, T], of which PAD is unseen; return the next token's logits [rows, vocabulary]."""

    def keep(self, rows: Indices) -> None:
        """Go on with only these rows, in this order. A row may be named more than once."""


class Engine(Protocol):
    """Whatever runs the network."""

    def begin(self, pictures: Sequence[Grey]) -> Steps: ...


class LogitsProcessor(Protocol):
    """A second opinion on each next token. Like `Steps`, it starts with a row a picture."""

    def process(self, log_probs: Floats) -> None:
        """Change the log-probabilities [rows, vocabulary] in place. None may rise above 0."""

    def follow(self, parents: Indices, tokens: Indices, scores: Floats) -> Flags | bool:
        """Each new row is a row of before with one more token. Say which are worth going on with."""


class Decoded(NamedTuple):
    tokens: Tokens
    score: float  # its log-probability, as the processors left it
    complete: bool  # False where the limit of tokens cut it off
    log_probs: list[float]  # the network's log-probability of each token
    symbols: Sequence[int] = ()  # the one that each token stands for, or 0, where the network finds symbols


def decode(
    steps: Steps,
    contexts: Sequence[Tokens],
    limit: int,
    places: Places,
    params: DecodeParams,
    processors: Sequence[LogitsProcessor] = (),
    trail: Callable[[int], Sequence[int]] | None = None,
) -> list[Decoded]:
    """The likeliest label of each picture, of at most `limit` tokens. `trail` gives a row's symbols so far."""
    prompts = [prompt(context) for context in contexts]
    longest = max(map(len, prompts))
    # Padding on the left lets every row write its first token at the same step.
    tokens = np.array([[PAD] * (longest - len(row)) + row for row in prompts], np.int64)
    logits = steps.step(tokens, places.of(tokens.tolist()))

    # A row is an unfinished label. The rows of one picture stand together, the likeliest first.
    owners = np.arange(len(prompts))
    scores = np.zeros(len(prompts), np.float32)
    cursors = [Cursor()] * len(prompts)
    written, own_log_probs = np.zeros((len(prompts), 0), np.int64), np.zeros((len(prompts), 0), np.float32)
    best = [Decoded([], -np.inf, False, [])] * len(prompts)
    while True:
        log_probs = _log_probabilities(logits, written, params.repetition_penalty)
        processed = log_probs.copy()
        for processor in processors:
            processor.process(processed)
        parents, chosen, scores = _likeliest(scores[:, None] + processed, owners, params.beam_size)
        rows = len(owners)
        owners, written = owners[parents], np.column_stack([written[parents], chosen])
        own_log_probs = np.column_stack([own_log_probs[parents], log_probs[parents, chosen]])

        ended = (chosen == EOS) | (written.shape[1] == limit)
        for row in np.flatnonzero(ended):
            if scores[row] > best[owners[row]].score:
                complete = bool(chosen[row] == EOS)
                end = -1 if complete else None
                best[owners[row]] = Decoded(
                    written[row, :end].tolist(),
                    float(scores[row]),
                    complete,
                    own_log_probs[row, :end].tolist(),
                    trail(parents[row]) if trail else (),
                )
        # A score only falls, so a row that is behind a finished label stays behind.
        going = np.flatnonzero(~ended & (scores > np.array([result.score for result in best])[owners]))
        if not len(going):
            return best

        parents, chosen, owners, scores = parents[going], chosen[going], owners[going], scores[going]
        written, own_log_probs = written[going], own_log_probs[going]
        for processor in processors:
            scores = np.where(processor.follow(parents, chosen, scores), scores, np.float32(-np.inf))
        if not np.array_equal(parents, np.arange(rows)):
            steps.keep(parents)
        moves = zip(parents.tolist(), chosen.tolist(), strict=True)
        cursors = [places.after(cursors[row], token) for row, token in moves]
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
    """The row, token and score of each picture's `beam` best continuations, but for hopeless ones."""
    if beam == 1:
        return np.arange(len(scores)), scores.argmax(axis=1), scores.max(axis=1)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    highest = np.maximum.reduceat(scores.max(axis=1), firsts).repeat(np.diff(firsts, append=len(owners)))
    rows, tokens = np.nonzero(scores > highest[:, None] - _HOPELESS)
    order = np.lexsort((-scores[rows, tokens], owners[rows]))
    ranks = np.arange(len(order)) - np.searchsorted(owners[rows], owners[rows])
    kept = order[ranks < beam]
    return rows[kept], tokens[kept], scores[rows[kept], tokens[kept]]
