"""`rastrum assess`."""

from pathlib import Path

import click

from rastrum.cli._options import FOLDER, SPLIT, decoding_option, folder_option, params_option


@click.command()
@click.argument("checkpoint", type=Path)
@click.argument("corpus", type=FOLDER)
@folder_option("outputs/evaluation")
@params_option("assess")
@click.option("--split", type=SPLIT, help="[default: test]")
@click.option("--max-systems", type=int, help="Read a fixed sample of this size.  [default: all]")
@decoding_option
@click.option("--beam-size", type=int, help="[default: 1]")
@click.option("--repetition-penalty", type=float, help="[default: 1, which is none]")
def command(
    checkpoint: Path, corpus: Path, output: Path, params: Path | None, decoding: Path | None, **given: object
) -> None:
    """Read a corpus's test split with a recogniser, and write error rates and a report.

    CHECKPOINT may also be an exported file, or `shipped`.
    """
    from rastrum.evaluation.assessment import AssessParams, assess
    from rastrum.evaluation.report import REPORT
    from rastrum.params import load_params
    from rastrum.recognition.reading.decoding import DecodeParams

    tuned = load_params(DecodeParams, decoding).model_dump(exclude_unset=True)
    overrides = tuned | {name: value for name, value in given.items() if value is not None}
    metrics = assess(checkpoint, corpus, output, load_params(AssessParams, params, "assess", **overrides))
    click.echo(
        f"OMR-NED {metrics['omr_ned']:.1f}%, character errors {metrics['character_error_rate']:.1f}%, "
        f"on {metrics['systems']:,} systems. Open {output / REPORT}"
    )
