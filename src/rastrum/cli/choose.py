"""`rastrum choose`."""

from pathlib import Path

import click

from rastrum.cli._options import FOLDER, SPLIT, decoding_option, detector_option, folder_option, params_option


@click.command()
@click.argument("model", type=Path)
@click.argument("corpus", nargs=-1, required=True, type=FOLDER)
@folder_option("outputs/chosen")
@params_option("choose")
@click.option(
    "--before",
    metavar="MODEL",
    help="The model to beat, or `none` to score MODEL alone.  [default: train.start_from of --params, or shipped]",
)
@detector_option
@decoding_option
@click.option("--split", type=SPLIT, help="[default: test]")
@click.option("--pages", type=int, help="Of each corpus, at most.  [default: 100]")
@click.option("--general", metavar="COUNT_OR_FOLDER", help="Pages that stand for general use.  [default: 48]")
def command(
    model: Path,
    corpus: tuple[Path, ...],
    output: Path,
    params: Path | None,
    before: str | None,
    detector: Path | None,
    decoding: Path | None,
    **given: object,
) -> None:
    """Compare a new recogniser with the starting one on whole pages, and hand over the better.

    MODEL is a checkpoint, an exported file or `shipped`. A CORPUS may also be a folder of scans beside their scores.
    """
    from rastrum.evaluation.choosing import choose_recogniser, load_choose_params
    from rastrum.evaluation.report import REPORT
    from rastrum.params import load_params
    from rastrum.recognition.reading.decoding import DecodeParams

    settings = load_choose_params(params, before=before, **given)
    choice = choose_recogniser(model, corpus, output, settings, detector, load_params(DecodeParams, decoding))
    click.echo(f"{choice.summary()}\nOpen {output / REPORT}")
