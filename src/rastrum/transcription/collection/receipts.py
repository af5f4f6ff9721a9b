"""What came of each file of a collection. It is kept in a hidden folder beside the scores."""

import fcntl
import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from rastrum.digests import digest, file_checksum
from rastrum.errors import RastrumError
from rastrum.outputs import atomic_write

FORMAT = 1
RECEIPTS = ".rastrum-receipts"


class Status(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    PARTLY_READ = "partly read"  # some of its pages could not be opened
    FAILED = "failed"
    KEPT = "kept"  # it was not read, since someone else's work lies in its score's place


@dataclass(frozen=True)
class Receipt:
    """One input of a collection. Scores and review pages are named from the collection's folder."""

    file: str  # as the user named it
    source: str  # its absolute path
    name: str  # of its score, before any splitting. No other input gets it
    status: Status = Status.WAITING
    scores: Mapping[str, str] = field(default_factory=dict)  # the checksum of each, as it was written
    reviews: list[str] = field(default_factory=list)
    pages: int = 0
    bars: int = 0
    doubtful_bars: int = 0
    unread_systems: int = 0
    failures: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # What it was read from. Without `settings`, the next run tries it again.
    stamp: str = ""  # a digest of the input's size and time
    checksum: str = ""  # of its contents
    settings: str = ""  # a digest of the weights and options

    def is_whole(self, folder: Path) -> bool:
        return all((folder / name).exists() for name in (*self.scores, *self.reviews))

    def edited(self, folder: Path, names: Sequence[str] = ()) -> list[str]:
        """Those of its scores, and of these further `names`, that hold anything but what was written for it."""
        there = (name for name in dict.fromkeys([*self.scores, *names]) if (folder / name).is_file())
        return [name for name in there if file_checksum(folder / name) != self.scores.get(name)]

    def path(self, folder: Path) -> Path:
        return folder / RECEIPTS / f"{digest(self.name)}.json"

    def store(self, folder: Path) -> "Receipt":
        with atomic_write(self.path(folder)) as file:
            file.write(json.dumps({"format": FORMAT, **vars(self)}).encode())
            file.flush()  # or after a power cut its scores would pass for someone else's
            os.fsync(file.fileno())
        return self

    def stored(self, folder: Path) -> "Receipt":
        """As the folder has it now, which another process may have changed."""
        return _load(self.path(folder)) or self


def load_receipts(folder: Path) -> list[Receipt]:
    return list(filter(None, map(_load, sorted((folder / RECEIPTS).glob("[!.]*.json"), key=str))))


def _load(path: Path) -> Receipt | None:
    """None for one that is absent or damaged."""
    try:
        values = dict(json.loads(path.read_bytes()))
        if (found := values.pop("format")) != FORMAT:
            raise RastrumError(f"{path}: receipt format {found}, but this Rastrum reads {FORMAT}")
        return Receipt(status=Status(values.pop("status")), **values)
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return None


@contextmanager
def one_run_at_a_time(folder: Path) -> Iterator[None]:
    """Two runs at once could give one name to two scores, so the second waits."""
    (folder / RECEIPTS).mkdir(parents=True, exist_ok=True)
    with (folder / RECEIPTS / "lock").open("w") as lock:
        with suppress(OSError):  # not every network file system has locks
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                logging.getLogger(__name__).warning("%s: waiting for another run that writes here", folder)
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield
