"""The audit of one system: is its crop whole, and does its label say what is drawn?

Notes are compared bar by bar in `notes`, signatures here staff by staff, and all else by its count in the system.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from rastrum.corpus.audit.evidence import Evidence, MismatchError, require_same
from rastrum.corpus.audit.notes import check_beams, check_notes
from rastrum.engraving.drawing import UNNAMED_GLYPH, DrawnPage, Symbol, SymbolKind
from rastrum.engraving.smufl import ORNAMENT_GLYPHS
from rastrum.notation.chords import harmony_name, parse_harmony
from rastrum.notation.model import Clef, MarkKind, Score
from rastrum.notation.spanners import line_spans

_OCTAVES = {-2: "15mb", -1: "8vb", 0: "", 1: "8va", 2: "15ma"}
_UNPITCHED = {"percussion": "unpitchedPercussionClef1", "TAB": "6stringTabClef"}
_METRE_SYMBOLS = {"common": "Common", "cut": "CutCommon"}

_NOTE_VALUE = re.compile(r"\d+/\d+")
_NUMBER = re.compile(r"\d+")
_LONGEST_LIGATURE = 3
_SIGNS = ("segno", "coda", "keyboardPedalPed", "keyboardPedalUp")


def check_placing(page: DrawnPage, index: int) -> None:
    """Raise `MismatchError` unless the page's system can be cut out whole and alone."""
    system = page.systems[index]
    if not system.staves:
        raise MismatchError("staves", "none drawn")
    box = system.box
    if min(box.x0, box.y0) < 0 or box.x1 > page.width or box.y1 > page.height:
        raise MismatchError("off_page", "its ink runs off the page")
    for other in page.systems:
        if other is not system and any(
            box.y0 < staff.box.y1 and staff.box.y0 < box.y1 for staff in other.staves
        ):
            raise MismatchError("overlap", "its ink reaches the staves of the next system or the one before")


def check_label(label: Score, page: DrawnPage, index: int) -> None:
    """Raise `MismatchError` at the first difference between a system's label, read back, and its picture."""
    system = page.systems[index]
    if len(label.staves) != len(system.staves):
        raise MismatchError("staves", f"{len(label.staves)} labelled, {len(system.staves)} drawn")
    evidence = Evidence(label, system)
    for number, (staff, drawn) in enumerate(zip(label.staves, system.staves, strict=True), 1):
        if staff.lines != (lines := round((drawn.box.y1 - drawn.box.y0) / drawn.space) + 1):
            raise MismatchError("staves", f"staff {number}: {staff.lines} lines labelled, {lines} drawn")
    if (label.bar_count, len(evidence.bars)) != (len(system.bars), len(system.bar_ends)):
        raise MismatchError("bars", f"{len(evidence.bars)} labelled, {len(system.bar_ends)} drawn")
    _check_visible(evidence)
    _check_repeats(evidence)
    _check_clefs(evidence)
    _check_keys(evidence, check_notes(evidence))
    _check_parentheses(evidence)
    _check_metres(evidence)
    check_beams(evidence)
    _check_curves(evidence)
    _check_hairpins(evidence)
    _check_dynamics(evidence)
    _check_words(evidence)
    _check_chord_symbols(evidence)
    _check_numbers(evidence)
    _check_ornaments(evidence)
    _check_wavy_lines(evidence)
    _check_heading(label, [] if index else page.heading)


