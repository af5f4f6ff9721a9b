"""Systems as the recogniser read them, with their text and lyrics taken from the page."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rastrum.imaging.crops import STAFF_SPACE, Edges, Grey
from rastrum.layout.straightening import SystemPicture
from rastrum.lettering.chords import write_chords
from rastrum.lettering.heading import is_heading, write_heading, write_names
from rastrum.lettering.landmarks import write_endings, write_rehearsals, write_signs
from rastrum.lettering.layer import TextLayer, read_layer
from rastrum.lettering.lyrics import Singers, find_rows, write_lyrics
from rastrum.lettering.metronomes import write_metronomes
from rastrum.lettering.phrases import Phrase, is_sign, phrases_of
from rastrum.lettering.places import Ruler
from rastrum.lettering.reader import LineReader
from rastrum.lettering.surroundings import Surroundings
from rastrum.lettering.word import Number
from rastrum.lettering.words import add_words, respell_words
from rastrum.notation.chords import parse_harmony
from rastrum.notation.model import Score

_WORD_GAP, _HEADING_GAP = 0.9, 1.5  # ems


@dataclass(frozen=True)
class DraftSystem:
    score: Score
    around: Surroundings
    barlines: Sequence[float]
    has_heading: bool  # it opens a piece

    @cached_property
    def ruler(self) -> Ruler | None:
        """None where the reading has other staves than the picture."""
        staves = self.around.picture.staves
        return Ruler(self.score, staves[0], self.barlines) if len(self.score.staves) == len(staves) else None


@dataclass(frozen=True)
class Letterer:
    reader: LineReader = field(default_factory=LineReader)

    def reread(
        self, system: Score, image: Grey, staves: Sequence[Edges], barlines: Sequence[float], heading: bool
    ) -> None:
        """One system by itself, in place. `image` has 10 pixels a staff space, and may show a `heading`."""
        picture = SystemPicture(image, [(x0, y0, x1, y1) for x0, y0, x1, y1 in staves])
        self.reread_page([DraftSystem(system, Surroundings(picture), barlines, heading)], Singers())

    def read_layers(self, systems: Sequence[Surroundings], headings: Sequence[bool]) -> list[TextLayer]:
        """The slow part of `reread_page`: the words around each system, given whether it has a heading."""
        fonts: dict[str, bool] = {}
        return [
            read_layer(around, self.reader, heading, fonts)
            for around, heading in zip(systems, headings, strict=True)
        ]

    def reread_page(
        self, systems: Sequence[DraftSystem], singers: Singers, layers: Sequence[TextLayer] = ()
    ) -> list[list[Number]]:
        """A page's systems, in place. `singers` goes from page to page. Gives the numbers around each system."""
        layers = layers or self.read_layers(
            [own.around for own in systems], [own.has_heading for own in systems]
        )
        rulers = [own.ruler for own in systems]
        # A row of one or two syllables is known by the rest of the page.
        verses = [
            find_rows(own.score, layer, ruler, self.reader) if ruler else []
            for own, layer, ruler in zip(systems, layers, rulers, strict=True)
        ]
        singers.note([row for rows in verses for row in rows])
        numbers, depth = [], -np.inf  # of the last verse under the system before
        for own, layer, ruler, rows in zip(systems, layers, rulers, verses, strict=True):
            top = layer.around.ceiling + depth
            sung = write_lyrics([row for row in rows if row.words[0].baseline > top], singers)
            depth = max((word.baseline + STAFF_SPACE - layer.staves[-1][3] for word in sung), default=-np.inf)
            layer = replace(layer, words=[w for w in layer.words if w.baseline > top and w not in sung])
            self._write_text(own, layer, ruler)
            numbers.append(layer.numbers())
        return numbers

    def _write_text(self, draft: DraftSystem, layer: TextLayer, ruler: Ruler | None) -> None:
        """Each step takes its own words, and leaves the others to the next."""
        system, staves, reader = draft.score, layer.staves, self.reader
        left, top = max(box[0] for box in staves), staves[0][1]
        margin = [word for word in layer.words if word.box.x1 < left and word.baseline > top - STAFF_SPACE]
        words = [word for word in layer.words if word not in margin]
        phrases: list[Phrase] = []
        if ruler:
            write_names(system, phrases_of(margin, reader, _WORD_GAP), staves)
            write_signs(system, layer, ruler, words)
            write_endings(system, layer, ruler, words, reader)
            words = write_metronomes(system, layer, ruler, words)
            words = write_chords(system, layer, ruler, words, reader)
            words = write_rehearsals(system, layer, ruler, words, reader)
            inside = [w for w in words if w.box.x1 > left and not (is_sign(w.text) or w.is_figure)]
            phrases = list(filter(_is_wording, phrases_of(inside, reader, _WORD_GAP)))
        headings = [
            own for own in phrases if draft.has_heading and is_heading(own, staves[0], layer.image.shape[1])
        ]
        phrases = [phrase for phrase in phrases if phrase not in headings]
        free = respell_words(system, staves, ruler, phrases, reader) if ruler else []
        taken = [phrase.line for phrase in phrases if phrase not in free]
        above = [word for word in words if word.baseline < top and not any(map(word.box.meets, taken))]
        heading = phrases_of(above, reader, _HEADING_GAP) if draft.has_heading else []
        used = write_heading(system, heading, staves[0], layer.image.shape[1])
        if ruler:
            add_words(system, layer, ruler, [p for p in free if not any(p.line.meets(u.line) for u in used)])


def _is_wording(phrase: Phrase) -> bool:
    """It is no chord, nor a chord's raised suffix."""
    is_suffix = not phrase.known and parse_harmony(f"C{phrase.text}")
    is_chords = is_suffix or all(map(parse_harmony, phrase.text.split()))
    return sum(map(str.isalpha, phrase.text)) > 1 and not is_chords
