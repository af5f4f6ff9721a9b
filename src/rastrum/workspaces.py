"""Lays out a workspace: the DVC pipeline, its parameters and the recipes to edit, in a Git repository."""

import codecs
import logging
import shutil
import subprocess
from pathlib import Path

from rastrum.errors import RastrumError, one_line
from rastrum.imaging.recipe_files import shipped_recipes
from rastrum.outputs import write_atomically

_COPIED = (
    "dvc.yaml",
    "params.yaml",
    ".dvc/config",
    "transforms/**/*.yaml",
    "annotation/README.md",
    "annotation/pictures/*",
    "annotation/labels/README.md",
)
# `dvc exp run` adds to Git each input of a stage that is not ignored, so scores and scans are named too.
_DATA_SUFFIXES = (
    "musicxml xml mxl mscz mscx krn kern abc sabc lmx lmxe plmxe rlmxe mid midi "
    "pdf png jpg jpeg jpe jfif tif tiff webp heic heif hif avif jp2 bmp gif pbm pgm ppm pnm "
    "zip tar tgz gz bz2 xz parquet pt pt.[0-9]* npz onnx model safetensors"
)
_PATTERNS = "\n".join(f"*.{suffix}" for suffix in f"{_DATA_SUFFIXES} {_DATA_SUFFIXES.upper()}".split())
_IGNORED = f"""\
# What Rastrum's pipeline makes. `dvc push` shares it.
/data/
/outputs/
/dvc_plots/
*.bak
.rastrum-checksums
__pycache__/
/.venv/
# Scores, scans and weights, wherever they lie. `dvc add FOLDER` versions them.
{_PATTERNS}
PDMX.csv
!/annotation/pictures/*
!/annotation/labels/*/*
# Labels come with copies of their pages. If you may share those, delete the next line.
/annotation/labels/*/
"""
_LOCAL_CONFIG, _WITHOUT_GIT = ".dvc/config.local", b"[core]\n    no_scm = true\n"
_STAND_IN = {"user.name": "Rastrum", "user.email": "rastrum@localhost"}

_log = logging.getLogger(__name__)


def init_workspace(folder: Path) -> list[Path]:
    """Lay out a workspace in `folder`, and return the files written. One that is there is never replaced.

    Unless `folder` belongs to a Git repository, it becomes one. If it is a new one, its first commit is the workspace.
    """
    if folder.is_file():
        raise RastrumError(f"{folder}: a file, not a folder")
    shipped = shipped_recipes().parent
    paths = [path for pattern in _COPIED for path in sorted(shipped.glob(pattern)) if path.is_file()]
    files = {str(path.relative_to(shipped)): path.read_bytes() for path in paths}
    files |= {".gitignore": _IGNORED.encode(), ".dvc/.gitignore": b"/config.local\n/tmp\n/cache\n"}
    if not (has_git := shutil.which("git")):
        _log.warning("Git is not installed. For `dvc exp run` and the diffs, install it and run this again.")
        files[_LOCAL_CONFIG] = _WITHOUT_GIT
    written = []
    for name, data in files.items():
        if not (path := folder / name).exists():
            write_atomically(path, data)
            written.append(path)
    _ignore_data(folder / ".gitignore")
    if has_git:
        _start_history(folder, list(files))
    return written


def _ignore_data(path: Path) -> None:
    """Add our patterns to a .gitignore that was there first: above its own, since the last that matches wins."""
    if _IGNORED.partition("\n")[0].encode() not in (own := path.read_bytes()):
        write_atomically(path, _IGNORED.encode() + b"\n" + own.removeprefix(codecs.BOM_UTF8))
        _log.warning("%s: it now also leaves out new scores, pictures, archives and weights.", path)


def _start_history(folder: Path, names: list[str]) -> None:
    """Give DVC's experiments and diffs a commit to compare with. The user's own history is left alone."""

    def git(*arguments: str, check: bool = False) -> int:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
        if check and done.returncode:
            raise RastrumError(f"{folder}: laid out, but Git failed: {one_line(done.stderr)}")
        return done.returncode

    if (local := folder / _LOCAL_CONFIG).is_file() and local.read_bytes() == _WITHOUT_GIT:
        local.unlink()
    # 1 means that a repository lies around the folder and does not ignore it.
    if git("check-ignore", "--quiet", "dvc.yaml") != 1:
        git("init", "--quiet", check=True)
    if not (folder / ".git").exists() or git("show-ref", "--head", "--quiet") == 0:
        if git("cat-file", "-e", "HEAD:./dvc.yaml"):
            _log.warning(
                "%s: commit it, or `dvc exp run` and the diffs have nothing to compare with.", folder
            )
        return
    if unknown := [key for key in _STAND_IN if git("config", key)]:  # DVC would refuse to run an experiment
        _log.warning(
            "Git has no %s, so commits here are Rastrum's until you set yours.", " or ".join(unknown)
        )
        for key in unknown:
            git("config", key, _STAND_IN[key], check=True)
        git("config", "--add", "include.path", "~/.gitconfig", check=True)  # read last, so that it wins
    git("add", "--force", "--", *names, check=True)
    git("commit", "--quiet", "--message", "Lay out a Rastrum workspace", "--", *names, check=True)
