import logging
import pickle
from random import Random
from typing import get_args

import pytest

from rastrum.engraving.recipes import load_recipes
from rastrum.engraving.style import MusicFont, Style
from rastrum.errors import RastrumError


def recipe(tmp_path, text):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    return path


def test_the_plain_recipe_is_the_default_style():
    assert load_recipes("plain", "plain").styles.draw(Random(1)) == Style()


def test_the_varied_recipe_covers_engravers_fonts_and_real_widths():
    recipes = pickle.loads(pickle.dumps(load_recipes()))
    styles = [recipes.styles.draw(Random(seed)) for seed in range(400)]
    assert {style.engraver for style in styles} == {"musescore", "verovio"}
    assert {style.music_font for style in styles} == set(get_args(MusicFont))
    assert {style.hide_empty_staves for style in styles} == {True, False}
    widths = [(style.page_width - 2 * style.margin) / style.staff_space for style in styles]
    assert sum(120 <= width <= 155 for width in widths) > 160


def test_an_absent_typeface_is_named_and_never_drawn(tmp_path, caplog):
    path = recipe(
        tmp_path, "families: {a: {style: {text_font: [No Such, FreeSerif], dynamics_font: No Such}}}"
    )
    with caplog.at_level(logging.WARNING):
        styles = load_recipes(path).styles
    assert "not installed: No Such" in caplog.text
    assert {styles.draw(Random(seed)) for seed in range(20)} == {Style()}


@pytest.mark.parametrize(
    ("family", "cause"),
    [
        ("style: {stem_widht: 0.1}", "no 'stem_widht'"),
        ("style: {stem_width: [0.1, 5]}", "stem_width: .*0.3, not 5"),
        ("style: {stem_width: [0.2, 0.1]}", r"stem_width: .*\[low, high\]"),
        ("style: {music_font: [Bravura, Arial]}", "music_font: .*not Arial"),
        ("style: {bar_numbers: 2}", "bar_numbers"),
        ("style: {text_font: {FreeSerif: 0}}", "text_font"),
        ("pages: [[21, 29.7]]", "page_width"),
    ],
)
def test_a_faulty_style_is_named_with_its_cause(tmp_path, family, cause):
    with pytest.raises(RastrumError, match=f"mine.yaml: families.a.*{cause}"):
        load_recipes(styles=recipe(tmp_path, f"families: {{a: {{{family}}}}}"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("heading: 0.5", "need a vocabulary"),
        ("ornaments: {chance: 1, rate: 0.1, choices: [tril]}", "no ornament or articulation 'tril'"),
        ("dynamics: {chance: 1, rate: 0.1, choices: [loud]}", "no letter 'l'"),
        ("slurs: {chance: 1, rate: [0, 10]}", "slurs.rate.*between 0 and 1"),
        ("transpose: 1", "transpose"),
    ],
)
def test_a_faulty_variation_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(RastrumError, match=f"mine.yaml.*{cause}"):
        load_recipes("plain", recipe(tmp_path, text))
