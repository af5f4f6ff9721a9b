"""Text files as people save them."""

import pytest

from rastrum.corpus.settings import BuildParams
from rastrum.corpus.sources.pdmx import Release, _read_table
from rastrum.corpus.storage import Folder
from rastrum.errors import RastrumError
from rastrum.notation.files import parse_scores
from rastrum.params import load_params

TUNE = 'X:1\nT:Été\nC:Anon\nM:2/4\nL:1/4\nK:C\n"Am"c\' "^dolce"d|e2|]\n'
PARAMS = "build:\n  variants: 2\n  rows:\n    staff_space: 8\n"
TABLE = 'path,mxl,title,subset:all_valid\n./d/a.json,./mxl/a.mxl,"Air, é",True\n./d/b.json,NA,NA,False\n'


@pytest.mark.parametrize("saved", [TUNE.replace("\n", "\r\r\n"), TUNE.replace('"', "”").replace("'", "’")])
def test_a_tune_from_windows_or_a_word_processor(saved):
    assert parse_scores(saved.encode("cp1252"), "a.abc") == parse_scores(TUNE.encode(), "a.abc")


@pytest.mark.parametrize("saved", [PARAMS.replace(" ", "\xa0"), PARAMS.replace("  ", "\t")])
def test_parameters_from_a_web_page_or_with_tabs(tmp_path, saved):
    (tmp_path / "p.yaml").write_text(saved, encoding="utf-8")
    params = load_params(BuildParams, tmp_path / "p.yaml", "build")
    assert (params.variants, params.rows.staff_space) == (2, 8)


@pytest.mark.parametrize(("saved", "cause"), [("", "no section"), (PARAMS.replace("    ", "\t"), "not tabs")])
def test_unclear_parameters_are_refused(tmp_path, saved, cause):
    (tmp_path / "p.yaml").write_text(saved)
    with pytest.raises(RastrumError, match=cause):
        load_params(BuildParams, tmp_path / "p.yaml", "build")


def table(folder, text):
    (folder / "PDMX.csv").write_text(text, encoding="utf-8")
    rows = _read_table(Release(Folder(folder), "PDMX.csv"), ("all_valid",))
    return [(row["mxl"], row["title"], bool(row["subset:all_valid"])) for row in rows]


@pytest.mark.parametrize(
    "saved",
    [
        f"sep=,\n{TABLE}",
        f"My selection\n\n{TABLE}  \n,,,\nTotal,,,1\n",
        TABLE.replace("path,mxl,title,subset:all_valid", "Path ,MXL,Title,Subset: All Valid"),
        TABLE.replace(",", ", ").replace(",  ", ", "),
        TABLE.replace(",", ";").replace("; ", ", ").replace("True", "WAHR").replace("False", "FALSCH"),
    ],
)
def test_pdmxs_table_from_a_spreadsheet(tmp_path, saved):
    assert table(tmp_path, saved) == [("./mxl/a.mxl", "Air, é", True), ("", "", False)]


@pytest.mark.parametrize(
    ("saved", "cause"), [(TABLE[:-10], "has 2 cells"), (TABLE.replace("True", "Maybe"), "not True or False")]
)
def test_an_unclear_table_is_refused(tmp_path, saved, cause):
    with pytest.raises(RastrumError, match=cause):
        table(tmp_path, saved)
