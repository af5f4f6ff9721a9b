"""An environment that has only what some extras install, made of links into this one."""

import sysconfig
import tomllib
import venv
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def install(folder, *extras):
    """Gives the environment's Python."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    needed = {name for name, _ in _closure("rastrum", {"", *extras}, set())}
    for top in {top for name in needed for top in _tops(name)}:
        if not (packages / top.name).exists():
            (packages / top.name).symlink_to(top)
    return folder / "bin/python"


@cache
def _tops(name):
    found = distribution(name)
    tops = {line.partition(",")[0].partition("/")[0] for line in found.read_text("RECORD").splitlines()}
    return [Path(found.locate_file(top.strip('"'))) for top in tops - {"..", "__pycache__"}]


@cache
def _requirements(name):
    return distribution(name).requires or []


def _closure(name, extras, seen):
    for extra in extras:
        if (name, extra) in seen:
            continue
        seen.add((name, extra))
        if name == "rastrum":
            lines = PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
        else:
            lines = _requirements(name)
        for needed in map(Requirement, lines):
            if not needed.marker or needed.marker.evaluate({"extra": extra}):
                _closure(needed.name, {"", *needed.extras}, seen)
    return seen
