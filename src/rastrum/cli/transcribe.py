"""`rastrum transcribe`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rastrum.cli._options import (
    beam_options,
    chords_option,
    decoding_option,
    detector_option,
    failures_at_end,
    inputs_argument,
    output_options,
    pages_option,
    runner_options,
)

if TYPE_CHECKING:
    from rastrum.transcription.collection.receipts import Receipt


@click.command()
@inputs_argument
@output_options
@click.option(
    "--each", is_flag=True, help="A score for each file under a folder, in the same subfolders of OUTPUT."
)
@pages_option
@click.option("--review", is_flag=True, help="Also write NAME.review.html: each system above its reading.")
@click.option("--split", is_flag=True, help="A file for each movement or piece: NAME-1, NAME-2...")
@click.option(
    "--boxes",
    type=Path,
    metavar="FILE_OR_FOLDER",
    help="Corrected systems and staves, from `segment --json` or `annotate pull`. They overrule the ink.",
)
@chords_option
@click.option(
    "--instruments",
    metavar="NAMES",
    default="",
    help='Who plays the parts that have no name, from the top: "Clarinet in A,Piano". '
    "One for each part overrules the printed names, except where it is empty.",
)
@click.option("--model", type=Path, help="A recogniser of `rastrum train`, in place of the shipped one.")
@detector_option
@decoding_option
@click.option("--beam-size", type=int, help="Search more widely, and more slowly.")
@click.option(
    "--overwrite", is_flag=True, help="With --to or --each: also replace edited scores, keeping NAME.1.bak."
)
@click.option(
    "--timeout", type=float, metavar="SECONDS", help="With --to or --each: for one page.  [default: 120]"
)
@runner_options
def command(
    inputs: tuple[Path, ...],
    output: Path,
    to: str | None,
    each: bool,
    overwrite: bool,
    timeout: float | None,
    workers: int | None,
    runner: Path | None,
    scheduler: str | None,
    boxes: Path | None,
    model: Path | None,
    detector: Path | None,
    decoding: Path | None,
    beam_size: int | None,
    **options: Any,
) -> None:
    """Read PDFs and pictures of printed music into a score.

    All inputs are the pages of one score. With --to, each file or folder is a score of its own, and with --each, each
    file under a folder. These go into the folder OUTPUT, whose transcribed.csv lists them. Run the command again
    after an interruption or a change: it skips what is done, and leaves alone what you have corrected.
    """
    from tqdm import tqdm

    from rastrum.errors import RastrumError
    from rastrum.layout.corrections import load_corrections
    from rastrum.params import load_params
    from rastrum.recognition.reading.decoding import DecodeParams
    from rastrum.transcription.collection.receipts import Status
    from rastrum.transcription.files import Options, load_transcriber, transcribe_each

    def say(score: Path, remarks: Sequence[str], reviews: Sequence[Path]) -> None:
        for remark in (*remarks, *(f"proofread it in {review}" for review in reviews)):
            tqdm.write(f"{score}: {remark}", sys.stderr)

    def tell(receipt: "Receipt") -> None:
        for failure in receipt.failures:
            report(RastrumError(failure))
        reviews = receipt.reviews if receipt.status in (Status.DONE, Status.PARTLY_READ) else []
        say(output / receipt.name, receipt.remarks, [output / name for name in reviews])

    params = load_params(DecodeParams, decoding, None, beam_size=beam_size)
    with failures_at_end() as report:
        if to or each:
            from rastrum.transcription.collection.run import PAGE_SECONDS, transcribe_collection

            options |= {"model": model, "detector": detector, "params": params, "boxes": boxes, "each": each}
            options |= {"overwrite": overwrite, "timeout": PAGE_SECONDS if timeout is None else timeout}
            options |= {"workers": workers, "runner": beam_options(runner, scheduler), "on_receipt": tell}
            click.echo(transcribe_collection(inputs, output, to or "musicxml", **options))
            return
        if runner or scheduler or overwrite or timeout is not None:
            raise click.UsageError("--overwrite, --timeout, --runner and --scheduler go with --to or --each")
        transcriber = load_transcriber(model, detector, params, workers)
        if boxes:
            transcriber = replace(transcriber, corrections=load_corrections(boxes))
        for done in transcribe_each(inputs, output, transcriber, None, report, Options(**options)):
            say(done.output, done.remarks, [done.review] if done.review else [])
