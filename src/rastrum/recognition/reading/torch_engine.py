"""The decoding loop's step function, on PyTorch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from rastrum.imaging.crops import Grey
from rastrum.recognition.model import devices
from rastrum.recognition.model.base import BaseNetwork
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.layers import KeysValues, Masks
from rastrum.recognition.model.network import Network
from rastrum.recognition.model.symbols import PointerState, SymbolMemory
from rastrum.recognition.reading.decoding import Flags, Floats, Indices, stored_decoding
from rastrum.recognition.reading.recogniser import Recogniser
from rastrum.recognition.reading.tracking import FoundSymbols
from rastrum.tokenization.tokenizer import PAD


def load_recogniser(checkpoint: Path, device: str = "auto") -> Recogniser:
    """Open a checkpoint or an exported file on PyTorch, whichever engine `engines.load_recogniser` would pick."""
    saved = Checkpoint.load(checkpoint)
    engine = TorchEngine(saved.network.to(devices.pick_device(device)))
    return Recogniser(
        engine, saved.network.model, saved.tokenizer, stored_decoding(saved.training, checkpoint)
    )


class TorchEngine:
    def __init__(self, network: BaseNetwork) -> None:
        self._network = network.eval()

    def begin(self, pictures: Sequence[Grey]) -> "_Steps":
        return _Steps(self._network, pictures)


class _Steps:
    @torch.inference_mode()
    def __init__(self, network: BaseNetwork, pictures: Sequence[Grey]) -> None:
        self._network = network
        self._device = device = network.output.weight.device
        # One at a time, so that no picture is padded to another's size and read differently for it.
        results = [network.encode(torch.tensor(picture, device=device)[None]) for picture in pictures]
        self.first_voices: list[Floats] = [ctc[0].cpu().numpy() for _, ctc, _ in results if ctc is not None]
        found = [result.symbols for result in results if result.symbols]
        self.symbols = [
            FoundSymbols(own.table[0].cpu().numpy(), own.attributes[0].log_softmax(-1).cpu().numpy())
            for own in found
        ]
        self._found = [(own.table[0], own.classes[0], own.vectors[0]) for own in found]
        self._memory: SymbolMemory | None = None  # of each row's picture
        encoded = [result.picture for result in results]
        self._picture = [
            (_stacked([keys for keys, _ in layer]), _stacked([values for _, values in layer]))
            for layer in zip(*encoded, strict=True)
        ]
        sizes = torch.tensor([own[0][0].shape[2] for own in encoded], device=device)
        self._picture_mask = torch.arange(int(sizes.max()), device=device) < sizes[:, None, None, None]
        self._owners = torch.arange(len(pictures), device=device)
        self._seen = torch.zeros(len(pictures), 0, dtype=torch.bool, device=device)
        self._past: list[KeysValues] = []

    @torch.inference_mode()
    def step(self, tokens: Indices, places: Floats) -> Floats:
        new, place, masks = self._added(tokens, places)
        logits, self._past = self._network.decode(new, place, self._picture, self._past, masks)
        return logits[:, -1].float().cpu().numpy()

    @torch.inference_mode()
    def point(self, tokens: Indices, places: Floats, cursors: Indices, read: Flags) -> tuple[Floats, Floats]:
        assert isinstance(self._network, Network)
        new, place, masks = self._added(tokens, places)
        if self._memory is None:
            fields = (pad_sequence(list(own), batch_first=True) for own in zip(*self._found, strict=True))
            self._memory = self._network.pointer.memory(*(own[self._owners] for own in fields))
        at = cursors[:, None] == np.arange(read.shape[1])
        flags = (torch.tensor(own, device=self._device)[:, None].expand(*new.shape, -1) for own in (at, read))
        state = PointerState.of(self._memory, *(own.float() for own in flags))
        logits, self._past, pointer = self._network.decode_and_point(
            new, place, self._picture, self._past, masks, state
        )
        assert pointer is not None
        return logits[:, -1].cpu().numpy(), pointer[:, -1].exp().cpu().numpy()

    def _added(self, tokens: Indices, places: Floats) -> tuple[Tensor, Tensor, Masks]:
        new = torch.tensor(tokens, device=self._device)
        self._seen = torch.cat([self._seen, new != PAD], 1)
        keys = torch.arange(self._seen.shape[1], device=self._device)
        queries = keys[-new.shape[1] :, None]
        # Padding sees itself, or its attention would be over nothing.
        text_mask = (self._seen[:, None, None] & (keys < queries)) | (keys == queries)
        return new, torch.tensor(places, device=self._device), (text_mask, self._picture_mask)

    @torch.inference_mode()
    def keep(self, rows: Indices) -> None:
        kept = torch.tensor(rows, device=self._device)
        self._seen = self._seen[kept]
        self._past = [(keys[kept], values[kept]) for keys, values in self._past]
        # Beams mostly trade places within their picture, and then its features need no copying.
        if not torch.equal(self._owners[kept], self._owners):
            self._owners, self._picture_mask = self._owners[kept], self._picture_mask[kept]
            self._picture = [(keys[kept], values[kept]) for keys, values in self._picture]
            self._memory = None


def _stacked(parts: Sequence[Tensor]) -> Tensor:
    """Keys or values [1, H, N, D] as one batch, padded to the largest N."""
    return (
        pad_sequence([part[0].transpose(0, 1) for part in parts], batch_first=True)
        .transpose(1, 2)
        .contiguous()
    )
