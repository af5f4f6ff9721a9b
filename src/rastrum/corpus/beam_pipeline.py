"""The Beam pipeline, and the Dask cluster that runs it on this machine.

Its elements describe tasks. Each task writes its own files, so no picture passes through Beam.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any
from unittest.mock import patch
from weakref import WeakValueDictionary

import apache_beam as beam
import dask
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.dask.dask_runner import DaskRunner
from distributed import KilledWorker, LocalCluster, Worker
from distributed.comm import inproc

from rastrum.corpus.tasks import DASK_ADDRESSES, Task, TaskWorkers
from rastrum.errors import RastrumError, one_line

_LOCAL_DASK: dict[str, Any] = {
    # Dask always starts its HTTP servers. With no routes they answer nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-ttl": None,  # a laptop may sleep in mid-build
    "distributed.worker.profile.enabled": False,
    # Its watch over itself would wake fifty times a second.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.large-graph-warning-threshold": "1TB",
}
_LOOPBACK = "127.0.0.1"

# By the address of their local cluster. Tasks are pickled even within one process, and processes cannot be.
_local_workers: WeakValueDictionary[str, TaskWorkers] = WeakValueDictionary()


class _LoopbackWorker(Worker):  # type: ignore[misc]
    """`LocalCluster` cannot give its worker's HTTP server an address without also giving it a dashboard."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"dashboard_address": f"{_LOOPBACK}:0"})


@contextmanager
def local_cluster(threads: int, workers: TaskWorkers) -> Iterator[dict[str, object]]:
    """Start a Dask cluster whose `threads` hand their tasks to `workers`, and give the Beam options that name it.

    It lives in this process and talks through queues, since whoever reaches a scheduler's port can run code.
    """
    # To name its queues, Dask would ask the system for the route to a public host.
    inproc.global_manager._ip = inproc.global_manager._ip or _LOOPBACK
    with (
        dask.config.set(_LOCAL_DASK | {"temporary-directory": workers.scratch}),
        LocalCluster(
            processes=False,
            n_workers=1,
            threads_per_worker=threads,
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            worker_class=_LoopbackWorker,
            silence_logs=False,
        ) as cluster,
        closing(workers),  # first, or the cluster would wait for the tasks that have started
    ):
        _local_workers[cluster.scheduler_address] = workers
        yield {"dask_client_address": cluster.scheduler_address}


class RunTask(beam.DoFn):  # type: ignore[misc]
    """Runs a task on the local cluster's worker processes, or elsewhere on new ones that end with it."""

    def __init__(self, address: str) -> None:
        self._address = address

    def process(self, task: Any) -> Iterator[None]:
        if workers := _local_workers.get(self._address):
            task.run(workers)
        else:
            with TaskWorkers.started() as workers:
                task.run(workers)
        yield None


def run_pipeline(tasks: Sequence[Task], options: Mapping[str, object]) -> None:
    """Run `tasks` to their end. `options` are Beam's, and their `runner` is dask unless they name another."""
    options = dict(options)
    runner = options.pop("runner", "dask")
    # In a notebook Beam would refuse Dask, and have the browser load scripts from the web.
    with patch("apache_beam.utils.interactive_utils.is_in_ipython", lambda: False):
        if runner == "dask" or str(runner).endswith("DaskRunner"):
            _run_on_dask(tasks, options)
            return
        try:
            pipeline = _pipeline(tasks, runner, options)
        except ValueError as error:
            raise RastrumError(f"runner options: {one_line(error)}") from error
        pipeline.run().wait_until_finish()


def _run_on_dask(tasks: Sequence[Task], options: dict[str, object]) -> None:
    if not options.keys() & DASK_ADDRESSES:
        # Dask would start a cluster of its own, with a dashboard open on all interfaces.
        raise RastrumError("runner options: dask needs dask_client_address or dask_scheduler_file")
    # Dask starts partitions by their numbers, as text and from the last. The longest tasks are to start first.
    by_place = dict(zip(sorted(range(len(tasks)), key=str, reverse=True), tasks, strict=True))
    tasks = [task for _, task in sorted(by_place.items())]
    try:
        result = _pipeline(tasks, DaskRunner(), {"dask_partition_size": 1} | options).run()
    except (OSError, ValueError) as error:
        raise RastrumError(f"runner options: no Dask scheduler was reached: {one_line(error)}") from error
    try:
        result.wait_until_finish()
    except KilledWorker as error:
        raise RastrumError(f"the Dask cluster keeps losing workers: {one_line(error)}") from error
    finally:
        result.client.close()


def _pipeline(tasks: Sequence[Task], runner: object, options: Mapping[str, object]) -> Any:
    pipeline = beam.Pipeline(runner, _pipeline_options(options))
    run = RunTask(str(options.get("dask_client_address")))
    _ = pipeline | "Tasks" >> beam.Create(tasks) | "Run" >> beam.ParDo(run)
    return pipeline


def _pipeline_options(options: Mapping[str, object]) -> Any:
    given = {name: value for name, value in options.items() if value is not None}
    parsed = PipelineOptions.from_dictionary(given).get_all_options(
        drop_default=True, retain_unknown_options=True
    )
    # Beam has no flag for most false values, and drops them, though some of those options are on by default.
    off = {name: False for name, value in given.items() if value is False and not name.startswith("no_")}
    return PipelineOptions([], **parsed | off)
