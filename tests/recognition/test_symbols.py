"""A network with symbols, on real engravings: its targets, its learning, and both engines."""

from functools import cache

import numpy as np
import pytest
import torch

from rastrum.corpus.anchors import anchored_staves
from rastrum.corpus.rows import RowJob, RowParams, engrave_rows
from rastrum.engraving.style import Style
from rastrum.imaging.scan_recipe import ScanRecipe
from rastrum.notation.abc.lexer import AnchorKind
from rastrum.notation.abc.reader import read_abc
from rastrum.notation.printed import make_printed
from rastrum.recognition.export.stage import export_recogniser
from rastrum.recognition.model.anchor_tokens import fit_table, lex_tokens
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.context import Places
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.model.pictures import SystemInput
from rastrum.recognition.reading import torch_engine
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import load_recogniser
from rastrum.recognition.reading.recogniser import Recogniser
from rastrum.recognition.reading.tracking import FoundSymbols
from rastrum.recognition.training.batches import collate
from rastrum.recognition.training.examples import list_slices, read_examples
from rastrum.recognition.training.losses import force_aligned
from rastrum.recognition.training.stage import starting_point, train_recogniser
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import EOS, Tokenizer, TokenizerParams
from tests.recognition.toy import toy_params, write_corpus

HEIGHTS = Tokenizer(TokenizerParams(scheme="heights", size=247))
TINY = {"staff_space": 8, "strip_height": 144, "decoder_layers": 2, "symbols": 64, "target_tokens": 400}
PIANO = """X:1
%%score {(1 2) | 3}
L:1/8
M:3/4
K:G
V:1
g2 ^f2 [ce]2 | "^dolce"d3 e f2 | z2 a2 b2 |]
V:2
B4 G2 | A6 | G2 z2 d2 |]
V:3 bass
G,,2 D,2 G,2 | D,F, [I:staff -1]DF [I:staff +1]D,2 | Z |]
"""


ENGRAVERS = "musescore", "verovio"


@pytest.fixture(params=ENGRAVERS)
def row(request):
    return engraved_row(request.param)


@cache
def engraved_row(engraver):
    score = read_abc(PIANO).score
    make_printed(score)
    [result] = engrave_rows([RowJob(score, Style(engraver=engraver))], RowParams())
    [row] = result.rows
    return row | {"score_id": engraver, "variant": 0}


def examples(folder, rows, model, tokenizer):
    [shard] = (write_corpus(folder, train=rows) / "data").iterdir()
    found = (own for piece in list_slices([shard]) for own in read_examples(piece, model, tokenizer))
    return [example for example in found if example.symbols]


@pytest.mark.parametrize(
    ("music", "kinds"),
    [
        ('[K:Bb][M:C|]"^a|b"!f!^c2 [CE] x z |$', "NNNRB"),
        ("|: Z3 :: X || |: {/d}e [I:delay 1]!<(!(3:2:2c2d :|$", "RBBNNNNB"),
    ],
)
def test_only_notes_rests_and_closing_barlines_are_anchors(music, kinds):
    label = f'V:1 bass nm="Cello"\n{music}\n%%score {{ 1 |\n'
    assert "".join(kind.name[0] for _, kind in lex_tokens(HEIGHTS.encode(label), HEIGHTS) if kind) == kinds


def test_a_note_is_labelled_on_the_staff_that_shows_it(row):
    upper, lower = anchored_staves(row)
    assert "[I:staff" in row["abc"]
    assert ("x2 DF x2" in upper.label, "D,F, x2 D,2" in lower.label) == (True, True)


