"""`rastrum convert`."""

import pytest
from click.testing import CliRunner
from music21 import converter

from rastrum.cli.main import main
from rastrum.errors import RastrumError
from rastrum.notation.convert import convert
from rastrum.notation.files import read_scores
from tests.notation.checks import body, pitches, quarters

TUNE = 'X:1\nT:Air\nM:2/4\nL:1/8\nK:D\n|:"D"(fg) a2|=c4:|\nw:la la la la\n'


@pytest.fixture
def air(tmp_path):
    path = tmp_path / "an air é.abc"
    path.write_text(TUNE)
    return path


def run(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)])


@pytest.mark.parametrize("to", ["abc", "system-abc", "musicxml", "mxl", "kern"])
def test_each_format_reads_back(air, tmp_path, to):
    (done,) = convert([air], tmp_path / "out", to)
    (score,), (original,) = read_scores(done.output), read_scores(air)
    assert done.output.stem == air.stem
    assert (pitches(score), quarters(score), score.titles) == (pitches(original), quarters(original), ["Air"])
    assert "w:la la la la" in body(score)


@pytest.mark.parametrize("name", ["air.musicxml", "air.mxl", "air.mid", "air.krn"])
def test_an_edited_output_is_kept_and_an_equal_one_is_not(air, tmp_path, name):
    output = tmp_path / "out" / name
    for _ in range(2):
        assert run(air, "-o", output).exit_code == 0
    assert list(output.parent.iterdir()) == [output]
    converted = output.read_bytes()
    output.write_text("proofread")
    assert f"the earlier {name} is kept as {output}.1.bak" in run(air, "-o", output).stderr
    assert (output.read_bytes(), output.with_name(f"{name}.1.bak").read_text()) == (converted, "proofread")


@pytest.mark.parametrize("inside", [".", "out"])
def test_a_second_run_does_not_take_the_first_ones_outputs_for_inputs(air, tmp_path, inside):
    for _ in range(2):
        assert [done.source for done in convert([tmp_path], tmp_path / inside, "kern")] == [air]


def test_midi_plays_repeats_at_sounding_pitch_and_says_what_it_lacks(air, tmp_path):
    air.write_text(TUNE.replace("K:D", "K:D transpose=-2"))
    result = run(air, "-o", tmp_path / "air.MID")
    assert result.exit_code == 0
    assert [pitch.midi for pitch in converter.parse(tmp_path / "air.MID", format="midi").pitches] == [
        76,
        77,
        79,
        70,
    ] * 2
    assert result.stderr == f"{air}: MIDI cannot hold beams, slurs, chord symbols\n"


def test_lyrics_can_be_left_out(air, tmp_path):
    assert run(air, "--no-lyrics", "-o", tmp_path / "bare.abc").exit_code == 0
    assert "w:" not in (tmp_path / "bare.abc").read_text()


def test_a_tune_book_gives_a_file_for_each_tune(air, tmp_path):
    air.write_text(f"{TUNE}\n{TUNE}")
    assert [done.output.name for done in convert([air], tmp_path / "t.mxl")] == ["t-1.mxl", "t-2.mxl"]
    (book,) = convert([air], tmp_path / "t.abc")
    assert len(read_scores(book.output)) == 2


def test_one_bad_input_does_not_stop_the_others(air, tmp_path):
    (tmp_path / "cut.musicxml").write_text("<score-partwise><part>")
    (tmp_path / "odd.krn").write_text("**kern\n4c\t4d\n*-\n")
    result = run(
        tmp_path / "cut.musicxml",
        tmp_path / "gone.abc",
        tmp_path / "odd.krn",
        air,
        "--to",
        "mxl",
        "-o",
        tmp_path / "out",
    )
    assert result.exit_code == 1
    assert [
        name in line for name, line in zip(["cut", "gone", "odd"], result.stderr.splitlines(), strict=True)
    ] == [True] * 3
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["an air é.mxl"]


def test_no_output_replaces_an_input_or_another_output(air, tmp_path):
    with pytest.raises(RastrumError, match="it is an input"):
        convert([air], tmp_path, "abc")
    assert air.read_text() == TUNE
    convert([air], air.with_suffix(".mxl"))
    outputs = [done.output.name for done in convert([tmp_path], tmp_path / "out", "abc")]
    assert outputs == ["an air é.abc", "an air é_2.abc"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["-o", "a.pdf"], "names no format"), (["-o", "a", "--to", "pdf"], "not a format")],
)
def test_an_unknown_format_is_named(air, arguments, cause):
    result = run(air, *arguments)
    assert (result.exit_code, cause in result.stderr) == (1, True)
