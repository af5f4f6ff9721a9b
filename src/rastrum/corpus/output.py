"""Sharing a corpus folder: its lock, its rejects, and which of its files are ours to replace or delete."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from rastrum.corpus.records import Rejected
from rastrum.corpus.schema import CARD, MANIFEST, REJECTS, SPLITS, parse_manifest
from rastrum.corpus.storage import Folder
from rastrum.errors import RastrumError
from rastrum.outputs import check_writable

WORK = ".work"
RECEIPTS = f"{WORK}/receipts"
CARD_MARK = "<!-- Written by Rastrum, which replaces this file on every build. -->"

_SHARD = re.compile(rf".*/({'|'.join(SPLITS)})-[0-9a-f]{{16}}\.(parquet|json)")
_HALF_WRITTEN = re.compile(r"(.*/)?\.[^/]+\.[0-9a-f]{32}\.partial")


def check_replaceable(corpus: Folder) -> None:
    """Refuse a folder in which a file of one of our fixed names is someone else's."""
    if corpus.system.isfile(corpus.root):
        raise RastrumError(f"{corpus}: a file, not a folder")
    if corpus.is_local:
        check_writable(Path(corpus.root), is_folder=True)
    foreign = []
    if corpus.exists(CARD) and CARD_MARK.encode() not in corpus.read(CARD):
        foreign.append(CARD)
    if corpus.exists(MANIFEST):
        if "files" not in parse_manifest(corpus.read(MANIFEST), f"{corpus}/{MANIFEST}"):
            foreign.append(MANIFEST)
    elif corpus.exists(REJECTS) and not corpus.exists(WORK) and not corpus.exists(CARD):
        foreign.append(REJECTS)
    if foreign:
        raise RastrumError(
            f"{corpus}/{foreign[0]}: not Rastrum's, and would be replaced; name another folder"
        )


def is_shard(name: str) -> bool:
    """Whether a file is named as our shards and their receipts are."""
    return _SHARD.fullmatch(name) is not None


def is_stale(name: str, kept: Collection[str]) -> bool:
    """`kept` names shards without folder or suffix."""
    return bool(_HALF_WRITTEN.fullmatch(name) or (is_shard(name) and PurePosixPath(name).stem not in kept))


def prune_shards(corpus: Folder, kept: Collection[str]) -> None:
    for inside in (RECEIPTS, "data", "pages", ""):
        for name in corpus.names(inside):
            if is_stale(name, kept):
                corpus.remove(name)


@contextmanager
def locked(corpus: Folder) -> Iterator[None]:
    if not corpus.is_local:
        yield
        return
    try:
        lock = FileLock(corpus.path(f"{WORK}/lock")).acquire(blocking=False)
    except Timeout as error:
        raise RastrumError(f"{corpus}: another build is writing there") from error
    with lock:
        yield


def reject_lines(rejects: Iterable[Rejected]) -> bytes:
    """The contents of rejects.jsonl."""
    ordered = sorted(rejects, key=lambda reject: reject.source)
    return "".join(json.dumps(reject._asdict()) + "\n" for reject in ordered).encode()