def test_every_anchor_is_on_ink_at_the_height_that_its_token_names(row, tmp_path):
    fits = fit_table(HEIGHTS, 36)
    upper, lower = examples(tmp_path, [row], toy_params(TINY).model, HEIGHTS)
    assert [(own.symbols.kinds == AnchorKind.NOTEHEAD).sum() for own in (upper, lower)] == [16, 6]
    for example in upper, lower:
        for token, kind, (x, y) in zip(example.label, *example.symbols[:2], strict=True):
            if kind:
                assert example.picture[round(y) - 3 : round(y) + 4, round(x) - 3 : round(x) + 4].min() < 128
                assert (
                    fits[len(AnchorKind) + round(y / 4) if kind == AnchorKind.NOTEHEAD else kind, token] == 1
                )


def test_points_follow_the_ink_along_the_staff_and_keep_their_pitch(row, tmp_path):
    model = toy_params(TINY).model
    batch = collate(examples(tmp_path, [row], model, HEIGHTS), 400, Places(model, HEIGHTS))
    effects = {"squeeze": {"amount": 0.25}, "ledger_spacing": {"amount": 0.25, "size": 10}}
    worn = batch.degraded(8, ScanRecipe(looks={"plate": {"effects": effects}}), 0)
    torch.testing.assert_close(worn.points, batch.points / torch.tensor([1.25, 1]), atol=0.6, rtol=0)


def test_a_fresh_network_learns_where_the_symbols_are_and_exports(tmp_path):
    (tmp_path / "tokenizer.json").write_text(HEIGHTS.to_json())
    rows = [engraved_row(engraver) | {"heading_box": None} for engraver in ENGRAVERS]
    params = toy_params(TINY, steps=120, batch_size=2, learning_rate=1e-2, symbol_rate=3, dvclive=False)
    model = train_recogniser(
        write_corpus(tmp_path, train=rows), tmp_path, params, tmp_path / "tokenizer.json"
    )
    curve = [values for _, values in Checkpoint.load(model).training["curves"]]
    assert curve[-1]["train/symbol_loss"] < curve[0]["train/symbol_loss"] / 10
    file = export_recogniser(model, tmp_path / "model.npz")
    upper, lower, other, _ = (own.picture for own in examples(tmp_path, rows, params.model, HEIGHTS))
    pictures = [upper, lower, np.full((144, 64), 255, np.uint8), other]
    ours, theirs = (
        load(file, "cpu").engine.begin(pictures) for load in (load_recogniser, torch_engine.load_recogniser)
    )
    for found in ours.symbols[::3]:  # each engraver's upper staff
        assert (found.table[found.table[:, 3] > 0.5, 0] == AnchorKind.NOTEHEAD).sum() in range(14, 18)

    # Each engine orders equally likely symbols its own way, so all are read and the pointers are sorted.
    most = max(len(own.table) for own in theirs.symbols)
    for rows, length in ([0, 1, 2], 3), ([0, 0, 1, 2], 1), ([3, 0], 1):
        tokens, cursors = np.full((len(rows), length), 50), np.zeros(len(rows), np.int64)
        results = []
        for steps in ours, theirs:
            steps.keep(np.array(rows))
            logits, pointer = steps.point(
                tokens, tokens.astype(np.float32), cursors, np.ones((len(rows), most), bool)
            )
            results.append(np.hstack([logits, np.sort(pointer)]))
        np.testing.assert_allclose(*results, atol=2e-3)


def test_both_engines_read_alike_and_every_note_has_its_engraved_place(row):
    given = [SystemInput.from_row(row | {"heading_box": None})]
    [ours], [theirs] = (
        load(SHIPPED, "cpu").read(given) for load in (load_recogniser, torch_engine.load_recogniser)
    )
    assert ours.abc == theirs.abc
    np.testing.assert_allclose(np.hstack(ours.confidences), np.hstack(theirs.confidences), atol=0.01)
    for staff, placed in zip(anchored_staves(row), ours.staves, strict=True):
        engraved = np.array([anchor.point for anchor in staff.anchors if anchor.sign.event])
        read = np.array([place[:2] for voice in placed.voices for place in voice])
        assert np.abs(engraved[:, None] - read).max(2).min(1).max() < 7


