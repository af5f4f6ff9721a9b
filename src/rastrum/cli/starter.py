"""`rastrum starter`."""

from pathlib import Path

import click


@click.command()
@click.option("-o", "--output", type=click.Path(path_type=Path), default="data/starter", show_default=True)
def command(output: Path) -> None:
    """Copy the starter scores from the installed music21 corpus."""
    from rastrum.corpus.sources.starter import copy_starter

    click.echo(f"{copy_starter(output)} scores in {output}")
