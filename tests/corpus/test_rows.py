"""From scores to rows, with MuseScore."""

import cv2
import numpy as np
import pyarrow as pa
import pytest

from rastrum.corpus.rows import RowJob, RowParams, engrave_rows
from rastrum.corpus.schema import PAGE_SCHEMA, SYSTEM_SCHEMA
from rastrum.engraving.style import Style
from rastrum.notation.labels import join_staves, read_systems
from tests.engraving.pieces import printed
from tests.engraving.samples import ONE_OF_EACH, musescore_stand_in, tune

SCALES = "C/D/E/F/ G/A/B/c/ | " * 150


def rows_of(*scores, keep_pages=0, style=None, **params):
    return list(engrave_rows([RowJob(s, style or Style(), keep_pages) for s in scores], RowParams(**params)))


def pixels(row):
    return cv2.imdecode(np.frombuffer(row["image"]["bytes"], np.uint8), cv2.IMREAD_UNCHANGED)


@pytest.fixture(scope="module")
def long_piece():
    (result,) = rows_of(tune(SCALES, "T:Scales\n"), keep_pages=2, style=Style(page_height=150))
    return result


def test_the_labels_together_are_the_whole_piece(long_piece):
    assert not long_piece.rejects
    assert [row["system_index"] for row in long_piece.rows] == list(range(len(long_piece.rows)))
    assert read_systems([row["abc"] for row in long_piece.rows]).score.bar_count == 150
    for row in long_piece.rows:
        assert join_staves(row["heading"], [staff["abc"] for staff in row["staves"]]) == row["abc"]


def test_only_the_first_row_has_the_heading(long_piece):
    first, *later = long_piece.rows
    assert "T:Scales" in first["heading"]
    assert first["heading_box"][3] < first["staves"][0]["box"][1]
    assert {(row["heading"], row["heading_box"]) for row in later} == {("", None)}


def test_rows_and_pages_fit_the_schemas(long_piece):
    assert pa.Table.from_pylist(long_piece.rows, SYSTEM_SCHEMA)["symbols"].null_count == 0
    assert set(long_piece.rows[0]) <= set(SYSTEM_SCHEMA.names)
    assert set(long_piece.pages[0]) <= set(PAGE_SCHEMA.names)


def test_a_sample_of_pages_is_kept_with_their_systems(long_piece):
    assert long_piece.rows[-1]["page"] >= 2
    assert len(long_piece.pages) == 2
    for page in long_piece.pages:
        boxes = [row["box"] for row in long_piece.rows if row["page"] == page["page"]]
        assert [system["box"] for system in page["systems"]] == boxes


@pytest.mark.parametrize("space", [8, 13])
def test_boxes_and_symbols_lie_on_their_ink(space):
    (result,) = rows_of(printed(ONE_OF_EACH), staff_space=space)
    (row,) = result.rows
    image = pixels(row)
    assert (image.ndim, row["staff_space"]) == (2, space)
    for staff in row["staves"]:
        x0, y0, x1, y1 = staff["box"]
        assert y1 - y0 == pytest.approx(4 * space, abs=0.05)
        darkness = 255 - np.median(image[:, round(x0) : round(x1)], axis=1)
        for y in np.linspace(y0, y1, 5):
            assert darkness[round(y) - 1 : round(y) + 1].sum() > 150
    heads = [symbol for symbol in row["symbols"] if symbol["name"] == "noteheadBlack"]
    assert heads
    assert all(image[int(head["y"]), int(head["x"] + 0.45 * space)] < 20 for head in heads)


def test_a_system_that_cannot_be_drawn_costs_only_itself():
    score = tune("C4 | D4 | E4 |]")
    score.breaks = {1, 2}
    # MuseScore has four voices to a staff.
    score.staves[0].measures[1].voices += [
        tune(f"{note}4|").staves[0].measures[0].voices[0] for note in "FAce"
    ]
    (result,) = rows_of(score)
    assert [row["system_index"] for row in result.rows] == [0, 2]
    assert [(reject.reason, reject.system_index) for reject in result.rejects] == [("noteheads", 1)]


@pytest.mark.parametrize(
    ("fault", "reason"), [("os.abort()", "engraver_crash"), ("time.sleep(99)", "engraver_timeout")]
)
def test_a_bad_score_does_not_cost_its_batch(tmp_path, monkeypatch, fault, reason):
    body = f"""
for entry in entries:
    if "Poison" in Path(entry["in"]).read_text():
        {fault}
    run([entry])
"""
    musescore_stand_in(tmp_path, monkeypatch, body)
    results = rows_of(*(tune("C4|]", f"T:{title}\n") for title in ("One", "Poison", "Three")), seconds=4)
    assert [len(result.rows) for result in results] == [1, 0, 1]
    assert [(reject.reason, reject.system_index) for reject in results[1].rejects] == [(reason, None)]


def test_a_score_has_the_same_rows_alone_and_in_a_batch():
    (alone,) = rows_of(printed(ONE_OF_EACH))
    jazz = RowJob(tune('"Cmaj7"C4|]'), Style(music_font="MuseJazz", staff_space=2.2))
    _, batched = engrave_rows([jazz, RowJob(printed(ONE_OF_EACH), Style())], RowParams())
    assert batched.rows == alone.rows
