"""Opening a recogniser, with the engine that suits its file and this machine."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from rastrum.errors import RastrumError
from rastrum.recognition.model.exported import SHIPPED, Exported, is_exported
from rastrum.recognition.reading.onnx_engine import OnnxEngine
from rastrum.recognition.reading.recogniser import Recogniser


def load_recogniser(path: Path | None = None, device: str = "auto") -> Recogniser:
    """The shipped recogniser, an exported one, or a training checkpoint. `device` is auto, cpu or cuda.

    An exported file runs on ONNX Runtime. PyTorch is imported only for a checkpoint or a GPU.
    """
    path = path or SHIPPED
    if not path.is_file():
        raise RastrumError(f"{path}: there is no recogniser here")
    if is_exported(path) and not _uses_gpu(device):
        exported = Exported.load(path)
        return Recogniser(OnnxEngine(exported), exported.model, exported.tokenizer)

    from rastrum.recognition.reading import torch_engine

    return torch_engine.load_recogniser(path, device)


def _uses_gpu(device: str) -> bool:
    if device != "auto":
        return device == "cuda"
    # Importing PyTorch takes longer than reading a page, so it is asked only where there is NVIDIA's driver.
    if not (shutil.which("nvidia-smi") and find_spec("torch")):
        return False
    from rastrum.recognition.model.devices import pick_device

    return pick_device().type == "cuda"
