"""Shards: the plan of which scores are engraved how often and in which files, and the task that writes one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from rastrum.corpus.build_params import BuildParams
from rastrum.corpus.ingest import Catalogue, load_score
from rastrum.corpus.manifest import Tally
from rastrum.corpus.records import CatalogueEntry, Engraving, Reject, Rejected
from rastrum.corpus.rights import separate_terms
from rastrum.corpus.rows import RowJob, RowParams, ScoreRows, engrave_rows
from rastrum.corpus.schema import PAGE_SCHEMA, Row, system_schema
from rastrum.corpus.storage import Folder, ends_chunk
from rastrum.corpus.tasks import SHARED_FOLDER, TaskWorkers, check_scratch_space, failure_reason
from rastrum.corpus.works import Work, find_works
from rastrum.corpus.writer import RECEIPTS, ROW_GROUP, ShardWriter
from rastrum.digests import digest, uniform
from rastrum.engraving.recipes import Recipes
from rastrum.engraving.variants import Variant, draw_variant
from rastrum.errors import RastrumError
from rastrum.garbage import collecting_afterwards
from rastrum.subprocesses import ChildError

_USUAL_NOTES_PER_BAR = 16
_MOST_DENSITY_FACTOR = 4
_SAMPLED_PAGES_PER_SCORE = 2
_NOTES_PER_PAGE = 300

_BATCH_NOTES = 40_000  # in memory at once, however large the shard


class PlannedShard(NamedTuple):
    split: str
    engravings: list[Engraving]


@dataclass
class Plan:
    shards: list[PlannedShard] = field(default_factory=list)
    rejects: list[Rejected] = field(default_factory=list)
    held_out: int = 0  # scores that a benchmark moved to the test split
    scores: set[tuple[str, str]] = field(default_factory=set)  # score_id and work_id, also of those left out


def plan_shards(catalogue: Catalogue, params: BuildParams) -> Plan:
    """Deal the catalogue's scores into shards. The runner and the number of workers have no say in it."""
    plan = Plan()
    runs: dict[tuple[str, int], list[Engraving]] = defaultdict(list)
    for work in find_works(catalogue.entries, catalogue.listed, params):
        for engraving in _engravings(work, params, plan):
            runs[work.split, engraving.variant].append(engraving)
    everything = [engraving for run in runs.values() for engraving in run]
    target = params.shard_notes or _shard_notes(sum(engraving.cost for engraving in everything))
    page_share = _page_share(everything, params.sample_pages)
    for (split, _), run in sorted(runs.items()):
        # In hash order, every shard is a mix of the sources.
        run.sort(key=lambda engraving: uniform("order", engraving.score_id, engraving.variant))
        shard: list[Engraving] = []
        total = 0
        for engraving in run:
            sampled = uniform("pages", engraving.score_id, engraving.variant) < page_share
            shard.append(engraving._replace(pages=_SAMPLED_PAGES_PER_SCORE * sampled))
            total += engraving.cost
            if ends_chunk(engraving.score_id, engraving.cost, total, target) or engraving is run[-1]:
                plan.shards.append(PlannedShard(split, shard))
                shard, total = [], 0
    return plan


def _engravings(work: Work, params: BuildParams, plan: Plan) -> Iterator[Engraving]:
    first_with: dict[str, str] = {}
    entries = [entry for entry in work.entries if not params.sources[entry.collection].held_out]
    plan.scores.update((entry.score_id, work.work_id) for entry in entries)
    plan.held_out += len(entries) * work.held_out
    # Of duplicates, the one in the heaviest source stays.
    for entry in sorted(entries, key=lambda entry: -params.sources[entry.collection].weight):
        if (original := first_with.setdefault(entry.content, entry.score_id)) != entry.score_id:
            plan.rejects.append(Rejected(entry.score_id, "duplicate", f"the same music as {original}"))
            continue
        source = params.sources[entry.collection]
        expected = params.variants * source.weight * _density_factor(entry, work.split, params)
        count = math.floor(expected + uniform("count", params.seed, entry.score_id))
        if not count:
            plan.rejects.append(Rejected(entry.score_id, "not_sampled", f"its chance was {expected:.2g}"))
        licence, notice = separate_terms(source.licence or entry.licence, entry.rights)
        for variant in range(count):
            yield Engraving(
                score_id=entry.score_id,
                work_id=work.work_id,
                variant=variant,
                source=entry.source,
                licence=licence,
                notice=notice,
                credit=source.credit or entry.credit or entry.collection,
                bundle=entry.bundle,
                member=entry.member,
                notes=entry.notes,
                bars=entry.bars,
                title=entry.title,
                composer=entry.composer,
                simplified=entry.simplified,
            )


