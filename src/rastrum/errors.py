"""The one exception that users are meant to see, and the ways of passing it on."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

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


def without_folders(message: str, inputs: Iterable[Path]) -> str:
    """A message for a file that people share: each of `inputs` is named without the folders above it."""
    paths = (form for path in inputs for form in (path, path.absolute(), path.resolve()))
    for path in sorted(paths, key=lambda path: -len(path.parts)):
        if folder := str(path).removesuffix(path.name):
            message = re.sub(rf"(?<![^\s'\"(]){re.escape(folder)}(?=\S)", "", message)
    return message


def one_line(error: object, most: int = 500) -> str:
    return " ".join(str(error).split())[:most]
