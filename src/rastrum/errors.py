"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class RastrumError(Exception):
    """A fault in the input or the set-up. Its message is one line that names the file and the cause."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before the errors of code that sees only its contents."""
    try:
        yield
    except RastrumError as error:
        raise RastrumError(f"{name}: {error}") from error
