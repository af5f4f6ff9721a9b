"""An environment that has only what some extras install, made of links into this one."""

import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def install(folder, *extras):
    """Gives the environment's Python."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    needed = {name for name, _ in _closure("rastrum", {"", *extras}, set())}
    for found in map(distribution, needed):
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(found.locate_file(top))
    return folder / "bin/python"


def _closure(name, extras, seen):
    for extra in extras:
        if (name, extra) in seen:
            continue
        seen.add((name, extra))
        if name == "rastrum":
            lines = PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
        else:
            lines = distribution(name).requires or []
        for needed in map(Requirement, lines):
            if not needed.marker or needed.marker.evaluate({"extra": extra}):
                _closure(needed.name, {"", *needed.extras}, seen)
    return seen
