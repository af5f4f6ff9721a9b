"""What we write, read by abcm2ps, abc2xml and MuseScore."""

import re
import subprocess
from collections import Counter
from itertools import count, islice
from pathlib import Path
from xml.etree import ElementTree

import pytest
from converter21.abc import abc2xml
from music21 import corpus

from rastrum.notation.abc.writer import write_abc
from rastrum.notation.files import read_scores
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.musicxml.writer import write_musicxml
from tests.notation.checks import musescore_complaints, pitches
from tests.notation.random_scores import random_score

WORKS = [
    "bach/bwv66.6.mxl",
    "schumann_robert/dichterliebe_no2.xml",
    "leadSheet/fosterBrownHair.mxl",
    "joplin/maple_leaf_rag.mxl",
]


@pytest.fixture(scope="module")
def real_scores():
    return [read_scores(Path(corpus.__file__).parent / work)[0] for work in WORKS]


def heads(score):
    return [sorted(re.sub("[#b]", "", pitches(score, staff)).split()) for staff in range(len(score.staves))]


def fullest_staff(score):
    """The most voices that one staff shows, counting those that cross to it. abcm2ps stops at five."""
    visits = {
        (index + event.staff_shift, index, slot)
        for index, staff in enumerate(score.staves)
        for measure in staff.measures
        for slot, voice in enumerate(measure.voices)
        for event in voice
    }
    return max(Counter(staff for staff, _, _ in visits).values(), default=0)


def test_abcm2ps_accepts_our_abc(real_scores, tmp_path):
    drawable = (score for score in map(random_score, count()) if fullest_staff(score) <= 4)
    for score in [*real_scores, *islice(drawable, 20)]:
        (tmp_path / "tune.abc").write_text(write_abc(score))
        # The page is wide because a line that does not fit counts as an error.
        command = ["abcm2ps", "-q", "--pagewidth", "500cm", "-O", "tune.ps", "tune.abc"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        # It cannot draw a change of clef or staff between the two notes of a tremolo.
        errors = [
            error
            for error in re.findall("error: (.*)", done.stderr)
            if not error.startswith("!trem2! must be")
        ]
        assert (errors, done.returncode in (0, 1)) == ([], True)


def test_abc2xml_finds_the_same_notes(real_scores, capsys):
    for score in real_scores:
        theirs = read_musicxml(ElementTree.tostring(abc2xml.getXmlDocs(write_abc(score))[0])).score
        assert heads(theirs) == heads(score)
    assert "misplaced" not in capsys.readouterr().err


def test_abc2xml_accepts_every_extension(capsys):
    for score in map(random_score, range(12)):
        theirs = abc2xml.getXmlDocs(write_abc(score))[0]
        assert len(theirs.findall(".//pitch")) == sum(map(len, heads(score)))
    assert "misplaced" not in capsys.readouterr().err


def test_musescore_opens_our_musicxml(real_scores, tmp_path):
    assert musescore_complaints(map(write_musicxml, real_scores), tmp_path) == {}
