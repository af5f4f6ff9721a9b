"""The examples on a page of the manual, and a way to run their commands."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from rastrum.cli.main import main

ROOT = Path(__file__).parents[1]
# test_install, test_pipeline and test_release cover these, which install, or run a whole pipeline.
OTHER_PROGRAMS = {"python3", "pip", "apt-get", "make", "dvc", "git", "cd", "cp"}
# Only their arguments are checked here. They need a server or many minutes, and have tests of their own.
TOO_LONG = {"annotate", "lettering"}


def examples(page, languages="sh|python|yaml"):
    return re.findall(rf"(?ms)^```({languages})\n(.*?)^```", page.read_text())


def run_command(line):
    program, *words = shlex.split(line, comments=True)
    if program in OTHER_PROGRAMS:
        return
    assert program == "rastrum"
    words = [
        name for word in words for name in (sorted(map(str, Path().glob(word))) if "/*" in word else [word])
    ]
    words, redirection = (words[:-2], words[-1]) if ">" in words else (words, None)
    result = CliRunner().invoke(main, words + ["--help"] * (words[0] in TOO_LONG), catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if redirection:
        Path(redirection).write_text(result.stdout)
