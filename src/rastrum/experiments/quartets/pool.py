"""Which quartets are engraved, the one pool of systems for all tokenizations (the paper's 3.3), and its splits."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow.parquet as pq
from tqdm import tqdm

from rastrum.corpus.schema import MANIFEST, SPLITS, Corpus, Row, read_rows, row_labels
from rastrum.corpus.sources.fetch import fetch_source
from rastrum.corpus.sources.starter import copy_starter
from rastrum.corpus.storage import Folder
from rastrum.corpus.writer import ShardWriter, commit, prune_shards, writing_corpus
from rastrum.digests import uniform
from rastrum.errors import RastrumError, naming
from rastrum.experiments.grids import markdown_table
from rastrum.experiments.quartets.grid import ENCODINGS, KINDS, TOKENIZATIONS, Kind, QuartetParams, spread
from rastrum.outputs import OutputFolder
from rastrum.tokenization.schemes import SCHEMES
from rastrum.tokenization.tokenizer import Tokenizer

# A short movement from each of eight quartets that are installed with music21.
_STARTER = [
    "beethoven/opus18no1/movement3.mxl",
    "haydn/opus1no1/movement2.mxl",
    "haydn/opus74no1/movement3.mxl",
    "mozart/k80/movement3.mxl",
    "mozart/k155/movement2.mxl",
    "mozart/k156/movement4.mxl",
    "mozart/k458/movement2.mxl",
    "schumann_robert/opus41no1/movement2.mxl",
]


HELD_OUT, TOO_HIGH = "held out of training", "too high"

_STAFF_SPACE = 4.5  # pixels: the paper's staves are 18 high
_SPACES_AROUND = 8  # for ledger lines and marks, above and below together
_VERSION = re.compile(r"_(cleaned|scanned|synthetic)$")  # how OSSQ-OMR tells one quartet's files apart

POOL_REPORT = "pool.md"


class Candidate(NamedTuple):
    kind: Kind
    shard: Path
    place: int  # its row in the shard
    work: str
    faults: list[str]  # empty for a system of the pool


def gather_scores(folder: Path, params: QuartetParams) -> None:
    """Download OpenScore's quartets, or copy the starter movements."""
    if params.size == "small":
        copy_starter(folder, {"quartets": _STARTER})
    else:
        fetch_source("openscore-quartets", folder)


def _lost_in(encoding: str) -> str:
    return f"lost in {encoding}"


def list_candidates(corpora: Sequence[tuple[Kind, Corpus]], params: QuartetParams) -> list[Candidate]:
    """Every system of `corpora`, with each reason for leaving it out."""
    shards = [(kind, shard) for kind, corpus in corpora for shard in corpus.shards()]
    # These only measure lengths. A run learns its own tokenizer, from its train split.
    tokenizers = {
        name: Tokenizer.train(_labels([shard for _, shard in shards], kind.encoding), kind.params)
        for name, kind in tqdm(TOKENIZATIONS.items(), "Learning tokenizers")
    }
    works = _joined_works(corpora)
    held_out = {
        works[row["work_id"]]
        for _, corpus in corpora
        if corpus.manifest.get("held_out_scores")
        for row in corpus.rows("test", ["work_id"])
    }
    candidates = []
    for kind, shard in tqdm(shards, "Measuring", unit=" shards"):
        for place, row in enumerate(read_rows([shard], ["work_id", "staff_space", "staves", *ENCODINGS])):
            work = works[row["work_id"]]
            faults = [HELD_OUT] * (work in held_out) + list(_faults(row, tokenizers, params))
            candidates.append(Candidate(kind, shard, place, work, faults))
    return candidates


def _labels(shards: Sequence[Path], encoding: str) -> Iterator[str]:
    return filter(None, (row[encoding] for row in read_rows(shards, [encoding])))