def _check_clefs(evidence: Evidence) -> None:
    drawn: list[list[Symbol]] = [[] for _ in evidence.label.staves]
    for symbol in evidence.symbols[SymbolKind.CLEF]:
        drawn[evidence.nearest_staff(symbol)].append(symbol)
    edge = (
        evidence.courtesy_edge() - 3 * evidence.space
    )  # a clef may be tucked under another staff's last note
    for index, (staff, symbols) in enumerate(zip(evidence.label.staves, drawn, strict=True)):
        clefs = [clef for measure in staff.measures for _, clef in measure.clefs if clef.sign != "none"]
        labelled = [_labelled_clef(clef) for clef in clefs]
        found = [_drawn_clef(symbol, evidence, index) for symbol in symbols]
        # Its place alone does not tell a late clef from one that follows an opening multi-bar rest.
        is_overruled = len(found) > max(len(labelled), 1) and found[1:2] == labelled[:1]
        if is_overruled and symbols[1].x < evidence.opening_edge(index):
            found.pop(0)  # overruled before the first note, and so not labelled
        if len(found) > len(labelled) and symbols[-1].x > edge:
            found.pop()
        if labelled != found:
            raise MismatchError("clefs", f"staff {index + 1}: {labelled} labelled, {found} drawn")


def _labelled_clef(clef: Clef) -> str:
    return (
        _UNPITCHED.get(clef.sign) or f"{clef.sign.lower()}Clef{_OCTAVES.get(clef.octave)} on line {clef.line}"
    )


def _drawn_clef(symbol: Symbol, evidence: Evidence, staff: int) -> str:
    if symbol.name in _UNPITCHED.values():
        return symbol.name
    line = round((evidence.height(staff, 0) - symbol.y) / evidence.space) + 1
    return f"{symbol.name.removesuffix('Change')} on line {line}"


def _check_keys(evidence: Evidence, accidentals: Sequence[Symbol]) -> None:
    """Compare the key signatures with the drawn `accidentals` that belong to no note."""
    labelled: Counter[str] = Counter()
    for index, staff in enumerate(evidence.label.staves, 1):
        for measure in staff.measures:
            if measure.key and (fifths := measure.key.fifths):
                labelled[f"accidental{'Sharp' if fifths > 0 else 'Flat'} on staff {index}"] += abs(fifths)
    edge = evidence.courtesy_edge()
    drawn = Counter(
        f"{symbol.name} on staff {evidence.nearest_staff(symbol) + 1}"
        for symbol in accidentals
        if symbol.x < edge and not _cancels_a_key(symbol, evidence)
    )
    require_same("accidentals", labelled, drawn)


def _cancels_a_key(symbol: Symbol, evidence: Evidence) -> bool:
    """A natural before the first note of a bar that states a key."""
    if symbol.name != "accidentalNatural":
        return False
    bar = sum(end < symbol.x for end in evidence.system.bar_ends[:-1])
    if not evidence.label.staves[evidence.nearest_staff(symbol)].measures[evidence.bars[bar].start].key:
        return False
    heads = evidence.by_bar(SymbolKind.NOTEHEAD)[bar]
    # A note's own natural stands on its line, and closer than this.
    return all(
        head.x > symbol.x
        and (head.x - symbol.x > 1.5 * evidence.space or abs(head.y - symbol.y) > evidence.space / 4)
        for head in heads
    )


def _check_metres(evidence: Evidence) -> None:
    labelled: Counter[str] = Counter()
    for index, staff in enumerate(evidence.label.staves, 1):
        for measure in staff.measures:
            if (metre := measure.metre) and not metre.hidden:
                digits = [f"{digit} over" for digit in metre.beats if digit != "+"]
                digits += [f"{digit} under" for digit in str(metre.unit)]
                signs = [_METRE_SYMBOLS[metre.symbol]] if metre.symbol else digits
                labelled.update(f"{sign} on staff {index}" for sign in signs)
    drawn: Counter[str] = Counter()
    edge = evidence.courtesy_edge()
    for symbol in evidence.symbols[SymbolKind.METRE]:
        sign, index = symbol.name.removeprefix("timeSig"), evidence.nearest_staff(symbol)
        if symbol.x < edge and not sign.startswith("Plus"):
            box = evidence.system.staves[index].box
            side = " over" if symbol.y < (box.y0 + box.y1) / 2 else " under"
            drawn[f"{sign}{side * sign.isdigit()} on staff {index + 1}"] += 1
    require_same("metres", labelled, drawn)


