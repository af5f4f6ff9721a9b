"""The layers that tie a reading to the ink: one finds a staff's symbols, and one points to the next to be read.

Shapes are named as in `layers`, with K symbols, of which symbol 0 stands for none.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rastrum.notation.abc.lexer import AnchorKind
from rastrum.recognition.model import layers
from rastrum.recognition.model.coverage import (
    PROBABILITY,
    RELATIONS,
    TOTALS,
    SymbolLayout,
    X,
    coverage,
    layout,
)
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.tokenization.attributes import ATTRIBUTES, CLASSES

_KINDS = len(AnchorKind) - 1
_RARE = -6.0  # the logit that the heat map starts from
_MIN_PROBABILITY = 0.04  # below it, a peak of the heat map is no symbol
_COUNT_STEP = 24  # in training, since each new shape has its kernels compiled and kept
_MASKED = -1e4
_BEHIND, _AHEAD = 8, 24  # columns around the cursor, each of which has a bias of its own
_BIAS_SCALE = 4  # a table of single numbers must learn faster than a matrix, whose changes add up


class Symbols(NamedTuple):
    """What `SymbolFinder` found in each picture."""

    table: Tensor  # [B, K, 4], as `coverage` describes it
    classes: Tensor  # [B, K]: rows of `anchor_tokens.fit_table`
    vectors: Tensor  # [B, K, width]
    attributes: Tensor  # logits [B, K, attributes, classes]
    heat: Tensor  # logits [B, kinds, heights, cells along], with a cell for each half of a staff space


def _present(table: Tensor) -> Tensor:
    """[B, 1, 1, K]: 1 for symbol 0 and for each symbol that was found, and 0 for padding."""
    first = torch.arange(table.shape[1], device=table.device) == 0
    return ((table[..., PROBABILITY] >= _MIN_PROBABILITY) | first).float()[:, None, None]


class SymbolFinder(nn.Module):
    """A heat map of the staff's own noteheads, rests and barlines, and a vector for each of its peaks."""

    def __init__(self, model: NetworkParams, dropout: float) -> None:
        super().__init__()
        self._max_symbols, self._head_width = model.symbols, model.width // model.heads
        fine, coarse = model.channels[-2:]
        self.detail = layers.Convolution(fine, fine)
        self.surroundings = nn.Linear(coarse, 2 * fine, bias=False)
        self.column = nn.Linear(model.width, fine)
        self.heights = nn.Parameter(torch.zeros(model.heights // 2, 1, fine))
        self.mixing = nn.Linear(fine, fine)
        self.heat = nn.Linear(fine, _KINDS * 4)
        nn.init.zeros_(self.heat.weight)
        nn.init.constant_(self.heat.bias, _RARE)

        self.features = nn.Linear(2 * fine + coarse + 2, model.width)
        self.classes = nn.Embedding(len(AnchorKind) + model.heights, model.width)
        nn.init.normal_(self.classes.weight, std=0.5)
        self.layer = layers.EncoderLayer(model.width, model.heads, dropout)
        self.norm = nn.LayerNorm(model.width)
        self.attributes = nn.Linear(model.width, len(ATTRIBUTES) * CLASSES)
        nn.init.zeros_(self.attributes.weight)

    def forward(self, fine: Tensor, coarse: Tensor, columns: Tensor) -> Symbols:
        """Find symbols in the last two feature maps [B, channels, rows, N] and the columns [B, N, width]."""
        detail, coarse = self.detail(fine).permute(0, 2, 3, 1), coarse.permute(0, 2, 3, 1)
        around = self.surroundings(coarse).unflatten(3, (2, -1)).transpose(2, 3).flatten(1, 2)
        grid = functional.relu(detail + around + self.column(columns)[:, None] + self.heights)
        heat = self.heat(functional.relu(self.mixing(grid))).float()
        heat = functional.pixel_shuffle(heat.permute(0, 3, 1, 2), 2)

        kind, row, cell, probability = self._peaks(heat.detach())
        table = torch.stack([kind.float(), (cell + 0.5) / 2, row / 2, probability], -1)
        classes = torch.where(kind == AnchorKind.NOTEHEAD.value, len(AnchorKind) + row, kind)
        picture, column = torch.arange(heat.shape[0], device=heat.device)[:, None], cell // 2
        features = [
            grid[picture, row // 2, column],
            fine.permute(0, 2, 3, 1)[picture, row // 2, column],
            coarse[picture, row // 4, column],
            torch.stack([cell % 2 - 0.5, 3 * probability], -1),
        ]
        vectors = self.features(torch.cat(features, -1)) + 0.5 * columns[picture, column]
        vectors = vectors * (kind > 0)[..., None] + self.classes(classes)
        rope = layers.make_rope(table[..., X], self._head_width)
        vectors = self.norm(self.layer(vectors, rope, (1 - _present(table)) * _MASKED))
        attributes = self.attributes(vectors).unflatten(2, (len(ATTRIBUTES), -1))
        return Symbols(table, classes, vectors, attributes, heat)

    def _peaks(self, heat: Tensor) -> list[Tensor]:
        """Kind, row, cell and probability [B, K] of the likeliest symbols, after symbol 0."""
        probabilities = heat.sigmoid()
        # A symbol between two cells shares its probability between them.
        around = _pooled(probabilities, torch.add).clamp(max=1)
        peaks = (around * (probabilities == _pooled(probabilities, torch.maximum))).flatten(1)
        probability, index = peaks.topk(min(self._max_symbols, peaks.shape[1]))
        if heat.is_cpu:  # where fewer symbols are less work
            count: Any = (probability >= _MIN_PROBABILITY).sum(1).max().item()  # symbolic in an export
            count += -count % _COUNT_STEP if self.training else 0
            probability, index = probability[:, :count], index[:, :count]
        heights, cells = heat.shape[2:]
        line = index // cells  # ONNX's exporter takes no remainder by a size that varies
        found = line // heights + 1, line % heights, index - line * cells, probability
        return [functional.pad(values * (probability >= _MIN_PROBABILITY), (1, 0)) for values in found]


def _pooled(cells: Tensor, join: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Each cell joined with its eight neighbours. On a CPU, PyTorch's pooling takes ten times as long."""
    cells = functional.pad(cells, (1, 1, 1, 1))
    cells = join(join(cells[..., :-2], cells[..., 1:-1]), cells[..., 2:])
    return join(join(cells[..., :-2, :], cells[..., 1:-1, :]), cells[..., 2:, :])


class SymbolMemory(NamedTuple):
    """What `Pointer` needs of the symbols at every step, worked out once. All is float, and zeros may pad it."""

    layout: SymbolLayout
    present: Tensor  # [B, 1, 1, K]
    classes: Tensor  # one-hot [B, K, classes]
    vectors: Tensor  # [B, K, width]
    keys: Tensor  # [B, H, K, D]
    values: Tensor  # [B, H, K, D]


class PointerState(NamedTuple):
    """How far the reading of the symbols has come at each token."""

    memory: SymbolMemory
    cursor: Tensor  # one-hot [B, T, K]: the symbol that the voice read last
    relations: Tensor  # [B, T, relations, K]
    totals: Tensor  # [B, T, totals]

    @classmethod
    def of(cls, memory: SymbolMemory, cursor: Tensor, read: Tensor) -> "PointerState":
        """The state where `read` [B, T, K] is 1 at the symbols that any voice has read."""
        with torch.autocast(read.device.type, enabled=False):  # 16 bits would blur the places
            relations, totals = coverage(memory.layout, cursor, read)
        return cls(memory, cursor, torch.stack(relations, 2), torch.stack(totals, 2).sum(3).log1p())


class Pointer(nn.Module):
    """Attention over the symbols, steered by their relations to the cursor. Its first head points to the next."""

    def __init__(self, model: NetworkParams) -> None:
        super().__init__()
        width, self.heads = model.width, model.heads
        self._class_count = len(AnchorKind) + model.heights
        self.last_read = nn.Linear(width + TOTALS, width, bias=False)
        self.nearness = nn.Parameter(torch.zeros(_BEHIND + _AHEAD, model.decoder_layers, self.heads))
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.relations = nn.Linear(width, self.heads * len(RELATIONS))
        self.output = nn.Linear(width + self.heads * len(RELATIONS), width, bias=False)
        self.trust = nn.Linear(width, 1)
        # A network that has learnt without these layers starts out reading as it did.
        for layer in self.last_read, self.relations, self.output, self.trust:
            nn.init.zeros_(layer.weight)
        nn.init.zeros_(self.trust.bias)
        with torch.no_grad():
            self.relations.bias.copy_(torch.tensor(list(RELATIONS.values())).repeat(self.heads))

    def memory(self, table: Tensor, classes: Tensor, vectors: Tensor) -> SymbolMemory:
        """Prepare these fields of `Symbols` for decoding."""
        one_hot = (classes[..., None] == torch.arange(self._class_count, device=classes.device)).float()
        keys, values = (
            layers.split_heads(project(vectors), self.heads) for project in (self.key, self.value)
        )
        return SymbolMemory(layout(table), _present(table), one_hot, vectors, keys, values)

    def input_feeding(self, state: PointerState) -> Tensor:
        """[B, T, width], added to each token's embedding: the last symbol that was read, and how much is left."""
        fed: Tensor = self.last_read(torch.cat([state.cursor @ state.memory.vectors, 2 * state.totals], -1))
        return fed

    def attention_biases(self, state: PointerState, columns: int) -> Tensor:
        """[layers, B, H, T, N], which draw the attention on the picture to the columns near the cursor."""
        along = torch.arange(columns, device=state.cursor.device)

        def around(column: Tensor) -> Tensor:  # [..., layers * H, N]
            offsets = (along - column[..., None] + _BEHIND).clamp(0, _BEHIND + _AHEAD - 1)
            return functional.embedding(offsets, _BIAS_SCALE * self.nearness.flatten(1)).mT

        at = (state.cursor * state.memory.layout.x).sum(2).long()
        # Training has more tokens than columns, so there a table of all columns is less work.
        biases = functional.embedding(at, around(along).flatten(1)) if self.training else around(at)
        return biases.reshape(*at.shape, *self.nearness.shape[1:], columns).permute(2, 0, 3, 1, 4)

    def forward(self, x: Tensor, state: PointerState) -> tuple[Tensor, Tensor]:
        """The tokens' states with what they found, and the log-probabilities [B, T, K] of the next symbol."""
        memory, relations = state.memory, state.relations
        normed = self.norm(x)
        query = layers.split_heads(self.query(normed), self.heads)
        related = self.relations(normed).unflatten(2, (self.heads, -1)) @ relations  # [B, T, H, K]
        scores = (query * query.shape[-1] ** -0.5) @ memory.keys.mT + related.transpose(1, 2)
        log_probs = (scores + (1 - memory.present) * _MASKED).float().log_softmax(-1)
        probs = log_probs.exp()
        found = (probs @ memory.values).transpose(1, 2), probs.transpose(1, 2) @ relations.mT
        return x + self.output(torch.cat([part.flatten(2) for part in found], -1)), log_probs[:, 0]

    def logit_biases(self, x: Tensor, pointer: Tensor, memory: SymbolMemory, fits: Tensor) -> Tensor:
        """[B, T, vocabulary], added to the logits: a note, rest or barline costs if it is not the one pointed to."""
        biases: Tensor = self.trust(x) * (pointer.exp() @ memory.classes @ fits).log()
        return biases