def _faults(row: Row, tokenizers: dict[str, Tokenizer], params: QuartetParams) -> Iterator[str]:
    yield from (_lost_in(encoding) for encoding in ENCODINGS if row[encoding] is None)
    spaces = (row["staves"][-1]["box"][3] - row["staves"][0]["box"][1]) / row["staff_space"]
    if (spaces + _SPACES_AROUND) * _STAFF_SPACE > params.max_height:
        yield TOO_HIGH
    for name, tokenizer in tokenizers.items():
        if any(
            _length(tokenizer, label) > params.cap(name, unit)
            for unit in TOKENIZATIONS[name].caps
            for label in row_labels(row, tokenizer.encoding, unit) or ()
        ):
            yield f"too long in {name}"


def _length(tokenizer: Tokenizer, label: str) -> int:
    split = SCHEMES[tokenizer.params.scheme].split
    return len(split(label) if split else tokenizer.encode(label))


def _joined_works(corpora: Sequence[tuple[Kind, Corpus]]) -> dict[str, str]:
    """For each `work_id`, that of its group. A scan joins every engraved score whose file has its name."""
    names: dict[Kind, dict[str, set[str]]] = {kind: {} for kind in KINDS}
    groups: dict[str, set[str]] = {}
    for kind, corpus in corpora:
        for row in corpus.rows(columns=["score_id", "work_id"]):
            stem = _VERSION.sub("", PurePosixPath(row["score_id"]).stem)
            names[kind].setdefault(stem, set()).add(row["work_id"])
            groups.setdefault(row["work_id"], {row["work_id"]})
    for stem, works in names["scanned"].items():
        joined = set().union(*(groups[work] for work in works | names["synthetic"].get(stem, set())))
        groups |= dict.fromkeys(joined, joined)
    return {work: min(group) for work, group in groups.items()}


def draw_splits(pool: Sequence[Candidate], params: QuartetParams) -> list[dict[str, str]]:
    """For each random split, every work's part: train, validation or test. No two test sets share a work."""
    systems = Counter(system.work for system in pool)
    scanned = Counter(system.work for system in pool if system.kind == "scanned")
    least = max(3, params.splits + 1)
    if len(systems) < least:
        raise RastrumError(f"{params.splits} splits need {least} works, but the pool has {len(systems)}")
    folds: list[list[str]] = [[] for _ in range(min(params.folds, len(systems)))]
    # Each work goes to the lightest fold. Those with scans go first, so that every test set has some.
    for work in sorted(systems, key=lambda work: (work not in scanned, uniform("fold", params.seed, work))):
        weights = scanned if work in scanned else systems
        min(folds, key=lambda fold: sum(weights[member] for member in fold)).append(work)
    return [
        dict.fromkeys(systems, "train")
        | dict.fromkeys(folds[(split + params.splits) % len(folds)], "validation")
        | dict.fromkeys(folds[split], "test")
        for split in range(params.splits)
    ]


def split_folder(pool: Path, split: int) -> Path:
    return pool / f"split-{split}"


def make_pool(
    synthetic: Path, output: Path, params: QuartetParams | None = None, scanned: Sequence[Path] = ()
) -> str:
    """Write a corpus for each split in the folder `output`, and return the report that is written beside them.

    The corpora's own splits are not used, but works that their build held out stay out.
    """
    params = params or QuartetParams.model_validate({})
    corpora: list[tuple[Kind, Corpus]] = [("synthetic", Corpus(synthetic))]
    corpora += [("scanned", Corpus(folder)) for folder in scanned]
    for _, corpus in corpora:
        for encoding in ENCODINGS:
            corpus.require(encoding)
        if corpus.folder.resolve().parent == output.resolve() and corpus.folder.name.startswith("split-"):
            raise RastrumError(f"{corpus.folder}: it is an input, so it is not overwritten")
    results = OutputFolder(output)
    candidates = list_candidates(corpora, params)
    with naming(str(synthetic)):
        splits = draw_splits([system for system in candidates if not system.faults], params)
    paths = [split_folder(output, number + 1) for number in range(len(splits))]
    with ExitStack() as stack:
        folders = [
            stack.enter_context(writing_corpus(path, "derived"))
            for path in dict.fromkeys([*paths, *output.glob("split-*")])
        ]
        listings = _write_shards(candidates, splits, folders)
        # The earlier splits stay until the new shards are on the disk, and are never mixed with the new splits.
        for folder in folders:
            folder.remove(MANIFEST)
        kept = {"kept": sum(not system.faults for system in candidates), "lost": {}}
        for folder, files in zip(folders, listings, strict=False):
            commit(folder, {"encodings": dict.fromkeys(ENCODINGS, kept), "files": files})
        for folder in folders[len(splits) :]:
            prune_shards(folder, ())
    report = pool_report(candidates, splits)
    results.write(POOL_REPORT, report)
    return report


