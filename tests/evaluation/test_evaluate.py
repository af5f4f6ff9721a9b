import base64
import json

import cv2
import lxml.html
import numpy as np
import pytest
from click.testing import CliRunner

from rastrum.cli.main import main
from rastrum.errors import RastrumError
from rastrum.evaluation.comparison import EvaluateParams, evaluate
from rastrum.evaluation.samples import Sample, pair_up
from tests.evaluation.pairs import SONG, write, written

MARKUP = "<img src=x onerror=alert(1)>"
FAULTY = SONG.replace("Evening", f"Evening {MARKUP}").replace("C,4 G,,4", "D,4 G,,4")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    truth = written(SONG)
    names = ["abc", "systems", "kern", "deep/mxl", "wide", MARKUP, "missing", "empty", "cut"]
    write(
        folder / "truth", {f"{name}.musicxml": truth for name in names} | {"bad.xml": b"<", "._abc.xml": b""}
    )
    predictions = {
        "abc.abc": SONG.encode(),
        "systems.sabc": written(SONG, "system-abc"),
        "kern.krn": written(SONG, "kern"),
        "mxl.MXL": written(SONG, "mxl"),
        "wide.abc": SONG.replace("\n", "\r\n").encode("utf-16"),
        f"{MARKUP}.abc": FAULTY.encode(),
        "empty.abc": b"",
        "cut.xml": truth[:900],
        "bad.xml": truth,
        "extra.abc": SONG.encode(),
    }
    write(folder / "predicted", predictions)
    arguments = [folder / "predicted", folder / "truth", "-o", folder, "--workers", 2, "--json"]
    result = CliRunner().invoke(main, ["evaluate", *map(str, arguments)])
    return folder, result, json.loads((folder / "results.json").read_text())


def test_every_format_is_read_and_no_truth_is_skipped(run):
    results = {pair["name"]: pair for pair in run[2]["results"]}
    assert [results[name]["edits"] for name in ("abc", "systems", "deep/mxl", "wide")] == [0, 0, 0, 0]
    assert results["kern"]["omr_ned"] < 10
    failures = {name: pair["failure"] for name, pair in results.items() if pair["failure"]}
    assert failures == {
        "missing": "missing",
        "empty": "unreadable",
        "cut": "unreadable",
        "bad": "unreadable truth",
    }
    assert results["cut"]["edits"] == results["abc"]["truth_symbols"]
    assert results["cut"]["text_errors"]["title"] == {"edits": 7, "length": 7}


def test_the_reports_name_no_folder_above_the_inputs(run):
    for name in ("results.json", "report.html"):
        text = (run[0] / name).read_text()
        assert "predicted/empty.abc" in text
        assert str(run[0].parent) not in text


def test_the_totals_are_pooled(run):
    totals = run[2]
    edits = sum(pair["edits"] for pair in totals["results"])
    symbols = sum(pair["predicted_symbols"] + pair["truth_symbols"] for pair in totals["results"])
    assert totals["omr_ned"] == pytest.approx(100 * edits / symbols)
    assert totals["omr_ned_interval"][0] < totals["omr_ned"] < totals["omr_ned_interval"][1]
    assert sum(totals["edits_by_kind"].values()) == edits
    assert totals["cer"]["title"] == pytest.approx(100 * (3 * 7 + 1 + len(MARKUP)) / (9 * 7))
    assert (totals["pairs"], totals["failed_predictions"], totals["unreadable_truths"]) == (10, 3, 1)


def test_each_trouble_gets_a_line_and_a_bad_truth_fails_the_command(run):
    _, result, totals = run
    assert json.loads(result.stdout) == totals
    assert result.exit_code == 1
    for words in (
        "bad.xml: not well-formed",
        "empty.abc: the file is empty",
        "extra: not scored",
        "missing: c",
    ):
        assert words in result.stderr


def test_the_report_has_the_worst_first_and_colours_the_wrong_bar(run):
    folder, _, totals = run
    page = lxml.html.fromstring((folder / "report.html").read_text(encoding="utf-8"))
    rows = [row.find("td").text_content() for row in page.xpath("//*[@id='rows']//tr[td]")]
    assert rows == [pair["name"] for pair in totals["results"]]
    assert set(rows[:4]) == {"missing", "empty", "cut", "bad"}
    assert all(source.startswith("data:image/png") for source in page.xpath("//@src"))
    [faulty] = [pair for pair in totals["results"] if pair["name"] == MARKUP]
    assert faulty["truth_places"] == faulty["predicted_places"] == [[2, 1]]
    [section] = [section for section in page.iter("section") if MARKUP in section.text_content()]
    assert "D" in section.xpath(".//del/text()")
    for source in section.xpath(".//@src"):
        image = cv2.imdecode(np.frombuffer(base64.b64decode(source.partition(",")[2]), np.uint8), 1)
        rows, columns = np.nonzero(image[..., 0] != image[..., 2])
        assert rows.min() > len(image) / 2  # the lowest staff
        assert np.ptp(columns) < image.shape[1] / 3


def test_each_row_with_errors_leads_to_them_by_kind(tmp_path):
    bare = SONG.replace("T:Evening\n", "")
    readings = {
        "near": SONG.replace("C,4 G,,4", "D,4 G,,4"),
        "far": SONG.replace("G,,8", "A,,4 B,,4").replace("night", "might"),
        "right": SONG,
    }
    write(tmp_path / "p", {f"{name}.abc": abc.encode() for name, abc in readings.items()})
    write(tmp_path / "t", {f"{name}.abc": bare.encode() for name in readings})
    result = evaluate(f"{tmp_path}/p", f"{tmp_path}/t", str(tmp_path), examples=1, workers=1)
    page = lxml.html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8"))
    sections = {link.text: page.get_element_by_id(link.get("href")[1:]) for link in page.xpath("//td/a")}
    assert {name: len(own.xpath(".//img")) for name, own in sections.items()} == {"far": 2, "near": 0}
    for truth, _, (distance, *_) in result.results[:2]:
        text = sections[truth.name].text_content()
        assert truth.name in text
        assert all(f"{kind} {edits}" in text for kind, edits in distance.kinds.items())

    # No truth has a title, so those that were read are no errors.
    assert result.metrics["cer"] == {"title": None, "composer": 0, "other": 0, "total": 0, "unordered": 0}
    assert "Composer 0.0%" in page.text_content()
    assert "Title" not in page.text_content()

    assert [result.metrics["lyrics"][count] for count in ("right", "predicted", "truth")] == [32, 33, 33]
    assert "Lyrics: F1 97.0%" in repr(result)
    assert "97.0% F1 of lyrics" in page.text_content()
    assert lxml.html.fromstring(result._repr_html_()).xpath("//td[1]/text()") == ["far", "near", "right"]


def test_the_report_pairs_the_passages_that_differ_though_a_bar_was_lost(tmp_path):
    bars = [f"{low}4 {high}4" for low in "CDEF" for high in "cdef"]
    read = [*bars[:1], *bars[2:13], "G8", *bars[14:]]
    tunes = {"t.abc": bars, "p.abc": read}
    write(
        tmp_path,
        {name: f"X:1\nM:C\nL:1/8\nK:C\nB2|{'|'.join(own)}|]".encode() for name, own in tunes.items()},
    )
    evaluate(tmp_path / "p.abc", tmp_path / "t.abc", tmp_path, workers=1)
    page = lxml.html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.xpath("//div[img]/h4/text()") == [
        "Truth, bars 0–3",
        "Prediction, bars 0–2",
        "Truth, bars 12–15",
        "Prediction, bars 11–14",
    ]


def test_what_is_ignored_is_left_out_of_both_sides(tmp_path):
    bare = {
        "lyrics": SONG.replace("w: ", "% "),
        "fingerings": SONG.replace("!1!", "").replace("!2!", "!5!"),
        "part-names": SONG.replace("Piano", "Klavier"),
    }
    predicted = write(tmp_path / "p", {f"{name}.abc": abc.encode() for name, abc in bare.items()})
    truth = write(tmp_path / "t", {f"{name}.xml": written(SONG) for name in bare})
    for ignored in set(), {"lyrics"}, {"fingerings", "part-names"}:
        result = evaluate(predicted, truth, params=EvaluateParams(workers=1), ignore=ignored)
        assert {pair.truth.name for pair in result.results if not pair.scored.distance.edits} == ignored
        assert (result.metrics["lyrics"] is None) == ("lyrics" in ignored)


