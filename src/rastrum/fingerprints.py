"""Fingerprints of code: digests of all that a function or class can reach, which comments and docstrings do not move.

They are taken from syntax trees, and nothing is imported. The unit is a name at the top of a module, so a
change to one function is nothing to those who use only its neighbours.
"""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from rastrum.digests import digest, file_checksum
from rastrum.errors import RastrumError
from rastrum.outputs import write_atomically

YAML_SUFFIXES = (".yaml", ".yml")

_ALL = "*"
_ON_IMPORT = ""  # stands for the statements of a module that define no name
_DOTTED = re.compile(r"[\w*-]+(\.[\w*-]+)+")


class _Definition(NamedTuple):
    digest: str
    uses: list[str]  # as MODULE:NAME
    literals: list[
        str
    ]  # dotted strings, which may name a module or a file; `*` stands for an f-string's field
    settings: list[tuple[str, str]]  # strings that are given to a field, key or keyword


@dataclass
class Fingerprint:
    """What some code reaches."""

    names: set[str] = field(default_factory=set)  # as MODULE:NAME
    digests: dict[str, str] = field(default_factory=dict)  # by module or data file
    settings: set[tuple[str, str]] = field(default_factory=set)  # such as ("styles", "varied")


@cache
def code_digest(*roots: Any) -> str:
    """One digest of the functions or classes `roots`, and of the code and data files that they use."""
    return digest(fingerprint(map(code_name, roots)).digests)


def code_name(root: Any) -> str:
    """A function or class as MODULE:NAME."""
    return f"{root.__module__}:{root.__qualname__}"


def fingerprint(roots: Iterable[str | Path]) -> Fingerprint:
    """Follow `roots`, each a MODULE:NAME or a script, through Rastrum and through their own packages."""
    scripts, packages, pending = {}, {__package__}, []
    for root in roots:
        module, _, name = (root.name if isinstance(root, Path) else root).partition(":")
        if isinstance(root, Path):
            scripts[module] = root
        elif _module_file(module):
            packages.add(module.partition(".")[0])
        else:
            raise RastrumError(f"{root}: its source code was not found")
        pending.append(f"{module}:{name.partition('.')[0] or _ALL}")
    found, checksum = Fingerprint(), cache(file_checksum)
    by_module: dict[str, dict[str, str]] = defaultdict(dict)
    while pending:
        if (use := pending.pop()) in found.names:
            continue
        found.names.add(use)
        module, _, name = use.partition(":")
        package = module.partition(".")[0]
        if not (path := scripts.get(module) or (package in packages and _module_file(module))):
            continue
        outline = _outline(module, path, checksum(path))
        pending += [f"{module}:{_ON_IMPORT}", f"{module.rpartition('.')[0]}:{_ON_IMPORT}"]
        if name == _ALL:
            pending += (f"{module}:{own}" for own in outline)
        elif name and path.stem == "__init__":
            pending.append(f"{module}.{name}:{_ALL}")
        if definition := outline.get(name):
            by_module[module][name] = definition.digest
            pending += definition.uses
            found.settings.update((key, value) for key, value in definition.settings)
            for literal in definition.literals if module not in scripts else ():
                pending += (f"{other}:{_ALL}" for other in _modules_like(literal, package))
                found.digests |= _data_files(literal, module)
    found.digests |= {module: digest(definitions) for module, definitions in by_module.items()}
    return found


def content_digest(path: Path) -> str:
    """A digest of a data file. That of a YAML file leaves out its comments and layout."""
    if path.suffix in YAML_SUFFIXES:
        with suppress(YAMLError):  # whoever uses the file says what is wrong with it
            return digest(repr(YAML(typ="safe").load(path)))  # the order of keys may decide a draw
    return digest(file_checksum(path))


@cache
def _module_file(module: str) -> Path | None:
    """The source file of `module`, if there is one."""
    package, *below = module.split(".")
    if not package.isidentifier() or package == "__main__" or not (spec := find_spec(package)):
        return None
    homes = spec.submodule_search_locations or [str(spec.origin).removesuffix(".py")]
    stems = [Path(home, *below) for home in homes]
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    return next(filter(Path.is_file, files), None)


def _modules_like(literal: str, package: str) -> list[str]:
    """The modules that `import_module(literal)` may load."""
    first, *below = literal.split(".")
    if first != package or not (home := _module_file(package)):
        return []
    files = (file.relative_to(home.parent) for file in home.parent.glob(f"{'/'.join(below)}.py"))
    return [".".join([package, *file.with_suffix("").parts]) for file in files]


