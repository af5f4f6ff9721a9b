import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from rastrum.cores import map_on_cores


def square(parent, folder, fault, number):
    """The parent waits until a child has had an item, so that one always takes part."""
    if os.getpid() != parent:
        (folder / "helped").touch()
        if fault:
            os.kill(os.getpid(), signal.SIGKILL)
    while not (folder / "helped").exists():
        time.sleep(0.01)
    if number < 0:
        raise ValueError(number)
    return number**2


@pytest.mark.parametrize("dies", [False, True])
def test_results_come_in_order_even_if_a_child_dies(tmp_path, dies):
    before = psutil.Process().children()
    results = map_on_cores(partial(square, os.getpid(), tmp_path, dies), range(30), 3)
    assert list(results) == [number**2 for number in range(30)]
    assert psutil.Process().children() == before


def test_an_error_is_raised_in_its_turn(tmp_path):
    results = map_on_cores(partial(square, os.getpid(), tmp_path, False), [1, 2, -3, -4, 5], 2)
    assert [next(results), next(results)] == [1, 4]
    with pytest.raises(ValueError, match="-3"):
        next(results)


def test_a_function_that_cannot_be_pickled_runs_here():
    assert list(map_on_cores(lambda number: -number, range(9), 3)) == [-number for number in range(9)]


def test_few_items_start_no_child_and_many_are_not_all_drawn():
    before = psutil.Process().children()
    assert list(map_on_cores(lambda _: psutil.Process().children(), "ab", 8)) == [before, before]
    items = iter(range(1000))
    assert next(map_on_cores(abs, items, 2)) == 0
    assert next(items) < 10
    assert psutil.Process().children() == before


def test_a_script_runs_once_and_ctrl_c_ends_its_children(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import time\nfrom rastrum.cores import map_on_cores\nprint('begun', flush=True)\n"
        "list(map_on_cores(time.sleep, [0.1] * 3 + [60] * 9, 2))\n"
    )
    with subprocess.Popen(
        [sys.executable, script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.default_int_handler),
    ) as process:
        while len(children := psutil.Process(process.pid).children()) < 2:  # a worker and its guard
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=30)
    assert (output, errors.count(b"Traceback")) == (b"begun\n", 1)
    assert not psutil.wait_procs(children, 10)[1]
