import itertools
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from rastrum.corpus.schema import system_schema
from rastrum.errors import RastrumError
from rastrum.recognition.model.context import Places
from rastrum.recognition.model.pictures import SystemInput, unit_pictures
from rastrum.recognition.training.batches import Pools, Position, collate
from rastrum.recognition.training.examples import Example, list_slices, read_examples
from rastrum.tokenization.tokenizer import BOS, EOS, IMAGE, PAD, Tokenizer, TokenizerParams
from tests.recognition.toy import SPACE, toy_params, toy_rows, write_corpus

BYTES = Tokenizer(TokenizerParams(scheme="bytes"))


def shards(folder, rows, group_size=10):
    return list((write_corpus(folder, group_size, train=rows) / "data").iterdir())


def contexts(folder, rows, group_size=10, **model):
    """Each label's context, as text."""
    model = toy_params({"context_tokens": 1000} | model).model
    pieces = list_slices(shards(folder, rows, group_size))
    examples = [example for piece in pieces for example in read_examples(piece, model, BYTES)]
    return {BYTES.decode(example.label): BYTES.decode(example.context) for example in examples}


@pytest.mark.parametrize("group_size", [1, 3, 100])
def test_context_is_the_rows_before_back_to_a_gap(tmp_path, group_size):
    rows = toy_rows(1, 7) + toy_rows(1, 2, seed=1)
    rows.append(toy_rows(1, 3, seed=2)[2] | {"score_id": rows[-1]["score_id"], "variant": 1})
    labels = [row["abc"] for row in rows]
    found = contexts(tmp_path, rows[:4] + rows[5:], group_size, unit="system")
    starts = {0: 0, 1: 0, 2: 0, 3: 0, 5: 5, 6: 5, 7: 7, 8: 7, 9: 9}
    assert found == {labels[index]: "".join(labels[start:index]) for index, start in starts.items()}


def test_a_staffs_context_is_its_own_past_cut_on_the_left(tmp_path):
    rows = [*toy_rows(1, 3), toy_rows(1, 4, staves=3)[3]]
    found = contexts(tmp_path, rows, context_tokens=30)
    lower = [row["staves"][1]["abc"] for row in rows]
    assert found[lower[2]] == (lower[0] + lower[1])[-30:]
    assert found[lower[3]] == ""


def test_a_heading_is_a_strip_of_its_own(tmp_path):
    [row] = toy_rows(1, 1)
    found = contexts(tmp_path, [row | {"heading": "T:Air\n", "heading_box": [0, 0, 128, 12]}])
    assert list(found) == ["T:Air\n", *(staff["abc"] for staff in row["staves"])]


def test_the_layout_is_legato_2s():
    picture = np.zeros((32, 64), np.uint8)
    examples = [Example(picture, [7, 8], [20, 21], []), Example(picture, [], [30, 31, 32, 33], [])]
    batch = collate(examples, 3, Places(toy_params().model, BYTES))
    assert (batch.tokens[:, 8:] == PAD).all()
    assert (batch.targets[:, 8:] == PAD).all()
    assert batch.tokens[:, :8].tolist() == [
        [BOS, 7, 8, BOS, IMAGE, BOS, 20, 21],
        [BOS, BOS, IMAGE, BOS, 30, 31, PAD, PAD],
    ]
    assert batch.targets[:, :8].tolist() == [[PAD] * 5 + [20, 21, EOS], [PAD] * 3 + [30, 31, 32, PAD, PAD]]


def make_pools(folder, rows, **values):
    params = toy_params({"unit": "system"}, **{"pool_size": 16} | values)
    return Pools(shards(folder, rows), params.model, BYTES, params)


def labels_of(batches):
    return [BYTES.decode(row.tolist()) for batch in batches for row in batch.targets]


def test_an_epoch_has_each_system_once_in_batches_within_both_limits(tmp_path):
    rows = toy_rows(6, staves=1) + toy_rows(6, seed=1, staves=4)
    pools = make_pools(tmp_path, rows, batch_size=6, batch_megapixels=0.03)
    epochs = [[batch for number in range(first, first + 3) for batch in pools[number]] for first in (0, 3)]
    for batches in epochs:
        assert Counter(labels_of(batches)) == Counter(row["abc"] for row in rows)
        assert all(len(batch.images) <= 6 and batch.images.numel() <= 30_000 for batch in batches)
    assert labels_of(epochs[0]) != labels_of(epochs[1])