def _count_drawn(evidence: Evidence, *prefixes: str) -> int:
    return sum(symbol.name.startswith(prefixes) for symbol in evidence.symbols[SymbolKind.OTHER])


def _check_visible(evidence: Evidence) -> None:
    """An engraver obeys these by drawing nothing, so no symbol would contradict them."""
    if any(measure.barline == "none" for measure in evidence.label.measures()):
        raise MismatchError("invisible", "a barline is labelled that is not drawn")
    if any(note.hidden or note.head == "none" for event in evidence.label.events() for note in event.notes):
        raise MismatchError("invisible", "a note is labelled that has no head")
    if any(mark.hidden for mark in evidence.label.marks()) or any(
        e.hidden_ornaments for e in evidence.label.events()
    ):
        raise MismatchError("invisible", "a hidden mark is labelled")


def _check_repeats(evidence: Evidence) -> None:
    labelled = sum(
        measure.repeat_start + (measure.barline == "repeat") for measure in evidence.label.measures()
    )
    if 2 * labelled != (dots := _count_drawn(evidence, "repeatDot")):
        raise MismatchError("repeats", f"{2 * labelled} dots labelled, {dots} drawn")


def _check_wavy_lines(evidence: Evidence) -> None:
    """Compare only the presence of wavy lines, since they are made of any number of glyphs."""
    names = {name for event in evidence.label.events() for name in event.ornaments}
    labelled = any(name.startswith("arpeggio") for name in names)
    if labelled != bool(_count_drawn(evidence, "wiggleArpeggiato")):
        raise MismatchError("wavy_lines", f"an arpeggio is not {'drawn' if labelled else 'labelled'}")
    for voice in (voice for measure in evidence.label.measures() for voice in measure.voices):
        ends = [name for event in voice for name in event.ornaments if name in ("~(", "~)")]
        if ends[:2] == ["~(", "~)"] and not _count_drawn(evidence, "wiggleGlissando", "wiggleTrill"):
            raise MismatchError("wavy_lines", "a glissando is not drawn")


def _check_parentheses(evidence: Evidence) -> None:
    notes = (note for event in evidence.label.events() for note in event.notes)
    labelled = sum(bool(note.accidental and note.cautionary) for note in notes)
    if labelled != (drawn := _count_drawn(evidence, "accidentalParensLeft")):
        raise MismatchError("accidentals", f"{labelled} labelled in parentheses, {drawn} drawn")


def _check_curves(evidence: Evidence) -> None:
    slurs: set[int] = set()
    ties = 0
    for event in evidence.label.events():
        slurs.update(event.slur_starts, event.slur_stops)
        ties += sum(note.tie for note in event.notes)
    _require_between("slurs_and_ties", len(slurs) + ties, evidence.symbols[SymbolKind.CURVE], evidence)


def _check_hairpins(evidence: Evidence) -> None:
    spans = [span for staff in evidence.label.staves for span in line_spans(evidence.label, staff)]
    for name in ("crescendo", "diminuendo"):
        drawn = [symbol for symbol in evidence.symbols[SymbolKind.HAIRPIN] if symbol.name == name]
        _require_between("hairpins", sum(span.line == name for span in spans), drawn, evidence)


def _require_between(reason: str, labelled: int, drawn: Sequence[Symbol], evidence: Evidence) -> None:
    firsts = [
        found[0].x for kind in (SymbolKind.NOTEHEAD, SymbolKind.REST) if (found := evidence.symbols[kind])
    ]
    edge = min(firsts, default=evidence.system.bar_ends[0]) + evidence.space * (
        1.5 if reason == "hairpins" else 0.25
    )
    if not sum(symbol.x > edge for symbol in drawn) <= labelled <= len(drawn):
        raise MismatchError(reason, f"{labelled} labelled, {len(drawn)} drawn")


def _check_dynamics(evidence: Evidence) -> None:
    labelled = Counter(mark.text for mark in evidence.label.marks() if mark.kind is MarkKind.DYNAMIC)
    require_same(
        "dynamics", labelled, Counter(symbol.name for symbol in evidence.symbols[SymbolKind.DYNAMIC])
    )


