"""Staves a second that `rastrum train` learns from on a CPU: on one core, on all, and beside a busy program.

The first fifth of each run is left out, since memory and kernels are still being set up then.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from rastrum.recognition.model.checkpoint import Checkpoint

_TRAIN = """
import sys
from pathlib import Path
from rastrum.recognition.training.stage import train_recogniser
from rastrum.recognition.training.train_params import TrainParams
corpus, output, preset, seconds = sys.argv[1:]
start = "shipped" if preset == "finetune" else None
params = TrainParams(
    preset=preset, start_from=start, minutes=float(seconds) / 60, validations=0, dvclive=False, device="cpu"
)
train_recogniser(Path(corpus), Path(output), params)
"""


def staves_a_second(corpus: Path, preset: str, seconds: float, source: Path | None, cores: set[int]) -> float:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    with TemporaryDirectory() as output:
        subprocess.run(
            [sys.executable, "-c", _TRAIN, corpus, output, preset, str(seconds)],
            env=environment | ({"PYTHONPATH": str(source)} if source else {}),
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        points = [values for _, values in Checkpoint.load(Path(output, "model.pt")).training["curves"]]
    first, last = points[len(points) // 5], points[-1]
    staves, minutes = (last[name] - first[name] for name in ("train/pictures", "train/minutes"))
    return staves / minutes / 60


@click.command(help=__doc__)
@click.argument("corpus", type=Path)
@click.argument("presets", nargs=-1)
@click.option("--seconds", default=20.0, show_default=True, help="Of each run.")
@click.option("--before", type=Path, help="The src folder of another version, to time as well.")
def main(corpus: Path, presets: tuple[str, ...], seconds: float, before: Path | None) -> None:
    cores = os.sched_getaffinity(0)
    click.echo(f"Preset | Version | 1 core | {len(cores)} cores | with one of them busy")
    for preset in presets or ("finetune", "small"):
        for name, source in {**({"before": before} if before else {}), "this": None}.items():
            speeds = [staves_a_second(corpus, preset, seconds, source, own) for own in ({min(cores)}, cores)]
            with ExitStack() as stack:
                busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
                stack.callback(busy.kill)
                speeds.append(staves_a_second(corpus, preset, seconds, source, cores))
            click.echo(" | ".join([preset, name, *(f"{speed:.1f}" for speed in speeds)]))


if __name__ == "__main__":
    main()
