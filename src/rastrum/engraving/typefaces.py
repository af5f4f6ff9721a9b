"""Which text typefaces this machine has. Fontconfig knows, and MuseScore asks it too."""

import shutil
import subprocess
from functools import cache
from typing import NamedTuple

# Inside MuseScore. For Verovio, the first is also the name of a Times that PyMuPDF carries.
BUILT_IN = frozenset({"FreeSerif"})

_REGULAR, _BOLD = 80, 200  # fontconfig's weights


class Face(NamedTuple):
    file: str
    weight: float
    italic: bool
    width: float  # 100 is normal


@cache
def _faces() -> dict[str, list[Face]]:
    faces: dict[str, list[Face]] = {}
    if shutil.which("fc-list"):
        form = "%{family[0]}\t%{file}\t%{weight}\t%{slant}\t%{width}\n"
        command = ["fc-list", "--format", form, ":outline=true:variable=false:index=0"]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        for line in sorted(listing.splitlines()):
            family, file, weight, slant, width = line.split("\t")
            if not file.endswith((".woff", ".woff2")):
                faces.setdefault(family, []).append(Face(file, float(weight), slant != "0", float(width)))
    return faces


def is_installed(family: str) -> bool:
    return family in BUILT_IN or family in _faces()


def find_face(family: str, bold: bool, italic: bool) -> Face | None:
    """The family's nearest face."""
    weight = _BOLD if bold else _REGULAR
    return min(
        _faces().get(family, []),
        key=lambda face: (face.italic != italic, abs(face.width - 100), abs(face.weight - weight)),
        default=None,
    )
