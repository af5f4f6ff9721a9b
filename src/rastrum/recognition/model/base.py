"""What training and reading ask of a network. Shapes are named as in `layers`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn

from rastrum.recognition.model.layers import KeysValues
from rastrum.recognition.model.settings import ModelParams

# Which tokens [B, 1, T, all tokens] and which features [B, 1, 1, N] may be seen. Training gives neither:
# its text is padded on the right, and its pictures have one size.
Masks = tuple[Tensor | None, Tensor | None]
# The weights whose size depends on the vocabulary have names that begin so.
TOKEN_TABLES = "embedding", "output", "ctc"


class Encoded(NamedTuple):
    picture: list[KeysValues]  # for each decoder layer that looks at it
    ctc: Tensor | None = None  # log-probabilities [B, frames, vocabulary]


class BaseNetwork(nn.Module, ABC):
    model: ModelParams
    output: nn.Linear

    @abstractmethod
    def encode(self, images: Tensor) -> Encoded:
        """Grey bytes [B, height, width], white paper, in the sizes that `unit_pictures` gives."""

    @abstractmethod
    def decode(
        self,
        tokens: Tensor,
        places: Tensor,
        picture: Sequence[KeysValues],
        past: Sequence[KeysValues] | None = None,
        masks: Masks = (None, None),
    ) -> tuple[Tensor, list[KeysValues]]:
        """Logits [B, T, vocabulary] after each of the tokens [B, T], and the cache that goes on from them."""

    def forward(self, images: Tensor, tokens: Tensor, places: Tensor) -> tuple[Tensor, Tensor | None]:
        picture, ctc = self.encode(images)
        return self.decode(tokens, places, picture)[0], ctc
