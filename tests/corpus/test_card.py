import shutil

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from lxml import html
from markdown_it import MarkdownIt

import rastrum
from rastrum.cli.main import main
from rastrum.corpus.publish import publish_corpus
from rastrum.corpus.schema import SYSTEM_SCHEMA, Corpus
from rastrum.corpus.simplifications import count_simplified, repair_kinds
from rastrum.corpus.storage import Folder
from tests.corpus.scores import build

TITLE = "<b>Air</b> | *for* [two](x) ``` ~~$1$~~ &lt; #1"
RUN = "".join(f"{first}{second}{second}{first}|" for first in "CDEF" for second in "GABc")
# Two tempos for playback, an invisible barline, a sign that nobody knows, and one that Verovio cannot draw.
AIR = (
    f"X:1\nT:{TITLE.replace('&', '&amp;')}\nC:Ada <i>Example</i>\nM:4/4\nL:1/4\nQ:1/4=60\nK:C\n"
    f"!portato!CDEF|[Q:1/4=61]!wobble!GABc[|][Q:1/4=62]{RUN * 2}C4|]\n"
)
BARS = 35
VARIATIONS = """
heading: 1
transposition: {chance: 1}
long_rests: {chance: 1, rate: [0.3, 0.3]}
crossed_staves: {chance: 1, rate: [1, 1]}
vocabulary: {forms: [Jig], tempos: [Fast], qualifiers: [very], expressions: [dolce], instruments: [Flute]}
"""
LATER_COLUMNS = ["notice", "title", "composer", "first_bar", "last_bar", "variations"]


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("varied")
    (folder / "air.abc").write_text(AIR)
    (folder / "variations.yaml").write_text(VARIATIONS)
    (folder / "styles.yaml").write_text("families: {one: {style: {engraver: [verovio]}}}")
    recipes = {name: str(folder / f"{name}.yaml") for name in ("styles", "variations")}
    build(folder / "corpus", folder / "air.abc", variants=2, **recipes)
    return Corpus(folder / "corpus")


def card_of(folder):
    text = (folder / "README.md").read_text().split("---\n", 2)[2]
    return html.fromstring(MarkdownIt().enable(["table", "strikethrough"]).render(text))


def table_rows(card):
    return [[cell.text_content() for cell in row] for row in card.iter("tr")]


def test_rows_keep_the_real_names_and_bars_and_say_what_was_varied(varied):
    rows = [row for row in varied.rows() if row["variant"] == 0]
    assert {(row["title"], row["composer"]) for row in rows} == {(TITLE, "Ada <i>Example</i>")}
    assert "Air" not in rows[0]["abc"]
    # One staff has no other to cross to, so that variation is drawn and changes nothing.
    assert {tuple(row["variations"]) for row in rows} == {("heading", "transposition", "long_rests")}
    assert any("Z" in row["abc"] for row in rows)
    bars = [bar for row in rows for bar in range(row["first_bar"], row["last_bar"] + 1)]
    assert (len(rows) > 1, bars) == (True, list(range(1, BARS + 1)))


def test_what_is_simplified_is_counted_in_manifest_card_and_inspection(varied, tmp_path):
    counted = [
        [step, kind["kind"], str(kind["engravings"]), str(kind["times"])]
        for step, kinds in varied.manifest["simplified"].items()
        for kind in kinds
    ]
    assert sorted(counted) == [
        ["engraving", "'portato' signs", "2", "2"],
        ["printing", "invisible barlines", "2", "2"],
        ["printing", "metronome marks", "2", "4"],
        ["reading", "left out the unknown decoration …", "2", "2"],
    ]
    assert all(row in table_rows(card_of(varied.folder)) for row in counted)
    gallery = tmp_path / "gallery.html"
    said = CliRunner().invoke(main, ["inspect", str(varied.folder), "-o", str(gallery)]).stdout
    assert "2 are varied and 2 simplified" in said
    assert "Simplified in printing (engravings, times):\n       2         4  metronome marks" in said
    page = html.parse(gallery)
    assert "metronome marks" in page.xpath("string(//table[@id='printing'])")
    assert TITLE in page.xpath("string(//figcaption)")


def test_the_card_owns_up_and_its_example_is_a_row_whose_words_stay_text(varied, built):
    card = card_of(varied.folder)
    assert all(words in card.text_content() for words in ("not an edition", "may be made up", "Keys may be"))
    assert all(row in table_rows(card) for row in (["title", TITLE], ["crossed_staves", "0"]))
    assert not card.xpath("//b | //i | //a | //s | //em")
    labels = {row["abc"] for row in varied.rows()}
    assert any(block.text_content() in labels for block in card.iter("pre"))
    assert "No variations were made" in card_of(built).text_content()


def test_the_card_says_truly_how_labels_become_a_score(varied, tmp_path):
    (tmp_path / "air.sabc").write_text("".join(row["abc"] for row in varied.rows() if not row["variant"]))
    assert rastrum.load(tmp_path / "air.sabc").bar_count > BARS


def test_a_corpus_of_release_0_2_opens_whole_and_gets_an_honest_card(varied, tmp_path):
    old = Folder(shutil.copytree(varied.folder, tmp_path / "old"))
    manifest = old.read_json("manifest.json")
    for name, file in manifest["files"].items():
        table = pq.read_table(old.path(name))
        pq.write_table(
            table.drop_columns([c for c in LATER_COLUMNS if c in table.schema.names]), old.path(name)
        )
        file["sha256"] = old.sha256(name)
    for key in ("changed", "variations", "simplified"):
        del manifest[key]
    old.write_json("manifest.json", manifest)

    rows = list(Corpus(old.root).rows())
    assert rows == [row | dict.fromkeys(LATER_COLUMNS) for row in varied.rows()]
    assert list(rows[0]) == SYSTEM_SCHEMA.names
    assert list(Corpus(old.root).rows(columns=["title"])) == [{"title": None}] * len(rows)
    assert CliRunner().invoke(main, ["inspect", old.root]).exit_code == 0
    publish_corpus(old.root, str(tmp_path / "published"))
    said = card_of(tmp_path / "published").text_content()
    assert all(words in said for words in ("not an edition", "do not say which", "without counting"))
    assert "first_bar" not in said


def test_repairs_are_counted_by_their_wording():
    repairs = [
        "bar 3, voice T 1: skipped '@'",
        'system 2, bar 40, voice 2: skipped "\'"',
        "line 7: left out 'it''s', which is no note or rest",
        "left out <figured-bass> (12)",
        "bar 2: left out the voices after a staff's fourth",
    ]
    assert repair_kinds(repairs) == {
        "skipped …": 2,
        "left out …, which is no note or rest": 1,
        "left out <figured-bass>": 12,
        "left out the voices after a staff's fourth": 1,
    }


def test_the_list_of_kinds_is_bounded_and_loses_no_count():
    kinds = count_simplified({"reading": {"usual": 2, f"kind {n}": 1}} for n in range(500))["reading"]
    assert (len(kinds), kinds[0]) == (41, {"kind": "usual", "times": 1000, "engravings": 500})
    assert sum(kind["times"] for kind in kinds) == 1500
