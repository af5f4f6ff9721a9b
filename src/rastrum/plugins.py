"""Networks, encodings and tokenizer schemes from other packages, which offer them as entry points.

Settings and stored files hold only a name. It is looked up among what the installed packages offer, so a file
never says what to import, and each worker process finds the same by itself.
"""

from collections.abc import Collection, Iterable
from importlib.metadata import EntryPoint, entry_points
from typing import Literal, get_args

from rastrum.digests import digest
from rastrum.errors import RastrumError, one_line
from rastrum.fingerprints import fingerprint

Kind = Literal["network", "encoding", "scheme"]
_GROUPS = {"network": "rastrum.networks", "encoding": "rastrum.encodings", "scheme": "rastrum.schemes"}


class PluginError(RastrumError, ValueError):
    """A name that no package offers, or one that it offers in vain. As a `ValueError`, it serves in validators."""


def offered(kind: Kind) -> list[str]:
    """The names that installed packages offer. Nothing is imported."""
    return sorted(entry_points(group=_GROUPS[kind]).names)


def check_name(kind: Kind, name: str, own: Collection[str]) -> str:
    """Return `name` if it is one of Rastrum's `own`, or is offered. Nothing is imported."""
    if name not in own and name not in (others := offered(kind)):
        raise PluginError(
            f"{one_line(name, 80)} is no {kind}; choose from {', '.join(dict.fromkeys([*own, *others]))}, "
            f"or install a package that offers it under {_GROUPS[kind]} (docs/extending.md)"
        )
    return name


def load_plugin(kind: Kind, name: str, expected: type) -> object:
    """Import what is offered as `name`, which must be an instance of `expected`, or for a network its subclass."""
    point = _entry_point(kind, name)
    about = f"the {kind} {name} ({point.value})"
    try:
        found: object = point.load()
    except Exception as error:
        raise PluginError(f"{about} cannot be imported: {one_line(repr(error))}") from error
    if kind == "network":
        if not (isinstance(found, type) and issubclass(found, expected)):
            raise PluginError(f"{about} is not a subclass of {expected.__name__}")
    elif not isinstance(found, expected):
        raise PluginError(f"{about} is not an instance of {expected.__name__}")
    return found


def plugin_versions(kind: Kind, names: Iterable[str]) -> dict[str, str]:
    """For each of `names`, its package and version, and a digest of its source, which is edited under one version."""
    versions = {}
    for name in names:
        point = _entry_point(kind, name)
        assert point.dist
        source = digest(fingerprint([_code_name(point)]).digests)
        versions[f"{kind} {name}"] = f"of {point.dist.name} {point.dist.version} (source {source})"
    return versions


def plugin_code(names: Collection[str]) -> list[str]:
    """As MODULE:NAME, whatever is offered under one of `names`."""
    points = (point for kind in get_args(Kind) for point in entry_points(group=_GROUPS[kind]))
    return [_code_name(point) for point in points if point.name in names]


def _code_name(point: EntryPoint) -> str:
    return f"{point.module}:{point.attr or ''}"


def _entry_point(kind: Kind, name: str) -> EntryPoint:
    points = {
        point.value: point for point in entry_points(group=_GROUPS[kind], name=check_name(kind, name, ()))
    }
    if len(points) > 1:
        raise PluginError(f"the {kind} {name} is offered as {' and '.join(sorted(points))}; uninstall one")
    return next(iter(points.values()))
