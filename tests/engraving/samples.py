"""Small scores for the tests of engraving and of the audit."""

import shutil
import sys

from rastrum.engraving.drawing import Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.musescore.program import find_program
from rastrum.engraving.style import Style
from tests.engraving.pieces import printed

ONE_OF_EACH = """X:1
T:Little Study
C:Anonymous
M:3/4
L:1/8
%%score 1 {2 | 3}
V:1 name="Oboe"
V:2 name="Piano"
V:3 clef=bass
K:D
V:1
"^dolce""D"A2 d2 z2 | "Em7"G3 A B2 | =c2 (3A_BA !trill!^G2 |]
V:2
!p!(FA) df .a2 | !<(!e2- e2 !<)![Bg]2 | !f!!fermata![FAd]6 |]
V:3
D,2 A,2 F,2 | E,4 {A,}G,2 | [K:clef=treble] D6 |]
"""


def tune(bars, head="", key="C"):
    return printed(f"X:1\n{head}M:4/4\nL:1/4\nK:{key}\n{bars}\n")


def drawn(score, **style):
    return [page for pages in engrave([Job(score, Style(**style))]) for page in pages]


def musescore_stand_in(folder, monkeypatch, body):
    """Put a script before MuseScore. `body` sees `entries` (the job file's) and `run(entries)`."""
    script = folder / "stand-in"
    script.write_text(f"""#!{sys.executable}
import json, os, subprocess, sys, time
from pathlib import Path
real = {shutil.which(find_program().path)!r}
if "--version" in sys.argv:
    os.execv(real, [real, "--version"])
job = Path(sys.argv[-1])
entries = json.loads(job.read_text())
def run(entries):
    job.write_text(json.dumps(entries))
    subprocess.run([real, *sys.argv[1:]], check=True)
{body}
""")
    script.chmod(0o755)
    monkeypatch.setenv("RASTRUM_MUSESCORE", str(script))