def test_two_files_are_a_pair_whatever_their_names_and_every_tune_counts(tmp_path):
    write(tmp_path, {"a.abc": SONG.encode(), "b.abc": f"{SONG}\n{SONG}".encode()})
    assert evaluate(tmp_path / "a.abc", tmp_path / "b.abc").metrics["omr_ned"] == pytest.approx(100 / 3)


def test_folders_with_nothing_in_common_are_an_error(tmp_path):
    write(tmp_path, {"p/a.abc": b"", "t/b.abc": b"", "none/a.png": b""})
    with pytest.raises(RastrumError, match="there is 'a', where 'b' is wanted"):
        evaluate(tmp_path / "p", tmp_path / "t")
    with pytest.raises(RastrumError, match="none: it holds no score"):
        evaluate(tmp_path / "p", tmp_path / "none")


@pytest.mark.parametrize(
    ("predictions", "truths", "expected"),
    [
        (["b/x", "a/x"], ["a/x", "b/x"], ["a/x", "b/x"]),
        (["x"], ["a/x", "b/x"], [None, None]),
        (["a-x"], ["a/x", "b/x"], ["a-x", None]),
        (["x"], ["x", "a/x"], ["x", None]),
        (["run/sq1-0001"], ["sq1:0001"], ["run/sq1-0001"]),
        (["old/x", "x"], ["x"], ["x"]),
    ],
)
def test_pairing_by_name(predictions, truths, expected):
    paired = pair_up(*([Sample(name, b"") for name in names] for names in (predictions, truths)))
    assert [sample and sample.name for sample in paired] == expected


def test_a_doubtful_pairing_is_an_error():
    with pytest.raises(RastrumError, match="both old/x and new/x"):
        pair_up([Sample("old/x", b""), Sample("new/x", b"")], [Sample("x", b"")])


def test_someone_elses_report_is_kept_and_our_own_is_replaced(tmp_path):
    write(tmp_path, {"a.abc": SONG.encode(), "b.abc": FAULTY.encode(), "report.html": b"mine"})
    for name in ("a.abc", "b.abc"):
        evaluate(tmp_path / name, tmp_path / "a.abc", tmp_path, EvaluateParams(examples=0, workers=1))
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.bak")} == {"report.html.1.bak": b"mine"}


def test_a_list_of_predictions_is_not_replaced_by_the_results(tmp_path):
    listed = json.dumps([SONG]).encode()
    write(tmp_path, {"results.json": listed, "truth.json": listed})
    with pytest.raises(RastrumError, match="it is an input"):
        evaluate(tmp_path / "results.json", tmp_path / "truth.json", tmp_path)
    assert (tmp_path / "results.json").read_bytes() == listed


def test_two_systems_are_compared_pair_by_pair(tmp_path):
    for side, wrong in {"truth": 0, "ours": 1, "theirs": 7}.items():
        write(tmp_path / side, {f"{n}.abc": (FAULTY if n < wrong else SONG).encode() for n in range(8)})
    arguments = [tmp_path / "ours", tmp_path / "truth", "--against", tmp_path / "theirs", "-o", tmp_path]
    result = CliRunner().invoke(main, ["evaluate", *map(str, arguments), "--workers", "1", "--examples", "1"])
    assert "6 better, 0 worse, 2 the same" in result.output
    results = json.loads((tmp_path / "results.json").read_text())
    low, high = results["against"]["interval"]
    assert low < results["against"]["difference"] < high < 0
    assert sum(pair["against"]["edits"] for pair in results["results"]) == 7 * results["edits"]
    titles = lxml.html.parse(tmp_path / "report.html").xpath("//section//h4/text()")
    assert [title.split(",")[0] for title in titles[:3]] == ["Truth", "Baseline", "Prediction"]
