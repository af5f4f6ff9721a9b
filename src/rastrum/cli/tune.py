"""`rastrum tune`."""

from pathlib import Path

import click

from rastrum.cli._options import FOLDER, detector_option, folder_option, params_option


@click.command()
@click.argument("model", type=Path)
@click.argument("corpus", nargs=-1, required=True, type=FOLDER)
@folder_option("outputs/tuning")
@params_option("tune")
@detector_option
@click.option("--max-systems", type=int, help="Read whole pages with about so many systems.  [default: 200]")
def command(
    model: Path,
    corpus: tuple[Path, ...],
    output: Path,
    params: Path | None,
    detector: Path | None,
    max_systems: int | None,
) -> None:
    """Pick a recogniser's decoding settings on whole pages of the validation split.

    MODEL is a checkpoint, an exported file or `shipped`. Its settings stay, unless a paired test shows better ones.
    Of a folder of checkpoints, one is picked too. A CORPUS may also be a folder of scans beside their scores.
    """
    from rastrum.evaluation.tuning import DECODING, TUNED, TuneParams, tune_decoding
    from rastrum.params import load_params

    settings = load_params(TuneParams, params, "tune", max_systems=max_systems)
    decoding, pages, change, checkpoint = tune_decoding(model, corpus, output, settings, detector)
    click.echo(f"{output / TUNED} is {checkpoint}, with its settings inside.")
    if change:
        click.echo(f"{output / DECODING}: {decoding.model_dump(exclude_unset=True)}. OMR-NED {change}")
    else:
        click.echo(
            f"{output / DECODING} changes nothing: no setting is surely better on {pages} validation pages."
        )
