import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rastrum.errors import RastrumError
from rastrum.params import load_params
from rastrum.tokenization.schemes import SCHEMES
from rastrum.tokenization.tokenizer import BYTES_SIZE, NEWLINE, SPECIAL_TOKENS, Tokenizer, TokenizerParams
from rastrum.tokenization.training import train_tokenizer
from tests.recognition.toy import toy_rows, write_corpus

KERN = "*clefF4\t*k[f#]\n(8.cc#X'L\t.\n[12G- 12Bn)J\t2r\n=\t=\n"
TEXTS = [KERN, "measure C4 half\n", *(f"T:Rêverie ♭\n[K:G](g/f/ g{n} e/f/) |$\n" for n in range(200))]
TRAINED = {name: Tokenizer.train(TEXTS, TokenizerParams(scheme=name, size=256)) for name in SCHEMES}


def pieces(scheme, text):
    return [TRAINED[scheme].decode([token]) for token in TRAINED[scheme].encode(text)]


@pytest.mark.parametrize("scheme", [name for name, scheme in SCHEMES.items() if scheme.fallback])
@given(st.lists(st.text() | st.sampled_from([*TEXTS[:3], " ", "\t", "\r\n", "𝄞"])).map("".join))
def test_any_text_comes_back(scheme, text):
    tokens = TRAINED[scheme].encode(text)
    assert TRAINED[scheme].decode(tokens) == text
    assert tokens.count(NEWLINE) == text.count("\n")


@pytest.mark.parametrize(
    ("scheme", "text", "expected"),
    [
        ("lmxe", "measure C4 half\n", "measure| C4| half|\n"),
        ("cabc", "[K:G]ê", "[|K|:|G|]|ê"),
        ("ekern", KERN, "*clefF4|\t|*k[f#]|\n|(|8.cc#X|'|L|\t|.|\n|[|12G-| |12Bn|)|J|\t|2r|\n|=|\t|=|\n"),
        ("bekern", "(8.cc#X'L\t.\n[12G- 12Bn\t2r", "(|8|.|cc|#X|'|L|\t|.|\n|[|12|G|-| |12|B|n|\t|2|r"),
    ],
)
def test_where_a_scheme_cuts(scheme, text, expected):
    assert pieces(scheme, text) == expected.split("|")


def test_a_piece_that_training_never_saw_is_spelt_out():
    assert pieces("lmxe", "measure D4") == ["measure", " ", "D", "4"]


def test_bpe_over_characters_spends_its_size_on_what_it_saw():
    used = {token for text in TEXTS for token in TRAINED["abc-bpe"].encode(text)}
    assert len(used) <= 256 - SPECIAL_TOKENS
    assert TRAINED["abc-bpe"].size - BYTES_SIZE > TRAINED["bpe"].size - BYTES_SIZE == 9
    assert pieces("abc-bpe", "T:Rêverie ♭") == ["T:Rêverie", " ♭"]


def test_naive_bpe_loses_the_characters_that_it_never_saw():
    assert "".join(pieces("naive-bpe", "T:Rêve élégiaque")) == "T:Rêve lgiaue"


@pytest.mark.parametrize("scheme", SCHEMES)
def test_it_survives_saving_and_pickling(scheme):
    tokenizer = TRAINED[scheme]
    for copy in Tokenizer.from_json(tokenizer.to_json(), "copy"), pickle.loads(pickle.dumps(tokenizer)):
        assert copy.encode("".join(TEXTS[:3])) == tokenizer.encode("".join(TEXTS[:3]))
        assert copy.encoding == SCHEMES[scheme].encoding


def test_version_1_opens():
    stored = {"format_version": 1, "params": {"scheme": "bpe", "size": 300}, "merges": [["a", "b"]]}
    tokenizer = Tokenizer.from_json(json.dumps(stored), "old")
    assert (tokenizer.encode("abc\n"), tokenizer.encoding) == ([247, 103, 14], "abc")
    assert Tokenizer.from_json(tokenizer.to_json(), "new").encode("abc\n") == [247, 103, 14]


def test_an_unknown_scheme_is_named():
    with pytest.raises(RastrumError, match=r"scheme: .*choose from bpe, "):
        load_params(TokenizerParams, None, scheme="morse")


def test_a_corpus_without_the_encoding_is_refused(tmp_path):
    with pytest.raises(
        RastrumError, match=r"no lmxe labels; make it again with lmxe in build\.rows\.encodings"
    ):
        train_tokenizer(write_corpus(tmp_path, train=toy_rows(1)), tmp_path, TokenizerParams(scheme="lmxe"))
