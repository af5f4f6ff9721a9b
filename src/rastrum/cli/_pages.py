"""The option that the commands which read pages share."""

import click

from rastrum.errors import RastrumError
from rastrum.imaging.page_ranges import ALL_PAGES, PageRange


def _parse(context: click.Context, option: click.Parameter, text: str | None) -> PageRange:
    try:
        return ALL_PAGES if text is None else PageRange.parse(text)
    except RastrumError as error:
        raise click.BadParameter(str(error)) from error


pages_option = click.option(
    "--pages",
    metavar="RANGE",
    callback=_parse,
    help="Of each file or folder, such as 1-3,7,10-.  [default: all]",
)
