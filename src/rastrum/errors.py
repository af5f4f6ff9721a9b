"""The one exception that users are meant to see, and the ways of passing it on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

OnError = Callable[[Exception], object] | None


class RastrumError(Exception):
    """A fault in the input or the set-up. Its message is one line that names the file and the cause."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before the errors of code that sees only its contents."""
    try:
        yield
    except RastrumError as error:
        raise RastrumError(f"{name}: {error}") from error


@contextmanager
def handing_errors(on_error: OnError) -> Iterator[None]:
    """One input's failure goes to `on_error`, if there is one."""
    try:
        yield
    except (RastrumError, OSError) as error:
        if on_error is None:
            raise
        on_error(error)


def one_line(error: object, most: int = 500) -> str:
    return " ".join(str(error).split())[:most]
