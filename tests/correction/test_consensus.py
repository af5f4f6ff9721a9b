import itertools

import numpy as np
import pytest

from rastrum.recognition.model.context import Places
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.model.pictures import SystemInput
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.processors import CtcPrefixScorer
from rastrum.recognition.reading.recogniser import Recogniser
from rastrum.tokenization.tokenizer import BOS, EOS, NEWLINE, PAD, Tokenizer, TokenizerParams

BYTES = Tokenizer(TokenizerParams(scheme="bytes"))
MODEL = NetworkParams(context_tokens=0)


def staff(music):
    return f"V:1 treble\n{music}$\n%%score 1\n"


class Wavering:
    """An engine that knows a few readings of each staff, and their chances. A staff's grey is its number."""

    first_voices = ()

    def __init__(self, staves):
        self.staves = [[([*BYTES.encode(staff(m)), EOS], p) for m, p in own.items()] for own in staves]

    def begin(self, pictures):
        self.rows = [(int(picture[len(picture) // 2, 8]), []) for picture in pictures]
        return self

    def step(self, tokens, places):
        last = tokens[:, -1].tolist()
        self.rows = [
            (n, [*past, t] if t != BOS else []) for (n, past), t in zip(self.rows, last, strict=True)
        ]
        chances = np.full((len(self.rows), BYTES.size), 1e-12)
        for row, (number, past) in enumerate(self.rows):
            for label, chance in self.staves[number]:
                if label[: len(past)] == past:
                    chances[row, label[len(past)]] += chance
        return np.log(chances).astype(np.float32)

    def keep(self, rows):
        self.rows = [self.rows[row] for row in rows]


def read(*systems, barlines=(), **params):
    """Each system is a list of staves, and each staff its readings with their chances."""
    numbers = itertools.count()
    inputs = []
    for system in systems:
        image = np.vstack([np.full((96, 200), next(numbers), np.uint8) for _ in system])
        boxes = [(0, 96 * n + 36, 190, 96 * n + 60) for n in range(len(system))]
        inputs.append(SystemInput(image, 6, boxes, barlines=barlines))
    engine = Wavering([own for system in systems for own in system])
    return Recogniser(engine, MODEL, BYTES).read(inputs, DecodeParams(**params))


def music(reading):
    return [label.split("\n")[1].removesuffix("$") for label in reading.labels]


def test_a_missed_dot_is_found_by_the_metre():
    system = [{"[M:3/4]c2 d2 e2 | c2 d e2 | c6 |": 0.9, "[M:3/4]c2 d2 e2 | c3 d e2 | c6 |": 0.1}]
    assert music(read(system)[0]) == ["[M:3/4]c2 d2 e2 | c3 d e2 | c6 |"]
    [unchecked] = read(system, check_beam=0)
    assert music(unchecked) == ["[M:3/4]c2 d2 e2 | c2 d e2 | c6 |"]
    first, faulty, last = unchecked.confidences[0]
    assert faulty < 0.2 < 0.99 < min(first, last)


def test_the_metre_of_an_earlier_system_still_counts():
    later = [{"c4 |": 0.8, "c6 |": 0.2}]
    assert music(read([{"[M:3/4]c6 | c6 | c6 |": 1}], later)[1]) == ["c6 |"]
    assert music(read(later)[0]) == ["c4 |"]


@pytest.mark.parametrize("short", ["[M:C|]c2 | c8 | c8 |", "c8 | c8 | c6 :|"])
def test_a_pickup_or_a_bar_before_a_repeat_may_be_short(short):
    full = short.replace("c2", "c8").replace("c6", "c8")
    assert music(read([{short: 0.6, full: 0.4}])[0]) == [short]


def test_staves_that_agree_outvote_the_metre():
    odd = {"c8 | c8 | c12 | c8 |": 0.7, "c8 | c8 | c8 | c8 |": 0.3}
    assert music(read([odd, odd])[0]) == ["c8 | c8 | c12 | c8 |"] * 2


def test_a_lost_bar_is_found_by_the_other_staves_or_by_the_ink():
    skipping, whole = {"Z | Z |": 0.95, "Z | Z | Z |": 0.05}, {"c4 | d4 | e4 |": 0.8, "c4 | d4 | e4 |]": 0.2}
    assert music(read([whole, skipping, whole])[0])[1] == "Z | Z | Z |"
    assert music(read([skipping, whole], barlines=[110, 150, 190])[0])[0] == "Z | Z | Z |"


def test_a_staff_cannot_escape_its_faults_by_being_empty():
    plain, faulty = {"c4 | c4 | c4 | c4 | c4 | c4 |": 1}, "c3 | c3 | c3 | c3 | c3 | c3 |"
    assert music(read([plain, plain, {faulty: 1}], fault_penalty=9)[0])[2].count("|") == 6


def test_unmarked_triplets_do_not_stretch_the_melody():
    melody, threes = {"c4 | c4 |": 0.7, "c6 | c6 |": 0.3}, {"CEG CEG | CEG CEG |": 1}
    assert music(read([melody, threes, threes])[0])[0] == "c4 | c4 |"


def test_a_doubtful_key_gives_way_and_a_transposing_one_stays():
    plain = {"[K:D]c4 |": 1}
    doubtful, sure = {"[K:A]c4 |": 0.6, "[K:D]c4 |": 0.4}, {"[K:E]c4 |": 0.999, "[K:D]c4 |": 0.001}
    assert music(read([plain, plain, doubtful, sure])[0])[2:] == ["[K:D]c4 |", "[K:E]c4 |"]


def test_a_later_voice_takes_its_places_from_the_first():
    places = Places(NetworkParams(places="bar"), BYTES).of([BYTES.encode("abcd|ef|\nX|X|")])
    assert places[0].tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 0, 1, 5, 6, 8]


@pytest.mark.parametrize("voice_lines", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_the_ctc_votes_multiply_to_the_chance_of_the_whole_voice(seed, voice_lines):
    a, b = NEWLINE + voice_lines, NEWLINE + 2  # without voice lines, a line end is a token like any other
    head = np.full((5, b + 1), -50.0)
    head[:, [PAD, a, b]] = np.log(np.random.default_rng(seed).dirichlet([1, 1, 1], 5))
    voice = [a, a, b]
    paths = itertools.product([PAD, a, b], repeat=5)
    spelling = [path for path in paths if [t for t, _ in itertools.groupby(path) if t != PAD] == voice]
    guide, total = CtcPrefixScorer([head.astype(np.float32)], [True], 0.5, voice_lines), 0
    for token in [NEWLINE, *voice, NEWLINE] if voice_lines else [*voice, EOS]:
        chances = np.full((1, b + 1), -30, np.float32)
        chances[0, token] = 0
        guide.process(chances)
        total += 2 * chances[0, token]
        guide.follow(np.array([0]), np.array([token]), np.zeros(1))
    assert total == pytest.approx(np.logaddexp.reduce([head[range(5), p].sum() for p in spelling]), abs=1e-3)
