"""The first stage of every DVC pipeline: it writes down, for each other stage, the inputs that DVC cannot watch.

These are the code that its command reaches, and the recipes, checkpoints and plug-ins that its parameters name.
A stage asks for that by depending on a file in `data/fingerprints`.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from dvc.dependency import Dependency
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.reproduce import plan_repro

from rastrum.digests import digest
from rastrum.errors import RastrumError, one_line
from rastrum.fingerprints import YAML_SUFFIXES, code_name, content_digest, fingerprint
from rastrum.imaging.recipe_files import find_recipe, shipped_recipes
from rastrum.outputs import write_atomically
from rastrum.plugins import plugin_code

FINGERPRINTS = Path("data/fingerprints")
STARTER = Path("data/starter")
SCANS = Path("data/scans/corpora.txt")

_STARTS = ("start_from", "start", "before")  # keys that name an earlier network
# How the keys end that may name a shipped recipe, and its folder.
_RECIPES = {
    "styles": "styles",
    "variations": "variations",
    "degradation": "degradations",
    "wear": "degradations",
}


def prepare(program: click.Command) -> int:
    """Write the fingerprints of the pipeline in the working folder, and return their number.

    `program` is `rastrum`. The starter scores are copied here too, if they are used: a stage cannot be optional.
    Nor can an argument, so the corpora of scans that the pipeline makes are listed in a file.
    """
    try:
        with Repo() as repo:
            stages, graph = repo.index.stages, repo.index.graph
            needed, made = (_paths(stages, side) for side in ("deps", "outs"))
            if STARTER.resolve() in needed - made:
                from rastrum.corpus.sources.starter import copy_starter

                copy_starter(STARTER)
            if (listing := SCANS.resolve()) in made:
                names = sorted(path.name for path in made - {listing} if path.parent == listing.parent)
                write_atomically(SCANS, "".join(f"{SCANS.parent / name}\n" for name in names).encode())
            files: dict[Path, dict[str, str]] = defaultdict(dict)
            for stage in stages:
                for file in _paths([stage], "deps"):
                    if file.parent == FINGERPRINTS.resolve():
                        files[file] |= _inputs(stage, plan_repro(graph, [stage]), program)
    except DvcException as error:
        raise RastrumError(f"dvc.yaml: {one_line(error)}") from error
    for file, digests in files.items():
        write_atomically(file, "".join(f"{digests[name]}  {name}\n" for name in sorted(digests)).encode())
    return len(files)


def _paths(stages: list[Any], side: str) -> set[Path]:
    return {Path(each.fs_path).resolve() for stage in stages for each in getattr(stage, side)}


def _inputs(stage: Any, upstream: list[Any], program: click.Command) -> dict[str, str]:
    """A digest of each module, data file and named file that decides what `stage` writes."""
    sections = {key: value for file in stage.params for key, value in file.read_params().items()}
    given = set(_settings("", sections))
    code = fingerprint([*_commands(stage, program), *plugin_code({value for _, value in given})])
    needed, made = (_paths(upstream, side) for side in ("deps", "outs"))
    digests, recipes = code.digests, []
    for key, value in given:
        if key.rpartition(".")[2] in _STARTS:
            _check_survives(stage, value)
        if recipe := _shipped_recipe(key, value):
            recipes.append(recipe)
        else:
            digests |= _named_files(stage, value, needed, made)
    if code_name(find_recipe) in code.names:
        replaced = {key for own in sections.values() if isinstance(own, dict) for key in own}
        defaults = (_shipped_recipe(key, value) for key, value in code.settings if key not in replaced)
        for recipe in filter(None, [*recipes, *defaults]):
            digests[f"shipped {recipe.parent.name}/{recipe.name}"] = content_digest(recipe)
    return digests


def _check_survives(stage: Any, start: str) -> None:
    deleted = (Path(out.fs_path).resolve() for out in stage.outs if not out.persist)
    if any(map(Path(stage.wdir, start).resolve().is_relative_to, deleted)):
        raise RastrumError(
            f"{start}: the stage {stage.addressing} needs it, but DVC deletes it before that stage runs; "
            "copy it elsewhere, and name the copy"
        )


def _settings(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Each string within `value`, with the key that it stands under."""
    if isinstance(value, dict):
        for name, own in value.items():
            yield from _settings(str(name), own)
    elif isinstance(value, list):
        for own in value:
            yield from _settings(key, own)
    elif isinstance(value, str) and value:
        yield key, value


def _commands(stage: Any, program: click.Command) -> Iterator[str | Path]:
    """The functions of the `rastrum` commands that a stage runs, and its Python scripts."""
    words = (stage.cmd if isinstance(stage.cmd, str) else " ".join(stage.cmd)).split()
    command = None
    for word in words:
        if isinstance(command, click.Group):
            command = command.get_command(click.Context(command), word)
            if command:
                yield code_name(command.callback)
        elif Path(word).name == "rastrum":
            command = program
        elif word.endswith(".py") and (script := Path(stage.wdir, word)).is_file():
            yield script


def _shipped_recipe(key: str, value: str) -> Path | None:
    folders = (folder for ending, folder in _RECIPES.items() if key.endswith(ending) and "/" not in value)
    return next(
        filter(Path.is_file, (shipped_recipes() / folder / f"{value}.yaml" for folder in folders)), None
    )


def _named_files(stage: Any, value: str, needed: set[Path], made: set[Path]) -> dict[str, str]:
    """The digests of the files or folders that a parameter names, unless DVC watches them already.

    `needed` and `made` are the inputs and outputs up to `stage`. A file that only lies among some inputs is not
    watched for it: their stage would run again, and write the same.
    """

    def exists(name: str) -> bool:
        return os.path.exists(Path(stage.wdir, name))  # noqa: PTH110 - a text that is too long is no error

    digests = {}
    for name in [value] if exists(value) else filter(exists, value.split()):
        path = Path(stage.wdir, name).resolve()
        if any(map(path.is_relative_to, made)) or any(other.is_relative_to(path) for other in needed | made):
            continue
        if path.suffix in YAML_SUFFIXES:
            digests[name] = content_digest(path)
        else:  # DVC remembers the checksums of large files
            digests[name] = digest(Dependency(stage, str(path)).get_hash().value)
    return digests
