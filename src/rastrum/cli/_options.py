"""Types and options that many commands have."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
SPLIT = click.Choice(["train", "validation", "test"])

detector_option = click.option(
    "--detector", type=Path, help="A detector.onnx of `rastrum detector`, in place of the shipped one."
)
replace_option = click.option(
    "--replace",
    is_flag=True,
    help="Delete a corpus of other scores that is there, once the new one is whole.",
)
