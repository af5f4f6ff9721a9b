"""A scripted model transcribes, and `rastrum evaluate` scores it."""

import json

import pytest
from PIL import Image

from rastrum.understanding.baseline import abc_in
from tests.understanding.server import completion, failure, run

TUNE = "X:1\nT:Air\nM:4/4\nL:1/8\nK:G\nGABc dedB|c2A2 B2G2|]\n"


@pytest.mark.parametrize(
    ("reply", "abc"),
    [
        (f"Here it is:\n```abc\n{TUNE}```\nEnjoy!", TUNE),
        (f"```\nnotes\n```\n```abc\n{TUNE}", TUNE),
        (f"Sure.\n{TUNE}", TUNE),
        (TUNE.removeprefix("X:1\n"), TUNE),
        ("I see a page of music.", ""),
    ],
)
def test_the_tune_is_taken_from_a_reply(reply, abc):
    assert abc_in(reply) == abc


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "truth").mkdir()
    for number, name in enumerate("abc"):
        Image.new("L", (100 + number, 100), 255).save(tmp_path / f"{name}.png")
        (tmp_path / f"truth/{name}.abc").write_text(TUNE)
    return [tmp_path / f"{name}.png" for name in "abc"]


def test_the_output_is_scored_with_refusals_and_failures_counted(server, scans, tmp_path):
    replies = {100: f"```abc\n{TUNE}```", 101: completion(None, refusal="No."), 102: failure(400)}
    server.script = [lambda request: replies[request.pictures[0].width]]
    command = ["baseline", *scans, "-o", tmp_path / "read", *server.options]
    result = run(*command)
    assert result.exit_code == 1
    assert "b.png: the model refused" in result.stderr
    assert "c.png: small at" in result.stderr
    run("evaluate", tmp_path / "read", tmp_path / "truth", "-o", tmp_path / "report")
    assert json.loads((tmp_path / "report/results.json").read_text())["omr_ned"] == pytest.approx(50, abs=0.1)
    replies[102] = TUNE
    assert (run(*command).exit_code, len(server.requests)) == (0, 4)


def test_examples_are_earlier_turns(server, scans, tmp_path):
    run(
        "baseline",
        scans[0],
        "-o",
        tmp_path / "read",
        "--example",
        scans[1],
        tmp_path / "truth/b.abc",
        *server.options,
    )
    messages = server.requests[0].body["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "user"]
    assert "GABc dedB" in abc_in(messages[2]["content"])


def test_no_other_file_is_overwritten(server, scans, tmp_path):
    assert "not overwritten" in run("baseline", *scans, "-o", tmp_path / "truth", *server.options).stderr
    twins = [scans[0], scans[0].with_suffix(".pdf")]
    assert "another input" in run("baseline", *twins, "-o", tmp_path / "read", *server.options).stderr
    assert ((tmp_path / "truth/a.abc").read_text(), server.requests) == (TUNE, [])


def test_a_folder_that_a_model_has_written_in_keeps_its_other_scores(server, scans, tmp_path):
    (tmp_path / "truth/a.abc").unlink()
    server.script = [completion(TUNE.replace("Air", "Reel"))]
    options = ["-o", tmp_path / "truth", *server.options]
    assert run("baseline", scans[0], *options).exit_code == 0
    assert "not overwritten" in run("baseline", scans[1], *options).stderr
    assert (tmp_path / "truth/b.abc").read_text() == TUNE
