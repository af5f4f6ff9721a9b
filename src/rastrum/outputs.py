"""Writing files: each is whole or absent, and none costs a file that someone else wrote or edited.

`atomic_write` is for Rastrum's own state, `write_output` for a file that the user names, and `OutputFolder` for a
command's folder of results.
"""

import errno
import filecmp
import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any
from uuid import uuid4

from rastrum.digests import file_checksum

CHECKSUMS = ".rastrum-checksums"

_log = logging.getLogger(__name__)


# The calls of an fsspec file system that `atomic_write` makes. Reading music does not install fsspec.
_DISK = SimpleNamespace(makedirs=os.makedirs, open=open, mv=os.replace, rm_file=os.remove)


@contextmanager
def atomic_write(path: str | Path, system: Any = _DISK) -> Iterator[IO[bytes]]:
    """Give a binary file that replaces `path` once the block ends well. Missing folders are made.

    `system` is an fsspec file system, or by default the local disk. An `OSError` names `path`.
    """
    name = Path(path).name
    folder = str(path).removesuffix(name)
    # Shortened, since the name may already be as long as the file system allows.
    partial = f"{folder}.{name[:50]}.{uuid4().hex}.partial"
    try:
        system.makedirs(folder or ".", exist_ok=True)
        with system.open(partial, "wb") as file:
            yield file
        system.mv(partial, str(path))
    except BaseException as error:
        with suppress(OSError):
            system.rm_file(partial)
        # A full disk names no file by itself.
        if isinstance(error, OSError) and error.errno and error.filename in (None, partial):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, whatever it held."""
    with atomic_write(path) as file:
        file.write(data)


def check_writable(path: Path, is_folder: bool = False) -> None:
    """Raise the `OSError` that writing the file `path`, or into the folder `path`, would end in. Makes nothing."""
    if _is_stream(path) and not is_folder:
        return
    target = Path(os.path.realpath(path))
    try:
        if not is_folder and target.is_dir():
            raise OSError(errno.EISDIR, "Is a folder")
        if not is_folder and target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "The file is read-only")
        nearest = next(filter(Path.exists, [target, *target.parents][not is_folder :]))
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written into, never replaced."""
    return path.is_fifo() or path.is_char_device()


def write_output(path: Path, data: bytes, warn: bool = True) -> Path | None:
    """Write `data` to `path`. A different file that was there is set aside, and its new path is returned.

    That is logged as a warning, unless `warn` is false and the caller says so itself.
    """
    if _is_stream(path):
        path.write_bytes(data)
        return None
    path = path.resolve() if path.is_symlink() else path
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        path.touch()  # or `make` would take it for stale
        return None
    check_writable(path)
    with atomic_write(path) as file:
        file.write(data)
        file.flush()  # the old file moves only once the disk has taken the new one
        os.fsync(file.fileno())
        if not path.exists():
            return None
        with suppress(PermissionError):  # not every file system has modes
            shutil.copymode(path, file.name)
        kept = set_aside(path)
    if warn:
        _log.warning("%s: %s", path, kept_remark(path, kept))
    return kept


def set_aside(path: Path) -> Path:
    """Rename `path` to NAME.1.bak, NAME.2.bak and so on, which no command takes for an input. Returns that path."""
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    free = next(name for name in names if not name.exists() or filecmp.cmp(name, path, shallow=False))
    return path.replace(free)


def kept_remark(path: Path, kept: Path) -> str:
    """What the user is told when `path` was set aside as `kept`."""
    return f"the earlier {path.name} is kept as {kept}"


def sealed(page: bytes) -> bytes:
    """HTML or Markdown with its own checksum in a last comment, by which `is_sealed` knows it as unedited."""
    return page + f"<!-- sha256 {hashlib.sha256(page).hexdigest()} -->\n".encode()


def is_sealed(page: bytes) -> bool:
    """Whether `page` is just as `sealed` gave it."""
    return page == sealed(page[: page.rfind(b"<!--")])


def _has_checksum(path: Path, checksum: str | None) -> bool:
    return path.is_file() and file_checksum(path) == checksum


class OutputFolder:
    """A folder of results, which a later run replaces. Make it before the work: it checks that it can be written.

    It lists the checksums of what it writes. Any other file in the way is set aside, with a warning.
    """

    def __init__(self, path: Path) -> None:
        check_writable(path, is_folder=True)
        self.path = path

    def write(self, name: str, content: bytes | str) -> Path:
        """Write the file `name`, which may lie in a subfolder, and return its path. Text is written as UTF-8."""
        self.write_all([(name, content)])
        return self.path / name

    def write_all(self, files: Iterable[tuple[str, bytes | str]]) -> None:
        """As `write` for each name and content. The list of checksums is rewritten once, however many they are."""
        checksums = self._checksums()
        try:
            for name, content in files:
                path = self.path / name
                data = content.encode(errors="replace") if isinstance(content, str) else content
                (write_atomically if _has_checksum(path, checksums.get(name)) else write_output)(path, data)
                checksums[name] = hashlib.sha256(data).hexdigest()
        finally:
            if checksums:
                lines = (f"{checksum}  {file}\n" for file, checksum in sorted(checksums.items()))
                write_atomically(self.path / CHECKSUMS, "".join(lines).encode())

    def write_json(self, name: str, value: object) -> Path:
        """As `write`, for `value` as indented JSON."""
        return self.write(name, json.dumps(value, indent=2) + "\n")

    def write_json_lines(self, name: str, values: Iterable[object]) -> Path:
        """As `write`, with one line of JSON for each of `values`."""
        return self.write(name, "".join(json.dumps(value) + "\n" for value in values))

    def write_metrics(self, runs: Any) -> None:
        """Write each of the named `runs` as metrics/NAME.json, since `dvc metrics show` gives each file a row."""
        self.write_all((f"metrics/{name}.json", json.dumps(figures)) for name, figures in runs.items())

    def remove(self, *names: str) -> None:
        """Delete results of an earlier run. A file that is not one is set aside."""
        checksums = self._checksums()
        for name in names:
            if _has_checksum(path := self.path / name, checksums.get(name)):
                path.unlink()
            elif path.exists():
                _log.warning("%s: %s", path, kept_remark(path, set_aside(path)))

    def _checksums(self) -> dict[str, str]:
        """The checksum of each result, by its name. Their file is in the format of `sha256sum`."""
        listing = self.path / CHECKSUMS
        lines = listing.read_text("utf-8", "replace").splitlines() if listing.exists() else []
        return {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
