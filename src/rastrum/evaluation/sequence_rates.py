"""Character, word and line error rates of kern, as in the jazz lead sheet paper (4.3)."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rastrum.evaluation.rates import error_rate

# The word tokenizer's tokens: a tab and a line end are words too.
_WORD = re.compile(r"[^\t\n]+|[\t\n]")


class SequenceRates(NamedTuple):
    """In per cent of the truths' length, pooled over all pairs."""

    cer: float
    wer: float
    ler: float

    def __str__(self) -> str:
        return f"CER {self.cer:.2f}, WER {self.wer:.2f}, LER {self.ler:.2f}"


def sequence_rates(pairs: Sequence[tuple[str, str]]) -> SequenceRates:
    """Of predictions and their truths. Only LER sees whether a chord stands with the right note."""
    cuts = (list, _WORD.findall, str.splitlines)
    return SequenceRates(
        *(error_rate((cut(prediction), cut(truth)) for prediction, truth in pairs) for cut in cuts)
    )
