"""What the decoder is told before it writes: LEGATO 2's layout (section A.1), for training and reading."""

from collections.abc import Mapping, Sequence
from typing import Any

from rastrum.tokenization.tokenizer import BOS, IMAGE

Tokens = list[int]


class History:
    """The last tokens of the systems so far: one track for the system unit, or one for each staff."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._tracks: list[Tokens] = []

    def contexts(self, count: int) -> list[Tokens]:
        """For a system of `count` staves. Where that number changes, no staff is known to go on from one."""
        return self._tracks if len(self._tracks) == count else [[] for _ in range(count)]

    def add(self, labels: Sequence[Tokens]) -> None:
        joined = (context + label for context, label in zip(self.contexts(len(labels)), labels, strict=True))
        self._tracks = [track[max(0, len(track) - self._limit) :] for track in joined]


def follows(row: Mapping[str, Any], previous: Mapping[str, Any]) -> bool:
    """Whether `row` is the very next system. After a rejected one, the rows before are not its context."""
    same = (row["score_id"], row["variant"]) == (previous["score_id"], previous["variant"])
    return bool(same and row["system_index"] == previous["system_index"] + 1)


def prompt(context: Sequence[int]) -> Tokens:
    """The label follows this, and ends with EOS."""
    return [BOS, *context, BOS, IMAGE, BOS]
