"""Children end in time, and with their parent."""

import os
import subprocess
import sys
import time
from itertools import islice
from threading import Barrier

import psutil
import pytest

from rastrum.subprocesses import ChildError, ChildTimeoutError, Worker, child_process, map_in_workers

FAMILY = ["/bin/sh", "-c", "sleep 600 & echo $$ $!; wait"]


def assert_all_end(pids):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(pids) == 2
    for _ in range(600):
        if not any(map(alive, pids)):
            return
        time.sleep(0.05)
    pytest.fail(f"still running: {pids}")


def test_a_worker_outlasts_errors_crashes_and_hangs():
    with Worker() as worker:
        first = worker.call(os.getpid, seconds=30)
        with pytest.raises(ValueError, match="invalid literal"):
            worker.call(int, "x", seconds=30)
        assert worker.call(os.getpid, seconds=30) == first != os.getpid()
        with pytest.raises(ChildError, match="crashed"):
            worker.call(os.abort, seconds=30)
        with pytest.raises(ChildTimeoutError):
            worker.call(time.sleep, 600, seconds=0.1)
        last = worker.call(os.getpid, seconds=30)
    assert_all_end([first, last])


def test_a_function_can_restart_its_clock():
    nap = "from rastrum.subprocesses import restart_clock; import time; restart_clock({}); time.sleep({})"
    with Worker() as worker:
        worker.call(exec, nap.format(60, 1.5), {}, seconds=1)
        with pytest.raises(ChildTimeoutError, match=r"after 0\.1 seconds"):
            worker.call(exec, nap.format(0.1, 600), {}, seconds=900)


def test_a_pool_keeps_the_order_and_ends_its_busy_workers_when_it_is_left():
    def nap(worker, seconds):
        pids.add(worker.call(os.getpid, seconds=60))
        both.wait(60)
        worker.call(time.sleep, seconds, seconds=900)
        return seconds

    pids, both = set(), Barrier(2)
    results = map_in_workers(nap, [0.2, 0, 0, 600], 2)
    assert list(islice(results, 3)) == [0.2, 0, 0]
    start = time.monotonic()
    results.close()
    assert time.monotonic() - start < 60
    assert_all_end(pids)


def test_leaving_the_block_ends_the_child_and_its_children():
    with child_process(FAMILY, stdout=subprocess.PIPE) as child, child.stdout as said:
        pids = list(map(int, said.readline().split()))
    assert_all_end(pids)


def test_killing_the_parent_ends_them_too():
    script = (
        f"from rastrum.subprocesses import child_process\nwith child_process({FAMILY}) as child: child.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        pids = list(map(int, parent.stdout.readline().split()))
        parent.kill()
    assert_all_end(pids)