def _write_shards(
    candidates: Sequence[Candidate], splits: Sequence[dict[str, str]], folders: Sequence[Folder]
) -> list[dict[str, Any]]:
    """Return each split's files. One holds one work, so it is stored once, and linked into the other splits."""
    places: dict[tuple[Path, Kind], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for system in candidates:
        if not system.faults:
            places[system.shard, system.kind][system.work].append(system.place)
    listings: list[dict[str, Any]] = [{} for _ in splits]
    for (shard, kind), works in tqdm(places.items(), "Writing", unit=" shards"):
        table = pq.read_table(shard)
        for work, rows in works.items():
            with ShardWriter(folders[0], splits[0][work], table.schema) as writer:
                writer.add_table(table.take(rows))
            ((first, facts),) = writer.files.items()
            for folder, split, files in zip(folders, splits, listings, strict=False):
                name = first.replace(splits[0][work], split[work])
                files[name] = facts | {"kind": kind, "split": split[work]}
                if folder is not folders[0]:
                    folder.remove(name)  # an earlier pool's, with the same contents
                    (link := Path(folder.path(name))).parent.mkdir(exist_ok=True)
                    link.hardlink_to(folders[0].path(first))
    return listings


def pool_report(candidates: Sequence[Candidate], splits: Sequence[dict[str, str]]) -> str:
    """The paper's Tables 2 and 3: the `candidates` that are left out, by reason, and the sizes of the `splits`."""
    totals = Counter(system.kind for system in candidates)
    faults = Counter((system.kind, fault) for system in candidates for fault in system.faults)
    pool = Counter((system.kind, system.work) for system in candidates if not system.faults)
    kinds = [kind for kind in KINDS if totals[kind]]
    losses = list(map(_lost_in, ENCODINGS))

    def share(count: int, total: int) -> str:
        return f"{count:,} ({count / total:.2%})"

    def size(places: dict[str, str], part: str, kind: str) -> int:
        return sum(count for (of, work), count in pool.items() if (of, places[work]) == (kind, part))

    reasons = [*losses, *sorted({fault for _, fault in faults} - set(losses))]
    left_out = [
        [reason, *(share(faults[kind, reason], totals[kind]) for kind in kinds)] for reason in reasons
    ]
    kept = [share(sum(size(splits[0], part, kind) for part in SPLITS), totals[kind]) for kind in kinds]
    filters = [["all", *(f"{totals[kind]:,}" for kind in kinds)], *left_out, ["in the pool", *kept]]
    sizes = [
        [part, *(str(spread([size(places, part, kind) for places in splits])) for kind in kinds)]
        for part in SPLITS
    ]
    return (
        f"Systems, and why some are left out. One may be counted under several reasons.\n\n"
        f"{markdown_table(['Systems', *kinds], filters)}\n"
        f"Systems in a split: mean (standard deviation) over {len(splits)} splits of {len(splits[0])} works.\n\n"
        f"{markdown_table(['Part', *kinds], sizes)}"
    )
