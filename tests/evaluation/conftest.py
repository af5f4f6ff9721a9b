import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rastrum.corpus.rows import RowJob, RowParams, engrave_rows
from rastrum.corpus.schema import PAGE_SCHEMA
from rastrum.engraving.style import Style
from rastrum.notation.files import parse_scores
from rastrum.notation.printed import make_printed
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import standalone
from tests.corpus.scores import musicxml
from tests.recognition.toy import write_corpus


@pytest.fixture(scope="session")
def tunes(tmp_path_factory):
    """A corpus with seven short pages in each held-out split, of which it keeps three whole."""
    scores = [parse_scores(musicxml(seed, bars=6), "tune.musicxml")[0] for seed in range(7)]
    for score in scores:
        make_printed(score)
    style = Style(engraver="verovio", page_width=130, page_height=100)
    jobs = [RowJob(score, style, number < 3) for number, score in enumerate(scores)]
    rows, pages = [], []
    for number, result in enumerate(engrave_rows(jobs, RowParams())):
        names = {"score_id": f"<b>tune {number}", "work_id": str(number), "variant": 0}
        rows += [row | names for row in result.rows]
        pages += [row | names for row in result.pages]
    folder = write_corpus(tmp_path_factory.mktemp("corpus") / "tunes", validation=rows, test=rows)
    (folder / "pages").mkdir()
    pq.write_table(pa.Table.from_pylist(pages, PAGE_SCHEMA), folder / "pages/test-0.parquet")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"]["pages/test-0.parquet"] = {"split": "test"}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture(scope="session")
def spoilt(tmp_path_factory):
    """The shipped weights, with a decoding that will hardly write a token twice."""
    decoding = DecodeParams(repetition_penalty=50, ctc_weight=0, unread_penalty=0, check_beam=0)
    return standalone("shipped", tmp_path_factory.mktemp("spoilt") / "spoilt.npz", decoding)