def _check_words(evidence: Evidence) -> None:
    texts = [staff.name for staff in evidence.label.staves]
    texts += (text for event in evidence.label.events() for text in event.fingerings)
    for mark in evidence.label.marks():
        if mark.kind is MarkKind.WORDS or mark.kind is MarkKind.REHEARSAL:
            texts.append(mark.text)
        elif mark.kind is MarkKind.TEMPO:
            texts.append(_NOTE_VALUE.sub("", mark.text))
    _require_same_letters("text", texts, evidence.symbols[SymbolKind.TEXT])


def _check_heading(label: Score, heading: Sequence[Symbol]) -> None:
    texts = [*label.titles, *label.composers, *label.lyricists]
    _require_same_letters("heading", texts, heading)


def _require_same_letters(reason: str, texts: Iterable[str], symbols: Sequence[Symbol]) -> None:
    written = "".join(symbol.name for symbol in symbols)
    labelled, drawn = _letters("".join(texts)), _letters(written)
    in_ligatures = labelled - drawn
    if in_ligatures.total() <= _LONGEST_LIGATURE * written.count(UNNAMED_GLYPH):
        drawn += in_ligatures
    require_same(reason, labelled, drawn)


def _letters(text: str) -> Counter[str]:
    """Engravers cut and join texts as they please, and fonts have ligatures and their own punctuation."""
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text)))


def _check_chord_symbols(evidence: Evidence) -> None:
    labelled = Counter(harmony_name(mark.harmony) for mark in evidence.label.marks() if mark.harmony)
    spellings = (symbol.name for symbol in evidence.symbols[SymbolKind.HARMONY])
    drawn = Counter(harmony_name(chord) if (chord := parse_harmony(text)) else text for text in spellings)
    require_same("chord_symbols", labelled, drawn)


def _check_numbers(evidence: Evidence) -> None:
    """Compare the numbers of tuplets, endings and multi-bar rests."""
    labelled = Counter(
        str(tuplet.actual) for event in evidence.label.events() for tuplet in event.tuplets if tuplet.numbered
    )
    labelled.update(str(len(bars)) for bars in evidence.bars if len(bars) > 1 for _ in evidence.label.staves)
    labelled.update(
        number for measure in evidence.label.measures() for number in _NUMBER.findall(measure.ending)
    )
    # The bar number stands over the clef.
    edge = evidence.system.staves[0].box.x0 + 2 * evidence.space
    texts = (symbol.name for symbol in evidence.symbols[SymbolKind.NUMBER] if symbol.x > edge)
    require_same("numbers", labelled, Counter(number for text in texts for number in _NUMBER.findall(text)))


def _check_ornaments(evidence: Evidence) -> None:
    """Compare all that is one glyph: articulations, ornaments, fermatas, pedal marks, segno and coda."""
    names = [ORNAMENT_GLYPHS.get(name, "") for event in evidence.label.events() for name in event.ornaments]
    for mark in evidence.label.marks():
        if mark.kind is MarkKind.SIGN:
            names.append(mark.text)
        elif mark.text == "pedal" and mark.kind in (MarkKind.LINE_START, MarkKind.LINE_STOP):
            names.append("keyboardPedalPed" if mark.kind is MarkKind.LINE_START else "keyboardPedalUp")
    labelled = Counter(sign for name in names for sign in _signs(name))
    drawn = Counter(sign for symbol in evidence.symbols[SymbolKind.OTHER] for sign in _signs(symbol.name))
    require_same("ornaments", labelled, drawn)


@cache
def _signs(glyph: str) -> tuple[str, ...]:
    """What a glyph counts as: the same above or below a note, and nothing if labels do not name it."""
    name = glyph.replace("Below", "Above")
    if name == "articTenutoStaccatoAbove":
        return "articTenuto", "articStaccato"
    return (name.removesuffix("Above"),) if name in (*ORNAMENT_GLYPHS.values(), *_SIGNS) else ()