@cache
def _data_files(literal: str, module: str) -> dict[str, str]:
    """The digests of the files called `literal` in the subpackage of `module`, and of those that they include."""
    subpackage = ".".join(module.split(".")[:2])
    files = _files_of(subpackage)
    reached = [file for file in files if file.name == literal]
    for file in reached:
        if file.parent.name == "templates":
            text = file.read_text("utf-8", "replace")
            others = (other for other in files if other.parent == file.parent and other not in reached)
            reached += [other for other in others if other.name in text]
    return {files[file]: content_digest(file) for file in reached}


@cache
def _files_of(subpackage: str) -> dict[Path, str]:
    """The data files of a subpackage, or those beside a module, with the names that they have in any install."""
    if not (home := _module_file(subpackage)):
        return {}
    is_package = home.stem == "__init__"
    name = subpackage if is_package else subpackage.partition(".")[0]
    files = home.parent.rglob("*") if is_package and "." in subpackage else home.parent.iterdir()
    return {
        file: Path(*name.split("."), file.relative_to(home.parent)).as_posix()
        for file in files
        if file.suffix != ".py" and file.parent.name != "__pycache__" and file.is_file()
    }


@cache
def _outline(module: str, path: Path, checksum: str) -> dict[str, _Definition]:
    """The definitions of a module. Parsing all takes seconds, so they are kept beside the bytecode."""
    key = [module, checksum, _own_checksum()]
    kept = Path(cache_from_source(str(path))).with_suffix(".outline")
    with suppress(OSError, ValueError):
        stored_key, stored = json.loads(kept.read_bytes())
        if stored_key == key:
            return {name: _Definition(*values) for name, values in stored.items()}
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise RastrumError(f"{path}: not valid Python: {error}") from error
    statements = defaultdict(list)
    for name, statement in _named_statements(tree.body):
        statements[name].append(statement)
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    outline = {name: _describe(own, module, package, set(statements)) for name, own in statements.items()}
    with suppress(OSError):
        write_atomically(kept, json.dumps([key, outline]).encode())
    return outline


@cache
def _own_checksum() -> str:
    return file_checksum(Path(__file__))


def _named_statements(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    """Each statement at the top of a module, with each name that it binds."""
    for statement in body:
        match statement:
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                yield from _named_statements(statement.body + statement.orelse)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield statement.name, statement
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name, statement
            case ast.Import():
                for alias in statement.names:
                    yield alias.asname or alias.name.partition(".")[0], ast.Import([alias])
            case ast.ImportFrom() if statement.names[0].name != _ALL:
                for alias in statement.names:
                    yield (
                        alias.asname or alias.name,
                        ast.ImportFrom(statement.module, [alias], statement.level),
                    )
            case _ if not _is_prose(statement):
                yield _ON_IMPORT, statement


def _describe(statements: list[ast.stmt], module: str, package: str, defined: set[str]) -> _Definition:
    uses, literals, settings = set(), set(), set()
    for node in (node for statement in statements for node in _nodes(statement)):
        match node:
            case ast.Name() if node.id in defined:
                uses.add(f"{module}:{node.id}")
            case ast.Import():
                uses |= {f"{alias.name}:{_ALL}" for alias in node.names}
            case ast.ImportFrom():
                source = resolve_name("." * node.level + (node.module or ""), package or module)
                uses |= {f"{source}:{alias.name}" for alias in node.names}
            case ast.Constant(value=str(text)):
                literals.add(text)
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.JoinedStr(values=parts)],
            ):
                literals.add("".join(_text(part) or "*" for part in parts))
            case ast.AnnAssign(target=ast.Name(id=key)) | ast.keyword(arg=str(key)):
                settings.add((key, _text(node.value)))
            case ast.Dict():
                settings.update(zip(map(_text, node.keys), map(_text, node.values), strict=True))
    return _Definition(
        digest(_plain(statements)),
        sorted(uses),
        sorted(filter(_DOTTED.fullmatch, literals)),
        sorted(filter(all, settings)),
    )


def _nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    """All nodes of `statement`, but for a function's uses of its own arguments, which may hide a module's names."""
    hidden = set()
    if isinstance(statement, ast.FunctionDef):
        arguments = {node.arg for node in ast.walk(statement.args) if isinstance(node, ast.arg)}
        inside = (node for line in statement.body for node in ast.walk(line))
        hidden = {node for node in inside if isinstance(node, ast.Name) and node.id in arguments}
    return (node for node in ast.walk(statement) if node not in hidden)


def _text(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _is_prose(node: object) -> bool:
    """A docstring, or an option's help."""
    if isinstance(node, ast.keyword):
        return node.arg == "help"
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _plain(node: object) -> object:
    """A syntax tree as JSON. Unlike `ast.dump`, it leaves out empty fields, which differ between Python's versions."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_prose(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: _plain(value) for name, value in ast.iter_fields(node) if value is not None}
    return [type(node).__name__, {name: value for name, value in fields.items() if value != []}]
