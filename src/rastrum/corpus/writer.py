"""Writing a corpus. It replaces only its own earlier version, only once it is whole, and nobody else's file."""

import hashlib
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from rastrum.corpus.card import CARD_MARK, render_card
from rastrum.corpus.records import Rejected
from rastrum.corpus.schema import (
    CARD,
    FORMAT_VERSION,
    MANIFEST,
    REJECTS,
    SPLITS,
    Row,
    parse_manifest,
    read_columns,
)
from rastrum.corpus.storage import Folder
from rastrum.digests import digest
from rastrum.errors import RastrumError
from rastrum.outputs import check_writable, is_sealed

WORK = ".work"
RECEIPTS = f"{WORK}/receipts"  # a build's records of its finished shards
ROW_GROUP = 100  # what a reader must hold at once, and what the Hugging Face viewer advises for pictures

CorpusKind = Literal["engraved", "scans", "derived"]  # the last is an experiment's copy of another's rows
ScoreIds = Collection[tuple[str, str]]  # each a score_id with its work_id

_KIND_NAMES = {
    "engraved": "an engraved corpus",
    "scans": "a corpus of scans",
    "derived": "an experiment's corpus",
}
_INPUTS = f"{WORK}/inputs.json"
_SAMPLED_SHARDS = 8
_SHARD = re.compile(rf".*/({'|'.join(SPLITS)})-[0-9a-f]{{16}}\.(parquet|json)")
_HALF_WRITTEN = re.compile(r"(.*/)?\.[^/]+\.[0-9a-f]{32}\.partial")


class ShardWriter:
    """Rows of one split, as a Parquet file that `corpus` gets when the block ends well.

    `files` then has its entry for the manifest. Without rows there is no file, since `datasets` cannot open an
    empty one. The file is named by `key`, or else by its checksum, so it never replaces another.
    """

    def __init__(
        self,
        corpus: Folder,
        split: str,
        schema: Any,
        key: str = "",
        folder: str = "data",
        group: int = ROW_GROUP,
    ) -> None:
        self.count = 0
        self.files: dict[str, dict[str, Any]] = {}
        self._corpus, self._split, self._schema = corpus, split, schema
        self._key, self._folder, self._group = key, folder, group
        self._waiting: list[Row] = []

    def __enter__(self) -> "ShardWriter":
        self._spool = tempfile.TemporaryFile()
        self._parquet = pq.ParquetWriter(self._spool, self._schema, compression="zstd")
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._spool:
            with self._parquet:
                if failure or not self.count:
                    return
                self._flush()
            size = self._spool.tell()
            self._spool.seek(0)
            checksum = hashlib.file_digest(self._spool, "sha256").hexdigest()
            name = f"{self._folder}/{self._split}-{self._key or checksum[:16]}.parquet"
            self._spool.seek(0)
            with self._corpus.writing(name) as file:
                shutil.copyfileobj(self._spool, file)
        self.files[name] = {"split": self._split, "rows": self.count, "bytes": size, "sha256": checksum}

    def add(self, rows: Iterable[Row]) -> None:
        """Append rows. Keys that the schema lacks are left out."""
        for row in rows:
            self.count += 1
            self._waiting.append(row)
            if len(self._waiting) == self._group:
                self._flush()

    def add_table(self, table: Any) -> None:
        """Append the rows of an Arrow table."""
        self._flush()
        self.count += len(table)
        self._parquet.write_table(table, self._group)

    def _flush(self) -> None:
        if self._waiting:
            self._parquet.write_table(pa.Table.from_pylist(self._waiting, self._schema))
            self._waiting = []


@contextmanager
def writing_corpus(url: str | Path, kind: CorpusKind) -> Iterator[Folder]:
    """Give the folder or fsspec `url`, locked, to write shards into and then to `commit`.

    It is refused if it holds a corpus of another `kind`, or a file of someone else's in the place of ours.
    """
    corpus = Folder(url)
    check_replaceable(corpus)
    if (held := _kind(corpus)) and held != kind:
        raise RastrumError(f"{corpus}: {_KIND_NAMES[held]}, which would be replaced; name another folder")
    with ExitStack() as stack:
        try:
            if corpus.is_local:
                stack.enter_context(FileLock(corpus.path(f"{WORK}/lock")).acquire(blocking=False))
        except Timeout as error:
            raise RastrumError(f"{corpus}: another build is writing there") from error
        yield corpus


