"""`rastrum fetch`."""

from pathlib import Path

import click


@click.command()
@click.argument("name")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: data/sources/NAME]")
@click.option("--mirror", metavar="URL", help="Take the source's files from under this address.")
@click.option("--checksum", default="", metavar="sha256:DIGITS", help="What a URL's file must have.")
def command(name: str, output: Path | None, mirror: str | None, checksum: str) -> None:
    """Download a public source. Run it again to resume.

    NAME is pdmx, openscore-lieder, openscore-quartets, chopin-first-editions, olimpic-lists, or a URL.
    """
    from rastrum.corpus.sources.fetch import Download, fetch_file, fetch_source

    if "://" in name:
        paths = [fetch_file(Download(name, checksum), output or Path("data/sources"))]
    elif checksum:
        raise click.UsageError("--checksum goes with a URL")
    else:
        paths = fetch_source(name, output or Path("data/sources", name), mirror)
    click.echo("\n".join(map(str, paths)))
