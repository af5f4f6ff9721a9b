import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance, pooled
from rastrum.evaluation.split_scoring import PREDICTIONS
from rastrum.experiments.quartets.grid import TOKENIZATIONS, QuartetParams, QuartetRun
from rastrum.experiments.quartets.pool import make_pool, split_folder
from rastrum.experiments.quartets.runs import (
    run_grid,
    score_run,
    system_distances,
    train_params,
)
from rastrum.experiments.quartets.tables import all_tables, results_table
from rastrum.experiments.training import train_once
from rastrum.notation.encodings import encode_system
from rastrum.params import load_params
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.model.pictures import SystemInput
from rastrum.recognition.reading.engines import load_recogniser
from tests.experiments.quartets.rows import row, settings, write_corpus
from tests.notation.checks import tune

DUO = "X:1\nL:1/8\nM:3/4\nK:G\nV:1\n^c2 (3(def) .g2 :|\nV:2 bass\nG,6 :|\n"


def test_the_grid_at_the_size_of_the_paper():
    params = settings(size="paper")
    assert len(params.runs()) == 136
    for run in params.runs():
        train = train_params(run, params)
        assert (train.model.architecture, train.model.unit, train.steps) == (run.model, run.unit, 100_000)
        assert train.batch_size == {"system": 64, "staff": 256}[run.unit]
    assert train_params(QuartetRun("smt", "system", "bekern", 1), params).model.target_tokens == 1401


def test_the_grid_for_a_cpu_gives_every_run_the_same_start_and_as_many_staves():
    params = settings(size="cpu")
    assert Counter(run.unit for run in params.runs()) == {"staff": 9, "system": 1}
    budgets = {
        (train.start_from, train.steps * train.batches_per_step * train.batch_size * staves)
        for run in params.runs()
        for train, staves in [(train_params(run, params), {"staff": 1, "system": 4}[run.unit])]
    }
    assert [start for start, _ in budgets] == [SHIPPED]


@pytest.mark.parametrize("unit", ["staff", "system"])
def test_a_run_from_the_shipped_encoder_keeps_its_convolutions_and_reads_its_unit(tmp_path, unit):
    rows = [row("sq", index) for index in range(2)]
    run = QuartetRun("shipped", unit, "lmxe-p", 1)
    brief = {"steps": 1, "warm_up": 0, "learning_rate": 1e-3, "dvclive": False, "model": {"target_tokens": 8}}
    train = train_params(run, settings(size="cpu", train=brief))
    corpus = write_corpus(tmp_path / "corpus", train=rows)
    train_once([corpus], tmp_path, TOKENIZATIONS["lmxe-p"].params, train)
    ours, shipped = (Checkpoint.load(path).network.state_dict() for path in (tmp_path / "model.pt", SHIPPED))
    for layers, bound in {"convolutions": 0, "projection": 0.01, "encoder": 0.01, "decoder": 0.01}.items():
        moved = max((ours[name] - shipped[name]).abs().max() for name in ours if name.startswith(layers))
        assert bound / 1000 <= moved <= bound
    [reading] = load_recogniser(tmp_path / "model.pt").read([SystemInput.from_row(rows[0])])
    assert len(reading.labels) == {"staff": 2, "system": 1}[unit]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"tokenizations": ["mei"]}, "mei is no tokenization"),
        ({"tokenizations": ["lmxe-p"]}, "only with the system unit"),
        ({"splits": 10}, "more folds than splits"),
        ({"models": ["hera"]}, "no preset 'hera'"),
        ({"train": {"stepz": 1}}, r"quartets\.train.*stepz"),
        ({"train": {"path": 1}}, r"quartets\.train.*path"),
    ],
)
def test_faulty_settings_are_named(tmp_path, values, cause):
    with pytest.raises(RastrumError, match=cause):
        run_grid(tmp_path, tmp_path, load_params(QuartetParams, None, **values))


def test_one_mistake_costs_the_same_in_every_encoding():
    costs = []
    for encoding in ("lmxe", "kern", "plain-abc"):
        truth, wrong = (encode_system(tune("", text), encoding) for text in (DUO, DUO.replace("G,", "A,")))
        systems = [{"predictions": labels.staves, "truths": truth.staves} for labels in (truth, wrong)]
        right, parts = system_distances(systems, encoding, 120)
        assert pooled(right) == parts[0].edits == 0 < parts[1].edits
        costs.append([(part.edits, part.symbols) for part in parts])
    assert costs[0] == costs[1] == costs[2]


