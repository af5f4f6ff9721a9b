"""The Beam pipeline. It carries descriptions of tasks, never pictures: each task writes its own files."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import Any, Protocol

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState

from rastrum.corpus.engine.workers import Workers, worker_processes
from rastrum.errors import RastrumError, one_line


class Task(Protocol):
    def run(self, workers: Workers) -> None:
        """Running it again, or twice at once, gives the same files."""


class RunTask(beam.DoFn):  # type: ignore[misc]
    def process(self, task: Any) -> Iterator[None]:
        with worker_processes() as workers:
            task.run(workers)
        yield None


class LocalRunner(PipelineRunner):  # type: ignore[misc]
    """Runs a Create and a ParDo on threads, giving the next element to the first that is free.

    Beam's own local runners download a program, or listen on all interfaces and hang when a worker dies.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def run_pipeline(self, pipeline: Any, options: Any) -> Any:
        create, step = (part.transform for part in pipeline.transforms_stack[0].parts)

        def process(element: object) -> None:
            list(step.fn.process(element))

        with worker_processes() as workers, ThreadPoolExecutor(self._threads) as pool:
            try:
                futures = [pool.submit(copy_context().run, process, element) for element in create.values]
                for future in as_completed(futures):
                    future.result()
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                workers.stop()
                raise
        return PipelineResult(PipelineState.DONE)


def run_tasks(tasks: Sequence[Task], threads: int, options: Mapping[str, object]) -> None:
    """`options` are Beam's. Their `runner` is local, dask, or the name of another Beam runner."""
    options = dict(options)
    runner = options.pop("runner", "dask" if options.keys() & _DASK_ADDRESSES else "local")
    if runner in ("local", "DirectRunner"):
        if options:
            raise RastrumError(f"runner options: the local runner does not take {', '.join(options)}")
        _pipeline(tasks, LocalRunner(threads), options).run()
    elif runner == "dask" or str(runner).endswith("DaskRunner"):
        _run_on_dask(tasks, options)
    else:
        try:
            pipeline = _pipeline(tasks, runner, options)
        except ValueError as error:
            raise RastrumError(f"runner options: {one_line(error)}") from error
        pipeline.run().wait_until_finish()


_DASK_ADDRESSES = {"dask_client_address", "dask_scheduler_file"}


def _run_on_dask(tasks: Sequence[Task], options: dict[str, object]) -> None:
    from apache_beam.runners.dask.dask_runner import DaskRunner
    from distributed import KilledWorker

    if not options.keys() & _DASK_ADDRESSES:
        # Dask would start a cluster of its own, with a dashboard open on all interfaces.
        raise RastrumError("runner options: dask needs dask_client_address or dask_scheduler_file")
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
    _ = pipeline | "Tasks" >> beam.Create(tasks) | "Run" >> beam.ParDo(RunTask())
    return pipeline


def _pipeline_options(options: Mapping[str, object]) -> Any:
    given = {name: value for name, value in options.items() if value is not None}
    parsed = PipelineOptions.from_dictionary(given).get_all_options(
        drop_default=True, retain_unknown_options=True
    )
    # Beam has no flag for most false values, and drops them, though some of those options are on by default.
    off = {name: False for name, value in given.items() if value is False and not name.startswith("no_")}
    return PipelineOptions([], **parsed | off)
