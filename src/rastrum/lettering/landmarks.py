"""Rehearsal marks, endings, segnos and codas, as the page shows them."""

import re
from collections.abc import Sequence

from rastrum.imaging.crops import STAFF_SPACE, cut
from rastrum.lettering.layer import TextLayer
from rastrum.lettering.phrases import Phrase, phrases_of
from rastrum.lettering.places import Ruler
from rastrum.lettering.reader import LineReader
from rastrum.lettering.text_lines import INK
from rastrum.lettering.word import Word
from rastrum.notation.chords import parse_harmony
from rastrum.notation.model import Mark, MarkKind, Score

_SIGNS = {"𝄋": "segno", "𝄌": "coda"}
_LETTER = re.compile(r"[A-Z]{1,2}\d?|\d{1,3}")
_PASSES = re.compile(r"[1-9](?:[.,\-– ]+[1-9])*\.?")
_LEGIBLE = 0.6

# In staff spaces.
_REACH = 10  # above the staff
_LARGE = 1.8  # a capital that is a mark without a frame
_SMALL = 1.5  # the digits of a bar's number
_NEAR = 5
_BRACKET = 4  # the shortest line over an ending


def write_rehearsals(
    system: Score, layer: TextLayer, ruler: Ruler, words: Sequence[Word], reader: LineReader
) -> list[Word]:
    """A mark is framed, or large, or stands where the recogniser saw one. Gives the words that are left."""
    guesses = []
    for staff in system.staves:
        for bar, measure in enumerate(staff.measures):
            if bar in ruler.bars and any(mark.kind is MarkKind.REHEARSAL for mark in measure.marks):
                guesses += [ruler.start(bar), ruler.x(bar, 0)]
            measure.marks[:] = [mark for mark in measure.marks if mark.kind is not MarkKind.REHEARSAL]
    top = layer.staves[0][1]
    over = [w for w in words if 0 < top - w.box.level < _REACH * STAFF_SPACE and w.confidence > _LEGIBLE]

    def is_seen(phrase: Phrase) -> bool:
        return any(abs(x - (phrase.line.x0 + phrase.line.x1) / 2) < _NEAR * STAFF_SPACE for x in guesses)

    def is_small_number(phrase: Phrase) -> bool:
        return phrase.text.isdigit() and phrase.line.height < _SMALL * STAFF_SPACE

    def is_before_notes(phrase: Phrase) -> bool:
        """It stands over a barline or before the line's first note, as a chord symbol seldom does."""
        x0, _, x1, _ = phrase.line
        return x0 < ruler.x(0, 0) - STAFF_SPACE / 2 or any(x0 < ruler.end(bar) < x1 for bar in ruler.bars)

    # The number of a line's first bar may be framed too.
    framed = phrases_of([word for word in over if word.boxed], reader, 0.6)
    marks = [own for own in framed if is_seen(own) or not is_small_number(own) or own.line.x0 > ruler.x(0, 0)]
    plain = phrases_of([word for word in over if not word.boxed], reader, 0.9)
    for phrase in plain:
        middle = (phrase.line.x0 + phrase.line.x1) / 2
        is_large = phrase.line.height > _LARGE * STAFF_SPACE and phrase.text.isalpha()
        at_barline = abs(ruler.start(ruler.bar_from(middle)) - middle) < 2 * STAFF_SPACE
        at_barline |= is_before_notes(phrase)
        level = (own for own in plain if own != phrase and own.line.is_level_with(phrase.line))
        chords = (own for own in level if parse_harmony(own.text) and not is_before_notes(own))
        is_large &= all(own.line.height < 0.9 * phrase.line.height for own in chords)
        # In mid-bar a number is the count of a rest.
        is_other_number = is_small_number(phrase) or (phrase.text.isdigit() and not at_barline)
        is_mark = (is_seen(phrase) and not is_other_number) or (is_large and at_barline)
        if is_mark and _LETTER.fullmatch(phrase.text) and phrase.text != "O":  # two brackets, or a circle
            marks.append(phrase)
    if sum(mark.text.isdigit() for mark in marks) > max(
        2, len(ruler.bars) - 2
    ):  # every bar's number is framed
        marks = [mark for mark in marks if not mark.text.isdigit()]
    for mark in marks:
        measure = system.staves[0].measures[ruler.bar_from(mark.line.x0 + STAFF_SPACE)]
        measure.marks.insert(0, Mark(0, MarkKind.REHEARSAL, mark.text, above=True))
    return [word for word in words if not any(mark.line.holds(word.box) for mark in marks)]


