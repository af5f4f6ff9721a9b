"""What reading takes from the CTC head: the next staff's context, and votes on each token."""

import numpy as np
import pytest

from rastrum.recognition.model.context import prompt
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.model.pictures import SystemInput
from rastrum.recognition.reading import processors
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.recogniser import Recogniser
from rastrum.tokenization.tokenizer import EOS, NEWLINE, PAD, Tokenizer, TokenizerParams
from tests.recognition.toy import MODEL

TOKENIZER = Tokenizer(TokenizerParams(scheme="bytes"))


def head(text, blanks=1):
    frames = [own for token in TOKENIZER.encode(text) for own in (token, token, *[PAD] * blanks)]
    return np.where(np.eye(TOKENIZER.size)[frames], 0, -14).astype(np.float32)


class Silent:
    """An engine whose head reads these voices, and whose decoder notes its prompts and ends at once."""

    def __init__(self, voices):
        self._voices, self.prompts = iter(voices), []

    def begin(self, pictures):
        self.first_voices = [head(next(self._voices)) for _ in pictures]
        return self

    def step(self, tokens, places):
        self.prompts.append([[token for token in row if token != PAD] for row in tokens.tolist()])
        return np.eye(TOKENIZER.size, dtype=np.float32)[[EOS] * len(tokens)] * 99


@pytest.mark.parametrize("batch_size", [64, 1])
def test_a_staff_goes_on_from_what_the_head_read_before_it_in_its_piece(monkeypatch, batch_size):
    monkeypatch.setattr(Recogniser, "_has_ctc_context", lambda *_: True)  # the engine has no symbols
    engine = Silent(["ccd-|$", "e|]$", "f|$"])
    model = NetworkParams(**MODEL | {"unit": "staff", "ctc_frames": 3, "symbols": 0, "context_tokens": 40})
    system = SystemInput(np.full((160, 400), 255, np.uint8), 10, [(0, 60, 400, 100)])
    params = DecodeParams(check_beam=0, batch_size=batch_size)
    Recogniser(engine, model, TOKENIZER).read([system] * 3, params)
    assert len(engine.prompts) == (1 if batch_size > 1 else 3)
    expected = [prompt(TOKENIZER.encode(text)) for text in ("", "ccd-|$\n%%score 1\n", "")]
    assert [row for batch in engine.prompts for row in batch] == expected


@pytest.mark.parametrize(("symbols", "in_turn"), [(0, True), (16, False)])
def test_only_a_network_with_symbols_reads_ahead_of_its_labels(symbols, in_turn):
    model = NetworkParams(**MODEL | {"unit": "staff", "staff_space": 8, "symbols": symbols})
    assert bool(Recogniser(Silent([]), model, TOKENIZER).new_memory(DecodeParams())) == in_turn


def test_dropping_passed_frames_changes_no_vote(monkeypatch):
    voices = "abcdefg|aabbccdd|gfedcba|" * 2, "cege|cfaf|" * 5

    def votes():
        scorer = processors.CtcPrefixScorer([head(voices[0]), head(voices[1], 3)], [True, True], 0.3)
        found = []
        for tokens in zip(*([NEWLINE, *TOKENIZER.encode(voice)] for voice in voices), strict=True):
            scorer.follow(np.arange(2), np.array(tokens), np.zeros(2, np.float32))
            scorer.process(own := np.zeros((2, TOKENIZER.size), np.float32))
            found.append(own)
        return found, scorer._heads.shape[2]

    ours, frames = votes()
    monkeypatch.setattr(processors, "_PASSED", -np.inf)
    whole, all_frames = votes()
    assert frames < all_frames - 50
    np.testing.assert_allclose(ours, whole, atol=1e-4)
