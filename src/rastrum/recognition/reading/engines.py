"""Opening a recogniser, with the engine that suits its file and this machine."""

import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from rastrum.errors import RastrumError
from rastrum.params import or_shipped
from rastrum.recognition.model.exported import SHIPPED, Exported, is_exported
from rastrum.recognition.reading.decoding import DecodeParams, stored_decoding
from rastrum.recognition.reading.onnx_engine import OnnxEngine
from rastrum.recognition.reading.recogniser import Recogniser

if TYPE_CHECKING:
    from rastrum.recognition.model.checkpoint import Checkpoint


def load_recogniser(path: str | Path | None = None, device: str = "auto") -> Recogniser:
    """The `shipped` recogniser, an exported one, or a training checkpoint. `device` is auto, cpu or cuda.

    An exported file runs on ONNX Runtime. PyTorch is imported only for a checkpoint or a GPU.
    """
    path = _find(path)
    if not needs_torch(path, device):
        exported = Exported.load(path)
        return Recogniser(
            OnnxEngine(exported), exported.model, exported.tokenizer, stored_decoding(exported.training, path)
        )

    from rastrum.recognition.reading import torch_engine

    return torch_engine.load_recogniser(path, device)


def needs_torch(path: Path, device: str = "auto") -> bool:
    """Whether PyTorch will read with the recogniser in `path`."""
    return not is_exported(_find(path)) or _uses_gpu(device)


def standalone(path: Path, output: Path, decoding: DecodeParams | None = None) -> Path:
    """Write the recogniser in `path` as the one file `output`, with `decoding` inside, and return that.

    It is exported if its network can be, and otherwise stays a checkpoint.
    """
    path = _find(path)
    if is_exported(path):
        stored: Exported | Checkpoint = Exported.load(path)
    else:
        from rastrum.recognition.export.stage import exported_if_possible

        stored = exported_if_possible(path)
    settings = stored_decoding(stored.training, path).overruled_by(decoding).model_dump(exclude_unset=True)
    replace(stored, training=stored.training | ({"decoding": settings} if settings else {})).save(output)
    return output


def _find(named: str | Path | None) -> Path:
    if not (path := or_shipped(named, SHIPPED)).is_file():
        raise RastrumError(f"{path}: there is no recogniser here")
    return path


def _uses_gpu(device: str) -> bool:
    if device != "auto":
        return device == "cuda"
    # Importing PyTorch takes longer than reading a page, so it is asked only where there is NVIDIA's driver.
    if not (shutil.which("nvidia-smi") and find_spec("torch")):
        return False
    from rastrum.recognition.model.devices import pick_device

    return pick_device().type == "cuda"
