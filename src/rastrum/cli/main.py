"""The `rastrum` program. A command imports its libraries only when it runs."""

from importlib import import_module
from typing import Any

import click

from rastrum.errors import RastrumError
from rastrum.extras import requirements
from rastrum.garbage import collect_seldom

# In the order of `rastrum --help`.
COMMANDS_BY_HEADING = {
    "Read": ("transcribe", "segment", "convert", "ask"),
    "Pipeline": ("init", "prepare", "check"),
    "Corpus": ("starter", "fetch", "ingest", "build", "pair", "inspect", "publish", "annotate"),
    "Train": ("tokenizer", "train", "tune", "choose", "export", "detector", "lettering"),
    "Evaluate": ("evaluate", "assess", "testset"),
    "Experiments": ("quartets", "jazz", "ablate", "questions", "baseline"),
}
# Any other command is the `command` of the module of its name.
_COMMANDS_OF_MODULE = {
    "asking": ("ask", "questions", "baseline"),
    "corpus": ("init", "starter", "fetch", "ingest", "build", "pair", "inspect", "publish"),
    "experiments": ("quartets", "jazz", "ablate"),
    "training": ("tokenizer", "train", "export", "detector"),
}
# The base install runs all other commands.
COMMANDS_OF_EXTRA = {
    "corpus": ("build", "fetch", "ingest", "inspect", "pair", "prepare", "publish", "starter", "tokenizer"),
    "evaluate": ("assess", "evaluate", "testset", "tune"),
    "train": ("export", "lettering", "train"),
    "tower": (),
    "detector": ("detector",),
    "annotate": ("annotate",),
    "ask": ("ask", "baseline", "questions"),
    "pipeline": ("ablate", "check", "choose", "jazz", "quartets"),
}


def _extra_with(module: str, command: str) -> str | None:
    """The extra that installs `module`: the command's own if it can. A checkpoint needs PyTorch in any command."""
    library = module.replace("_", "-")
    having = {extra for name, extra in requirements() if name in (library, f"{library}-opencv-headless")}
    own_first = sorted(COMMANDS_OF_EXTRA, key=lambda extra: command not in COMMANDS_OF_EXTRA[extra])
    return next((extra for extra in own_first if extra in having), None)


def _command(name: str) -> click.Command:
    home = next((module for module, names in _COMMANDS_OF_MODULE.items() if name in names), name)
    command: click.Command = getattr(
        import_module(f"rastrum.cli.{home}"), "command" if home == name else name
    )
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS_BY_HEADING.values() for name in names]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for heading, names in COMMANDS_BY_HEADING.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), _command(name).get_short_help_str(200)) for name in names]
                )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (RastrumError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            library = str(error.name).partition(".")[0]
            if (extra := _extra_with(library, str(ctx.invoked_subcommand))) is None:
                raise
            raise click.ClickException(
                f"this needs the extra '{extra}' ({library} is missing): install Rastrum again, as rastrum[{extra}]"
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rastrum")
def main() -> None:
    """Open optical music recognition. Begin with: rastrum transcribe score.pdf -o score.musicxml"""
    collect_seldom()
