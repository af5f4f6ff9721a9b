"""`rastrum tokenizer`."""

from pathlib import Path

import click

from rastrum.cli._options import FOLDER
from rastrum.tokenization.schemes import SCHEMES


@click.command()
@click.argument("corpus", type=FOLDER)
@click.option(
    "-o", "--output", type=Path, default="outputs/tokenizer", show_default=True, help="Folder to write."
)
@click.option("--params", type=Path, help="A params.yaml; its `tokenizer` section is read.")
@click.option("--scheme", type=click.Choice(list(SCHEMES)), help="[default: bpe]")
@click.option("--size", type=int, help="Tokens of a BPE vocabulary.  [default: 4096]")
def command(corpus: Path, output: Path, params: Path | None, **overrides: object) -> None:
    """Learn a tokenizer from the labels of a corpus's train split."""
    from rastrum.params import load_params
    from rastrum.tokenization.tokenizer import TokenizerParams
    from rastrum.tokenization.training import TOKENIZER, train_tokenizer

    tokenizer = train_tokenizer(
        corpus, output, load_params(TokenizerParams, params, "tokenizer", **overrides)
    )
    click.echo(f"{output / TOKENIZER}: {tokenizer.size:,} tokens")
