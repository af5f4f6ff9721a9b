"""Copies a verified corpus to a folder, an fsspec URL or a Hugging Face dataset."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from tqdm import tqdm

from rastrum.corpus.card import CARD_MARK
from rastrum.corpus.manifest import verified_manifest
from rastrum.corpus.rights import reserves_rights
from rastrum.corpus.schema import CARD, REJECTS, read_columns
from rastrum.corpus.storage import Folder
from rastrum.corpus.writer import (
    ScoreIds,
    check_related,
    check_replaceable,
    claim,
    commit,
    description_files,
    is_leftover,
    shard_names,
)
from rastrum.errors import RastrumError, one_line
from rastrum.notation.notices import commented_notices

_HUB = "hf://"
_FILES_PER_COMMIT = 50

_Terms = dict[tuple[str, str], tuple[str, str]]  # licence and notice, by score_id and work_id


def publish_corpus(
    folder: str | Path, target: str, public: bool = False, replace: bool = False, allow_reserved: bool = False
) -> int:
    """Copy the corpus in `folder` to `target`, and return how many shards it did not have yet.

    The card and manifest go last, and only then are the shards of an earlier version deleted. A corpus of
    other scores in the target is refused unless `replace`. Scores that reserve their rights need
    `allow_reserved`.
    """
    corpus = Folder(folder)
    manifest = verified_manifest(corpus)
    terms = _score_terms(corpus, manifest)
    if not allow_reserved:
        _check_rights(corpus, terms)
    if target.startswith(_HUB):
        return _to_hub(corpus, manifest, target, public, None if replace else terms.keys())
    return _to_folder(corpus, manifest, Folder(target), terms.keys(), replace)


def _score_terms(corpus: Folder, manifest: dict[str, Any]) -> _Terms:
    terms: _Terms = {}
    for name in manifest["files"]:
        if name.startswith("data/"):
            columns = ["score_id", "work_id", "licence", "notice", "heading"]
            for row in read_columns(corpus.open(name), columns).to_pylist():
                score = row["score_id"], row["work_id"]
                # Shards without the column may still show a notice in the composer's place.
                notice = row.get("notice", "; ".join(commented_notices(row["heading"] or "")))
                if notice or score not in terms:
                    terms[score] = row["licence"] or "", notice or ""
    return terms


def _check_rights(corpus: Folder, terms: _Terms) -> None:
    if reserved := sorted(score for score, own in terms.items() if reserves_rights(*own)):
        licence, notice = terms[reserved[0]]
        raise RastrumError(
            f"{corpus}: not published, since rights are reserved in {len(reserved):,} of its {len(terms):,} scores, "
            f'such as {reserved[0][0]} ("{one_line(notice or licence, 200)}"); '
            "build it without them, or give --allow-reserved if you may publish them"
        )


def _to_folder(
    corpus: Folder, manifest: dict[str, Any], target: Folder, scores: ScoreIds, replace: bool
) -> int:
    if target.system == corpus.system and Path(target.root).resolve() == Path(corpus.root).resolve():
        raise RastrumError(f"{target}: the corpus itself; name another folder")
    check_replaceable(target)
    claim(target, scores, replace=replace)
    sent = 0
    for name, file in tqdm(manifest["files"].items(), desc="Publishing", unit=" files"):
        if target.sha256(name) != file["sha256"]:
            with corpus.open(name) as shard, target.writing(name) as copy:
                shutil.copyfileobj(shard, copy, 2**22)
            sent += 1
    commit(target, manifest, corpus.read(REJECTS))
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


def _to_hub(
    corpus: Folder, manifest: dict[str, Any], target: str, public: bool, scores: ScoreIds | None
) -> int:
    """Upload to a Hugging Face dataset. Without `scores`, whatever corpus is there is replaced."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile

    repository = target.removeprefix(_HUB).removeprefix("datasets/").strip("/")
    if repository.count("/") != 1:
        raise RastrumError(f"{target}: a Hugging Face dataset is named hf://datasets/OWNER/NAME")
    hub = HfApi()

    def push(operations: list[CommitOperationAdd | CommitOperationDelete], message: str) -> None:
        hub.create_commit(repository, operations, commit_message=message, repo_type="dataset")

    def download(name: str) -> IO[bytes]:
        return Path(hub.hf_hub_download(repository, name, repo_type="dataset")).open("rb")

    try:
        hub.create_repo(repository, repo_type="dataset", private=not public, exist_ok=True)
        tree = hub.list_repo_tree(repository, recursive=True, repo_type="dataset")
        there = {file.path: file.lfs and file.lfs.sha256 for file in tree if isinstance(file, RepoFile)}
        if CARD in there:
            with download(CARD) as file:
                card = file.read().decode(errors="replace")
            # The Hub's own first card is only a header.
            if CARD_MARK not in card and card.split("---", 2)[-1].strip():
                raise RastrumError(f"{target}/{CARD}: not Rastrum's, and would be replaced")
        kept = shard_names(manifest)
        stale = [name for name in there if name.startswith(("data/", "pages/")) and is_leftover(name, kept)]
        if stale and scores is not None:
            check_related(target, list(there), download, scores)
        names = [name for name, file in manifest["files"].items() if there.get(name) != file["sha256"]]
        for start in range(0, len(names), _FILES_PER_COMMIT):
            batch = names[start : start + _FILES_PER_COMMIT]
            with _on_disk(corpus, batch) as paths:
                push(list(map(CommitOperationAdd, batch, paths)), "Add shards")
        files = description_files(corpus, manifest, corpus.read(REJECTS))
        described = [CommitOperationAdd(*file) for file in files.items()]
        push([*described, *map(CommitOperationDelete, stale)], "Describe the corpus")
    except RastrumError:
        raise
    except Exception as error:  # its HTTP library, and so its exceptions, change between versions
        raise RastrumError(f"{target}: {one_line(error)}") from error
    return len(names)
