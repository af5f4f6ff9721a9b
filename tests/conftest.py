import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from xdist.scheduler import LoadScopeScheduling

from rastrum.garbage import collect_seldom

collect_seldom()
_search_path = str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _search_path))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

pytest_plugins = ["tests.transcription.air"]

# The longest go first, and the many short ones fill the end, so that all workers finish together.
SLOWEST = (
    "tests/test_pipeline.py",
    "tests/test_pdmx.py",
    "tests/annotation",
    "tests/corpus",
    "tests/experiments/",
    "tests/test_",
    "tests/recognition/",
    "tests/layout",
)
# The files of these folders share what they build or engrave, so each folder goes to one worker.
TOGETHER = ("tests/corpus", "tests/layout", "tests/scans", "tests/understanding")


class _Scheduling(LoadScopeScheduling):
    def _split_scope(self, nodeid):
        return next(filter(nodeid.startswith, TOGETHER), nodeid.partition("::")[0])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    config.option.loadscopereorder = False  # it would put the files with the most tests first
    return _Scheduling(config, log)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: [*map(item.nodeid.startswith, SLOWEST), True].index(True))
    gc.freeze()  # all libraries are imported by now, and need never be scanned again


def pytest_unconfigure():
    gc.unfreeze()  # else Triton reports its objects as leaked


@pytest.fixture(scope="session")
def shared():
    """Public data beside the checkout, which is no part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return folder
