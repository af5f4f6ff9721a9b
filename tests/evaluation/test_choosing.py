import json
from pathlib import Path

import lxml.html
import pytest
from click.testing import CliRunner

import rastrum
from rastrum.cli.main import main
from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.evaluation.choosing import ChooseParams, choose_recogniser, judge, load_choose_params
from rastrum.evaluation.page_sets import corpus_pages, general_pages
from rastrum.evaluation.paired import Change
from rastrum.evaluation.rendering import RenderParams
from rastrum.evaluation.samples import scores_of
from rastrum.imaging.png import decode_grey
from rastrum.recognition.model.checkpoint import Checkpoint, make_network
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import load_recogniser, standalone
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams
from tests.recognition.toy import toy_rows, write_corpus


def change(kind, difference, spread):
    return kind, Change(
        9, 9 + difference, difference, spread and (difference - spread, difference + spread), 0, 0, 0
    )


@pytest.mark.parametrize(
    ("own", "general", "is_new"),
    [
        (("engravings", -8, 2), (0.9, 0.6), True),  # an odd style
        (("engravings", -8, 2), (4, 1), False),
        (("engravings", -0.5, 0.2), (0, 0.3), False),  # the same engravings once more
        (("engravings", -3, 4), (0, 0.3), False),
        (("engravings", -0.1, 0.2), (-2, 1), True),  # better at everything
        (("scans", -0.6, 0.4), (0.1, 0.6), True),
        (("scans", -0.6, 0.4), (1.5, 0.6), False),
        (("scans", -5, None), (0, 0.3), False),
        (("scans", 0.5, 1), (-4, 1), False),  # no gain on engravings pays for a loss on scans
    ],
)
def test_the_verdict(own, general, is_new):
    changes = {"own": change(*own), "general": change("engravings", *general)}
    assert judge(changes, ChooseParams()).is_new == is_new


def test_a_better_model_is_handed_over_with_its_decoding(tunes, spoilt, tmp_path):
    (tmp_path / "params.yaml").write_text(
        f"train: {{start_from: {spoilt}}}\nchoose: {{workers: 1, examples: 1}}"
    )
    (tmp_path / "decoding.yaml").write_text("costs: {gap: 4}")
    options = ["--params", tmp_path / "params.yaml", "--decoding", tmp_path / "decoding.yaml", "-o", tmp_path]
    arguments = ["choose", "shipped", tunes, "--detector", "shipped", "--general", 0, *options]
    result = CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)
    assert "recogniser.model is the new model" in result.output
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics.keys() == {"handed_over", "tunes"}
    assert metrics["tunes"]["after"] < 10 < metrics["tunes"]["before"]
    settings = rastrum.load_transcriber(
        tmp_path / "recogniser.model", params=DecodeParams(costs={"dot": 2})
    ).params
    assert (settings.costs.gap, settings.costs.dot, settings.repetition_penalty) == (4, 2, 1)

    page = lxml.html.parse(tmp_path / "report.html")
    assert f"{metrics['tunes']['before']:.2f}%" in page.xpath("string(//table[@class='changes'])")
    assert [own.text.split(",")[0] for own in page.xpath("//section//h4")[:3]] == ["Truth", "Before", "After"]
    assert page.xpath("string(//td/a)").startswith("tunes: <b>tune")
    assert str(tmp_path.parent) not in page.xpath("string()") + (tmp_path / "results.json").read_text()


def test_a_worse_model_is_not(tunes, spoilt, tmp_path):
    params = ChooseParams(pages=1, general=1, styles="plain", wear=None, workers=1, examples=0)
    choice = choose_recogniser(spoilt, [tunes], tmp_path, params)
    assert [own.change.worse for own in choice.sets.values()] == [1, 1]
    assert "tunes has fewer" in choice.verdict.reason
    assert load_recogniser(choice.model).decoding == DecodeParams()


def test_a_network_that_cannot_be_exported_stays_a_checkpoint(tmp_path):
    tokenizer = Tokenizer(TokenizerParams(scheme="bytes"))
    network = make_network(TrainParams(preset="zeus-small").model, tokenizer.size)
    Checkpoint(network, tokenizer, {}).save(tmp_path / "model.pt")
    recogniser = load_recogniser(
        standalone(tmp_path / "model.pt", tmp_path / "one.model", DecodeParams(beam_size=2))
    )
    assert (recogniser.model.architecture, recogniser.decoding.beam_size) == ("zeus", 2)


@pytest.mark.parametrize(
    ("text", "given", "before"),
    [
        ("train: {start_from: null}\nchoose:", None, Path("shipped")),
        ("train: {start_from: a.pt}\nchoose:", None, Path("a.pt")),
        ("train: {start_from: a.pt}\nchoose: {before: shipped}", None, Path("shipped")),
        ("train: {start_from: a.pt}\nchoose: {before: null}", None, None),
        ("choose:", "none", None),
    ],
)
def test_the_model_to_beat(text, given, before, tmp_path):
    (tmp_path / "params.yaml").write_text(text)
    assert load_choose_params(tmp_path / "params.yaml", before=given).before == before


def test_bad_input_is_named(tunes, tmp_path):
    with pytest.raises(RastrumError, match=r"lost\.pt: there is no recogniser"):
        choose_recogniser(tmp_path / "lost.pt", [tunes], tmp_path)
    with pytest.raises(RastrumError, match="neither a finished corpus, nor pictures"):
        choose_recogniser(Path("shipped"), [tmp_path], tmp_path)
    with pytest.raises(RastrumError, match="the train split is empty"):
        choose_recogniser(Path("shipped"), [tunes], tmp_path, ChooseParams(split="train", general=0))


def test_a_page_has_all_its_systems_whether_it_is_kept_whole_or_stacked(tunes):
    corpus = Corpus(tunes)
    pages = corpus_pages(corpus, "test")
    assert [scores_of(page.score)[0].bar_count for page in pages] == [6] * 7
    assert [page.picture.data for page in pages[:3]] == [
        row["image"]["bytes"] for row in corpus.pages("test")
    ]
    heights = [
        len(decode_grey(row["image"]["bytes"])) for row in corpus.rows("test") if row["work_id"] == "6"
    ]
    assert len(heights) > 1
    assert len(decode_grey(pages[6].picture.data)) >= sum(heights)
    assert len(corpus_pages(corpus, "test", most_pages=2)) == len(corpus_pages(corpus, "test", None, 3)) == 2


def test_general_pages_leave_out_what_was_trained_on(tmp_path):
    rows = [row | {"source": "mine/schumann_clara/opus17/movement3.xml"} for row in toy_rows(1, 1)]
    params = RenderParams(styles="plain", dpi=20)
    [page] = general_pages(1, params, [Corpus(write_corpus(tmp_path, train=rows))])
    assert "beach" in page.name
