"""For the commands that write scores."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rastrum.notation.convert import Converted


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    output = click.option("-o", "--output", required=True, type=Path, help="A file; with --to, a folder.")
    to = click.option(
        "--to", metavar="FORMAT", help="abc, system-abc, musicxml, mxl, midi, kern, lmxe or lmxe-p."
    )
    return output(to(command))


def print_remarks(written: Iterable["Converted"]) -> None:
    from tqdm import tqdm

    for done in written:
        for remark in done.remarks:
            tqdm.write(f"{done.source}: {remark}", sys.stderr)
