"""What the decoder is told, in training and reading: its prompt (LEGATO 2, A.1), and its place along the staff."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rastrum.recognition.model.network_params import NetworkParams
from rastrum.tokenization.tokenizer import BOS, IMAGE, NEWLINE, PAD, Tokenizer

Tokens = list[int]


class History:
    """The last tokens of the systems so far: one track for the system unit, or one for each staff."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._tracks: list[Tokens] = []

    def contexts(self, count: int) -> list[Tokens]:
        """Each staff's context in a system of `count`. Where that number changes, no staff goes on from another."""
        return self._tracks if len(self._tracks) == count else [[] for _ in range(count)]

    def add(self, labels: Sequence[Tokens]) -> None:
        joined = (context + label for context, label in zip(self.contexts(len(labels)), labels, strict=True))
        self._tracks = [track[max(0, len(track) - self._limit) :] for track in joined]

    def clear(self) -> None:
        self._tracks = []


def follows(row: Mapping[str, Any], previous: Mapping[str, Any]) -> bool:
    """Whether `row` is the very next system. After a rejected one, the rows before are not its context."""
    same = (row["score_id"], row["variant"]) == (previous["score_id"], previous["variant"])
    return bool(same and row["system_index"] == previous["system_index"] + 1)


def prompt(context: Sequence[int]) -> Tokens:
    """The label follows this, and ends with EOS."""
    return [BOS, *context, BOS, IMAGE, BOS]


def has_voice_lines(tokenizer: Tokenizer) -> bool:
    """ABC writes each voice on a line of its own. The other encodings run once from left to right."""
    return tokenizer.encoding in ("abc", "plain-abc")


def first_voice(label: list[int]) -> list[int]:
    """The part of a staff's ABC that runs once from left to right: the line after its first `V:`."""
    starts = [index + 1 for index, token in enumerate(label) if token == NEWLINE]
    return label[starts[0] : starts[1] - 1] if len(starts) > 1 else []


def best_path(head: NDArray[np.float32]) -> Tokens:
    """What a CTC head's log-probabilities [frames, vocabulary] spell, by the likeliest token of each frame."""
    tokens = head.argmax(1)
    return list(tokens[(tokens != PAD) & (np.diff(tokens, prepend=PAD) != 0)].tolist())


class Cursor(NamedTuple):
    place: int = 0  # of the next token
    bars: int = 0  # barlines so far in this line
    barlines: tuple[int, ...] = ()  # their places in the first voice


class Places:
    """How far along the staff each token is, counted in tokens of the first voice."""

    def __init__(self, model: NetworkParams, tokenizer: Tokenizer) -> None:
        is_abc = has_voice_lines(tokenizer)
        self._starts = (BOS, NEWLINE) if is_abc else (BOS,)
        tokens = range(tokenizer.size if is_abc and model.places == "bar" else 0)
        self._barlines = frozenset(token for token in tokens if "|" in tokenizer.decode([token]))

    def after(self, cursor: Cursor, token: int) -> Cursor:
        place, bars, barlines = cursor
        if token in self._starts:
            return Cursor(0, 0, barlines if token == NEWLINE else ())
        if token not in self._barlines:
            return Cursor(place + 1, bars, barlines)
        if bars == len(barlines):
            barlines += (place + 1,)
        return Cursor(barlines[bars], bars + 1, barlines)

    def of(self, rows: Iterable[Iterable[int]]) -> NDArray[np.float32]:
        """For each token of [rows, length], the place of the next one."""
        walks = (accumulate(row, self.after, initial=Cursor()) for row in rows)
        return np.array([[cursor.place for cursor in walk][1:] for walk in walks], np.float32)