def _density_factor(entry: CatalogueEntry, split: str, params: BuildParams) -> float:
    if split != "train":  # figures on validation and test stay comparable between settings
        return 1
    factor: float = (entry.notes / entry.bars / _USUAL_NOTES_PER_BAR) ** params.density_power
    return min(factor, _MOST_DENSITY_FACTOR)


def _shard_notes(total: int) -> int:
    """Enough shards to keep the cores busy, each large enough to be worth an engraver's start.

    It is a power of two, so that a few more scores leave most shards as they are.
    """
    return 1 << min(max(round(math.log2(2000 * total + 1) / 2), 12), 17)


def _page_share(engravings: list[Engraving], wanted: int) -> float:
    total = sum(min(1 + e.notes // _NOTES_PER_PAGE, _SAMPLED_PAGES_PER_SCORE) for e in engravings)
    # In steps, for the same reason.
    return float(2 ** (math.floor(2 * math.log2(wanted / total)) / 2)) if wanted and total else 0


@dataclass(frozen=True)
class ShardTask:
    """Engraves a planned shard. Its receipt, written last, lists its files and what was rejected."""

    corpus: Folder
    cache: Folder
    split: str
    engravings: list[Engraving]
    recipes: Mapping[str, Recipes]  # by source
    seed: int
    rows: RowParams
    tools: str  # a digest of the code and the engravers' versions

    @cached_property
    def key(self) -> str:
        """A digest of all that decides the rows, so a shard with this key is never stale."""
        sources = sorted({engraving.collection for engraving in self.engravings})
        recipes = [self.recipes[source].model_dump(mode="json") for source in sources]
        settings = [recipes, self.seed, self.rows.model_dump(), self.tools]
        # A score's bundle also changes with its neighbours, which are nothing to this shard.
        return digest([e._replace(bundle="") for e in self.engravings], settings)

    @property
    def name(self) -> str:
        return f"{self.split}-{self.key}"

    @property
    def receipt(self) -> str:
        return f"{RECEIPTS}/{self.name}.json"

    @property
    def cost(self) -> int:
        return sum(engraving.cost for engraving in self.engravings)

    def is_finished(self) -> bool:
        """Whether an earlier build left this shard whole."""
        receipt = self.corpus.read_json(self.receipt)
        # Where most scores failed, the machine may have been at fault, and may be mended by now.
        if receipt is None or 2 * sum(map(bool, receipt["systems"].values())) < len(self.engravings):
            return False
        return all(self.corpus.sha256(name) == file["sha256"] for name, file in receipt["files"].items())

    def add_to(self, tally: Tally) -> None:
        """Count the finished shard, by its receipt."""
        receipt = self.corpus.read_json(self.receipt)
        if receipt is None:
            raise RastrumError(f"{self.corpus}/{self.receipt}: absent or damaged; {SHARED_FOLDER}")
        tally.files |= receipt["files"]
        tally.rejects += map(Rejected._make, receipt["rejects"])
        tally.lost += receipt["lost"]
        tally.changes += receipt["changes"]
        tally.built += [(self.split, e, receipt["systems"].get(e.score_id, 0)) for e in self.engravings]

    def run(self, workers: TaskWorkers) -> None:
        """Write the shard. If that costs a worker, the scores are tried singly, and the guilty left out."""
        # Engravers have their own time limit for a score. This one is for the code around them.
        seconds = 5 * self.rows.seconds + self.cost / 50
        failures: dict[str, Reject] = {}
        try:
            workers.call(self._write, failures, seconds=seconds)
        except ChildError:
            for engraving in self.engravings:
                try:
                    workers.call(self._try, engraving, seconds=5 * self.rows.seconds + engraving.cost / 50)
                except ChildError as error:
                    failures[engraving.score_id] = Reject(failure_reason(error), str(error))
            try:
                workers.call(self._write, failures, seconds=seconds)
            except ChildError as error:
                raise RastrumError(f"{self.corpus}/data/{self.name}.parquet: {error}") from error

    def _try(self, engraving: Engraving) -> None:
        list(self._engrave([engraving]))

    @collecting_afterwards()
    def _write(self, failures: Mapping[str, Reject]) -> None:
        rejects = [
            failures[e.score_id].of(e.score_id, e.variant) for e in self.engravings if e.score_id in failures
        ]
        engravings = [engraving for engraving in self.engravings if engraving.score_id not in failures]
        kept: dict[str, int] = {}
        lost: list[Row] = []
        changes: list[Row] = []
        systems = ShardWriter(self.corpus, self.split, system_schema(self.rows.encodings), self.key)
        pages = ShardWriter(self.corpus, self.split, PAGE_SCHEMA, self.key, "pages", ROW_GROUP // 5)
        with systems, pages:
            for engraving, outcome in chain.from_iterable(map(self._engrave, _batches(engravings))):
                if isinstance(outcome, Reject):
                    rejects.append(outcome.of(engraving.score_id, engraving.variant))
                    continue
                variant, result = outcome
                shared = engraving._asdict() | {"split": self.split, "style": result.style.model_dump_json()}
                shared["variations"] = variant.variations
                systems.add(shared | row for row in result.rows)
                pages.add(shared | row for row in result.pages)
                rejects += [reject.of(engraving.score_id, engraving.variant) for reject in result.rejects]
                if any(reject.system_index is None for reject in result.rejects):
                    check_scratch_space()
                kept[engraving.score_id] = len(result.rows)
                lost += (loss for row in result.rows for loss in row.get("lost", ()))
                changes += [_changes(engraving, variant, result)] * bool(result.rows)
        files = systems.files | pages.files
        self.corpus.write_json(
            self.receipt,
            {"files": files, "systems": kept, "rejects": rejects, "lost": lost, "changes": changes},
        )

    def _engrave(
        self, engravings: Sequence[Engraving]
    ) -> Iterator[tuple[Engraving, tuple[Variant, ScoreRows] | Reject]]:
        scores = [load_score(self.cache / e.collection, e.bundle, e.member) for e in engravings]
        done = 0
        try:
            variants, jobs = [], []
            for e in engravings:
                own = draw_variant(
                    self.recipes[e.collection], scores.pop(0), self.seed, e.score_id, e.variant
                )
                variants.append(own)
                jobs.append(RowJob(own.score, own.style, e.pages, own.source_bars))
            for engraving, own, result in zip(
                engravings, variants, engrave_rows(jobs, self.rows), strict=True
            ):
                done += 1
                yield engraving, (own, result)
        except (OSError, MemoryError):
            raise
        except Exception as error:
            if len(engravings) == 1:
                yield engravings[0], Reject("internal_error", repr(error))
                return
            # A fault of ours that one score brings out must not cost the others.
            middle = (done + len(engravings) + 1) // 2
            for part in filter(None, (engravings[done:middle], engravings[middle:])):
                yield from self._engrave(part)


def _changes(engraving: Engraving, variant: Variant, result: ScoreRows) -> Row:
    """How an engraving differs from its source: an entry of `Tally.changes`."""
    parsed = engraving.simplified or {}
    printing = Counter(parsed.get("printing")) + variant.edited
    simplified = {**parsed, "printing": printing, "engraving": result.undrawn}
    return {"variations": variant.variations, "simplified": simplified}


def _batches(engravings: Sequence[Engraving]) -> Iterator[list[Engraving]]:
    batch: list[Engraving] = []
    total = 0
    for engraving in engravings:
        if batch and total + engraving.cost > _BATCH_NOTES:
            yield batch
            batch, total = [], 0
        batch.append(engraving)
        total += engraving.cost
    yield batch
