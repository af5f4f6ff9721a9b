"""Rastrum's network: a residual CNN and a transformer over the picture, and a transformer that writes tokens.

A decoder spends most of a short training on finding where to look. With the staff unit, a CTC head on the
encoder therefore counts the tokens to the left of each column. That count is the column's rotary position,
and a token's place in its line is the query's, so the decoder looks near the right column from the start.

With `symbols`, the encoder also finds the staff's noteheads, rests and barlines. The decoder points to each as it
writes it, looks at the picture around the last, and is told which are still unread.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from rastrum.notation.abc.lexer import AnchorKind
from rastrum.recognition.model import layers
from rastrum.recognition.model.base import Anchors, BaseNetwork, EncodedPicture, Outputs
from rastrum.recognition.model.coverage import KIND, X, Y
from rastrum.recognition.model.layers import NO_MASKS, KeysValues, Layers, Masks, Rope
from rastrum.recognition.model.network_params import COLUMN_WIDTH, ROW_HEIGHT, NetworkParams
from rastrum.recognition.model.symbols import Pointer, PointerState, SymbolFinder, SymbolMemory, Symbols
from rastrum.tokenization.tokenizer import PAD

CTC_BLANK = PAD
_SYSTEM_ROWS_IN_FEATURE = 2
_MATCHING_REACH = 0.8  # staff spaces between an anchor and the peak that is taken for it
_MATCH_DROPOUT = (
    0.01  # share of matches that training hides, so that a missed symbol does not derail a reading
)


class Network(BaseNetwork):
    fits: Tensor  # `anchor_tokens.fit_table`, which whoever knows the tokenizer fills in

    def __init__(self, model: NetworkParams, vocabulary: int, dropout: float = 0) -> None:
        super().__init__()
        self.model = model
        width, heads = model.width, model.heads
        self.head_width = width // heads
        # A feature spans a strip's whole height, so that pitch is a place in it.
        self.rows = model.strip_height // ROW_HEIGHT if model.sees_strips else _SYSTEM_ROWS_IN_FEATURE
        self.convolutions = _convolutions(model)
        self.last_stage = len(self.convolutions) - 2 - model.blocks[-1]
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
        if model.uses_symbols:
            self.finder, self.pointer = SymbolFinder(model, dropout), Pointer(model)
            self.register_buffer("fits", torch.ones(len(AnchorKind) + model.heights, vocabulary))

    def encode(self, images: Tensor) -> EncodedPicture:
        fine = self.convolutions[: self.last_stage](layers.ink(images))
        coarse = self.convolutions[self.last_stage :](fine)
        grid = coarse.permute(0, 2, 3, 1)  # [B, rows, columns, channels]
        x = self.projection(grid.unflatten(1, (-1, self.rows)).transpose(2, 3).flatten(3)).float()
        rows, columns = (torch.arange(size, device=x.device) for size in x.shape[1:3])
        count = self.model.width // 4
        down = layers.sinusoids(rows, count, 1.5, 0.02)[:, None].expand(-1, x.shape[2], -1)
        along = layers.sinusoids(columns, count, 1, 0.005).expand(x.shape[1], -1, -1)
        rope = layers.make_rope(columns.expand(x.shape[1], -1).flatten()[None], self.head_width)
        x = (x + 0.3 * torch.cat([down, along], -1)).flatten(1, 2)  # [B, N, width]
        for encoder_layer in self.encoder:
            x = encoder_layer(x, rope)
        x = self.encoder_norm(x)

        ctc = count_rope = None
        if self.ctc is not None:
            ctc = self.ctc(x).unflatten(2, (self.model.ctc_frames, -1)).flatten(1, 2).float().log_softmax(-1)
            count_rope = self._place_rope(_token_counts(ctc.detach(), self.model.ctc_frames))
        picture = [layer.picture_attention.keys_values(x, count_rope) for layer in self._decoder]
        return EncodedPicture(picture, ctc, self.finder(fine, coarse, x) if self.model.uses_symbols else None)

    def decode(
        self, tokens: Tensor, places: Tensor, picture: Layers, past: Layers = (), masks: Masks = NO_MASKS
    ) -> tuple[Tensor, list[KeysValues]]:
        logits, present, _ = self.decode_and_point(tokens, places, picture, past, masks)
        return logits, present

    def decode_and_point(
        self,
        tokens: Tensor,
        places: Tensor,
        picture: Layers,
        past: Layers = (),
        masks: Masks = NO_MASKS,
        state: PointerState | None = None,
        positions: Tensor | None = None,
    ) -> tuple[Tensor, list[KeysValues], Tensor | None]:
        """As `decode`; with `state`, also the log-probabilities [B, T, K] of the next symbol.

        A caller that gives the tokens' `positions` [B, T] keeps the cache itself, in any order, and gets back only
        the keys and values of these tokens.
        """
        extends_cache = positions is None
        if positions is None:
            start = past[0][0].shape[2] if past else 0
            positions = torch.arange(tokens.shape[1], device=tokens.device)[None] + start
        ropes = (
            layers.make_rope(positions, self.head_width),
            self._place_rope(places) if self.model.uses_ctc else None,
        )
        x = self.embedding(tokens)
        picture_masks: Sequence[Tensor | None] = [masks[1]] * len(self._decoder)
        if state:
            x = x + self.pointer.input_feeding(state)
            biases = self.pointer.attention_biases(state, picture[0][0].shape[2])
            picture_masks = layers.masked(biases, masks[1]).unbind()
        present, pointer = [], None
        for index, layer in enumerate(self._decoder):
            if state and index == len(self._decoder) - 1:
                x, pointer = self.pointer(x, state)
            cache = past[index] if past else None
            x, new = layer(x, ropes, picture[index], cache, (masks[0], picture_masks[index]))
            present.append(layers.extended(cache, new) if extends_cache else new)
        x = self.decoder_norm(x)
        logits = self.output(x)
        if state and pointer is not None:
            logits = logits + self.pointer.logit_biases(x, pointer, state.memory, self.fits)
        return logits, present, pointer

    def forward(
        self, images: Tensor, tokens: Tensor, places: Tensor, anchors: Anchors | None = None
    ) -> Outputs:
        if anchors is None:
            return super().forward(images, tokens, places)
        picture, ctc, symbols = self.encode(images)
        assert symbols
        matches = _nearest_symbols(symbols, anchors)
        noticed = matches * (torch.rand_like(places) >= _MATCH_DROPOUT * self.training)
        memory = self.pointer.memory(symbols.table, symbols.classes, symbols.vectors)
        state = _teacher_forced(memory, noticed, anchors.ends_line)
        logits, _, pointer = self.decode_and_point(tokens, places, picture, state=state)
        return Outputs(logits, ctc, symbols, pointer, matches)

    def _place_rope(self, places: Tensor) -> Rope:
        # Low frequencies only: the count may be a few tokens out.
        return layers.make_rope(places, self.head_width, fastest=0.5, slowest=0.02)


def _nearest_symbols(symbols: Symbols, anchors: Anchors) -> Tensor:
    """[B, T]: for each anchor the symbol of its kind that was found at its place, or 0."""
    table, (x, y) = symbols.table[:, None], (anchors.points[:, :, None] / COLUMN_WIDTH).unbind(-1)
    distances = (table[..., X] - x).abs().maximum((table[..., Y] - y).abs())
    distance, nearest = distances.masked_fill(table[..., KIND] != anchors.kinds[..., None], torch.inf).min(-1)
    return nearest * (distance < _MATCHING_REACH) * (anchors.kinds > 0)


def _teacher_forced(memory: SymbolMemory, matches: Tensor, ends_line: Tensor) -> PointerState:
    """The state before each token [B, T], given the symbol that each one reads. A new line starts from symbol 0."""
    matches, ends_line = (functional.pad(flags, (1, -1)) for flags in (matches, ends_line))
    moves = torch.arange(matches.shape[1], device=matches.device) * ((matches > 0) | ends_line)
    cursor = matches.gather(1, moves.cummax(1).values)
    each = torch.arange(memory.vectors.shape[1], device=matches.device)
    read = (matches[..., None] == each).cumsum(1) > 0
    return PointerState.of(memory, (cursor[..., None] == each).float(), read.float())


def _convolutions(model: NetworkParams) -> nn.Sequential:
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
    probs = ctc[..., CTC_BLANK + 1 :].exp()
    # CTC writes a token where a frame has it and the frame before does not.
    written = probs.sum(-1) - functional.pad((probs[:, 1:] * probs[:, :-1]).sum(-1), (1, 0))
    in_column = torch.unflatten(written, 1, (-1, frames)).sum(-1)
    return in_column.cumsum(1) - in_column / 2
