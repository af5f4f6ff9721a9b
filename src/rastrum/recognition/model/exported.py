"""A recogniser in one NumPy archive, which is read without PyTorch and can still be fine-tuned.

The two ONNX graphs in it hold no weights. They name the archive's arrays, which are those of `Network.state_dict`.
"""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rastrum.errors import RastrumError
from rastrum.outputs import write_output
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.tokenization.tokenizer import Tokenizer

# Version 2 added symbols, and the decoder of 3 has an input fewer. Each file holds the graphs that it needs.
FORMAT_VERSION = 3
SHIPPED = Path(__file__).parents[1] / "recogniser.npz"
_ABOUT, _GRAPHS, _WEIGHTS = "rastrum.json", ("encoder.onnx", "decoder.onnx"), "weights/"

Weights = dict[str, NDArray[Any]]


class StoredGraph(NamedTuple):
    onnx: bytes
    weights: list[str]  # the names of those that it must be given


def is_exported(path: Path) -> bool:
    """Whether a file is an exported recogniser, by its name or else its contents: a checkpoint is a zip file too."""
    if path.suffix.lower() == SHIPPED.suffix:
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{_ABOUT}.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


@dataclass(frozen=True)
class Exported:
    """The contents of an exported file. `export.stage` names the inputs and outputs of its graphs."""

    model: NetworkParams
    tokenizer: Tokenizer
    weights: Weights
    training: dict[str, Any]
    encoder: StoredGraph
    decoder: StoredGraph
    traced_code: str = ""  # a digest of the code that the graphs were traced from

    def save(self, path: Path) -> None:
        graphs = dict(zip(_GRAPHS, (self.encoder, self.decoder), strict=True))
        about = {
            "format_version": FORMAT_VERSION,
            "model": self.model.model_dump(mode="json"),
            "tokenizer": self.tokenizer.to_json(),
            "training": self.training,
            "graph_weights": {name: graph.weights for name, graph in graphs.items()},
            "traced_code": self.traced_code,
        }
        files = {_ABOUT: json.dumps(about).encode()} | {name: graph.onnx for name, graph in graphs.items()}
        arrays: dict[str, Any] = {name: np.frombuffer(data, np.uint8) for name, data in files.items()}
        arrays |= {_WEIGHTS + name: weight for name, weight in self.weights.items()}
        archive = io.BytesIO()
        np.savez(archive, **arrays)
        write_output(path, archive.getvalue())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open an exported recogniser of any format version. No code from the file is run."""
        with path.open("rb") as file:
            try:
                arrays = np.load(file, allow_pickle=False)
                about = json.loads(arrays[_ABOUT].tobytes())
                version = about["format_version"]
                if version in range(1, FORMAT_VERSION + 1):
                    names = (name for name in arrays if name.startswith(_WEIGHTS))
                    graph_weights = about["graph_weights"]
                    encoder, decoder = (StoredGraph(arrays[n].tobytes(), graph_weights[n]) for n in _GRAPHS)
                    return cls(
                        NetworkParams.model_validate(about["model"]),
                        Tokenizer.from_json(about["tokenizer"], str(path)),
                        {name.removeprefix(_WEIGHTS): arrays[name] for name in names},
                        about["training"],
                        encoder,
                        decoder,
                        about.get("traced_code", ""),
                    )
            except RastrumError:
                raise
            except Exception as error:  # what a damaged file raises depends on where it is damaged
                raise RastrumError(f"{path}: not a whole exported recogniser") from error
        raise RastrumError(f"{path}: format version {version}, but this Rastrum reads up to {FORMAT_VERSION}")
