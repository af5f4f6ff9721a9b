"""One engraving's score and style, from the recipes and a seed."""

from collections import Counter
from collections.abc import Callable, Iterator
from random import Random
from typing import Any, NamedTuple

from rastrum.engraving.drawing import Job
from rastrum.engraving.recipes import Recipes
from rastrum.engraving.style import Style
from rastrum.engraving.variations import form, marks, music, rhythms, shorthand, textures, wording
from rastrum.engraving.variations.editing import edit_for_print
from rastrum.engraving.variations.recipe import VariationRecipe
from rastrum.imaging.recipe_files import seeded
from rastrum.notation.accidentals import add_needed_accidentals
from rastrum.notation.inventory import inventory, snapshot
from rastrum.notation.model import Score
from rastrum.notation.normalising import normalise
from rastrum.notation.slicing import copied


class Variant(NamedTuple):
    """A score as it is to be engraved, and how it came from its source."""

    score: Score
    style: Style
    variations: list[str]  # the recipe's keys that changed it, in their order
    source_bars: list[int | None]  # for each bar, its index in the source; None for one that was added
    edited: Counter[str]  # what editing for print took out


def make_variant(recipes: Recipes, score: Score, seed: int, score_id: str, variant: int) -> Job:
    """A varied copy of a printed score, and its style. The same arguments give the same result."""
    drawn = draw_variant(recipes, score, seed, score_id, variant)
    return Job(drawn.score, drawn.style)


def draw_variant(recipes: Recipes, score: Score, seed: int, score_id: str, variant: int) -> Variant:
    """As `make_variant`, with a record of what was changed."""
    style = recipes.styles.draw(seeded(seed, score_id, variant, "style"))
    varied = copied(score)
    edit_for_print(varied)
    edited = inventory(score) - inventory(varied)
    variations = []
    bars: list[int | None] = list(range(score.bar_count))
    if seeded(seed, score_id, variant, "unchanged").random() >= recipes.variations.unchanged:
        before, measures = snapshot(varied), list(varied.staves[0].measures)
        for name, changed in _vary(varied, recipes.variations, (seed, score_id, variant)):
            varied, after = changed, snapshot(changed)
            if after != before:  # many find nothing to change
                variations.append(name)
            if varied.bar_count != len(bars):
                known = dict(zip(map(id, measures), bars, strict=True))
                bars = [known.get(id(measure)) for measure in varied.staves[0].measures]
            before, measures = after, list(varied.staves[0].measures)
        normalise(varied)
        add_needed_accidentals(varied)
    return Variant(varied, style, variations, bars, edited)


def _vary(score: Score, recipe: VariationRecipe, key: tuple[object, ...]) -> Iterator[tuple[str, Score]]:
    """Make the changes that are drawn. After each, yield its key in the recipe, and the score."""

    def drawn(name: str, chance: float) -> Random | None:
        # A generator for each change, so that editing one leaves the others' draws as they were.
        random = seeded(*key, name)
        return random if random.random() < chance else None

    if random := drawn("part", recipe.part):
        score = music.extract_part(score, random)
        yield "part", score
    for name, restate in (
        ("halved_values", rhythms.halve_values),
        ("doubled_values", rhythms.double_values),
        ("flagged_syllables", rhythms.flag_syllables),
        ("unmarked_tuplets", rhythms.unmark_tuplets),
        ("rare_clefs", music.replace_clefs),
        ("drums", shorthand.write_drums),
    ):
        if random := drawn(restate.__name__, getattr(recipe, name)):
            restate(score, random)
            yield name, score
    if drawn("tuplets", recipe.hidden_tuplet_numbers):
        music.hide_tuplet_numbers(score)
        yield "hidden_tuplet_numbers", score
    if random := drawn("chords", recipe.chord_spelling):
        music.respell_chords(score, random)
        yield "chord_spelling", score
    if vocabulary := recipe.vocabulary:
        for name, rewrite in (
            ("heading", wording.replace_heading),
            ("names", wording.replace_names),
            ("words", wording.replace_words),
        ):
            if random := drawn(rewrite.__name__, getattr(recipe, name)):
                rewrite(score, vocabulary, random)
                yield name, score
        if recipe.added_words and (random := drawn("added words", recipe.added_words.chance)):
            wording.add_words(score, recipe.added_words, vocabulary, random)
            yield "added_words", score
    if drawn("heavy words", recipe.heavy_words):
        wording.embolden_words(score)
        yield "heavy_words", score
    changes: list[tuple[str, Callable[[Score, Any, Random], None]]] = [
        ("transposition", music.change_key),
        ("merged_voices", textures.merge_voices),
        ("double_dots", rhythms.add_double_dots),
        ("tremolos", rhythms.add_tremolos),
        ("clef_changes", music.add_clef_changes),
        ("octave_lines", music.add_octave_lines),
        ("crossed_staves", textures.cross_staves),
        ("held_notes", textures.hold_notes),
        ("split_chords", textures.split_chords),
        ("long_arpeggios", textures.add_long_arpeggios),
        ("cues", form.add_cues),
        ("grace_notes", marks.add_grace_notes),
        ("cautionary_accidentals", marks.add_cautionary_accidentals),
        ("repeats", form.add_repeats),
        ("metronome_marks", form.add_metronome_marks),
        ("rehearsal_marks", form.add_rehearsal_marks),
        ("jumps", form.add_jumps),
        ("long_rests", form.add_long_rests),
        ("hairpins", marks.add_hairpins),
        ("dynamics", marks.add_dynamics),
        ("pedal", marks.add_pedal),
        ("ornaments", marks.add_ornaments),
        ("articulations", marks.add_articulations),
        ("fingerings", marks.add_fingerings),
        ("slurs", marks.add_slurs),
        ("slashes", shorthand.add_slashes),
        ("bar_repeats", shorthand.add_bar_repeats),
    ]
    for name, change in changes:
        settings = getattr(recipe, name)
        if settings and (random := drawn(change.__name__, settings.chance)):
            change(score, settings, random)
            yield name, score
