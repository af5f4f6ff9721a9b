"""Scores to a corpus of shards. Run again after any interruption or change, it does only what is left."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

from rastrum.corpus.build_params import BuildParams, with_sources
from rastrum.corpus.ingest import BundleTask, Catalogue, ingest_on, prune_cache
from rastrum.corpus.manifest import Tally, budget_fault, library_versions, over_budget
from rastrum.corpus.records import DELIBERATE, Rejected
from rastrum.corpus.schema import MANIFEST, REJECTS
from rastrum.corpus.shards import ShardTask, plan_shards
from rastrum.corpus.storage import Folder
from rastrum.corpus.tasks import TaskRunner
from rastrum.corpus.writer import RECEIPTS, WORK, claim, commit, reject_lines, writing_corpus
from rastrum.digests import digest
from rastrum.engraving.engraver import versions
from rastrum.engraving.recipes import load_recipes
from rastrum.errors import RastrumError
from rastrum.fingerprints import code_digest
from rastrum.params import load_params

_log = logging.getLogger(__name__)


def build_corpus(
    sources: str | Path | Sequence[str | Path] | BuildParams,
    output: str | Path,
    *,
    hold_out: str | Path | Sequence[str | Path] = (),
    params: str | Path | None = None,
    cache: str | Path | None = None,
    replace: bool = False,
    **settings: object,
) -> dict[str, Any]:
    """Engrave scores into a corpus of labelled systems, and return its manifest.

    Args:
        sources: Files, folders or archives of scores, as paths or fsspec URLs; with `()`, those that `params`
            names. Whole `BuildParams` may stand in their place, and then in that of `settings` too.
        output: A folder or an fsspec URL. A corpus that is there stays whole until the new one is.
        hold_out: Scores, or lists of their ids, whose works go to the test split.
        params: A YAML file with a `build` section.
        cache: Where parsed scores are kept; by default inside `output`.
        replace: Whether a corpus of other scores in `output` may be deleted.
        settings: Keys of the `build` section, such as `variants=2` or `styles="plain"`. They override `params`.
    """
    file = Path(params) if params else None
    if not isinstance(sources, BuildParams):
        build = load_params(BuildParams, file, "build" if file else None, **settings)
    elif settings:
        raise TypeError(f"build_corpus: {', '.join(settings)} belongs in the BuildParams that it was given")
    else:
        build, sources = sources, ()
    paths = _as_list(sources)
    build = with_sources(build, paths, _as_list(hold_out))
    # The file that names the sources may name others next time, and still means the same corpus.
    return _build(build, output, cache, replace, None if paths else file)


def _as_list(paths: str | Path | Sequence[str | Path]) -> list[str]:
    return [str(paths)] if isinstance(paths, str | Path) else list(map(str, paths))


def _build(
    params: BuildParams, output: str | Path, cache: str | Path | None, replace: bool, params_file: Path | None
) -> dict[str, Any]:
    if all(source.held_out for source in params.sources.values()):
        raise RastrumError("no source to build: name one, or fill build.sources in the parameters")
    recipes = load_recipes(params.styles, params.variations)
    by_source = {
        name: load_recipes(source.styles, params.variations) if source.styles else recipes
        for name, source in params.sources.items()
    }
    with (
        writing_corpus(output, "engraved") as corpus,
        TaskRunner(params.workers, params.runner) as runner,
        ThreadPoolExecutor(4) as pool,
    ):
        parsed = Folder(cache) if cache else corpus / WORK / "scores"
        engravers = pool.submit(versions)
        catalogue = ingest_on(runner, params, parsed)
        _check_catalogue(catalogue, params, corpus)
        plan = plan_shards(catalogue, params)
        inputs = [source.path for source in params.sources.values() if not source.held_out]
        claim(corpus, plan.scores, [*inputs, *filter(None, [params_file])], replace)
        if any(source.held_out for source in params.sources.values()) and not plan.held_out:
            _log.warning("No score of the sources belongs to a held-out work.")
        tools = library_versions(params.rows.encodings) | engravers.result()
        code = digest(tools, code_digest(BundleTask, ShardTask))
        tasks = [
            ShardTask(corpus, parsed, *shard, by_source, params.seed, params.rows, code)
            for shard in plan.shards
        ]
        finished = pool.map(ShardTask.is_finished, tasks)
        pending = [task for task, is_finished in zip(tasks, finished, strict=True) if not is_finished]
        for receipt in set(corpus.names(RECEIPTS)).intersection(task.receipt for task in pending):
            corpus.remove(receipt)
        runner.run(
            sorted(pending, key=lambda task: -task.cost),  # the last to start are then the shortest
            "Engraving",
            {task.receipt: len(task.engravings) for task in tasks},
            lambda: corpus.names(RECEIPTS),
        )
        if not cache:  # a cache that is named may serve other builds
            for former in set(parsed.names()) - set(params.sources):
                prune_cache(parsed / former)
        tally = Tally(rejects=catalogue.rejects + plan.rejects)
        for task in tasks:  # in the plan's order, so the order of rows does not depend on the shards' names
            task.add_to(tally)
        manifest = {
            "parameters": params.public(),
            "recipes": recipes.model_dump(mode="json"),
            "tools": tools,
            "held_out_scores": plan.held_out,
        } | tally.counts(params.rows.encodings)
        if fault := budget_fault(manifest, params.error_budget):
            _fail(corpus, fault, tally.rejects)
        return commit(corpus, manifest, reject_lines(tally.rejects), [task.name for task in tasks])


def _check_catalogue(catalogue: Catalogue, params: BuildParams, corpus: Folder) -> None:
    failed = [reject for reject in catalogue.rejects if reject.reason not in DELIBERATE]
    total = len(failed) + len(catalogue.entries)
    if corpus.exists(MANIFEST) and over_budget(len(failed), total, params.error_budget):
        _fail(
            corpus, f"{len(failed)} of {total} scores are unreadable, which is over the error budget", failed
        )


def _fail(corpus: Folder, fault: str, rejects: Sequence[Rejected]) -> NoReturn:
    """End a build, and leave its `rejects` where they spoil no finished corpus."""
    finished = corpus.exists(MANIFEST)
    name = f"{WORK}/{REJECTS}" if finished else REJECTS
    corpus.write(name, reject_lines(rejects))
    raise RastrumError(f"{corpus}: {'left as it was, since ' * finished}{fault}; see {corpus}/{name}")
