"""Each command runs on what its extra installs, and without it names that extra."""

import ast
import inspect
import itertools
import json
import pkgutil
import re
import subprocess
import textwrap
from importlib import import_module

import click
import pytest
from click.testing import CliRunner
from PIL import Image

from rastrum import cli
from rastrum.cli.main import COMMANDS_OF_EXTRA, main
from rastrum.notation.files import read_scores
from tests.installs import PROJECT, install
from tests.layout.sheets import engraved

COMMANDS = main.list_commands(None)
EXTRA_OF_COMMAND = {command: extra for extra, commands in COMMANDS_OF_EXTRA.items() for command in commands}
RUN_EACH = """
import json, sys
from click.testing import CliRunner
from rastrum.cli.main import main
results = [CliRunner().invoke(main, line, catch_exceptions=False) for line in json.loads(sys.argv[1])]
print(json.dumps([(result.exit_code, result.output) for result in results]))
"""


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return install(tmp_path_factory.mktemp("base"))


def python_output(python, code, *arguments, cwd=None):
    result = subprocess.run([python, "-c", code, *arguments], capture_output=True, text=True, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_each(python, folder, lines):
    return json.loads(python_output(python, RUN_EACH, json.dumps(lines), cwd=folder))


def leaves(name):
    """The words and the click command of a command, or of each of its subcommands."""
    command = main.get_command(None, name)
    below = getattr(command, "commands", {})
    return [([name, word], leaf) for word, leaf in below.items()] or [([name], command)]


def required_arguments(command):
    for parameter in command.params:
        if parameter.required:
            yield from parameter.opts[:1] if isinstance(parameter, click.Option) else ()
            needs_file = not getattr(parameter.type, "dir_okay", True)
            yield next(iter(getattr(parameter.type, "choices", ["file" if needs_file else "."])))


def test_the_table_knows_every_extra_and_only_real_commands():
    assert set(COMMANDS_OF_EXTRA) == set(PROJECT["optional-dependencies"])
    assert set(COMMANDS) - set(EXTRA_OF_COMMAND) == {"convert", "init", "segment", "transcribe"}
    assert set(EXTRA_OF_COMMAND) < set(COMMANDS)


def test_help_lists_every_command_under_a_heading():
    text = CliRunner().invoke(main, ["--help"]).output.partition("\nRead:\n")[2]
    listed = re.findall(r"(?m)^  (\w+) ", text)
    modules = (import_module(f"rastrum.cli.{module.name}") for module in pkgutil.iter_modules(cli.__path__))
    defined = {
        value for module in modules for value in vars(module).values() if isinstance(value, click.Command)
    }
    reached = {main.get_command(None, name) for name in listed} | {
        leaf for name in listed for _, leaf in leaves(name)
    }
    assert (listed[0], reached) == ("transcribe", defined - {main})
    assert re.findall(r"(?m)^(\w+):$", text) == ["Pipeline", "Corpus", "Train", "Evaluate", "Experiments"]


def test_the_base_install_has_nothing_heavy(base):
    code = "import importlib.metadata as m; print(*(d.name.lower() for d in m.distributions()))"
    names = python_output(base, code).split()
    heavy = ("apache", "cuda", "music21", "nvidia", "pyarrow", "torch")
    assert "onnxruntime" in names
    assert not [name for name in names if name.startswith(heavy)]


def test_help_imports_nothing_slow(base):
    code = "import sys; from rastrum.cli.main import main; main(['-h'], standalone_mode=False); print(*sys.modules)"
    words = set(python_output(base, code).split())
    assert words > set(COMMANDS)
    assert not words & {"numpy", "pydantic", "lxml", "cv2", "tqdm"}


def test_the_base_install_converts_and_transcribes(base, tmp_path):
    Image.fromarray(engraved("piano", 8).image).save(tmp_path / "page.pdf", resolution=150)
    lines = [
        ["transcribe", "page.pdf", "-o", "read.abc", "--review"],
        ["transcribe", ".", "--each", "-o", "library"],
        ["segment", "page.pdf"],
        ["init", "new"],
    ]
    formats = itertools.pairwise(["abc", "krn", "mxl", "lmxe", "musicxml", "mid"])
    lines += [["convert", f"read.{old}", "-o", f"read.{new}"] for old, new in formats]
    for line, (status, output) in zip(lines, run_each(base, tmp_path, lines), strict=True):
        assert status == 0, (line, output)
    assert len(read_scores(tmp_path / "read.musicxml")[0].staves) == 2
    assert "<svg" in (tmp_path / "read.review.html").read_text()


def test_a_missing_extra_is_named_in_one_line(base, tmp_path):
    (tmp_path / "file").touch()
    lines = [[*words, *required_arguments(leaf)] for name in EXTRA_OF_COMMAND for words, leaf in leaves(name)]
    # These two need an extra only for some files.
    (tmp_path / "set.parquet").touch()
    lines = [line for line in lines if line[0] != "testset"] + [["testset", "set.parquet", "-o", "set"]]
    lines = [line for line in lines if line[0] != "fetch"]  # its HTTP client comes with `tokenizers`
    lines.append(["transcribe", "file", "-o", "read.abc", "--model", "file"])
    for line, (status, output) in zip(lines, run_each(base, tmp_path, lines), strict=True):
        assert (status, output.count("\n")) == (1, 1), (line, output)
        assert f"rastrum[{EXTRA_OF_COMMAND.get(line[0], 'train')}]" in output, (line, output)


@pytest.mark.parametrize("extra", [extra for extra, commands in COMMANDS_OF_EXTRA.items() if commands])
def test_an_extra_brings_all_that_its_commands_import(tmp_path, extra):
    functions = (leaf.callback for name in COMMANDS_OF_EXTRA[extra] for _, leaf in leaves(name))
    trees = (ast.parse(textwrap.dedent(inspect.getsource(function))) for function in functions)
    imports = [
        ast.unparse(node) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)
    ]
    assert imports
    python_output(install(tmp_path, extra), "\n".join(imports))
