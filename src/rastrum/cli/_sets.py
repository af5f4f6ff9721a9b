"""For the commands that take a test set."""

from collections.abc import Callable

import click


def set_options(command: Callable[..., None]) -> Callable[..., None]:
    pictures = click.option(
        "--pictures",
        type=click.Choice(["scanned", "rendered"]),
        help="Of a paper's set that has both.  [default: scanned]",
    )
    only = click.option("--only", metavar="PATTERN", multiple=True, help="Take the truths with such a name.")
    return pictures(only(command))
