import pytest
from click.testing import CliRunner
from PIL import Image

from rastrum.cli.main import main
from rastrum.corpus.build_params import BuildParams, Source
from rastrum.corpus.ingest import catalogue_entry
from rastrum.corpus.records import Origin
from rastrum.corpus.schema import Corpus
from rastrum.corpus.statistics import inspect_corpus
from rastrum.corpus.works import find_works
from rastrum.errors import RastrumError
from rastrum.notation.files import parse_scores
from rastrum.notation.labels import label_system
from rastrum.notation.slicing import excerpt
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.training.examples import list_slices, read_examples
from rastrum.scans.pairing import score_systems
from rastrum.scans.settings import PairParams
from rastrum.scans.stage import pair_scans
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams

TRAIN = PairParams(split="train")


def labels(edition, pages):
    return [
        label_system(excerpt(edition.score(), bars)).staves
        for page in pages
        for bars, _ in edition.systems[page]
    ]


def stored(folder):
    return [[staff["abc"] for staff in row["staves"]] for row in Corpus(folder).rows()]


def test_a_scan_becomes_a_corpus_that_training_and_inspection_open(tmp_path, edition):
    cover = Image.new("L", edition.pages[0].size, 200)
    scan = edition.write_scan(tmp_path / "Étude 1.pdf", [cover, *edition.pages])
    score, out = edition.write_score(tmp_path / "any name.musicxml"), tmp_path / "corpus"
    result = CliRunner().invoke(
        main, ["pair", *map(str, (scan, score, "-o", out)), "--split=train", "--encoding=lmxe"]
    )
    assert result.exit_code == 0, result.output
    assert stored(out) == labels(edition, range(len(edition.pages)))
    rows = list(Corpus(out).rows("train"))
    assert [row["system_index"] for row in rows] == list(range(len(rows)))
    assert (rows[0]["page"], rows[0]["heading_box"]) == (1, None)
    assert {(row["title"], tuple(row["variations"])) for row in rows} == {("Study A", ())}
    assert [range(row["first_bar"] - 1, row["last_bar"]) for row in rows] == edition.score().systems()
    assert "What is altered" not in (out / "README.md").read_text()
    assert rows[0]["lmxe"].startswith("measure")
    assert inspect_corpus(out, tmp_path / "gallery.html")["systems"] == {"accepted": len(rows), "failed": 0}
    tokenizer = Tokenizer(TokenizerParams(scheme="bytes"))
    slices = list_slices(Corpus(out).shards("train"))
    assert sum(1 for piece in slices for _ in read_examples(piece, NetworkParams(), tokenizer)) == 4 * len(
        rows
    )


def test_a_misplaced_break_costs_its_page_and_no_other(tmp_path, edition):
    score = edition.score()
    moved = edition.systems[1][1][0].start
    score.breaks ^= {moved, moved + 1}
    lines = []
    inputs = [edition.write_scan(tmp_path / "a.tif"), edition.write_score(tmp_path / "a.musicxml", score)]
    pair_scans(inputs, tmp_path / "out", TRAIN, on_misfit=lines.append)
    bars = len(edition.systems[1][0][0])
    assert [line.partition(" in bars")[0] for line in lines] == [
        f"a.tif, page 2: system 1 has {bars} bars, against {bars + 1}"
    ]
    assert stored(tmp_path / "out") == labels(edition, [0, *range(2, len(edition.pages))])
    assert {reject["reason"] for reject in Corpus(tmp_path / "out").rejects()} == {"bar_count"}


def test_a_missing_page_shifts_nothing_and_breaks_the_context(tmp_path, edition):
    scan = edition.write_scan(tmp_path / "a.tif", edition.pages[:3:2])
    pair_scans([scan, edition.write_score(tmp_path / "a.xml")], tmp_path / "out", TRAIN)
    assert stored(tmp_path / "out") == labels(edition, [0, 2])
    indices = [row["system_index"] for row in Corpus(tmp_path / "out").rows()]
    assert indices[len(edition.systems[0])] == len(edition.systems[0] + edition.systems[1])


def test_other_music_with_the_same_breaks_is_refused_and_the_old_corpus_stays(tmp_path, edition):
    scan = edition.write_scan(tmp_path / "a.tif", edition.pages[:2])
    pair_scans([scan, edition.write_score(tmp_path / "a.xml")], tmp_path / "out", TRAIN)
    with pytest.raises(RastrumError, match=r"no system fits.*do not look like"):
        pair_scans([scan, edition.write_score(tmp_path / "b.xml", edition.score(1))], tmp_path / "out", TRAIN)
    assert stored(tmp_path / "out") == labels(edition, [0, 1])


def test_a_folder_of_pairs_is_split_by_work(tmp_path, edition):
    folder, errors = tmp_path / "scans", []
    folder.mkdir()
    for name, page in (("first", 0), ("second", 1), ("alone", 1), ("broken", 1)):
        edition.pages[page].save(folder / f"{name}.png")
        edition.write_score(folder / f"{name}.musicxml")
    (folder / "alone.musicxml").unlink()
    (folder / "broken.png").write_bytes(b"")
    manifest = pair_scans(
        [folder], tmp_path / "out", PairParams(split="train", test=("fir*",)), on_error=errors.append
    )
    assert [size["scores"] for size in manifest["splits"].values()] == [0, 0, 2]
    assert [("alone.png" in str(error), "broken.png" in str(error)) for error in errors] == [(1, 0), (0, 1)]
    with pytest.raises(RastrumError, match="no scan is called 'frist'"):
        pair_scans([folder], tmp_path / "out", PairParams(test=("frist",)), on_error=errors.append)

    pair_scans([folder / "first.png"], tmp_path / "out", PairParams(validation_share=0.4, test_share=0.4))
    build = BuildParams(sources={"scores": Source(path="")}, validation_share=0.4, test_share=0.4)
    [work] = find_works([catalogue_entry(Origin("scores/study.xml"), edition.score())], (), build)
    assert {row["work_id"] for row in Corpus(tmp_path / "out").rows(work.split)} == {work.work_id}
    assert len(list((tmp_path / "out" / "data").iterdir())) == 1


def test_an_engraved_corpus_is_not_replaced(tmp_path, edition):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "manifest.json").write_text('{"format_version": 1, "sources": {}, "files": {}}')
    inputs = [edition.write_scan(tmp_path / "a.tif"), edition.write_score(tmp_path / "a.xml")]
    with pytest.raises(RastrumError, match="an engraved corpus"):
        pair_scans(inputs, tmp_path / "out")


def test_long_rests_opening_repeats_and_resting_staves():
    tune = (
        "X:1\nM:2/4\nL:1/4\n%%score 1 {2 | 3}\nK:C\nV:1\n|:z2|Z3|z2:|\nV:2\n|:cd|Z3|e2:|\nV:3\n|:z2|Z3|z2:|\n"
    )
    [system] = score_systems(parse_scores(tune.encode(), "a.abc")[0], "a.abc")
    assert [count for count in range(8) if system.has_bars(range(count))] == [3, 4]
    assert [system.staves(count) for count in (1, 2, 3)] == [None, [1, 2], [0, 1, 2]]
