"""Settings read from YAML: sections of params.yaml, and recipes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from rastrum.errors import RastrumError
from rastrum.text import read_text


class Params(BaseModel):
    """Base of all settings. A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class RunnerOptions(Params):
    """A file of Beam pipeline options, whose names only the runner knows."""

    model_config = ConfigDict(extra="allow")


P = TypeVar("P", bound=Params)


def load_params(kind: type[P], path: Path | None, section: str | None = None, **overrides: object) -> P:
    """Return `section` of the YAML file (or all of it) as a `kind`, with the overrides that are not None."""
    values = _read_mapping(path, section) if path else {}
    values |= {name: value for name, value in overrides.items() if value is not None}
    return parse_params(kind, values, str(path or "settings"), section)


def parse_params(kind: type[P], values: Mapping[str, object], name: str, section: str | None = None) -> P:
    """Check `values` and return them as a `kind`. An error names their source, `name`, and their `section`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        prefix = [section] if section else []
        causes = (describe_fault(cause["msg"], [*prefix, *cause["loc"]]) for cause in error.errors())
        raise RastrumError(f"{name}: {'; '.join(causes)}") from error


def describe_fault(message: str, keys: Sequence[str | int]) -> str:
    """One of pydantic's messages, after the `keys` that lead to the value, if there are any."""
    return f"{'.'.join(map(str, keys))}: {message.removeprefix('Value error, ')}".removeprefix(": ")


def or_shipped(named: str | Path | None, shipped: Path) -> Path:
    """The file of a network that the user has `named`. The name `shipped`, or none, stands for the package's own."""
    return shipped if not named or str(named) == "shipped" else Path(named)


def _read_mapping(path: Path, section: str | None) -> dict[str, object]:
    text = read_text(path)
    # YAML would take a no-break space, as web pages have them, for a part of the key, and so lose the setting.
    if found := re.search(r"(?m)^ *(\t+\S|([\w-]+:)?\xa0)", text):
        line = text.count("\n", 0, found.start()) + 1
        raise RastrumError(f"{path}: line {line} has a tab or a no-break space; YAML takes only plain spaces")
    try:
        # YAML 1.2, as DVC reads it: 1e-4 is a number.
        values = YAML(typ="safe").load(text) or {}
    except YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise RastrumError(f"{path}: not valid YAML: {cause}") from error
    if section and isinstance(values, dict):
        if section not in values:
            raise RastrumError(f"{path}: there is no section '{section}'")
        values = values[section]
    if not isinstance(values, dict | None):
        raise RastrumError(f"{path}: {section or 'the file'} must hold 'name: value' lines")
    return values or {}
