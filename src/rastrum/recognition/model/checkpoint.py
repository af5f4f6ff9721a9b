"""A trained recogniser in one file: its weights, its tokenizer, and the scale of its pictures."""

import hashlib
import io
import itertools
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import Tensor

from rastrum.errors import RastrumError, naming, one_line
from rastrum.outputs import OutputFolder, write_atomically
from rastrum.plugins import check_name, load_plugin
from rastrum.recognition.model.base import BaseNetwork
from rastrum.recognition.model.exported import Exported, is_exported
from rastrum.recognition.model.network import Network
from rastrum.recognition.model.network_params import ARCHITECTURES, NetworkParams
from rastrum.recognition.model.papers.legato import Legato
from rastrum.recognition.model.papers.smt import SheetMusicTransformer
from rastrum.recognition.model.papers.zeus import Zeus
from rastrum.tokenization.tokenizer import Tokenizer

_NETWORKS: dict[str, Callable[[NetworkParams, int, float], BaseNetwork]] = {
    "native": Network,
    "legato": Legato,
    "smt": SheetMusicTransformer,
    "zeus": Zeus,
}

# Version 2 added the further architectures and weights in parts, and 3 symbols and other packages' networks.
# Each version is a valid later one.
FORMAT_VERSION = 3


def make_network(model: NetworkParams, vocabulary: int, dropout: float = 0) -> BaseNetwork:
    """A fresh network of the architecture that `model` names."""
    name = model.architecture
    if name in _NETWORKS:
        return _NETWORKS[name](model, vocabulary, dropout)
    kind = cast(type, load_plugin("network", name, BaseNetwork))
    if not issubclass(kind, Network):  # presets ask for symbols, which only that class finds
        model = model.model_copy(update={"symbols": 0})
    try:
        network: BaseNetwork = kind(model, vocabulary, dropout)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{one_line(repr(error))} ({place.filename}, line {place.lineno})"
        raise RastrumError(f"the network {name} cannot be made: {cause}") from error
    if not (hasattr(network, "model") and hasattr(network, "output")):
        raise RastrumError(
            f"the network {name} must keep its settings as `model`, and its last layer as `output`"
        )
    return network


@dataclass(frozen=True)
class Checkpoint:
    network: BaseNetwork
    tokenizer: Tokenizer
    # Plain values and tensors: how it was trained, or all that an unfinished run needs to go on.
    training: dict[str, Any]

    def save(self, path: Path) -> None:
        """Write one file, which replaces what was there."""
        write_atomically(path, self._files(path.name, False, None)[path.name])

    def save_in(
        self, folder: OutputFolder, name: str, half: bool = False, part_bytes: int | None = None
    ) -> None:
        """Write the file `name`. With `part_bytes`, the weights go beside it in files of that size: NAME.1 and on."""
        files = self._files(name, half, part_bytes)
        folder.write_all(files.items())
        later = (f"{name}.{number}" for number in itertools.count(len(files)))
        folder.remove(*itertools.takewhile(lambda part: (folder.path / part).exists(), later))

    def _files(self, name: str, half: bool, part_bytes: int | None) -> dict[str, bytes]:
        weights = {
            # Vectors stay as they are: they are few, and a norm's variance may be past 16 bits' range.
            key: weight.half() if half and weight.ndim > 1 else weight
            for key, weight in self.network.state_dict().items()
        }
        stored = {
            "format_version": FORMAT_VERSION,
            "model": self.network.model.model_dump(),
            "tokenizer": self.tokenizer.to_json(),
            "training": self.training,
        }
        parts = []
        if part_bytes:
            whole = _serialised(weights)
            parts = [whole[start : start + part_bytes] for start in range(0, len(whole), part_bytes)]
            stored["parts"] = [hashlib.sha256(part).hexdigest() for part in parts]
        else:
            stored["weights"] = weights
        return {f"{name}.{number}": bytes(part) for number, part in enumerate(parts, 1)} | {
            name: bytes(_serialised(stored))
        }

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open a checkpoint or an exported recogniser, on the CPU.

        No code from the file is run, and it can name no module: only what an installed package offers to Rastrum.
        """
        if is_exported(path):
            exported = Exported.load(path)
            weights = {name: torch.tensor(weight) for name, weight in exported.weights.items()}
            return cls._filled(path, exported.model, exported.tokenizer, weights, exported.training)
        with path.open("rb") as file:
            try:
                stored = torch.load(file, map_location="cpu", weights_only=True)
                if (version := stored["format_version"]) not in range(1, FORMAT_VERSION + 1):
                    raise RastrumError(
                        f"{path}: format version {version}, but this Rastrum reads up to {FORMAT_VERSION}"
                    )
                with naming(str(path)):
                    check_name("network", stored["model"].get("architecture", "native"), ARCHITECTURES)
                return cls._filled(
                    path,
                    NetworkParams.model_validate(stored["model"]),
                    Tokenizer.from_json(stored["tokenizer"], str(path)),
                    _joined(path, stored["parts"]) if "parts" in stored else stored["weights"],
                    stored["training"],
                )
            except RastrumError:
                raise
            except Exception as error:  # what a damaged file raises depends on where it is damaged
                raise RastrumError(f"{path}: not a whole Rastrum checkpoint") from error

    @classmethod
    def _filled(
        cls,
        path: Path,
        model: NetworkParams,
        tokenizer: Tokenizer,
        weights: dict[str, Tensor],
        training: dict[str, Any],
    ) -> Self:
        with naming(str(path)):
            network = make_network(model, tokenizer.size)
        try:
            network.load_state_dict(weights)
        except RuntimeError as error:
            if model.architecture in ARCHITECTURES:
                raise
            raise RastrumError(
                f"{path}: its weights do not fit the network {model.architecture} as it is now: {one_line(error)}"
            ) from error
        return cls(network, tokenizer, training)


def _serialised(values: dict[str, Any]) -> memoryview:
    buffer = io.BytesIO()
    torch.save(values, buffer)
    return buffer.getbuffer()


def _joined(path: Path, digests: list[str]) -> Any:
    buffer = io.BytesIO()
    for number, digest in enumerate(digests, 1):
        part = path.with_name(f"{path.name}.{number}")
        data = part.read_bytes() if part.is_file() else b""
        if hashlib.sha256(data).hexdigest() != digest:
            raise RastrumError(f"{part}: missing, damaged or of another run; {path.name} needs it")
        buffer.write(data)
    buffer.seek(0)
    return torch.load(buffer, map_location="cpu", weights_only=True)
