"""ONNX graphs, written as expressions."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from rastrum.recognition.model.exported import StoredGraph, Weights

FLOAT, INT64, UINT8 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.UINT8
_OPSETS = {"": 23, "com.microsoft": 1}
_IR_VERSION = 11


@dataclass(frozen=True)
class Value:
    graph: "Graph"
    name: str

    def then(self, operator: str, *operands: Any, **attributes: Any) -> "Value":
        return self.graph.node(operator, [self, *operands], **attributes)[0]

    def reshape(self, *shape: int) -> "Value":
        """0 keeps an axis as it is."""
        return self.then("Reshape", shape)

    def permute(self, *axes: int) -> "Value":
        return self.then("Transpose", perm=axes)

    # From here on, as PyTorch's tensors have them.

    @property
    def mT(self) -> "Value":  # noqa: N802
        """Of three axes."""
        return self.permute(0, 2, 1)

    def narrow(self, axis: int, start: int, length: int) -> "Value":
        return self.then("Slice", [start], [start + length], [axis])

    def unsqueeze(self, axis: int) -> "Value":
        return self.then("Unsqueeze", [axis])

    def sum(self, axis: int) -> "Value":
        return self.then("ReduceSum", [axis], keepdims=0)

    def clip(self, low: Any, high: Any) -> "Value":
        return self.then("Clip", low, high)

    def abs(self) -> "Value":
        return self.then("Abs")

    def log1p(self) -> "Value":
        return (self + 1.0).then("Log")

    def float(self) -> "Value":
        return self.then("Cast", to=FLOAT)

    def __rsub__(self, other: Any) -> "Value":
        return self.graph.constant(other) - self

    def __add__(self, other: Any) -> "Value":
        return self.then("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.then("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.then("Mul", other)

    def __matmul__(self, other: Any) -> "Value":
        return self.then("MatMul", other)


class Graph:
    """What depends on weights alone is computed once, when ONNX Runtime opens the graph."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._names = (f"v{number}" for number in itertools.count())
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._tensors: dict[str, Any] = {}

    def input(self, name: str, kind: int, shape: Sequence[int | str | None]) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return Value(self, name)

    def weight(self, name: str) -> Value:
        """In float32. The graph holds only its name and shape."""
        array = self.weights[name]
        self._tensors[name] = onnx.TensorProto(
            name=name,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            dims=array.shape,
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[onnx.StringStringEntryProto(key="location", value=name)],
        )
        return Value(self, name).then("Cast", to=FLOAT)

    def constant(self, values: Any) -> Value:
        array = np.asarray(values)
        name = next(self._names)
        self._tensors[name] = numpy_helper.from_array(
            array.astype(np.float32) if array.dtype == np.float64 else array, name
        )
        return Value(self, name)

    def node(
        self, operator: str, operands: Sequence[Any], outputs: int = 1, **attributes: Any
    ) -> list[Value]:
        """An operand is a value, a constant, or None for an optional one that is left out."""
        inputs = [
            ""
            if operand is None
            else (operand if isinstance(operand, Value) else self.constant(operand)).name
            for operand in operands
        ]
        names = list(itertools.islice(self._names, outputs))
        domain, _, operator = operator.rpartition(".")
        self._nodes.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return [Value(self, name) for name in names]

    def stored(self, outputs: Mapping[str, Value]) -> StoredGraph:
        named = [helper.make_node("Identity", [value.name], [name]) for name, value in outputs.items()]
        results = [helper.make_tensor_value_info(name, FLOAT, None) for name in outputs]
        graph = helper.make_graph(
            self._nodes + named, "rastrum", self._inputs, results, list(self._tensors.values())
        )
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return StoredGraph(
            model.SerializeToString(), [name for name in self._tensors if name in self.weights]
        )
