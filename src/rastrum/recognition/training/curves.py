"""Training curves, written by DVCLive for `dvc plots` and `dvc metrics`."""

from collections.abc import Iterable
from pathlib import Path

Point = tuple[int, dict[str, float]]  # a step, and the values measured there


class Curves:
    """Starts the folder anew with `earlier`: DVC deletes an interrupted stage's outputs."""

    def __init__(self, folder: Path, earlier: Iterable[Point]) -> None:
        from dvclive import Live  # it brings all of DVC, which a machine that only trains may lack

        self._live = Live(str(folder), save_dvc_exp=False, dvcyaml=None, report=None)
        for point in earlier:
            self.add(point)

    def add(self, point: Point) -> None:
        self._live.step, values = point
        for name, value in values.items():
            self._live.log_metric(name, value)
        self._live.make_summary()
