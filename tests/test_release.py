import runpy
import sqlite3
from pathlib import Path
from zipfile import ZipFile

import pytest

from rastrum.corpus.build_params import BuildParams
from rastrum.corpus.sources.fetch import PUBLIC_SOURCES
from rastrum.corpus.sources.listing import list_source
from rastrum.params import load_params
from rastrum.recognition.model.exported import SHIPPED, Exported
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import TokenizerParams

RELEASE = Path(__file__).parents[1] / "pipelines/release"


def test_the_release_pipeline_describes_the_shipped_model():
    params, shipped = RELEASE / "params.yaml", Exported.load(SHIPPED)
    assert TrainParams(preset=load_params(TrainParams, params, "train").preset).model == shipped.model
    assert load_params(TokenizerParams, params, "tokenizer") == shipped.tokenizer.params
    sources = load_params(BuildParams, params, "build").sources
    assert set(sources) - set(PUBLIC_SOURCES) == {"validation-works"}
    ours = sources["validation-works"]
    assert "8623643" in list(list_source("ours", ours.model_copy(update={"path": str(RELEASE / ours.path)})))


@pytest.mark.parametrize("further", ["signs", "plates"])
def test_the_corpora_of_a_leg_split_their_works_alike(further):
    general, other = (
        load_params(BuildParams, RELEASE / f"{name}.yaml", "build") for name in ("params", further)
    )
    deciding = {"sources": {"__all__": {"path", "held_out"}}, "validation_share": True, "test_share": True}
    assert general.model_dump(include=deciding) == other.model_dump(include=deciding)
    assert general.split_seed == other.split_seed


def test_only_lead_sheets_out_of_copyright_are_selected(tmp_path):
    database = sqlite3.connect(":memory:")
    database.executescript("""
        create table works (id, first_performance_date, path_leadsheet);
        create table work_author (id, author);
        create table authors (common_name, death);
        insert into authors values ('old', '1940-01-02'), ('recent', '1980-01-02');
        insert into works values (1, null, 'folk.mxl'), (2, '1920-01-01', 'early.mxl'),
            (3, '1935-01-01', 'late.mxl'), (4, null, 'shared.mxl'), (5, null, 'unknown.mxl');
        insert into work_author values (1, '[Traditional]'), (2, 'old'), (3, 'old'), (4, 'old'), (4, 'recent'),
            (5, 'unlisted');
    """)
    with ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("top/OpenEWLD.db", database.serialize())
        for name in "folk", "early", "late", "shared", "unknown":
            archive.writestr(f"top/{name}.mxl", "")
    (tmp_path / "TERMS.txt").touch()
    runpy.run_path(str(RELEASE / "select_scores.py"))["select"]("openewld", tmp_path, tmp_path / "out")
    assert sorted(path.stem for path in tmp_path.glob("out/top/*")) == ["early", "folk"]