def write_endings(
    system: Score, layer: TextLayer, ruler: Ruler, words: Sequence[Word], reader: LineReader
) -> None:
    """An ending takes the numbers under its bracket. One that has no bracket was a frame or a rest."""
    top = layer.staves[0][1]
    over = [word for word in words if 0 < top - word.box.level < _REACH * STAFF_SPACE and not word.boxed]
    numbers = [own for own in phrases_of(over, reader, 0.6) if _PASSES.fullmatch(own.text) and own.is_sure]
    is_false = False
    for bar in ruler.bars:
        column = [staff.measures[bar] for staff in system.staves]
        if any(measure.ending for measure in column):
            start = ruler.start(bar)
            stop = start + _NEAR * STAFF_SPACE if bar else ruler.x(bar, 0) + _NEAR * STAFF_SPACE
            own = [
                n
                for n in numbers
                if start - STAFF_SPACE < n.line.x0 < stop and _has_line(layer, n.line.x0, n.line.y0)
            ]
            near_end = max(start + STAFF_SPACE, stop - 4 * STAFF_SPACE)
            is_false = not own and ruler.is_exact and not _has_line(layer, near_end, top)
            for measure in (measure for measure in column if measure.ending):
                measure.ending = "" if is_false else _passes(own[0].text) if own else measure.ending
        if is_false and any(measure.ending_stop for measure in column):
            is_false = False
            for measure in column:
                measure.ending_stop = ""


def _passes(text: str) -> str:
    numbers = [int(digit) for digit in re.findall(r"\d", text)]
    return ",".join(map(str, range(numbers[0], numbers[-1] + 1) if re.search("[-–]", text) else numbers))


def _has_line(layer: TextLayer, x: float, below: float) -> bool:
    """Whether a level line runs on from `x`, above the row `below`."""
    ink = (
        cut(layer.image, (x, below - _REACH * STAFF_SPACE, x + _BRACKET * STAFF_SPACE, below - 3)) < INK + 40
    )
    return bool(((ink[1:] | ink[:-1]).mean(axis=1) > 0.9).any())


def write_signs(system: Score, layer: TextLayer, ruler: Ruler, words: Sequence[Word]) -> None:
    """The segnos and codas of a PDF's own text, unless they are a part of a phrase."""
    for sign in (word for word in words if word.text in _SIGNS):
        if not 0 < layer.staves[0][1] - sign.baseline < _REACH * STAFF_SPACE:
            continue
        if any(
            own is not sign and own.box.meets(sign.box.moved(-2 * STAFF_SPACE, 0))
            for own in words
            if own.text.isalpha()
        ):
            continue
        middle, name = (sign.box.x0 + sign.box.x1) / 2, _SIGNS[sign.text]
        for bar, measure in enumerate(system.staves[0].measures):
            seen = [own for own in measure.marks if own.kind is MarkKind.SIGN]
            near = [own for own in seen if abs(ruler.x(bar, own.onset) - middle) < 2 * _NEAR * STAFF_SPACE]
            measure.marks[:] = [mark for mark in measure.marks if mark not in near]
        add_sign(system, ruler, name, middle, is_typeset=True)


def add_sign(system: Score, ruler: Ruler, name: str, x: float, is_typeset: bool = False) -> None:
    """A segno or coda closes the line, or opens the nearest bar, or stands at the nearest note if it is typeset.

    One that only the ink shows gives way to one of its kind that was read beside it.
    """
    last = ruler.bars[-1]
    bar, onset = ruler.moment_at(x) if is_typeset else (ruler.bar_from(x), 0)
    if abs(ruler.end(last) - x) < (3 * STAFF_SPACE if is_typeset else abs(ruler.start(bar) - x)):
        bar, onset = last, ruler.length(last)
    beside = (measure for own in system.staves for measure in own.measures[max(bar - 1, 0) : bar + 1])
    if is_typeset or not any((m.kind, m.text) == (MarkKind.SIGN, name) for own in beside for m in own.marks):
        system.staves[0].measures[bar].marks.append(Mark(onset, MarkKind.SIGN, name, above=True))
