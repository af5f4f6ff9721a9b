"""Copy, out of a downloaded archive, the scores that the shipped weights may learn from.

python select_scores.py openewld|openscore-orchestra|polish-scores|open-hymnal DOWNLOAD_FOLDER OUTPUT_FOLDER
"""

import hashlib
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

# OpenEWLD calls all its tunes public domain, but lists living authors too.
FREE_TUNES = """
select path_leadsheet from works join work_author using (id) left join authors on common_name = author
where coalesce(first_performance_date, '') < '1931'
group by id having min(author = '[Traditional]' or coalesce(nullif(death, '') < '1956', 0))
"""
SUFFIXES = (".mxl", ".krn", ".abc")
POLISH_SAMPLE = {"keyboard": 600, "vocal": 250, "ensemble": 120}
POLISH_BYTES = range(3_000, 70_001)
KEYBOARDS = {"piano", "organ", "cemba", "klav", "physh"}


def free_lead_sheets(archive: ZipFile) -> list[str]:
    [database] = [name for name in archive.namelist() if name.endswith("/OpenEWLD.db")]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(archive.read(database))
        free = {path for (path,) in connection.execute(FREE_TUNES)}
    return [name for name in archive.namelist() if name.partition("/")[2] in free]


def full_scores(archive: ZipFile) -> list[str]:
    """Hauptstimme also holds a score of each movement's main melody."""
    names = (name for name in archive.namelist() if "/data/" in name and name.endswith(".mxl"))
    return [name for name in names if not name.endswith("_melody.mxl")]


def polish_sample(archive: ZipFile) -> list[str]:
    """Pieces of middling length. Chopin's have a source of their own, and are among the validation scans."""
    kinds: dict[str, list[str]] = {kind: [] for kind in POLISH_SAMPLE}
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if path.suffix == ".krn" and path.parent.name == "kern" and member.file_size in POLISH_BYTES:
            kern = archive.read(member).decode(errors="replace")
            if not re.search(r"(?m)^!!!COM.*Chopin", kern) and (kind := scoring(kern)):
                kinds[kind].append(member.filename)
    return [
        name
        for kind, names in kinds.items()
        for name in sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())[
            : POLISH_SAMPLE[kind]
        ]
    ]


def scoring(kern: str) -> str:
    """A key of POLISH_SAMPLE, or nothing for a single staff or an orchestra."""
    spines = next((line.split("\t") for line in kern.splitlines() if line.startswith("**")), [])
    staves = spines.count("**kern")
    instruments = set(re.findall(r"[a-z]+", " ".join(re.findall(r"(?m)^!!!AIN:(.*)", kern))))
    if not 2 <= staves <= 10:
        return ""
    if "**text" in spines:
        return "vocal" if staves <= 6 else "ensemble"
    return "keyboard" if staves <= 3 and instruments and instruments <= KEYBOARDS else "ensemble"


def free_hymns(archive: ZipFile) -> list[str]:
    """Some of the hymnal's words and settings are still in copyright."""
    names = (name for name in archive.namelist() if "/Complete/" in name and name.endswith(".abc"))
    return [name for name in names if re.search(rb"(?m)^C: *copyright: public domain\.", archive.read(name))]


SELECTIONS = {
    "openewld": free_lead_sheets,
    "openscore-orchestra": full_scores,
    "polish-scores": polish_sample,
    "open-hymnal": free_hymns,
}


def select(source: str, download: Path, output: Path) -> None:
    [path] = download.glob("*.zip")
    with ZipFile(path) as archive:
        if not (names := SELECTIONS[source](archive)):
            sys.exit(f"{path}: no scores were found in it")
        archive.extractall(output, [name for name in names if PurePosixPath(name).suffix in SUFFIXES])
    shutil.copy(download / "TERMS.txt", output)


if __name__ == "__main__":
    select(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
