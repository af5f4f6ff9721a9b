"""Finding and running MuseScore."""

import json
import logging
import sys
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pymupdf
import pytest

from rastrum.engraving.engraver import resolve, versions
from rastrum.engraving.musescore import driver, program
from rastrum.engraving.musescore.document import write_mscx
from rastrum.engraving.musescore.pages import read_ink
from rastrum.engraving.musescore.program import Conversion, Program, command_line, find_program
from rastrum.engraving.style import Style
from rastrum.errors import RastrumError
from rastrum.notation.files import parse_scores
from rastrum.notation.limits import MAX_FILE_BYTES
from tests.engraving.samples import drawn, musescore_stand_in, tune


def test_verovio_serves_where_musescore_is_absent(monkeypatch, caplog):
    monkeypatch.delenv("RASTRUM_MUSESCORE", raising=False)
    monkeypatch.setattr(program, "_NAMES", ())
    monkeypatch.setenv("PATH", "/usr/bin:/bin:/nowhere")  # a new search
    driver._say_how_to_get_it.cache_clear()
    with caplog.at_level(logging.WARNING):
        assert resolve(Style()).engraver == "verovio"
        assert list(versions()) == ["verovio"]
        assert len(drawn(tune("C4|]"))[0].systems) == 1
    assert [("musescore.org" in line) for line in caplog.messages] == [True]
    with pytest.raises(RastrumError, match=r"song\.mscz: MuseScore was not found: install it"):
        driver.to_musicxml(b"", "song.mscz")


def test_a_wrong_choice_of_program_is_an_error(monkeypatch):
    monkeypatch.setenv("RASTRUM_MUSESCORE", "/bin/true")
    with pytest.raises(RastrumError, match="/bin/true: RASTRUM_MUSESCORE must name"):
        find_program()


@pytest.mark.parametrize("said", ["MuseScore4 4.5.2", "MuseScoreStudio4 4.5.2", "MuseScore Studio 4.5.2"])
def test_version_4_is_recognised(tmp_path, monkeypatch, said):
    script = tmp_path / "mscore"
    script.write_text(f"#!/bin/sh\necho '{said}'\n")
    script.chmod(0o755)
    monkeypatch.setenv("RASTRUM_MUSESCORE", str(script))
    assert find_program() == Program(str(script), "4.5.2")
    assert resolve(Style(music_font="Leland")).music_font == "Leland"


NO_PLUGIN = "Could not find the Qt platform plugin. Available platform plugins are: xcb."


def install(folder, monkeypatch, **scripts):
    """Make these shell scripts the only programs there are."""
    for name, body in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    monkeypatch.delenv("RASTRUM_MUSESCORE", raising=False)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("PATH", str(folder))


def build_that_needs(condition):
    """A MuseScore that starts only where the shell's `condition` holds. Any job gives it out.mpos to write."""
    return f"""{condition} || {{ echo '{NO_PLUGIN}'; exit 134; }}
echo MuseScore3 3.6.2
echo '</score>' > "$XDG_RUNTIME_DIR/out.mpos"
"""


@pytest.mark.parametrize(
    ("system", "condition"),
    [
        ("darwin", '[ "$QT_QPA_PLATFORM" = cocoa ]'),
        ("linux", '[ "$MU_QT_QPA_PLATFORM" = offscreen ]'),
        ("linux", '[ "$QT_QPA_PLATFORM$DISPLAY" = xcb:99 ]'),
    ],
    ids=["macOS", "4.6 on Linux", "3.x AppImage"],
)
def test_each_build_starts_without_a_screen(tmp_path, monkeypatch, system, condition):
    xvfb = {"xvfb-run": 'shift; DISPLAY=:99 exec "$@"'}
    install(tmp_path, monkeypatch, mscore=build_that_needs(condition), **xvfb)
    monkeypatch.setattr(sys, "platform", system)
    task = Conversion(tmp_path / "in.mscx", (tmp_path / "out.mpos",))
    assert find_program().version == "3.6.2"
    assert program.run_conversions(find_program(), [task], tmp_path, 20) == {}


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'libjack.so.0: cannot open shared object file' >&2; exit 127", 'said "libjack.so.0: cannot'),
        (build_that_needs('[ -n "$DISPLAY" ]'), "plugins are: xcb.*apt install xvfb"),
    ],
    ids=["library", "X server"],
)
def test_a_musescore_that_does_not_start_is_quoted(tmp_path, monkeypatch, script, message):
    install(tmp_path, monkeypatch, mscore=script)
    with pytest.raises(RastrumError, match=f"mscore did not start.*{message}"):
        driver.to_musicxml(b"", "song.mscz")


def test_white_paper_is_no_beam():
    page = pymupdf.open().new_page()
    page.draw_rect(page.rect, color=None, fill=(1, 1, 1))
    page.draw_rect((10, 20, 50, 24), color=None, fill=(0, 0, 0))
    assert [
        (mark.symbol.name, mark.x0, mark.y1) for mark in read_ink(page, page.get_displaylist()).marks
    ] == [("beam", 10, 24)]


def test_version_4_gets_only_what_it_takes(tmp_path):
    task = Conversion(Path("a.mscx"), (Path("a.pdf"), Path("a.mpos")))
    command = command_line(Program("mscore", "4.1.0"), [task], tmp_path)
    assert {word for word in command if word.startswith("-")} == {"--force", "--image-resolution", "--job"}
    assert json.loads(Path(command[-1]).read_text()) == [
        {"in": "a.mscx", "out": out} for out in ("a.pdf", "a.mpos")
    ]


def test_a_crash_that_an_earlier_score_caused_costs_nothing(tmp_path, monkeypatch):
    musescore_stand_in(tmp_path, monkeypatch, "run(entries[:1])\nsys.exit(len(entries) - 1)")
    jobs = [driver.Job(tune(f"{note}4|]"), Style()) for note in "CDE"]
    assert [len(list(pages)) for pages in driver.engrave(jobs, 60)] == [1, 1, 1]


def zipped(mscx):
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("song.mscx", mscx)
        rootfile = '<container><rootfiles><rootfile full-path="song.mscx"/></rootfiles></container>'
        archive.writestr("META-INF/container.xml", rootfile)
    return packed.getvalue()


def test_its_own_files_are_read_through_it():
    own = write_mscx(tune("C E G c |]"), Style(), 1.75).encode()
    for name, data in (("song.mscx", own), ("song.MSCZ", zipped(own))):
        (score,) = parse_scores(driver.to_musicxml(data, name), "song.musicxml")
        assert [event.notes[0].step for event in score.staves[0].measures[0].events()] == [28, 30, 32, 35]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"not a score", "not a MuseScore file"),
        (zipped(b'<museScore version="3.01">')[:40], "not a MuseScore file"),
        (
            zipped(b'<museScore version="3.01"><Score><cut'),
            "not a score that MuseScore.*Cannot read file score",
        ),
        (zipped(b'<museScore version="9.10"><Score/></museScore>'), "saved by MuseScore 9"),
        (zipped(bytes(MAX_FILE_BYTES + 1)), "larger than"),
    ],
    ids=["text", "cut-off archive", "cut-off score", "newer", "too large"],
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(RastrumError, match=rf"song\.mscz: {cause}"):
        driver.to_musicxml(data, "song.mscz")