def test_some_systems_are_shown_without_context(tmp_path):
    def share_without(**values):
        pool = make_pools(tmp_path, toy_rows(1, 100), pool_size=100, **values)[0]
        return torch.cat([batch.tokens[:, 1] == BOS for batch in pool]).float().mean()

    assert share_without(no_context_share=0) == pytest.approx(0.01)
    assert 0.15 < share_without() < 0.45


def test_the_stream_is_the_same_from_any_position_and_with_workers(tmp_path):
    rows = toy_rows(12)
    whole = list(itertools.islice(make_pools(tmp_path, rows).stream(Position()), 12))
    rest = list(itertools.islice(make_pools(tmp_path, rows, workers=1).stream(whole[4][1]), 7))
    assert [position for _, position in rest] == [position for _, position in whole[5:]]
    assert all(
        ours.tokens.equal(theirs.tokens) for (ours, _), (theirs, _) in zip(rest, whole[5:], strict=True)
    )


def test_large_batches_come_in_few_sizes(tmp_path):
    rows = toy_rows(25, staves=1)
    batches = make_pools(tmp_path, rows, pool_size=100, batch_size=64)[0]
    assert [len(batch.images) for batch in batches] == [64, 64]
    assert set(labels_of(batches)) == {row["abc"] for row in rows}


def test_short_labels_are_thinned(tmp_path):
    rows = toy_rows(25, staves=1, notes=1) + toy_rows(5, seed=1, staves=1, notes=40)
    lengths = [len(row["staves"][0]["abc"]) for row in (rows[0], rows[-1])]
    params = toy_params(pool_size=200, thin_below=4 * lengths[0])
    seen = Counter(map(len, labels_of(Pools(shards(tmp_path, rows), params.model, BYTES, params)[0])))
    assert 12 < seen[lengths[0]] < 40
    assert seen[lengths[1]] == 20


def test_another_encoding_gives_the_labels_and_its_lost_systems_are_skipped(tmp_path):
    rows, labels = toy_rows(1, 3, staves=1), ["4c\n4d\n", None, "4e\n"]
    for row, label in zip(rows, labels, strict=True):
        row["kern"] = row["staves"][0]["kern"] = label
        row |= {"heading": "T:Air\n", "heading_box": [0, 0, 128, 12]}
    tokenizer, params = Tokenizer(TokenizerParams(scheme="bekern")), toy_params(no_context_share=0)
    shard = tmp_path / "train-0.parquet"
    pq.write_table(pa.Table.from_pylist(rows, system_schema(["kern"])), shard)
    [batch] = Pools([shard], params.model, tokenizer, params)[0]
    for tokens in batch.targets, batch.first_voices:
        assert sorted(tokenizer.decode(row.tolist()) for row in tokens) == [labels[0], labels[2]]
    assert batch.places[batch.targets == EOS].sort()[0].tolist() == sorted(batch.first_voice_lengths)

    pq.write_table(pa.Table.from_pylist(rows[1:2], system_schema(["kern"])), shard)
    with pytest.raises(RastrumError, match="no system has a label"):
        next(Pools([shard], params.model, tokenizer, params).stream(Position()))


def test_processes_share_an_epoch(tmp_path):
    pools = make_pools(tmp_path, rows := toy_rows(8))
    firsts = [
        itertools.takewhile(lambda pair: pair[1].pool == 0, pools.stream(Position(), rank, 2))
        for rank in (0, 1)
    ]
    assert sorted(labels_of(batch for batch, _ in itertools.chain(*firsts))) == sorted(
        row["abc"] for row in rows
    )


@pytest.mark.parametrize("unit", ["staff", "system"])
def test_a_huge_picture_is_shrunk(unit):
    system = SystemInput(np.zeros((3000, 9000), np.uint8), SPACE, [(0, 2900, 9000, 2932)])
    [picture] = unit_pictures(system, toy_params({"unit": unit, "max_side": 512}).model)
    assert max(picture.shape) == 512


def test_a_cut_off_shard_is_named(tmp_path):
    [shard] = shards(tmp_path, toy_rows(1))
    shard.write_bytes(shard.read_bytes()[:-50])
    with pytest.raises(RastrumError, match=r"train-0\.parquet: not a whole"):
        list_slices([shard])
