import json
import pickle

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from rastrum.cli.main import main
from rastrum.errors import RastrumError
from rastrum.tokenization.tokenizer import NEWLINE, SPECIAL_TOKENS, Tokenizer, TokenizerParams
from tests.recognition.toy import toy_rows, write_corpus

TEXTS = [f'T:Rêverie {n}\nV:1 treble\n"^dolce" (g/f/ g{n} e/f/) [EGB]{n % 7} |$\n' for n in range(200)]
BPE = Tokenizer.train(TEXTS, TokenizerParams(size=300))
BYTES = Tokenizer.train(TEXTS, TokenizerParams(scheme="bytes"))
both = pytest.mark.parametrize("tokenizer", [BPE, BYTES], ids=["bpe", "bytes"])


@both
@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.text() | st.sampled_from([*TEXTS[:2], " ", "\r\n", "\0", "\U0010ffff", "𝄞"])).map("".join))
def test_any_text_round_trips(tokenizer, text):
    assert tokenizer.decode(tokenizer.encode(text)) == text


@both
def test_text_that_spells_a_special_token_stays_text(tokenizer):
    text = "<|bos|><|image|><|eos|><pad>\0\1\2\3"
    tokens = tokenizer.encode(text)
    assert min(tokens) >= SPECIAL_TOKENS
    assert tokenizer.decode(tokens) == text


def test_sizes():
    assert BYTES.size == 243 + SPECIAL_TOKENS
    assert BPE.size == 300
    assert len(BYTES.encode(TEXTS[0])) == len(TEXTS[0].encode()) > 2 * len(BPE.encode(TEXTS[0]))


@both
def test_a_line_end_is_always_a_token_of_its_own(tokenizer):
    assert tokenizer.encode(TEXTS[0]).count(NEWLINE) == TEXTS[0].count("\n")


def test_half_a_character_decodes():
    assert BYTES.decode(BYTES.encode("é")[:1]) == "\ufffd"


def test_it_survives_saving_and_pickling():
    for copy in Tokenizer.from_json(BPE.to_json(), "copy"), pickle.loads(pickle.dumps(BPE)):
        assert copy.encode(TEXTS[5]) == BPE.encode(TEXTS[5])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 9}, "format version 9"),
        ({"merges": [["x", "unknown"]]}, "not a Rastrum tokenizer"),
    ],
)
def test_a_foreign_file_is_named(change, cause):
    with pytest.raises(RastrumError, match=f"mine.json: {cause}"):
        Tokenizer.from_json(json.dumps(json.loads(BPE.to_json()) | change), "mine.json")


def test_the_stage_learns_from_the_train_split_alone(tmp_path):
    train = [row | {"abc": "adagio " * 9} for row in toy_rows(1)]
    test = [row | {"abc": "furioso " * 99} for row in toy_rows(1)]
    corpus = write_corpus(tmp_path, train=train, validation=test, test=test)
    result = CliRunner().invoke(main, ["tokenizer", str(corpus), "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    tokenizer = Tokenizer.load(tmp_path / "tokenizer.json")
    assert len(tokenizer.encode("adagio")) == 1
    assert len(tokenizer.encode("furioso")) > 4
