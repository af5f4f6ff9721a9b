"""An untrained model writes the tokens of its encoding in any order."""

# ruff: noqa: SIM905

from random import Random

import pytest

from rastrum.notation.encodings import as_abc
from rastrum.notation.labels import read_systems

KERN = [
    *"**kern **mxhm **dynam *- *^ *v *x *+ * *clefG2 *k[f#] *M3/4 = == =:|! . 4c 8dL 8eJ 2r [4c 4c] 12f qc".split(),
    *["(4g", "4a)", "C:maj", "B-:min7", "p", "<", "!", "!!", " "],
    *"\t\n" * 9,
]
LMXE = [
    f"{token} "
    for token in "measure measure C4 E5 rest quarter eighth half dot chord backup forward voice:1 voice:2 staff:2 "
    "clef:G2 key:fifths:2 time beats:3 beat-type:4 3in2 tuplet:start grace tied:start slur:stop beam:begin".split()
]


@pytest.mark.parametrize(("encoding", "tokens"), [("jazz-kern", KERN), ("kern", KERN), ("lmxe", LMXE)])
def test_any_order_of_tokens_gives_a_staff(encoding, tokens):
    random = Random(0)
    for _ in range(300):
        label = "".join(random.choices(tokens, k=random.randrange(60)))
        assert read_systems([as_abc(encoding, [label])]).score.staves, label


def test_kern_that_ends_its_spines_and_goes_on_with_more():
    assert read_systems([as_abc("kern", ["4c\n*-\n4d\t4e\tC:maj\n"])]).score.has_music
