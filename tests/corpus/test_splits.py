from collections import Counter
from random import Random

import pytest

from rastrum.corpus.build_params import BuildParams
from rastrum.corpus.ingest import Catalogue, ingest, parse_file
from rastrum.corpus.records import CatalogueEntry, Origin
from rastrum.corpus.shards import plan_shards
from rastrum.corpus.sources.listing import listed_ids
from rastrum.corpus.storage import Folder
from rastrum.corpus.works import find_works, work_keys
from rastrum.errors import RastrumError
from tests.corpus.scores import musicxml, settings


def keys(title="", composer="", path="", work=""):
    return set(work_keys(work, [title], composer, path and f"s/{path}"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            keys("XV.", "[Chopin, Fryderyk]", work="Op. 28"),
            keys("Prelude, opus 28 no 4", "F. Chopin (1810-49)"),
        ),
        (keys(path="haydn/opus1no1/movement1.mxl"), keys(path="haydn/opus1no1/movement2.mxl")),
        (keys(path="trio/01 Allegro.xml"), keys(path="trio/II_Adagio.xml")),
        (keys(path="sonata_mvt1.xml"), keys(path="sonata_mvt2.krn")),
        (keys(path="Bach_BWV.232_07a.mxl"), keys("Sanctus", "J.S. Bach", "bwv232.mxl")),
        (keys("Quartet No.2", "W.A. Mozart K. 155"), keys("Quartett KV155", "Wolfgang Amadeus Mozart")),
        (
            keys("Gute Nacht", "Schubert", work="Winterreise"),
            keys("Mut", "Franz Schubert", work="WINTERREISE"),
        ),
        (keys("Sonata in C - I. Allegro", "Dvořák"), keys("Sonata in C, 2nd movement", "A. Dvorak")),
    ],
)
def test_names_of_one_work(one, other):
    assert one & other


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (keys("Songs, Op. 28", "Chopin"), keys("Songs, Op. 28", "Brahms")),
        (keys("Op. 2", "Chopin"), keys("Op. 28", "Chopin")),
        (keys("Untitled score", "Composer", "a.xml"), keys("Untitled score", "Composer", "b.xml")),
        (keys("Tune 1", path="001.xml"), keys("Tune 2", path="002.xml")),
        (keys(path="lc6465778.mxl"), keys(path="lc5108166.mxl")),
        (keys(path="haydn/opus1/movement1.mxl"), keys(path="corelli/opus1/movement1.mxl")),
    ],
)
def test_names_of_different_works(one, other):
    assert not one & other


def entry(name, data):
    ((parsed, _),) = parse_file(Origin(name), data)
    return parsed


def params(**values):
    sources = {"s": {"path": "s"}, "bench": {"path": "b", "held_out": True}}
    return BuildParams(**{"sources": sources} | values)


def test_music_joins_transpositions_and_excerpts_and_nothing_else():
    entries = [entry(f"s/{n}.xml", musicxml(n, bars=40)) for n in range(30)]
    entries.append(entry("s/higher.xml", musicxml(3, "Another name", "Bo", bars=40, shift=2)))
    entries.append(entry("s/start.xml", musicxml(4, "A third", "Cy", bars=12)))
    works = [{e.source for e in work.entries} for work in find_works(entries, (), params())]
    assert [work for work in works if len(work) > 1] == [
        {"s/3.xml", "s/higher.xml"},
        {"s/4.xml", "s/start.xml"},
    ]


def test_a_retitled_copy_is_a_duplicate_and_a_transposition_is_not():
    copies = {"a": musicxml(1), "b": musicxml(1, "Other", "Bo"), "c": musicxml(1, shift=1)}
    plan = plan_shards(Catalogue([entry(f"s/{name}.xml", data) for name, data in copies.items()]), params())
    assert [reject[:3] for reject in plan.rejects] == [("s/b.xml", "duplicate", "the same music as s/a.xml")]
    assert {e.score_id for shard in plan.shards for e in shard.engravings} == {"s/a.xml", "s/c.xml"}


