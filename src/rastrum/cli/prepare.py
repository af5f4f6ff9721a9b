"""`rastrum prepare`."""

import click


@click.command()
@click.pass_context
def command(context: click.Context) -> None:
    """Note the code, recipes and checkpoints that each stage of dvc.yaml uses.

    It is the first stage of every pipeline. It also copies the starter scores, if they are a source.
    """
    from rastrum.stages import FINGERPRINTS, prepare

    click.echo(f"{prepare(context.find_root().command)} fingerprints in {FINGERPRINTS}")
