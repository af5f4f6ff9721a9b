"""Copies a verified corpus to a folder, an fsspec URL or a Hugging Face dataset."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from rastrum.corpus.card import render_card
from rastrum.corpus.output import CARD_MARK, check_replaceable, is_stale, prune_shards
from rastrum.corpus.schema import CARD, MANIFEST, REJECTS
from rastrum.corpus.storage import Folder
from rastrum.corpus.verify import verified_manifest
from rastrum.errors import RastrumError, one_line

_HUB = "hf://"
_FILES_PER_COMMIT = 50


def publish_corpus(folder: str | Path, target: str, public: bool = False) -> int:
    """Return how many shards were sent. Those that the target already has are not sent again.

    The card and manifest go last, and only then are the shards of an earlier version deleted.
    """
    corpus = Folder(folder)
    manifest = verified_manifest(corpus)
    if target.startswith(_HUB):
        return _to_hub(corpus, manifest, target, public)
    return _to_folder(corpus, manifest, Folder(target))


def _descriptions(corpus: Folder, manifest: dict[str, Any]) -> dict[str, bytes]:
    copied = {name: corpus.read(name) for name in (REJECTS, MANIFEST)}
    return {CARD: render_card(manifest).encode()} | copied


def _shard_names(manifest: dict[str, Any]) -> set[str]:
    return {PurePosixPath(name).stem for name in manifest["files"]}


def _to_folder(corpus: Folder, manifest: dict[str, Any], target: Folder) -> int:
    if target.system == corpus.system and Path(target.root).resolve() == Path(corpus.root).resolve():
        raise RastrumError(f"{target}: the corpus itself; name another folder")
    check_replaceable(target)
    sent = 0
    for name, file in tqdm(manifest["files"].items(), desc="Publishing", unit=" files"):
        if target.sha256(name) != file["sha256"]:
            with corpus.open(name) as shard, target.writing(name) as copy:
                shutil.copyfileobj(shard, copy, 2**22)
            sent += 1
    for name, data in _descriptions(corpus, manifest).items():
        target.write(name, data)
    prune_shards(target, _shard_names(manifest))
    return sent


@contextmanager
def _on_disk(corpus: Folder, names: list[str]) -> Iterator[list[str]]:
    paths = list(map(corpus.path, names))
    if corpus.is_local:
        yield paths
        return
    with TemporaryDirectory() as scratch:
        copies = [f"{scratch}/{number}" for number in range(len(names))]
        corpus.system.get(paths, copies)
        yield copies


def _to_hub(corpus: Folder, manifest: dict[str, Any], target: str, public: bool) -> int:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile

    repository = target.removeprefix(_HUB).removeprefix("datasets/").strip("/")
    if repository.count("/") != 1:
        raise RastrumError(f"{target}: a Hugging Face dataset is named hf://datasets/OWNER/NAME")
    hub = HfApi()

    def commit(operations: list[CommitOperationAdd | CommitOperationDelete], message: str) -> None:
        hub.create_commit(repository, operations, commit_message=message, repo_type="dataset")

    try:
        hub.create_repo(repository, repo_type="dataset", private=not public, exist_ok=True)
        tree = hub.list_repo_tree(repository, recursive=True, repo_type="dataset")
        there = {file.path: file.lfs and file.lfs.sha256 for file in tree if isinstance(file, RepoFile)}
        if CARD in there:
            card = Path(hub.hf_hub_download(repository, CARD, repo_type="dataset")).read_text(
                errors="replace"
            )
            # The Hub's own first card is only a header.
            if CARD_MARK not in card and card.split("---", 2)[-1].strip():
                raise RastrumError(f"{target}/{CARD}: not Rastrum's, and would be replaced")
        names = [name for name, file in manifest["files"].items() if there.get(name) != file["sha256"]]
        for start in range(0, len(names), _FILES_PER_COMMIT):
            batch = names[start : start + _FILES_PER_COMMIT]
            with _on_disk(corpus, batch) as paths:
                commit(list(map(CommitOperationAdd, batch, paths)), "Add shards")
        kept = _shard_names(manifest)
        stale = [name for name in there if name.startswith(("data/", "pages/")) and is_stale(name, kept)]
        described = [CommitOperationAdd(name, data) for name, data in _descriptions(corpus, manifest).items()]
        commit([*described, *map(CommitOperationDelete, stale)], "Describe the corpus")
    except RastrumError:
        raise
    except Exception as error:  # its HTTP library, and so its exceptions, change between versions
        raise RastrumError(f"{target}: {one_line(error)}") from error
    return len(names)