def claim(corpus: Folder, scores: ScoreIds, inputs: Iterable[str | Path] = (), replace: bool = False) -> None:
    """Refuse a folder that holds a corpus unrelated to the new `scores`, unless `replace`.

    A corpus that was made from one of the same `inputs` (paths or URLs) is related, whatever they held then.
    """
    # Relative, so that a project can be moved.
    keys = {
        digest(str(name) if "://" in str(name) else os.path.relpath(name, corpus.root)) for name in inputs
    }
    if not replace and keys.isdisjoint(corpus.read_json(_INPUTS) or ()):
        check_related(str(corpus), corpus.names("data"), corpus.open, scores)
    if keys:
        corpus.write_json(_INPUTS, sorted(keys))
    else:
        corpus.remove(_INPUTS)


def check_related(
    target: str, names: Sequence[str], opening: Callable[[str], IO[bytes]], scores: ScoreIds
) -> None:
    """Refuse unless half of the scores that `target` holds are among the new `scores`.

    `names` are its files, and `opening` opens one. A few shards suffice, since each is a mix of the sources.
    """
    shards = sorted(name for name in names if name.startswith("data/") and _SHARD.fullmatch(name))
    held: set[tuple[str, str]] = set()
    for name in shards[:: 1 + len(shards) // _SAMPLED_SHARDS]:
        with suppress(pa.ArrowInvalid):
            rows = read_columns(opening(name), ["score_id", "work_id"]).to_pylist()
            held.update((row["score_id"], row["work_id"]) for row in rows)
    others = held.difference(scores)
    if 2 * len(others) > len(held):
        raise RastrumError(
            f"{target}: it holds a corpus of other scores, such as {min(others)[0]}; "
            "name another place, or give --replace to delete that corpus"
        )


def commit(
    corpus: Folder, manifest: dict[str, Any], rejects: bytes | None = None, kept: Collection[str] = ()
) -> dict[str, Any]:
    """Make the shards under `manifest["files"]` the folder's corpus, and return the manifest as it is stored.

    With `rejects`, the contents of rejects.jsonl, the corpus also gets a card. All other shards are then deleted,
    but for those that `kept` names without folder or suffix.
    """
    manifest = {"format_version": FORMAT_VERSION} | manifest
    files = description_files(corpus, manifest, rejects)
    if CARD in files and corpus.exists(CARD) and not is_sealed(card := corpus.read(CARD)):
        name = next(name for number in count(1) if not corpus.exists(name := f"{CARD}.{number}.bak"))
        corpus.write(name, card)
        logging.getLogger(__name__).warning("%s: the earlier %s is kept as %s", corpus, CARD, name)
    # All are on the disk before the first takes its place, so a full disk spoils nothing.
    with ExitStack() as stack:
        for name in reversed(files):
            file = stack.enter_context(corpus.writing(name))
            file.write(files[name])
            file.flush()
    prune_shards(corpus, {*kept, *shard_names(manifest)})
    return manifest


def description_files(corpus: Folder, manifest: dict[str, Any], rejects: bytes | None) -> dict[str, bytes]:
    """The files that make the shards in `corpus` a corpus, by name, in the order of writing."""
    files = {}
    if rejects is not None:
        manifest["rejects_sha256"] = hashlib.sha256(rejects).hexdigest()
        files = {CARD: render_card(corpus, manifest), REJECTS: rejects}
    return files | {MANIFEST: json.dumps(manifest, indent=1).encode() + b"\n"}


def reject_lines(rejects: Iterable[Rejected]) -> bytes:
    """The contents of rejects.jsonl."""
    ordered = sorted(rejects, key=lambda reject: reject.source)
    return "".join(json.dumps(reject._asdict()) + "\n" for reject in ordered).encode()


def shard_names(manifest: dict[str, Any]) -> set[str]:
    """The names of a manifest's shards, without folder or suffix."""
    return {PurePosixPath(name).stem for name in manifest["files"]}


def is_leftover(name: str, kept: Collection[str]) -> bool:
    """Whether a file is half written, or is named like our shards and receipts without being one of `kept`."""
    return bool(
        _HALF_WRITTEN.fullmatch(name) or (_SHARD.fullmatch(name) and PurePosixPath(name).stem not in kept)
    )


def prune_shards(corpus: Folder, kept: Collection[str]) -> None:
    """Delete the files of `corpus` for which `is_leftover` holds."""
    for inside in (RECEIPTS, "data", "pages", ""):
        for name in corpus.names(inside):
            if is_leftover(name, kept):
                corpus.remove(name)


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


def _kind(corpus: Folder) -> CorpusKind | None:
    manifest = corpus.read_json(MANIFEST) or {}
    if "paired" in manifest:
        return "scans"
    if "sources" in manifest or corpus.exists(RECEIPTS):
        return "engraved"
    return "derived" if manifest else None
