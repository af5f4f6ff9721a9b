"""What training and reading ask of a network. Shapes are named as in `layers`."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn

from rastrum.recognition.model.layers import NO_MASKS, KeysValues, Layers, Masks
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.model.symbols import Symbols

# The weights whose size depends on the vocabulary have names that begin so.
TOKEN_TABLES = "embedding", "output", "ctc", "fits"
SYMBOL_LAYERS = "finder", "pointer"


class EncodedPicture(NamedTuple):
    picture: list[KeysValues]  # for each decoder layer that looks at it
    ctc: Tensor | None = None  # log-probabilities [B, frames, vocabulary]
    symbols: Symbols | None = None


class Anchors(NamedTuple):
    """The symbol that each of a batch's next tokens [B, T] stands for."""

    kinds: Tensor  # `AnchorKind.NONE` for most tokens
    points: Tensor  # [B, T, 2], in pixels
    ends_line: Tensor
    placed: Tensor  # [B]: whether the points are known


class Outputs(NamedTuple):
    logits: Tensor  # [B, T, vocabulary]
    ctc: Tensor | None = None
    symbols: Symbols | None = None
    pointer: Tensor | None = None  # log-probabilities [B, T, K] of the next symbol
    matches: Tensor | None = None  # [B, T]: the symbol that is each anchor's, or 0


class BaseNetwork(nn.Module, ABC):
    """What a recogniser's network must do. Another package offers one as an entry point of `rastrum.networks`.

    It is made as `Subclass(model, vocabulary, dropout)`. It keeps `model`, and its last layer is `output`.
    """

    model: NetworkParams
    output: nn.Linear

    @abstractmethod
    def encode(self, images: Tensor) -> EncodedPicture:
        """Encode grey bytes [B, height, width], white paper, in the sizes that `unit_pictures` gives."""

    @abstractmethod
    def decode(
        self, tokens: Tensor, places: Tensor, picture: Layers, past: Layers = (), masks: Masks = NO_MASKS
    ) -> tuple[Tensor, list[KeysValues]]:
        """Logits [B, T, vocabulary] after each of the tokens [B, T], and the cache that goes on from them."""

    def forward(
        self, images: Tensor, tokens: Tensor, places: Tensor, anchors: Anchors | None = None
    ) -> Outputs:
        """Predict each next token, given the true ones before it. Only a network with symbols needs `anchors`."""
        encoded = self.encode(images)
        return Outputs(self.decode(tokens, places, encoded.picture)[0], encoded.ctc)
