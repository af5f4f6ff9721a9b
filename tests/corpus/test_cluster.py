from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rastrum.errors import RastrumError
from tests.corpus.conftest import SMALL
from tests.corpus.scores import build, contents
from tests.corpus.servers import dask_cluster
from tests.corpus.test_faults import finished_shards, wait_for


def test_a_dask_cluster_gives_the_same_rows_though_a_worker_dies(tunes, built, tmp_path, monkeypatch):
    output = tmp_path / "driver" / "corpus"
    output.mkdir(parents=True)
    monkeypatch.chdir(output.parent)  # not the workers' directory
    with dask_cluster(tmp_path, 2) as (address, workers):
        runner = {"runner": "dask", "dask_client_address": address}
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(build, "corpus", tunes.as_uri(), runner=runner, **SMALL)
            for worker in workers:
                wait_for(lambda worker=worker: worker.children() or running.done())
            wait_for(lambda: finished_shards(output) or running.done())
            assert not running.done(), running.result()
            orphans = workers[0].children(recursive=True)
            workers[0].kill()
            running.result()
        assert not workers[1].children()
        wait_for(lambda: not [p for p in orphans if p.is_running() and p.status() != psutil.STATUS_ZOMBIE])
    assert contents(output) == contents(built)


@pytest.mark.parametrize(
    ("runner", "message"),
    [
        ({"runner": "dask"}, "needs dask_client_address"),
        ({"dask_client_address": "tcp://127.0.0.1:x"}, "no Dask scheduler"),
        ({"dask_adress": "x"}, "does not take dask_adress"),
    ],
)
def test_runner_options_that_would_mislead_are_refused(runner, message, tunes, tmp_path):
    with pytest.raises(RastrumError, match=message):
        build(tmp_path, tunes, runner=runner)
