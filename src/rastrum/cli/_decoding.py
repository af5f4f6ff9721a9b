"""The option that carries `rastrum tune`'s choice to the commands that read."""

from pathlib import Path

import click

decoding_option = click.option("--decoding", type=Path, help="The decoding.yaml that `rastrum tune` wrote.")
