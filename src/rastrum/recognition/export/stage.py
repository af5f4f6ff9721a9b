"""The export stage: `Network.encode` and `Network.decode_and_point` are traced into two ONNX graphs.

Reading wants another layout than training. All beams of a picture are queries to one copy of its features, and to one
cache of tokens that the graph reads and never copies.
Shapes: P pictures, Q new tokens of each, S slots of its cache, N features, K symbols, H heads of width D.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx_ir
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from rastrum.errors import RastrumError
from rastrum.fingerprints import code_digest
from rastrum.onnx_export import export_module
from rastrum.params import or_shipped
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.coverage import SymbolLayout
from rastrum.recognition.model.exported import SHIPPED, Exported, StoredGraph, Weights
from rastrum.recognition.model.network import Network
from rastrum.recognition.model.symbols import PointerState, SymbolMemory
from rastrum.recognition.training.train_params import without_folders

_Tensors = dict[str, Tensor]
# What the encoder says of the symbols, and the decoder is given again: `SymbolMemory`, flattened.
_MEMORY = [f"symbols.{name}" for name in (*SymbolLayout._fields, *SymbolMemory._fields[1:])]


def export_recogniser(checkpoint: Path, output: Path) -> Path:
    """Write a recogniser as one file that ONNX Runtime reads with, and that training can start from.

    `checkpoint` is a training checkpoint, or an exported file of any format version. Returns `output`.
    """
    checkpoint = or_shipped(checkpoint, SHIPPED)
    if output.exists() and output.samefile(checkpoint):
        raise RastrumError(f"{output}: this is the checkpoint itself, which would be lost")
    if isinstance(exported := exported_if_possible(checkpoint), Checkpoint):
        raise RastrumError(
            f"{checkpoint}: only Rastrum's own network can be exported; read with this file as it is"
        )
    exported.save(output)
    return output


def exported_if_possible(checkpoint: Path) -> Exported | Checkpoint:
    """The recogniser in `checkpoint`: exported if it is Rastrum's own network, and otherwise as it is."""
    saved = Checkpoint.load(checkpoint)
    network = saved.network
    if type(network) is not Network:
        return saved
    weights = _stored_weights(network)
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise RastrumError(f"{checkpoint}: some weights are not finite in 16 bits; its training has diverged")
    # An unfinished run's optimisers are of no use without the run.
    training = {name: value for name, value in saved.training.items() if name != "optimisers"}
    training |= {"params": without_folders(training["params"])} if "params" in training else {}
    code = code_digest(_graph, _Encoder, _Decoder)
    return Exported(network.model, saved.tokenizer, weights, training, *_graphs(network, weights, code), code)


def _graphs(network: Network, weights: Weights, code: str) -> tuple[StoredGraph, StoredGraph]:
    """Graphs hold no weights, so a fine-tuned network takes the shipped ones, unless the `code` has changed since."""
    shipped = Exported.load(SHIPPED)
    alike = shipped.model == network.model and shipped.tokenizer.size == network.output.out_features
    if alike and shipped.traced_code == code:
        return shipped.encoder, shipped.decoder
    return _graph(_Encoder(network), weights), _graph(_Decoder(network), weights)


def _stored_weights(network: Network) -> Weights:
    """The weights to store. What is learnt takes 16 bits; batch norm's statistics do not, as a variance may not fit."""
    learnt = dict(network.named_parameters())
    return {
        name: (value.half() if name in learnt else value).numpy()
        for name, value in network.state_dict().items()
    }


