"""The commands that make, check and publish a corpus."""

import json
from pathlib import Path
from typing import Any

import click

from rastrum.cli._options import (
    SPLIT,
    beam_options,
    detector_option,
    failures_at_end,
    inputs_argument,
    load_settings,
    pages_option,
    params_option,
    replace_option,
    runner_options,
)
from rastrum.imaging.page_ranges import PageRange


@click.command()
@click.argument("folder", type=Path)
def init(folder: Path) -> None:
    """Lay out a workspace: dvc.yaml, params.yaml and the recipes.

    Files that are already there are kept. Outside a Git repository it starts one, as DVC's experiments need.
    """
    from rastrum.workspaces import init_workspace

    click.echo(f"{len(init_workspace(folder))} files written. Name your scores in {folder / 'params.yaml'},")
    click.echo(f"or keep the starter corpus, and run `dvc repro` in {folder}.")


@click.command()
@click.option("-o", "--output", type=Path, default="data/starter", show_default=True)
def starter(output: Path) -> None:
    """Copy the starter scores from the installed music21 corpus."""
    from rastrum.corpus.sources.starter import copy_starter

    click.echo(f"{copy_starter(output)} scores in {output}")


@click.command()
@click.argument("name")
@click.option("-o", "--output", type=Path, help="[default: data/sources/NAME]")
@click.option("--mirror", metavar="URL", help="Take the source's files from under this address.")
@click.option("--checksum", default="", metavar="sha256:DIGITS", help="What a URL's file must have.")
def fetch(name: str, output: Path | None, mirror: str | None, checksum: str) -> None:
    """Download a public source. Run it again to resume.

    NAME is pdmx, openscore-lieder, openscore-quartets, openscore-orchestra, chopin-first-editions, polish-scores,
    openewld, open-hymnal, olimpic-lists, or a URL.
    """
    from rastrum.corpus.sources.fetch import Download, fetch_file, fetch_source

    if "://" in name:
        paths = [fetch_file(Download(name, checksum), output or Path("data/sources"))]
    elif checksum:
        raise click.UsageError("--checksum goes with a URL")
    else:
        paths = fetch_source(name, output or Path("data/sources", name), mirror)
    click.echo("\n".join(map(str, paths)))


@click.command()
@click.argument("names", nargs=-1)
@click.option("--params", type=Path, required=True, help="A YAML file with build.sources.")
@click.option("--cache", required=True, metavar="DIR", help="Give `rastrum build` the same one.")
def ingest(names: tuple[str, ...], params: Path, cache: str) -> None:
    """Parse the named sources ahead of `build`, as a stage of its own."""
    from rastrum.corpus.build_params import BuildParams
    from rastrum.corpus.ingest import ingest as parse_sources
    from rastrum.corpus.storage import Folder

    catalogue = parse_sources(load_settings(BuildParams, params, "build"), Folder(cache), names or None)
    click.echo(f"{len(catalogue.entries):,} scores parsed, {len(catalogue.rejects):,} left out")


@click.command()
@click.argument("sources", nargs=-1)
@click.option("-o", "--output", required=True, metavar="DIR", help="A folder or an fsspec URL.")
@params_option("build")
@click.option(
    "--hold-out", multiple=True, metavar="PATH", help="Scores, or lists of ids, to keep out of training."
)
@click.option("--variants", type=int, help="Engravings of each score.  [default: 1]")
@click.option(
    "--styles", metavar="RECIPE", help="A file, or a shipped recipe such as plain.  [default: varied]"
)
@click.option("--variations", metavar="RECIPE", help="The same, for changes to the music.  [default: varied]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option(
    "--density-power", type=float, help="Above 0, dense music is engraved more often.  [default: 0]"
)
@click.option(
    "--error-budget", type=float, help="The share of scores or systems that may fail.  [default: 0.25]"
)
@runner_options
@click.option("--cache", metavar="DIR", help="Where parsed scores are kept.  [default: DIR/.work/scores]")
@replace_option
def build(
    sources: tuple[str, ...], output: str, runner: Path | None, scheduler: str | None, **given: Any
) -> None:
    """Engrave scores into a corpus of labelled systems.

    A source is a file, folder or archive of MusicXML, kern, ABC or MuseScore files, or a PDMX release.
    Run it again after an interruption or a change: it keeps the shards that are still right.
    """
    from rastrum.corpus.build import build_corpus
    from rastrum.corpus.manifest import summarise

    manifest = build_corpus(sources, output, runner=beam_options(runner, scheduler) or None, **given)
    click.echo(summarise(manifest))


