"""`rastrum transcribe`."""

from pathlib import Path

import click

from rastrum.cli._failures import failures_at_end
from rastrum.cli._scores import output_options, print_remarks


@click.command()
@click.argument("inputs", metavar="IN...", nargs=-1, required=True, type=Path)
@output_options
@click.option(
    "--model",
    type=Path,
    default="outputs/recogniser/model.pt",
    show_default=True,
    help="A trained recogniser.",
)
@click.option(
    "--detector", type=Path, help="A detector.onnx of `rastrum detector`, in place of the shipped one."
)
@click.option("--beam-size", type=int, help="[default: 1]")
def command(
    inputs: tuple[Path, ...],
    output: Path,
    to: str | None,
    model: Path,
    detector: Path | None,
    **decoding: object,
) -> None:
    """Read PDFs and pictures of printed music, with a recogniser that you have trained.

    Without --to, all inputs are the pages of one score. With it, each file or folder is a score of its own.
    """
    from rastrum.params import load_params
    from rastrum.recognition.reading.decoding import DecodeParams
    from rastrum.transcription.files import load_transcriber, transcribe_each

    transcriber = load_transcriber(model, detector, load_params(DecodeParams, None, None, **decoding))
    with failures_at_end() as report:
        print_remarks(transcribe_each(inputs, output, transcriber, to, report))
