"""PDFs and pictures to score files."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rastrum.errors import RastrumError
from rastrum.imaging.pages import read_inputs
from rastrum.layout.detector import Detector
from rastrum.notation.convert import Converted, convert_each
from rastrum.notation.model import Reading
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.torch_engine import load_recogniser
from rastrum.transcription.pages import Transcriber


def load_transcriber(
    model: Path, detector: Path | None = None, params: DecodeParams | None = None
) -> Transcriber:
    if not model.is_file():
        raise RastrumError(
            f"{model}: there is no recogniser here; train one with `dvc repro`, or name one (--model)"
        )
    return Transcriber(load_recogniser(model), Detector(detector), params or DecodeParams())


def transcribe(
    inputs: Sequence[Path],
    output: Path,
    transcriber: Transcriber,
    to: str | None = None,
    on_error: Callable[[Exception], None] | None = None,
) -> list[Converted]:
    """Without `to`, all inputs are the pages of one score, and the extension of `output` names its format.

    With `to`, each file or folder is a score of its own, written into the folder `output`. One that fails raises an
    error, unless `on_error` takes it; the others are then still read.
    """
    return list(transcribe_each(inputs, output, transcriber, to, on_error))


def transcribe_each(
    inputs: Sequence[Path],
    output: Path,
    transcriber: Transcriber,
    to: str | None,
    on_error: Callable[[Exception], None] | None,
) -> Iterator[Converted]:
    def read(source: Path) -> list[Reading]:
        return [transcriber.read(read_inputs([source] if to else inputs))]

    return convert_each(inputs if to else inputs[:1], output, to, read, on_error)