@click.command()
@inputs_argument
@click.option("-o", "--output", required=True, metavar="DIR", help="A folder or an fsspec URL.")
@params_option("pair")
@click.option("--test", multiple=True, metavar="NAME", help="A scan, or a pattern, for the test split.")
@click.option("--validation", multiple=True, metavar="NAME", help="The same, for the validation split.")
@click.option("--split", type=SPLIT, help="Of all other scans.  [default: by work, as in `build`]")
@pages_option
@click.option("--encoding", "encodings", multiple=True, metavar="NAME", help="A further label, such as lmxe.")
@click.option(
    "--model-labels", metavar="MODEL", help="`shipped` or a recogniser, to label scans with no score."
)
@click.option("--licence", help="Of the pictures and labels.")
@click.option("--credit")
@detector_option
@replace_option
def pair(
    inputs: tuple[Path, ...],
    output: str,
    params: Path | None,
    pages: PageRange,
    detector: Path | None,
    replace: bool,
    **overrides: object,
) -> None:
    """Pair scans with their scores, as a corpus of labelled systems.

    Name a scan and then its scores, which must break their systems where that edition does. Or name a folder
    with NAME.pdf beside NAME.musicxml, or an OSSQ-OMR release. Each page that does not fit gets a line.
    """
    from tqdm import tqdm

    from rastrum.corpus.manifest import summarise
    from rastrum.layout.detector import Detector
    from rastrum.scans.settings import PairParams
    from rastrum.scans.stage import pair_scans

    settings = load_settings(
        PairParams, params, "pair", **{key: value or None for key, value in overrides.items()}
    )
    with failures_at_end() as report:
        made = pair_scans(inputs, output, settings, pages, Detector(detector), report, tqdm.write, replace)
        click.echo(summarise(made))


@click.command()
@click.argument("folder")
@click.option("-o", "--output", type=Path, help="[default: FOLDER.html, beside it]")
@click.option("--samples", type=click.IntRange(0), default=30, show_default=True, help="Systems to show.")
@click.option("--seed", default=0, show_default=True, help="Another seed shows other systems.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def inspect(folder: str, output: Path | None, samples: int, seed: int, as_json: bool) -> None:
    """Check a corpus, print its statistics, and write an HTML gallery."""
    from rastrum.corpus.statistics import describe, inspect_corpus

    # Not inside: DVC would take the corpus for changed.
    beside = Path(folder).name if "://" in folder else Path(folder).resolve()
    gallery = output or Path(f"{beside}.html")
    report = inspect_corpus(folder, gallery, samples, seed)
    click.echo(json.dumps(report, indent=1) if as_json else f"{describe(report)}\nGallery: {gallery}")


@click.command()
@click.argument("folder")
@click.argument("target")
@click.option("--public", is_flag=True, help="A new Hugging Face dataset is otherwise private.")
@click.option("--allow-reserved", is_flag=True, help="You may publish the scores that reserve their rights.")
@replace_option
def publish(folder: str, target: str, **options: bool) -> None:
    """Verify a corpus and copy it, with its card. Run it again to resume.

    TARGET is a folder, an fsspec URL, or hf://datasets/OWNER/NAME.
    """
    from rastrum.corpus.publish import publish_corpus

    click.echo(f"Published to {target}; {publish_corpus(folder, target, **options)} shards were sent.")
