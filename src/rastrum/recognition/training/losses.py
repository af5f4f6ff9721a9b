"""The losses of a batch, each summed over what it counts, and the places that they need where a label has none."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rastrum.notation.abc.lexer import AnchorKind
from rastrum.recognition.model.base import Anchors, BaseNetwork, Outputs
from rastrum.recognition.model.context import Places, prompt
from rastrum.recognition.model.coverage import X, Y
from rastrum.recognition.model.network import CTC_BLANK
from rastrum.recognition.model.network_params import COLUMN_WIDTH
from rastrum.recognition.reading.torch_engine import TorchEngine
from rastrum.recognition.reading.tracking import SymbolTracker
from rastrum.recognition.training.batches import Batch
from rastrum.tokenization.tokenizer import PAD, Tokenizer

_CELL = COLUMN_WIDTH / 2  # pixels
_ATTRIBUTE_WEIGHT = 0.5
_LETTER_WEIGHT = 0.3  # words are read again by `lettering`


def batch_losses(outputs: Outputs, batch: Batch) -> list[Tensor]:
    """The losses of tokens, CTC, symbols and the pointer; 0 for those that the network lacks."""
    tokens = token_loss(outputs.logits, batch)
    none = torch.zeros_like(tokens)
    return [
        tokens,
        none if outputs.ctc is None else ctc_loss(outputs.ctc, batch),
        symbol_loss(outputs, batch) if outputs.symbols else none,
        pointer_loss(outputs, batch) if outputs.symbols else none,
    ]


def token_loss(logits: Tensor, batch: Batch) -> Tensor:
    losses = functional.cross_entropy(
        logits.flatten(0, 1).float(), batch.targets.flatten(), ignore_index=PAD, reduction="none"
    )
    return losses.where(~batch.letters.flatten(), _LETTER_WEIGHT * losses).sum()


def ctc_loss(ctc: Tensor, batch: Batch) -> Tensor:
    lengths = batch.first_voice_lengths
    frames = torch.full((len(lengths),), ctc.shape[1])
    voices, kept = batch.first_voices, ctc.new_zeros(*ctc.shape[:2], 1)
    if ctc.is_cpu:  # there the loss is slow for each class, so it gets only the tokens that the batch has
        used, voices = torch.unique(functional.pad(voices, (0, 1), value=CTC_BLANK), return_inverse=True)
        ctc, voices = ctc.gather(2, used.expand(*ctc.shape[:2], -1)), voices[:, :-1]
        kept = ctc.logsumexp(2, keepdim=True)  # PyTorch's gradient is right only for a whole distribution
        ctc = ctc - kept
    losses = functional.ctc_loss(
        ctc.transpose(0, 1), voices, frames, torch.tensor(lengths), CTC_BLANK, "none", zero_infinity=True
    )
    # A voice that needs more frames than there are is left to the decoder. A repeated token needs a blank between.
    written = voices != CTC_BLANK
    needed = written.sum(1) + (written[:, 1:] & (voices[:, 1:] == voices[:, :-1])).sum(1)
    return torch.sum((losses - kept.sum((1, 2))) * (needed <= ctc.shape[1]))


def symbol_loss(outputs: Outputs, batch: Batch) -> Tensor:
    """The loss of the heat map, and of the attributes of the symbols that it found."""
    symbols, matches, anchors = outputs.symbols, outputs.matches, batch.anchors
    assert symbols
    assert matches is not None
    target = _heat_map(anchors, symbols.heat)
    cells = functional.binary_cross_entropy_with_logits(symbols.heat, target, reduction="none")
    # What a perfect map would still pay for the symbols that lie between two cells.
    cells = cells - torch.special.entr(target) - torch.special.entr(1 - target)
    logits = symbols.attributes[torch.arange(len(matches), device=matches.device)[:, None], matches].float()
    attributes = -logits.log_softmax(-1).gather(3, batch.attributes[..., None].long()).sum((2, 3))
    attributes = attributes * (matches > 0) * (anchors.kinds != AnchorKind.BARLINE.value)
    return torch.sum((cells.sum((1, 2, 3)) + _ATTRIBUTE_WEIGHT * attributes.sum(1)) * anchors.placed)


def _heat_map(anchors: Anchors, like: Tensor) -> Tensor:
    """The target heat map. Each symbol is in one row, and shared between the two nearest cells along it."""
    _, _, heights, cells = like.shape
    x, y = (anchors.points / _CELL).unbind(-1)
    left, row = (x - 0.5).floor(), y.round()
    inside = (anchors.kinds > 0) & (row >= 0) & (row < heights) & (left >= 0) & (left < cells - 1)
    index = (((anchors.kinds.long() - 1) * heights + row.long()) * cells + left.long()) * inside
    share = x - 0.5 - left
    values = torch.cat([(1 - share) * inside, share * inside], 1)
    # Voices may share a symbol, as they do every barline.
    target = (
        torch.zeros_like(like).flatten(1).scatter_reduce(1, torch.cat([index, index + 1], 1), values, "amax")
    )
    return target.view_as(like)


def pointer_loss(outputs: Outputs, batch: Batch) -> Tensor:
    """The pointer's cross-entropy at each token, against the next symbol of its line."""
    pointer, matches, anchors = outputs.pointer, outputs.matches, batch.anchors
    assert pointer is not None
    assert matches is not None
    last = matches.shape[1] - 1
    stops = torch.arange(last + 1, device=matches.device).where((anchors.kinds > 0) | anchors.ends_line, last)
    following = stops.flip(1).cummin(1).values.flip(1)
    counted = (anchors.kinds.gather(1, following) > 0) & (batch.targets != PAD)
    return -(pointer.gather(2, matches.gather(1, following)[..., None])[..., 0] * counted).sum()


def force_aligned(batch: Batch, network: BaseNetwork, tokenizer: Tokenizer) -> Batch:
    """The batch with points for the pictures that are not `placed`, such as real scans.

    The network points to each symbol of the label in turn. A token without a symbol gets the corner.
    """
    rows = (~batch.placed).nonzero()[:, 0].tolist()
    if not rows:
        return batch
    opening = prompt([])
    labels = [batch.targets[row][batch.targets[row] != PAD].tolist() for row in rows]
    longest = max(map(len, labels))
    tokens = np.array([opening + label + [PAD] * (longest - len(label)) for label in labels])
    places = Places(network.model, tokenizer).of(tokens.tolist())

    was_training = network.training
    steps = TorchEngine(network).begin([batch.images[row].numpy() for row in rows])
    tracker = SymbolTracker(steps, tokenizer, network.get_buffer("fits").cpu().numpy())
    for start, stop in pairwise([0, *range(len(opening), tokens.shape[1] + 1)]):
        tracker.step(tokens[:, start:stop], places[:, start:stop])
    network.train(was_training)

    points = batch.points.clone()
    for row, label, table, trail in zip(rows, labels, tracker.tables, tracker.trails, strict=True):
        points[row, batch.targets[row] != PAD] = torch.from_numpy(
            table[trail[: len(label)]][:, [X, Y]] * COLUMN_WIDTH
        )
    return batch._replace(points=points)