def test_a_scan_gets_its_places_from_the_network(row, tmp_path):
    shipped = Checkpoint.load(SHIPPED)
    model, tokenizer = shipped.network.model, shipped.tokenizer
    engraved, scanned = (
        collate(examples(tmp_path, [own], model, tokenizer), 400, Places(model, tokenizer))
        for own in (row, row | {"symbols": []})
    )
    assert (engraved.placed.all(), scanned.placed.any()) == (True, False)
    off = (force_aligned(scanned, shipped.network, tokenizer).points - engraved.points).abs().amax(2)
    assert (off[engraved.kinds > 0] < 6).float().mean() > 0.9


def test_added_symbols_and_a_new_vocabulary_leave_what_was_learnt(row, tmp_path):
    (tmp_path / "tokenizer.json").write_text(HEIGHTS.to_json())
    old, words = starting_point(toy_params(TINY | {"symbols": 0}), None)
    Checkpoint(old, words, {}).save(tmp_path / "old.pt")
    params = TrainParams(start_from=tmp_path / "old.pt", new_vocabulary=True, model={"symbols": 64})
    new, _ = starting_point(params, tmp_path / "tokenizer.json")
    batch = collate(examples(tmp_path, [row], new.model, HEIGHTS), 400, Places(new.model, HEIGHTS))
    torch.testing.assert_close(
        new.eval()(*batch[:3], batch.anchors).logits, old.eval()(*batch[:3]).logits, atol=1e-4, rtol=0
    )


def test_settings_written_for_earlier_weights_still_start_from_the_shipped_ones(tmp_path, caplog):
    for scheme, new_vocabulary, symbols in ("signs", False, True), ("ekern", True, False):
        (tmp_path / "tokenizer.json").write_text(Tokenizer(TokenizerParams(scheme=scheme)).to_json())
        params = TrainParams(start_from="shipped", new_vocabulary=new_vocabulary)
        assert starting_point(params, tmp_path / "tokenizer.json")[0].model.uses_symbols == symbols
    assert len(caplog.records) == 2


class Reluctant:
    """A network that sees two noteheads in a bar, and would rather stop after the first voice than read the other."""

    first_voices = ()
    short = "V:1\nc |$\n%%score 1\n"
    whole = "V:1\nc |$\nV:2\nE |$\n%%score 1\n"

    def begin(self, _pictures):
        table = [
            [0, 0, 0, 0],
            [AnchorKind.NOTEHEAD, 5, 8.5, 1],
            [AnchorKind.NOTEHEAD, 5, 11, 0.95],
            [AnchorKind.BARLINE, 9, 9, 1],
        ]
        self.symbols = [FoundSymbols(np.array(table, np.float32), np.zeros((4, 10, 10), np.float32))]
        self.past = None
        return self

    def point(self, tokens, *_):
        self.past = [] if self.past is None else [*self.past, tokens[0, 0]]
        probabilities = np.full((1, HEIGHTS.size), 1e-9, np.float32)
        for text, probability in (self.short, 0.6), (self.whole, 0.4):
            label = [*HEIGHTS.encode(text), EOS]
            if label[: len(self.past)] == self.past:
                probabilities[0, label[len(self.past)]] += probability
        return np.log(probabilities), np.array([[0.01, 0.33, 0.33, 0.33]], np.float32)


@pytest.mark.parametrize(
    ("penalty", "label", "voices"), [(0, Reluctant.short, [[1]]), (1, Reluctant.whole, [[1], [2]])]
)
def test_an_unread_notehead_costs_while_decoding(penalty, label, voices):
    system = SystemInput(np.full((144, 128), 255, np.uint8), 8, [(0, 56, 100, 88)])
    recogniser = Recogniser(Reluctant(), toy_params(TINY).model, HEIGHTS)
    [reading] = recogniser.read([system], DecodeParams(unread_penalty=penalty, check_beam=0, context=False))
    assert reading.labels == [label]
    assert [[place.symbol for place in voice] for voice in reading.staves[0].voices] == voices
