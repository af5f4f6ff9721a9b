"""From the network's log-probabilities for one line to its letters."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rastrum.lettering.text_lines import TextLine

LogProbs = NDArray[np.float32]  # log-probabilities, by frame and letter; the first letter is CTC's blank

_BEAM = 5
_WORTH_TRYING = 0.01


class LetterReading(NamedTuple):
    letters: str
    frames: tuple[int, ...]  # at which each letter starts
    chance: float


def best_spelling(log_probs: LogProbs, alphabet: str) -> LetterReading:
    """By prefix search. A letter's chance is often spread over frames, in each of which the blank is likelier."""
    options: list[list[tuple[str, float]]] = [[] for _ in log_probs]
    frames, codes = np.nonzero(log_probs[:, 1:] > math.log(_WORTH_TRYING))
    for frame, code, chance in zip(
        frames.tolist(), codes.tolist(), np.exp(log_probs[frames, codes + 1]).tolist(), strict=True
    ):
        options[frame].append((alphabet[code + 1], chance))
    beam = {"": [1.0, 0.0]}  # each prefix's probabilities of ending in a blank, and in its last letter
    starts: dict[str, tuple[int, ...]] = {"": ()}
    for frame, blank in enumerate(np.exp(log_probs[:, 0].astype(float)).tolist()):
        grown: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for prefix, (closed, held) in beam.items():
            grown[prefix][0] += (closed + held) * blank
            for letter, chance in options[frame]:
                repeats = prefix.endswith(letter)
                grown[prefix][1] += held * chance * repeats
                longer, gain = prefix + letter, (closed + held * (not repeats)) * chance
                if gain > sum(beam.get(longer, ())):
                    starts[longer] = (*starts[prefix], frame)
                grown[longer][1] += gain
        ranked = sorted(grown.items(), key=lambda entry: -sum(entry[1]))[:_BEAM]
        beam = {
            prefix: ends
            for prefix, ends in ranked
            if sum(ends) >= _WORTH_TRYING * sum(ranked[0][1]) and prefix in starts
        }
    best = next(iter(beam))
    return LetterReading(best, starts[best], sum(beam[best]))


@dataclass(frozen=True)
class Text:
    """A line, or a part of one, as it was read."""

    line: TextLine
    log_probs: LogProbs
    alphabet: str

    @cached_property
    def spelling(self) -> LetterReading:
        return best_spelling(self.log_probs, self.alphabet)

    @cached_property
    def text(self) -> str:
        return " ".join(self.spelling.letters.split())

    @property
    def confidence(self) -> float:
        """The geometric mean of its letters' probabilities."""
        return float(self.spelling.chance ** (1 / len(self.text))) if self.text else 0.0

    def part(self, start: int, stop: int) -> Self:
        """Of these frames."""
        x0, x1 = (self.line.x0 + self.line.width * frame // len(self.log_probs) for frame in (start, stop))
        return replace(self, line=self.line._replace(x0=x0, x1=x1), log_probs=self.log_probs[start:stop])
