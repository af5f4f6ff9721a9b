"""Running DVC on tiny pipelines. It and the `rastrum` commands run in this process, which saves each its imports."""

import io
import json
import logging
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import click
import dvc.cli
import dvc.stage.run
import pytest
from ruamel.yaml import YAML

from rastrum.cli.main import main

ROOT = Path(__file__).parents[1]
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    **{f"GIT_{role}_{key}": "tester" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")},
}


def run(folder, program, *arguments, status=0):
    """What the program `dvc` or `rastrum` prints."""
    in_shell, printed = dvc.stage.run._run, io.StringIO()

    def run_stage(executable, command, **options):
        print(f"Running stage '{options['env']['DVC_STAGE']}'")  # DVCLive silences DVC's own line
        if not command.startswith("rastrum "):
            return in_shell(executable, command, **options)
        with chdir(options["cwd"]):
            words = subprocess.check_output(f"printf '%s\\n' {command}", shell=True, text=True).splitlines()
            if rastrum(words[1:]):
                raise dvc.stage.run.StageCmdFailedError(command, 1)
        return None

    with pytest.MonkeyPatch.context() as patch, redirect_stdout(printed), redirect_stderr(printed):
        patch.chdir(folder)
        patch.setattr(dvc.stage.run, "_run", run_stage)
        for name in "dvc", "dvc_data", "dvc_objects":
            patch.setattr(logging.getLogger(name), "handlers", [logging.StreamHandler(printed)])
        patch.setenv("DVC_TEST", "1")  # or it prints JSON past the redirection
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        ended = {"dvc": dvc.cli.main, "rastrum": rastrum}[program](list(map(str, arguments)))
    assert bool(ended) == bool(status), printed.getvalue()
    return printed.getvalue()


def rastrum(arguments):
    try:
        return main(arguments, standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code


def git(folder, *arguments):
    environment = os.environ | ENVIRONMENT
    return subprocess.check_output(["git", *arguments], cwd=folder, env=environment, text=True).splitlines()


def stages_run(output):
    """The stages that DVC ran, but for the one that always runs."""
    return set(re.findall(r"Running stage '(.+)'", output)) - {"prepare"}


def set_params(folder, **sections):
    params = YAML(typ="safe").load(folder / "params.yaml")
    for name, values in sections.items():
        params[name] |= values
    (folder / "params.yaml").write_text(json.dumps(params))


def copy_pipeline(name, root):
    """A copy of pipelines/NAME under `root`, with the files of the checkout that it reads."""
    shutil.copytree(ROOT / "transforms", root / "transforms")
    (root / "annotation/labels").mkdir(parents=True)
    left = shutil.ignore_patterns("data", "outputs", "cache", "tmp", "dvc.lock")
    folder = shutil.copytree(ROOT / "pipelines" / name, root / "pipelines" / name, ignore=left)
    (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    return folder
