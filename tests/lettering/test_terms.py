import pytest

from rastrum.lettering.reader import LineReader


@pytest.mark.parametrize(
    ("seen", "meant"),
    [
        ("crese.", "cresc."),
        ("erese.", "cresc."),
        ("cres.", "cres."),
        ("Audante", "Andante"),
        ("sempre dolee", "sempre dolce"),
        ("Schumann", "Schumann"),
    ],
)
def test_a_worn_letter_is_mended_and_not_dropped(seen, meant):
    assert LineReader().with_terms(seen) == meant
