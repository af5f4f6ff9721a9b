"""For commands that go on to the next input when one fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click


@contextmanager
def failures_at_end() -> Iterator[Callable[[Exception], None]]:
    """Gives a function that prints a failure. If it was called, the block ends with exit status 1."""
    failures = []

    def report(error: Exception) -> None:
        failures.append(error)
        click.ClickException(str(error)).show()

    yield report
    if failures:
        raise click.exceptions.Exit(1)