class _Encoder(nn.Module):
    """From one picture to each decoder layer's `keys` [layers, H, D, N] and `values` [layers, H, N, D].

    A CTC head adds its log-probabilities, and symbols add their table, their attributes and their `SymbolMemory`.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, model = network, network.model
        heights = (model.strip_height,) * 2 if model.sees_strips else (64, 96)
        self.examples = [
            {"picture": torch.zeros(1, 1, height, width, dtype=torch.uint8)}
            for height, width in zip(heights, (192, 256), strict=True)
        ]

    def forward(self, picture: Tensor) -> _Tensors:
        layers, ctc, symbols = self.network.encode(picture[0])
        keys, values = map(torch.cat, zip(*layers, strict=True))
        outputs = {"keys": keys.mT, "values": values} | ({} if ctc is None else {"ctc": ctc[0]})
        if symbols:
            outputs |= {"symbols": symbols.table[0], "attributes": symbols.attributes[0].log_softmax(-1)}
            outputs |= _flattened(
                self.network.pointer.memory(symbols.table, symbols.classes, symbols.vectors)
            )
        return outputs


class _Decoder(nn.Module):
    """From new tokens to their `logits` [P, Q, vocabulary], and their `keys` and `values` [P, layers * H, Q, D].

    With symbols, the probabilities of the next one, `pointer` [P, Q, K], come fourth.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.examples = [self._example(2, 3, 5, 7, 11), self._example(3, 4, 6, 8, 12)]

    def _example(self, p: int, q: int, s: int, n: int, k: int) -> _Tensors:
        network, zeros = self.network, torch.zeros
        model, d = network.model, network.head_width
        inputs = {
            "tokens": zeros(p, q).long(),
            "positions": zeros(p, q),
            "places": zeros(p, q),
            "text_mask": zeros(p, 1, q, s + q),  # both masks are added to the scores
            "picture_mask": zeros(p, 1, 1, n),
        }
        for layer in range(model.decoder_layers):
            for source, length in ("text", s), ("picture", n):
                inputs[f"{source}_keys.{layer}"] = zeros(p, model.heads, d, length)
                inputs[f"{source}_values.{layer}"] = zeros(p, model.heads, length, d)
        if model.uses_symbols:
            memory = network.pointer.memory(zeros(p, k, 4), zeros(p, k), zeros(p, k, model.width))
            inputs |= {name: zeros(value.shape) for name, value in _flattened(memory).items()}
            inputs |= {"cursor": zeros(p, q, k), "read": zeros(p, q, k)}
        return inputs

    def forward(self, *arguments: Tensor) -> _Tensors:
        inputs = dict(zip(self.examples[0], arguments, strict=True))
        depth = range(self.network.model.decoder_layers)
        past, picture = (
            [(inputs[f"{source}_keys.{layer}"].mT, inputs[f"{source}_values.{layer}"]) for layer in depth]
            for source in ("text", "picture")
        )
        state = None
        if self.network.model.uses_symbols:
            memory = _unflattened([inputs[name] for name in _MEMORY])
            state = PointerState.of(memory, inputs["cursor"], inputs["read"])
        masks = inputs["text_mask"], inputs["picture_mask"]
        logits, new, pointer = self.network.decode_and_point(
            inputs["tokens"], inputs["places"], picture, past, masks, state, inputs["positions"]
        )
        keys, values = (torch.cat(own, 1) for own in zip(*new, strict=True))
        outputs = {"logits": logits, "keys": keys, "values": values}
        return outputs if pointer is None else outputs | {"pointer": pointer.exp()}


def _flattened(memory: SymbolMemory) -> _Tensors:
    return dict(zip(_MEMORY, (*memory.layout, *memory[1:]), strict=True))


def _unflattened(fields: Sequence[Tensor]) -> SymbolMemory:
    count = len(SymbolLayout._fields)
    return SymbolMemory(SymbolLayout(*fields[:count]), *fields[count:])


def _graph(module: _Encoder | _Decoder, weights: Weights) -> StoredGraph:
    """The module's graph, which only names its weights. ONNX Runtime widens them once, when it opens the graph."""
    model = export_module(module, module.examples, list(module.eval()(*module.examples[0].values())))
    graph, stored = model.graph, {}
    for traced in list(graph.initializers):
        name = traced.removeprefix("network.")
        if name in weights:
            kind = onnx_ir.DataType.from_numpy(weights[name].dtype)
            stored[name] = onnx_ir.val(name, kind, weights[name].shape)
            cast = onnx_ir.node("Cast", [stored[name]], {"to": onnx_ir.DataType.FLOAT})
            graph.insert_before(graph[0], cast)
            graph.initializers.pop(traced).replace_all_uses_with(cast.outputs[0])
    # As inputs, they are safe from being folded into new constants.
    graph.inputs.extend(stored.values())
    optimizer.optimize(model)
    for name, value in stored.items():
        graph.inputs.remove(value)
        value.const_value = onnx_ir.ExternalTensor(
            name, None, None, value.dtype, shape=value.shape, name=name
        )
        graph.register_initializer(value)
    return StoredGraph(onnx_ir.to_proto(model).SerializeToString(), list(stored))