def test_a_benchmarks_scores_and_lists_keep_whole_works_out_of_training():
    entries = [
        entry("bench/x.xml", musicxml(1, "Page 1", "", bars=10, shift=1)),
        entry("s/edition.xml", musicxml(1, "Sonata Op. 3")),
        entry("s/movement.xml", musicxml(2, "Finale, Op. 3")),
        entry("s/listed.xml", musicxml(3)),
        entry("s/free.xml", musicxml(4)),
    ]
    listed = set(listed_ids("# a comment\n\n listed \n"))
    plan = plan_shards(Catalogue(entries, listed=listed), params(validation_share=0, test_share=0))
    splits = {e.score_id: shard.split for shard in plan.shards for e in shard.engravings}
    assert splits == dict.fromkeys(["s/edition.xml", "s/movement.xml", "s/listed.xml"], "test") | {
        "s/free.xml": "train"
    }


def test_olimpics_sample_lists_give_musescore_ids():
    assert "6586696" in set(listed_ids("samples/6586696/p1-s1\n"))


def made_up(count, source="s", notes=lambda n: 800):
    return [
        CatalogueEntry(name, name, "", "", "", [], [f"title:{source}{n // 3}"], name, "", notes(n), 50)
        for n, name in enumerate(f"{source}/{n}" for n in range(count))
    ]


def placed(entries, chosen):
    return [
        (shard.split, e) for shard in plan_shards(Catalogue(entries), chosen).shards for e in shard.engravings
    ]


def test_splits_keep_their_shares_and_ignore_order_seed_and_other_scores():
    entries = made_up(3000)
    splits = {e.score_id: split for split, e in placed(entries, params())}
    assert Counter(splits.values()) == pytest.approx(
        {"train": 2400, "validation": 300, "test": 300}, rel=0.25
    )
    assert all(splits[f"s/{n}"] == splits[f"s/{n - n % 3}"] for n in range(3000))
    fewer = placed(Random(0).sample(entries, 500), params(seed=7, variants=3))
    assert len(fewer) == 1500
    assert all(splits[e.score_id] == split for split, e in fewer)


def test_sources_mix_by_weight():
    sources = {"a": {"path": "a", "weight": 2.5}, "b": {"path": "b", "weight": 0.2}}
    counts = Counter(
        e.collection for _, e in placed(made_up(1000, "a") + made_up(1000, "b"), params(sources=sources))
    )
    assert counts == pytest.approx({"a": 2500, "b": 200}, rel=0.15)


def test_density_power_favours_dense_music_in_training_only():
    found = placed(made_up(2000, notes=lambda n: 1600 if n % 2 else 200), params(density_power=1))
    training = Counter(e.notes for split, e in found if split == "train")
    assert training[1600] / training[200] == pytest.approx(8, rel=0.2)
    assert {e.variant for split, e in found if split != "train"} == {0}


def test_one_more_score_changes_few_shards():
    before, after = (plan_shards(Catalogue(made_up(count)), params()).shards for count in (2100, 2101))
    assert len(before) > 25
    assert 1 <= sum(shard not in before for shard in after) <= 4


def test_movements_named_one_by_one_are_still_one_work(tmp_path):
    paths = [tmp_path / f"movement{n}.xml" for n in (1, 2)]
    for n, path in enumerate(paths):
        path.write_bytes(musicxml(n))
    named = settings(*paths)
    assert len(list(find_works(ingest(named, Folder(tmp_path / "cache")).entries, (), named))) == 1


def test_an_unreadable_benchmark_score_is_held_out_by_its_id_or_is_an_error(tmp_path):
    (tmp_path / "lc1234567.mxl").write_text("damaged")
    catalogue = ingest(settings(held_out=[tmp_path]), Folder(tmp_path / ".cache"))
    assert (catalogue.listed, catalogue.rejects) == ({"1234567"}, [])
    (tmp_path / "song.mxl").write_text("damaged")
    with pytest.raises(RastrumError, match=r"song\.mxl: cannot be held out"):
        ingest(settings(held_out=[tmp_path]), Folder(tmp_path / ".cache"))
