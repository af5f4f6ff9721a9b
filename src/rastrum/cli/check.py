"""`rastrum check`."""

from pathlib import Path

import click


@click.command()
@click.option("--params", type=Path, default="params.yaml", show_default=True)
@click.option(
    "-o", "--output", type=Path, help="A file to write if all is well, for later stages to depend on."
)
def command(params: Path, output: Path | None) -> None:
    """Find now what would stop a pipeline after its long build.

    It checks the extras, the settings, the recipes and the starting networks. A vision tower is loaded, which may
    download it, and is shown a picture.
    """
    from rastrum.outputs import write_output
    from rastrum.preflight import check_pipeline

    for finding in check_pipeline(params):
        click.echo(finding)
    if output:
        write_output(output, b"passed\n")  # always the same, so that checking again reruns nothing
