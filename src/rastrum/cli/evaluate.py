"""`rastrum evaluate`."""

from pathlib import Path

import click

from rastrum.cli._options import failures_at_end, folder_option, set_options


@click.command()
@click.argument("predicted", type=click.Path(exists=True, path_type=Path))
@click.argument("truth", type=click.Path(exists=True, path_type=Path))
@folder_option("outputs/comparison")
@click.option(
    "--against",
    type=click.Path(exists=True, path_type=Path),
    help="Another system's predictions, to compare with pair by pair.",
)
@click.option(
    "--ignore",
    metavar="WHAT",
    multiple=True,
    help="Leave out of both sides: lyrics, fingerings, part-names. Commas join several.",
)
@set_options
@click.option("--seconds", type=float, help="Time limit for one pair.  [default: 300]")
@click.option("--workers", type=int, help="[default: one a core]")
@click.option("--examples", type=int, help="Pairs that the report engraves.  [default: 12]")
@click.option("--json", "as_json", is_flag=True, help="Print results.json in place of the summary.")
def command(
    predicted: Path, truth: Path, output: Path, ignore: tuple[str, ...], as_json: bool, **options: object
) -> None:
    """Score any system's predictions: OMR-NED, errors in text and lyrics, and a report.

    Each side is a file or a folder of MusicXML, ABC or kern, paired by name. TRUTH may also be one of
    LEGATO's datasets, OLiMPiC or OSSQ-OMR.
    """
    from rastrum.errors import RastrumError
    from rastrum.evaluation.comparison import EvaluateParams, evaluate
    from rastrum.evaluation.omr_ned import UNREADABLE_TRUTH
    from rastrum.evaluation.report import REPORT
    from rastrum.params import load_params

    ignored = [name.strip() for names in ignore for name in names.split(",")]
    params = load_params(EvaluateParams, None, None, ignore=ignored, **options)
    evaluation = evaluate(predicted, truth, output, params)
    click.echo(evaluation.as_json() if as_json else f"{evaluation.summary()}\nOpen {output / REPORT}")
    for name in evaluation.unpaired:
        click.echo(f"{name}: not scored, since no truth has its name", err=True)
    with failures_at_end() as report:
        for sample, _, (distance, *_) in evaluation.results:
            baseline = evaluation.baselines.get(sample.name)
            if baseline and baseline.distance.failure not in (None, UNREADABLE_TRUTH):
                click.echo(
                    f"{sample.name}: the baseline is wholly wrong: {baseline.distance.cause}", err=True
                )
            if distance.failure == UNREADABLE_TRUTH:
                report(RastrumError(f"{sample.name}: not scored: {distance.cause}"))
            elif distance.failure:
                click.echo(f"{sample.name}: counted as wholly wrong: {distance.cause}", err=True)
