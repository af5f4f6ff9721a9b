"""The options that several commands share, and their ways of reporting."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from rastrum.errors import RastrumError
from rastrum.imaging.page_ranges import ALL_PAGES, PageRange
from rastrum.notation.chords import CHORD_STYLES

if TYPE_CHECKING:
    from rastrum.notation.convert import Converted
    from rastrum.params import Params

P = TypeVar("P", bound="Params")
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
SPLIT = click.Choice(["train", "validation", "test"])


def option_group(*options: Decorator) -> Decorator:
    """One decorator that adds all of `options` to a command, in this order."""
    return lambda function: reduce(lambda command, option: option(command), reversed(options), function)


def folder_option(default: str | None = None) -> Decorator:
    """The folder that a command writes. Without a `default`, the user must name it."""
    settings: dict[str, Any] = {"default": default, "show_default": True} if default else {"required": True}
    return click.option("-o", "--output", type=Path, help="Folder to write.", **settings)


def params_option(section: str) -> Decorator:
    return click.option("--params", type=Path, help=f"A params.yaml; its `{section}` section is read.")


def load_settings(
    kind: type[P], path: Path | None = None, section: str | None = None, /, **given: object
) -> P:
    """As `load_params`, whose libraries `--help` must not wait for."""
    from rastrum.params import load_params

    return load_params(kind, path, section, **given)


def beam_options(runner: Path | None, scheduler: str | None) -> dict[str, object]:
    """The pipeline options that --runner and --scheduler give."""
    from rastrum.params import RunnerOptions

    options = load_settings(RunnerOptions, runner).model_dump() if runner else {}
    return options | ({"dask_client_address": scheduler} if scheduler else {})


inputs_argument = click.argument("inputs", metavar="IN...", nargs=-1, required=True, type=Path)
detector_option = click.option(
    "--detector", type=Path, help="A detector.onnx of `rastrum detector`, in place of the shipped one."
)
replace_option = click.option(
    "--replace",
    is_flag=True,
    help="Delete a corpus of other scores that is there, once the new one is whole.",
)
decoding_option = click.option("--decoding", type=Path, help="The decoding.yaml that `rastrum tune` wrote.")
chords_option = click.option(
    "--chords",
    type=click.Choice(list(CHORD_STYLES)),
    help="How MusicXML and ABC spell chord symbols: standard (Cmaj7 Cm7b5), symbols (CΔ7 Cø7), real-book "
    "(Cmaj7 C-7b5), short (CM7 Co7), long (Cmin7) or german (H7).",
)


def _parse_pages(context: click.Context, option: click.Parameter, text: str | None) -> PageRange:
    try:
        return ALL_PAGES if text is None else PageRange.parse(text)
    except RastrumError as error:
        raise click.BadParameter(str(error)) from error


pages_option = click.option(
    "--pages",
    metavar="RANGE",
    callback=_parse_pages,
    help="Of each file or folder, such as 1-3,7,10-.  [default: all]",
)
output_options = option_group(
    click.option("-o", "--output", required=True, type=Path, help="A file; with --to, a folder."),
    click.option(
        "--to", metavar="FORMAT", help="abc, system-abc, musicxml, mxl, midi, kern, lmxe or lmxe-p."
    ),
)
set_options = option_group(
    click.option(
        "--pictures",
        type=click.Choice(["scanned", "rendered"]),
        help="Of a paper's set that has both.  [default: scanned]",
    ),
    click.option("--only", metavar="PATTERN", multiple=True, help="Take the truths with such a name."),
)
recogniser_option = click.option(
    "--recogniser", type=Path, help="A trained recogniser, in place of the shipped one."
)
runner_options = option_group(
    click.option("-j", "--workers", type=int, help="[default: one a core]"),
    click.option("--runner", type=Path, help="A YAML file of Beam pipeline options."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."),
)
workers_option = click.option("--workers", type=int, help="Requests at a time.  [default: 4]")
model_options = option_group(
    click.option(
        "--model",
        metavar="NAME",
        help="openai:NAME, gemini:NAME or anthropic:NAME, with the key in OPENAI_API_KEY, GEMINI_API_KEY or "
        "ANTHROPIC_API_KEY; or a model at --base-url. Without it, nothing is sent.",
    ),
    click.option(
        "--base-url",
        metavar="URL",
        help="An OpenAI-compatible server, such as http://localhost:8000/v1. Its key, if any, is RASTRUM_API_KEY.",
    ),
    click.option("--timeout", type=float, help="Seconds to wait for each attempt.  [default: 180]"),
    click.option("--retries", type=int, help="After a time-out, rate limit or server fault.  [default: 4]"),
    click.option("--max-tokens", type=int, help="Of an answer.  [default: the server's]"),
    click.option("--temperature", type=float, help="[default: the server's]"),
    click.option("--picture-size", type=int, help="Pixels on the longer side, at most.  [default: 2000]"),
)


def print_remarks(written: Iterable["Converted"]) -> None:
    """Print what each conversion mended or left out, on standard error."""
    from tqdm import tqdm

    for done in written:
        for remark in done.remarks:
            tqdm.write(f"{done.source}: {remark}", sys.stderr)


@contextmanager
def failures_at_end() -> Iterator[Callable[[Exception], None]]:
    """Give a function that prints one input's failure. If it was called, the block ends with exit status 1."""
    failures = []

    def report(error: Exception) -> None:
        failures.append(error)
        click.ClickException(str(error)).show()

    yield report
    if failures:
        raise click.exceptions.Exit(1)
