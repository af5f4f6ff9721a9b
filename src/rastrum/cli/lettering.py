"""`rastrum lettering`."""

from pathlib import Path

import click

from rastrum.cli._options import FOLDER


@click.command()
@click.argument("corpus", type=FOLDER)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="outputs/reader.onnx",
    show_default=True,
    help="File to write.",
)
@click.option("--params", type=Path, help="A params.yaml; its `lettering` section is read.")
@click.option("--start-from", type=Path, help="A reader to go on from, or `shipped`.")
@click.option("--steps", type=int)
def command(corpus: Path, output: Path, params: Path | None, **overrides: object) -> None:
    """Train the reader of titles, names, words and chord symbols."""
    from rastrum.lettering.training.stage import LetteringParams, train_reader
    from rastrum.params import load_params

    loss = train_reader(corpus, output, load_params(LetteringParams, params, "lettering", **overrides))
    click.echo(f"{output} is the new reader. Its last loss was {loss:.2f} nats a line.")
