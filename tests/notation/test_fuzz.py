"""Whatever a model writes, the reader returns a score that every program can open."""

import random

import pytest
from lxml import etree

from rastrum.notation.abc.reader import read_abc
from rastrum.notation.abc.writer import write_abc
from rastrum.notation.labels import join_staves, label_system, read_systems, write_system_abc
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.slicing import excerpt
from tests.notation.checks import musescore_complaints, musicxml_schema
from tests.notation.random_scores import random_score

PIECES = [
    *"|[]{}()!\"&$%:-/^_=,'<>.0123456789cCzZxX\n \\\x00é",
    *(
        "(3",
        "(5:4:",
        "|:",
        ":|",
        "[1",
        "V:2\n",
        "V:9\n",
        "[K:",
        "[M:7/8]",
        "[M:0/0]",
        "[L:1/4]",
        "K:Bb\n",
        "w:a b\n",
    ),
    *(
        "!trem2!",
        "!8va(!",
        "!<)!",
        "!slur1)!",
        "[I:staff +1]",
        "[I:delay 9/7]",
        "[I:absent]",
        "Z9",
        "c999",
        "/64",
    ),
    "%%score { (",
]


def damaged(text, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 4, 12])):
        at = rng.randrange(len(text) + 1)
        end = at + rng.choice([1, 1, 2, 8, 40])
        text = rng.choice(
            [
                text[:at] + text[end:],
                text[:at] + rng.choice(PIECES) + text[at:],
                text[:at] + rng.choice(PIECES) + text[at + 1 :],
                text[:at] + text[at:end] * rng.randint(2, 20) + text[end:],
            ]
        )
    return text[: rng.randrange(len(text) + 1)] if rng.random() < 0.15 else text


def misread(seed):
    """A random score, read back from damaged standard ABC, system labels or staff labels."""
    rng = random.Random(seed)
    score = random_score(seed)
    labels = [label_system(excerpt(score, bars)) for bars in score.systems()]
    if seed % 3 == 0:
        return read_abc(damaged(write_abc(score), rng)).score
    if seed % 3 == 1:
        return read_systems([damaged(label.text, rng) for label in labels]).score
    staves = [
        (damaged(label.heading, rng), [damaged(staff, rng) for staff in label.staves]) for label in labels
    ]
    return read_systems([join_staves(*pair) for pair in staves]).score


@pytest.fixture(scope="module")
def scores():
    return [misread(seed) for seed in range(150)]


@pytest.fixture(scope="module")
def documents(scores):
    return [write_musicxml(score) for score in scores]


def test_what_comes_out_can_be_written_and_read_again(scores, documents):
    for score, document in zip(scores, documents, strict=True):
        assert read_musicxml(document).score.bar_count == score.bar_count
        assert len(read_abc(write_abc(score)).score.staves) == len(score.staves)
        assert write_system_abc(score).count("%%score") >= len(score.systems())


def test_what_comes_out_is_valid_musicxml(documents, shared):
    schema = musicxml_schema(shared)
    for document in documents:
        schema.assertValid(etree.fromstring(document))


def test_musescore_finds_no_corruption(documents, tmp_path):
    assert musescore_complaints(documents, tmp_path) == {}


def test_musescore_does_notice_corruption(tmp_path):
    sound = write_musicxml(read_abc("K:C\n(3cde (3cde c4|").score)
    assert musescore_complaints(
        [sound.replace(b"<normal-notes>2", b"<normal-notes>5", 1), sound], tmp_path
    ).keys() == {0}
