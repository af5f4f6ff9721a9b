"""Rastrum's network: a residual CNN and a transformer over the picture, and a transformer that writes tokens.

A decoder spends most of a short training on finding where to look. With the staff unit, a CTC head on the
encoder therefore counts the tokens to the left of each column. That count is the column's rotary position,
and a token's place in its line is the query's, so the decoder looks near the right column from the start.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from rastrum.recognition.model import layers
from rastrum.recognition.model.base import BaseNetwork, Encoded, Masks
from rastrum.recognition.model.layers import KeysValues, Turn
from rastrum.recognition.model.settings import COLUMN_WIDTH, ROW_HEIGHT, ModelParams
from rastrum.tokenization.tokenizer import PAD

CTC_BLANK = PAD
_SYSTEM_ROWS_IN_FEATURE = 2


class Network(BaseNetwork):
    def __init__(self, model: ModelParams, vocabulary: int, dropout: float = 0) -> None:
        super().__init__()
        self.model = model
        width, heads = model.width, model.heads
        self.head_width = width // heads
        # A feature spans a strip's whole height, so that pitch is a place in it.
        self.rows = model.strip_height // ROW_HEIGHT if model.unit == "staff" else _SYSTEM_ROWS_IN_FEATURE
        self.convolutions = _convolutions(model)
        self.projection = nn.Linear(self.rows * model.channels[-1], width)
        self.encoder = nn.ModuleList(
            layers.EncoderLayer(width, heads, dropout) for _ in range(model.encoder_layers)
        )
        self.encoder_norm = nn.LayerNorm(width)
        self.ctc = nn.Linear(width, model.ctc_frames * vocabulary) if model.uses_ctc else None

        self.embedding = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self._decoder = [layers.DecoderLayer(width, heads, dropout) for _ in range(model.decoder_layers)]
        self.decoder = nn.ModuleList(self._decoder)
        self.decoder_norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, vocabulary)
        if model.uses_ctc:
            for layer in self._decoder:
                layer.picture_attention.start_near()

    def encode(self, images: Tensor) -> Encoded:
        grid = self.convolutions(layers.ink(images)).permute(0, 2, 3, 1)  # [B, rows, columns, channels]
        x = self.projection(grid.unflatten(1, (-1, self.rows)).transpose(2, 3).flatten(3)).float()
        rows, columns = (torch.arange(size, device=x.device) for size in x.shape[1:3])
        count = self.model.width // 4
        down = torch.cat(layers.sinusoids(rows, count, 1.5, 0.02), -1)[:, None].expand(-1, x.shape[2], -1)
        along = torch.cat(layers.sinusoids(columns, count, 1, 0.005), -1).expand(x.shape[1], -1, -1)
        by = layers.turn(columns.repeat(x.shape[1])[None], self.head_width)
        x = (x + 0.3 * torch.cat([down, along], -1)).flatten(1, 2)  # [B, N, width]
        for encoder_layer in self.encoder:
            x = encoder_layer(x, by)
        x = self.encoder_norm(x)

        ctc = by_count = None
        if self.ctc is not None:
            ctc = self.ctc(x).unflatten(2, (self.model.ctc_frames, -1)).flatten(1, 2).float().log_softmax(-1)
            by_count = self._place_turn(_token_counts(ctc.detach(), self.model.ctc_frames))
        return Encoded([layer.picture_attention.keys_values(x, by_count) for layer in self._decoder], ctc)

    def decode(
        self,
        tokens: Tensor,
        places: Tensor,
        picture: Sequence[KeysValues],
        past: Sequence[KeysValues] | None = None,
        masks: Masks = (None, None),
    ) -> tuple[Tensor, list[KeysValues]]:
        positions = torch.arange(tokens.shape[1], device=tokens.device) + (past[0][0].shape[2] if past else 0)
        turns = (
            layers.turn(positions[None], self.head_width),
            self._place_turn(places) if self.model.uses_ctc else None,
        )
        x = self.embedding(tokens)
        present = []
        for index, layer in enumerate(self._decoder):
            x, cache = layer(x, turns, picture[index], past[index] if past else None, masks)
            present.append(cache)
        return self.output(self.decoder_norm(x)), present

    def _place_turn(self, places: Tensor) -> Turn:
        # Slow turns only: the count may be a few tokens out.
        return layers.turn(places, self.head_width, fastest=0.5, slowest=0.02)


def _convolutions(model: ModelParams) -> nn.Sequential:
    stride: int = model.stem_stride
    stack: list[nn.Module] = []
    for stage, (channels, blocks) in enumerate(zip(model.channels, model.blocks, strict=True)):
        if stage == 0:
            stack.append(layers.Convolution(1, channels, stride + 2, (stride, stride)))
        else:
            stride *= 2
            halving = 2, 2 if stride <= COLUMN_WIDTH else 1
            stack.append(layers.Convolution(model.channels[stage - 1], channels, 3, halving))
        stack += [nn.ReLU(), *(layers.Residual(channels) for _ in range(blocks))]
    return nn.Sequential(*stack)


def _token_counts(ctc: Tensor, frames: int) -> Tensor:
    """The expected number of tokens [B, N] before the middle of each column."""
    chances = ctc[..., CTC_BLANK + 1 :].exp()
    # CTC writes a token where a frame has it and the frame before does not.
    written = (chances * (1 - functional.pad(chances, (0, 0, 1, -1)))).sum(-1)
    in_column = torch.unflatten(written, 1, (-1, frames)).sum(-1)
    return in_column.cumsum(1) - in_column / 2
