"""Opening the networks' ONNX graphs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from rastrum.errors import RastrumError


class Session(onnxruntime.InferenceSession):  # type: ignore[misc]
    """An ONNX Runtime session on one CPU thread, which can be pickled for another process."""

    def __init__(self, graph: bytes | Path, weights: Mapping[str, Any] | None = None) -> None:
        """`weights` are the arrays that `graph` only names."""
        self._source = graph, weights
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # networks this small lose more to idle threads than they gain
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it is planned anew for each shape, and shapes keep changing
        options.enable_cpu_mem_arena = False  # or each network keeps the most memory that it ever took
        if weights:
            values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
            options.add_external_initializers(list(weights), values)
        # With a scale fused in, a product of one row copies its matrix first: the whole cache, at each token.
        super().__init__(graph, options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulScaleFusion"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Session, self._source


def open_network(path: Path, command: str, version_key: str, version: int) -> Session:
    """The ONNX Runtime session of a file whose format is `version`. `command` makes such files."""
    try:
        session = Session(path.read_bytes())
    except (
        failures.Fail,
        failures.InvalidArgument,
        failures.InvalidGraph,
        failures.InvalidProtobuf,
    ) as error:
        raise RastrumError(f"{path}: not an ONNX file; `rastrum {command}` makes one") from error
    found = session.get_modelmeta().custom_metadata_map.get(version_key)
    if found != str(version):
        raise RastrumError(f"{path}: {command} format {found}, but this Rastrum reads {version}")
    return session
