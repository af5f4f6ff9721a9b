"""`rastrum detector`."""

from pathlib import Path

import click

from rastrum.cli._options import FOLDER


@click.command()
@click.argument("corpus", type=FOLDER)
@click.option(
    "-o", "--output", type=Path, default="outputs/detector", show_default=True, help="Folder to write."
)
@click.option("--labels", type=FOLDER, help="Pulled labels, such as annotation/labels.")
@click.option("--params", type=Path, help="A params.yaml; its `detector` section is read.")
@click.option("--preset", type=click.Choice(["finetune", "scratch", "legato2"]), help="[default: finetune]")
@click.option(
    "--start", help="'shipped', a detector.onnx, a YOLO checkpoint (.pt) or an architecture (.yaml)."
)
@click.option("--epochs", type=int)
def command(
    corpus: Path, output: Path, labels: Path | None, params: Path | None, **overrides: object
) -> None:
    """Train the detector of systems and staves on a corpus's pages and on annotated ones."""
    from rastrum.layout.training.settings import DetectorParams
    from rastrum.layout.training.stage import train_detector
    from rastrum.params import load_params

    report = train_detector(
        corpus, output, load_params(DetectorParams, params, "detector", **overrides), labels
    )
    click.echo(
        f"Trained on {report.pages['engraved']} engraved and {report.pages['annotated']} annotated pages."
    )
    for name, figures in report.held_out.items():
        changes = (
            f"{key} {figures['before'][key]:.3f} -> {figures['after'][key]:.3f}"
            for key in ("mAP50", "mAP50-95")
        )
        click.echo(f"{report.pages[f'held_out_{name}']} held-out {name} pages: {', '.join(changes)}")
    if report.improved:
        click.echo(f"{output / 'detector.onnx'} is the new detector.")
    else:
        cause = "It did not improve" if report.held_out else "There are no held-out pages to judge it by"
        click.echo(
            f"{cause}, so {output / 'detector.onnx'} is the old detector. The new one is trained.onnx."
        )
