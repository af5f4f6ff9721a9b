"""The decoding loop's step function, on ONNX Runtime. `export.stage` has the graphs and names their shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rastrum.imaging.crops import Grey
from rastrum.onnx_sessions import Session
from rastrum.recognition.model.exported import Exported
from rastrum.recognition.reading.decoding import Flags, Floats, Indices
from rastrum.recognition.reading.tracking import FoundSymbols, padded
from rastrum.tokenization.tokenizer import PAD

_Pixels = tuple[tuple[int, ...], bytes]
_Encoded = dict[str, Floats]

_UNMASKED, _MASKED = np.float32(0), np.float32(-1e9)
_SLOTS_STEP = 32


class OnnxEngine:
    def __init__(self, exported: Exported) -> None:
        self._encoder, self._decoder = (
            Session(graph.onnx, {name: exported.weights[name] for name in graph.weights})
            for graph in (exported.encoder, exported.decoder)
        )
        self._recent: dict[_Pixels, _Encoded] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recent": {}}

    def begin(self, pictures: Sequence[Grey]) -> "_Steps":
        """Encode the pictures, except those of the last call: a doubted staff comes straight back."""
        given = [(picture.shape, picture.tobytes()) for picture in pictures]
        self._recent = {pixels: self._recent[pixels] for pixels in given if pixels in self._recent}
        # Each by itself, so that no picture is padded to another's size and read differently for it.
        encoded = [self._recent.get(pixels) or self._encode(pixels) for pixels in given]
        self._recent = dict(zip(given, encoded, strict=True))
        return _Steps(self._decoder, encoded)

    def _encode(self, pixels: _Pixels) -> _Encoded:
        shape, data = pixels
        results = self._encoder.run(None, {"picture": np.frombuffer(data, np.uint8).reshape(1, 1, *shape)})
        return {
            output.name: result for output, result in zip(self._encoder.get_outputs(), results, strict=True)
        }


class _Steps:
    """A paged key/value cache: the rows of a picture share one, and each knows which slots hold its own past.

    So beams branch without copying, their common beginning is stored once, and the slots of a dead beam are
    free again. A key carries its position, so the order of the slots does not matter.
    """

    def __init__(self, decoder: Session, encoded: Sequence[_Encoded]) -> None:
        self._decoder = decoder
        self._input_names = [node.name for node in decoder.get_inputs()]
        self.first_voices = [own["ctc"] for own in encoded if "ctc" in own]
        self.symbols = [
            FoundSymbols(own["symbols"], own["attributes"]) for own in encoded if "symbols" in own
        ]
        names = (name for name in encoded[0] if name.startswith("symbols."))
        self._symbol_memory = {name: padded([own[name][0] for own in encoded]) for name in names}
        count, sizes = len(encoded), np.array([own["keys"].shape[-1] for own in encoded])
        layers, heads, width, _ = encoded[0]["keys"].shape
        self._picture_keys = np.zeros((layers, count, heads, width, sizes.max()), np.float32)
        self._picture_values = np.zeros((layers, count, heads, sizes.max(), width), np.float32)
        for index, own in enumerate(encoded):
            self._picture_keys[:, index, ..., : sizes[index]] = own["keys"]
            self._picture_values[:, index, :, : sizes[index]] = own["values"]
        self._picture_mask = np.where(np.arange(sizes.max()) < sizes[:, None, None, None], _UNMASKED, _MASKED)
        self._keys = np.zeros((layers, count, heads, width, _SLOTS_STEP), np.float32)
        self._values = np.zeros((layers, count, heads, _SLOTS_STEP, width), np.float32)
        self._position = 0
        # Rows stand in a table of [P, beams], whose empty cells see nothing.
        self._owners, self._beams = np.arange(count), np.zeros(count, np.int64)
        self._seen = np.zeros((count, 1, _SLOTS_STEP), bool)

    def step(self, tokens: Indices, places: Floats) -> Floats:
        return self._run(tokens, places, {})[0]

    def point(self, tokens: Indices, places: Floats, cursors: Indices, read: Flags) -> tuple[Floats, Floats]:
        count, beams, _ = self._seen.shape
        tables = np.zeros((2, count, beams, tokens.shape[1], read.shape[1]), np.float32)
        tables[0, self._owners, self._beams, :, cursors] = 1
        tables[1, self._owners, self._beams] = read[:, None]
        progress = dict(zip(("cursor", "read"), tables.reshape(2, count, -1, read.shape[1]), strict=True))
        logits, pointers = self._run(tokens, places, self._symbol_memory | progress)
        return logits, pointers

    def _run(self, tokens: Indices, places: Floats, pointer_inputs: dict[str, Floats]) -> list[Floats]:
        """Each row's logits after its last token, and its pointer if the graph has one."""
        count, beams, slots = self._seen.shape
        length = tokens.shape[1]
        new = beams * length
        cells = self._owners, self._beams
        table = np.full((count, beams, length), PAD)
        place_table = np.zeros(table.shape, np.float32)
        table[cells], place_table[cells] = tokens, places
        beam_of, time_of = np.divmod(np.arange(new), length)
        real = table.reshape(count, 1, new) != PAD
        earlier = (beam_of[:, None] == beam_of) & (time_of[:, None] > time_of)
        seen = np.concatenate([self._seen[:, beam_of], real & earlier | np.eye(new, dtype=bool)], 2)
        inputs = {
            "tokens": table.reshape(count, new),
            "positions": np.full((count, new), self._position + time_of, np.float32),
            "places": place_table.reshape(count, new),
            "text_mask": np.where(seen[:, None], _UNMASKED, _MASKED),
            "picture_mask": self._picture_mask,
            "slots_and_new": np.array([slots, new]),  # for format versions 1 and 2
        }
        for layer in range(len(self._keys)):
            inputs[f"text_keys.{layer}"] = self._keys[layer]
            inputs[f"text_values.{layer}"] = self._values[layer]
            inputs[f"picture_keys.{layer}"] = self._picture_keys[layer]
            inputs[f"picture_values.{layer}"] = self._picture_values[layer]
        inputs |= pointer_inputs
        logits, keys, values, *pointer = self._decoder.run(
            None, {name: inputs[name] for name in self._input_names}
        )
        self._store(keys, values, real[:, 0], beam_of)
        self._position += length
        return [result[self._owners, (self._beams + 1) * length - 1] for result in (logits, *pointer)]

    def _store(self, keys: Floats, values: Floats, real: Flags, beam_of: Indices) -> None:
        layers, _, heads, slots, width = self._values.shape
        used = self._seen.any(1)
        if (lacking := int(used.sum(1).max()) + len(beam_of) - slots) > 0:
            more = lacking + -lacking % _SLOTS_STEP
            self._keys, self._values = _longer(self._keys, 4, more), _longer(self._values, 3, more)
            self._seen, used = _longer(self._seen, 2, more), _longer(used, 1, more)
        owners, new = real.nonzero()
        free = used.argsort(1, kind="stable")[owners, new]
        self._keys[:, owners, :, :, free] = keys[owners, :, new].reshape(-1, layers, heads, width)
        self._values[:, owners, :, free] = values[owners, :, new].reshape(-1, layers, heads, width)
        self._seen[owners, beam_of[new], free] = True

    def keep(self, rows: Indices) -> None:
        owners = self._owners[rows]
        seen = self._seen[owners, self._beams[rows]]
        counts = np.bincount(owners, minlength=len(self._seen))
        if not counts.all():
            kept = self._drop_pictures(counts > 0)
            counts, owners = counts[kept], (kept == owners[:, None]).argmax(1)
        self._owners = owners
        self._beams = owners.argsort(kind="stable").argsort() - (counts.cumsum() - counts)[owners]
        self._seen = np.zeros((len(counts), counts.max(), seen.shape[1]), bool)
        self._seen[owners, self._beams] = seen

    def _drop_pictures(self, going: Flags) -> Indices:
        """Keep the pictures that are `going`, and return their old places. The last fill the gaps, so few move."""
        kept = np.arange(going.sum())
        gaps = np.flatnonzero(~going[kept])
        kept[gaps] = np.flatnonzero(going)[len(kept) - len(gaps) :]
        arrays = self._keys, self._values, self._picture_keys, self._picture_values
        for array in arrays:
            array[:, gaps] = array[:, kept[gaps]]
        self._keys, self._values, self._picture_keys, self._picture_values = (
            array[:, : len(kept)] for array in arrays
        )
        self._picture_mask = self._picture_mask[kept]
        self._symbol_memory = {name: array[kept] for name, array in self._symbol_memory.items()}
        return kept


def _longer(array: Any, axis: int, more: int) -> Any:
    shape = [*array.shape[:axis], more, *array.shape[axis + 1 :]]
    return np.concatenate([array, np.zeros(shape, array.dtype)], axis)
