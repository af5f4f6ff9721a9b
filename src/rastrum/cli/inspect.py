"""`rastrum inspect`."""

import json
from pathlib import Path

import click


@click.command()
@click.argument("folder")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: FOLDER.html, beside it]")
@click.option("--samples", type=click.IntRange(0), default=30, show_default=True, help="Systems to show.")
@click.option("--seed", default=0, show_default=True, help="Another seed shows other systems.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(folder: str, output: Path | None, samples: int, seed: int, as_json: bool) -> None:
    """Check a corpus, print its statistics, and write an HTML gallery."""
    from rastrum.corpus.inspection import describe, inspect_corpus

    # Not inside: DVC would take the corpus for changed.
    beside = Path(folder).name if "://" in folder else Path(folder).resolve()
    gallery = output or Path(f"{beside}.html")
    report = inspect_corpus(folder, gallery, samples, seed)
    click.echo(json.dumps(report, indent=1) if as_json else f"{describe(report)}\nGallery: {gallery}")
