"""Copy, out of a downloaded archive, the scores that the shipped weights may learn from.

python select_scores.py openewld|openscore-orchestra DOWNLOAD_FOLDER OUTPUT_FOLDER
"""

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


def select(source: str, download: Path, output: Path) -> None:
    choose = {"openewld": free_lead_sheets, "openscore-orchestra": full_scores}[source]
    [path] = download.glob("*.zip")
    with ZipFile(path) as archive:
        if not (names := choose(archive)):
            sys.exit(f"{path}: no scores were found in it")
        archive.extractall(output, [name for name in names if PurePosixPath(name).suffix == ".mxl"])
    shutil.copy(download / "TERMS.txt", output)


if __name__ == "__main__":
    select(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
