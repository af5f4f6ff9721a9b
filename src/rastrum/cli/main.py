"""The `rastrum` program. Each command is the `command` of the module of its name."""

import importlib
import pkgutil
from typing import Any

import click

from rastrum import cli
from rastrum.errors import RastrumError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in pkgutil.iter_modules(cli.__path__))
        return [name for name in modules if name != "main" and not name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"rastrum.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (RastrumError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            from rastrum.cli._extras import extra_with

            library = str(error.name).partition(".")[0]
            if (extra := extra_with(library, str(ctx.invoked_subcommand))) is None:
                raise
            raise click.ClickException(
                f"this needs the extra '{extra}' ({library} is missing): install Rastrum again, as rastrum[{extra}]"
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rastrum")
def main() -> None:
    """Open optical music recognition, from symbolic scores to a trained recogniser."""
