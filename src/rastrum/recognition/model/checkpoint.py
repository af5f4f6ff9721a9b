"""A trained recogniser in one file: its weights, its tokenizer, and the scale of its pictures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from rastrum.errors import RastrumError
from rastrum.recognition.model.network import Network
from rastrum.recognition.model.settings import ModelParams
from rastrum.tokenization.tokenizer import Tokenizer

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    tokenizer: Tokenizer
    # Plain values and tensors: how it was trained, or all that an unfinished run needs to go on.
    training: dict[str, Any]

    def save(self, path: Path) -> None:
        stored = {
            "format_version": FORMAT_VERSION,
            "model": self.network.model.model_dump(),
            "tokenizer": self.tokenizer.to_json(),
            "weights": self.network.state_dict(),
            "training": self.training,
        }
        # An interruption must leave the last whole file.
        partial = path.with_name(f"{path.name}.partial")
        with partial.open("wb") as file:
            torch.save(stored, file)
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Onto the CPU. Loading runs no code from the file."""
        with path.open("rb") as file:
            try:
                stored = torch.load(file, map_location="cpu", weights_only=True)
                version = stored["format_version"]
                if version == FORMAT_VERSION:
                    tokenizer = Tokenizer.from_json(stored["tokenizer"], str(path))
                    network = Network(ModelParams.model_validate(stored["model"]), tokenizer.size)
                    network.load_state_dict(stored["weights"])
                    return cls(network, tokenizer, stored["training"])
            except Exception as error:  # what a damaged file raises depends on where it is damaged
                raise RastrumError(f"{path}: not a whole Rastrum checkpoint") from error
        raise RastrumError(f"{path}: format version {version}, but this Rastrum reads {FORMAT_VERSION}")