def test_parts_are_pooled_by_system_and_systems_by_kind(tmp_path):
    engraved = [row(f"sq{score}", index) for score in range(3) for index in range(3)]
    scans = [row(f"sq{score}", 7) for score in range(3)]
    corpora = write_corpus(tmp_path / "a", train=engraved), write_corpus(tmp_path / "b", train=scans)
    make_pool(corpora[0], tmp_path / "pool", settings(), corpora[1:])
    labels = {
        SystemInput.from_row(r).image.tobytes(): [
            r["staves"][0]["lmxe"],
            r["staves"][1]["lmxe"] if r in engraved else "",
        ]
        for r in engraved + scans
    }

    def read_scores(scores, params):
        """Perfect, but blind to a scan's second staff."""
        for number, (system,) in enumerate(scores):
            yield number, SimpleNamespace(labels=labels[system.image.tobytes()], complete=True)

    recogniser = SimpleNamespace(
        tokenizer=SimpleNamespace(encoding="lmxe"),
        model=SimpleNamespace(unit="staff"),
        read_scores=read_scores,
    )
    corpus = Corpus(split_folder(tmp_path / "pool", 1))
    result = score_run(recogniser, corpus, tmp_path, settings(max_systems=2, seconds=120))
    # One staff's symbols are missed, of the truth's two staves and the prediction's one.
    assert result == {"synthetic": 0, "scanned": pytest.approx(100 / 3)}
    lines = [json.loads(line) for line in (tmp_path / PREDICTIONS).read_text().splitlines()]
    assert [(line["kind"], round(line["omr_ned"])) for line in lines] == [
        *[("synthetic", 0)] * 2,
        ("scanned", 33),
    ]


def errors(*percentages):
    return [Distance(edits, 50, 50) for edits in percentages]


def test_the_rankings_have_paired_intervals_and_the_papers_ranks():
    """The systems differ far more than the runs do, so only a paired interval can tell the runs apart."""
    base = range(0, 40, 5)
    runs = {("staff", "cabc"): 2, ("staff", "lmxe-p"): 0, ("staff", "lmxe"): 5, ("system", "lmxe-p"): 10}
    results = {
        QuartetRun("shipped", *run, 1): {"synthetic": errors(*(edits + more for edits in base))}
        for run, more in runs.items()
    }
    tables = [block.splitlines() for block in all_tables(results).split("\n\n") if block.startswith("|")]
    ranking, units = ([line.strip("| ").split(" | ") for line in table[2:]] for table in tables[1:])
    assert [row[:2] + row[3:] for row in ranking] == [
        ["1", "LMXE-P", "", "—", "—"],
        ["2", "CABC", "+2.0 (+2.0 to +2.0)", "3.8 (rank 2)", "4.8 (rank 2)"],
        ["3", "LMXE", "+3.0 (+3.0 to +3.0)", "3.6 (rank 1)", "4.2 (rank 1)"],
    ]
    mean, low, high = map(float, re.findall(r"[\d.]+", ranking[0][2]))
    assert low + 5 < mean == 17.5 < high - 5
    assert [row[3:] for row in units] == [["+10.0 (+10.0 to +10.0)", "3.6; 7.8", "4.2; 5.2"]]


def test_the_table_has_mean_and_deviation():
    figures = {"lmxe": (3, 5), "ekern": (9, 9), "bekern": (6, 8)}
    results = {
        QuartetRun("zeus", "staff", name, split): {"synthetic": errors(value)}
        for name, values in figures.items()
        for split, value in enumerate(values, 1)
    }
    results[QuartetRun("zeus", "staff", "lmxe", 1)]["scanned"] = errors(12)
    assert results_table(results).split("\n\n")[1].splitlines() == [
        "| Format | Tokenization | zeus, part, synthetic | zeus, part, scanned |",
        "| --- | --- | --- | --- |",
        "| LMXE | LMXE | <u>**4.0 (1.4)**</u> | <u>**12.0, 1 of 2 splits**</u> |",
        "| kern | EKERN | 9.0 (0.0) | — |",
        "| kern | BEKERN | **7.0 (1.4)** | — |",
    ]
