"""`rastrum publish`."""

import click

from rastrum.cli._options import replace_option


@click.command()
@click.argument("folder")
@click.argument("target")
@click.option("--public", is_flag=True, help="A new Hugging Face dataset is otherwise private.")
@click.option("--allow-reserved", is_flag=True, help="You may publish the scores that reserve their rights.")
@replace_option
def command(folder: str, target: str, **options: bool) -> None:
    """Verify a corpus and copy it, with its card. Run it again to resume.

    TARGET is a folder, an fsspec URL, or hf://datasets/OWNER/NAME.
    """
    from rastrum.corpus.publish import publish_corpus

    click.echo(f"Published to {target}; {publish_corpus(folder, target, **options)} shards were sent.")
