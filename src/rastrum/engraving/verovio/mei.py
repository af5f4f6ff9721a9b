"""A printed score as MEI. Verovio's own reading of MusicXML would guess at much that a label states."""

import re

from lxml import etree

from rastrum.engraving.shorthand import show_shorthand
from rastrum.engraving.style import Style
from rastrum.engraving.verovio.layers import ID, Beats, Element, LayerWriter, add, add_clef, reference
from rastrum.notation.chords import harmony_suffix
from rastrum.notation.durations import WHOLE, beat_value
from rastrum.notation.model import Clef, Event, Group, Mark, MarkKind, Measure, Score, Staff
from rastrum.notation.signatures import clef_at, clefs_by_bar, drawn_bars
from rastrum.notation.spanners import Span, find_ties, line_spans

_BARLINES = {
    "regular": "single",
    "repeat": "rptend",
    "light-light": "dbl",
    "light-heavy": "end",
    "heavy-heavy": "dblheavy",
    "heavy": "heavy",
    "dashed": "dashed",
    "dotted": "dotted",
    "none": "invis",
}
_BEATS = {WHOLE >> halvings: glyph for halvings, glyph in enumerate("\ueca2\ueca3\ueca5\ueca7\ueca9\uecab")}
_KEYBOARD = Clef("G", 2), Clef("F", 4)
_DOT = "\uecb7"
_SPECIAL = re.compile("([\ue000-\uf8ff]+|\n)")
_LINES = {
    "crescendo": ("hairpin", {"form": "cres"}),
    "diminuendo": ("hairpin", {"form": "dim"}),
    "8va": ("octave", {"dis": "8", "dis.place": "above"}),
    "8vb": ("octave", {"dis": "8", "dis.place": "below"}),
    "15ma": ("octave", {"dis": "15", "dis.place": "above"}),
    "15mb": ("octave", {"dis": "15", "dis.place": "below"}),
    "dashes": ("dir", {"extender": "true"}),
    "bracket": ("bracketSpan", {"func": "uspecified", "lform": "solid"}),
}


def write_mei(score: Score, style: Style) -> Element:
    """The score as MEI. What Verovio cannot draw is changed in the score too, so that labels say what is printed."""
    show_shorthand(score)
    root = etree.Element("mei", xmlns="http://www.music-encoding.org/ns/mei", meiversion="5.1")
    body = add(add(add(add(root, "music"), "body"), "mdiv"), "score")
    definition = add(
        body,
        "scoreDef",
        {"optimize": "true", "ending.rend": "top", "mnum.visible": str(style.bar_numbers).lower()},
    )
    _heading(definition, score)
    openings = _opening_clefs(score, style.late_clefs)
    _staves(add(definition, "staffGrp"), score, openings)
    parent = section = add(body, "section")
    beats = Beats(score)
    writer = LayerWriter(score, beats)
    elements: dict[int, Element] = {}
    for bars in drawn_bars(score):
        measures = [staff.measures[bars.start] for staff in score.staves]
        first, last = measures[0], score.staves[0].measures[bars[-1]]
        if first.ending:
            parent = add(section, "ending", n=str(bars.start), label=first.ending.replace(",", ", ") + ".")
        if bars.start:
            _changes(parent, measures)
        bar = elements[bars.start] = add(
            parent, "measure", {ID: f"bar{bars.start}", "n": str(bars.start + 1)}
        )
        barline = last.barline if last.barline in _BARLINES else "regular"
        for staff in score.staves:
            staff.measures[bars[-1]].barline = barline  # MEI has one for all staves
        bar.set("right", _BARLINES[barline])
        if first.repeat_start:
            bar.set("left", "rptstart")
        for index, staff in enumerate(score.staves):
            _staff(bar, writer, staff, index, bars, _clef_changes(staff, bars, openings[index], style))
        if last.ending_stop and parent is not section:
            parent.set("lendsym", "angledown" if last.ending_stop == "closed" else "none")
            parent = section
    writer.ornaments.finish()
    _ControlWriter(score, elements, beats).write()
    return root


def _heading(definition: Element, score: Score) -> None:
    blocks = [
        (score.titles, "center", "top"),
        (score.lyricists, "left", "bottom"),
        (score.composers, "right", "bottom"),
    ]
    if any(texts for texts, _, _ in blocks):
        head = add(definition, "pgHead", func="first")
        for texts, across, down in blocks:
            for index, text in enumerate(texts):
                size = "100%" if across != "center" else "125%" if index else "200%"
                weight = "bold" if size == "200%" and len(text) % 2 else "normal"
                _add_text(
                    add(head, "rend", halign=across, valign=down, fontsize=size, fontweight=weight), text
                )


def _opening_clefs(score: Score, late: bool) -> list[Clef]:
    """The clef before each staff's first key. With `late` ones, a keyboard opens in treble and bass in any case."""
    clefs = [clef_at(clefs_by_bar(staff)[0], 0) for staff in score.staves]
    for staves in score.instruments():
        if late and len(staves) == len(_KEYBOARD) and all(clefs[index] in _KEYBOARD for index in staves):
            clefs[staves.start : staves.stop] = _KEYBOARD
    return clefs


def _clef_changes(staff: Staff, bars: range, opening: Clef, style: Style) -> list[tuple[int, Clef]]:
    """The clefs that are drawn within a bar, by onset. One that opens a bar stands before the barline, or late."""
    measure = staff.measures[bars.start]
    if style.late_clefs:
        return [(onset, clef) for onset, clef in measure.clefs if bars.start or onset or clef != opening]
    following = staff.measures[bars.stop].clefs if bars.stop < len(staff.measures) else []
    within = [(onset, clef) for onset, clef in measure.clefs if onset]
    return within + [(measure.length, clef) for onset, clef in following if not onset]


def _staves(outermost: Element, score: Score, clefs: list[Clef]) -> None:
    groups = {group: range(group.first, group.last + 1) for group in score.groups}
    # Verovio joins barlines by group, so each run of joined staves needs one.
    start = 0
    for index, staff in enumerate(score.staves):
        if not staff.bars_through or index == len(score.staves) - 1:
            if index > start and range(start, index + 1) not in groups.values():
                groups[Group("none", start, index)] = range(start, index + 1)
            start = index + 1
    instruments = score.instruments()
    waiting = sorted(groups, key=lambda group: (group.first, -group.last))
    stack = [(outermost, len(score.staves))]
    for index, staff in enumerate(score.staves):
        while stack[-1][1] < index:
            stack.pop()
        named = None
        while waiting and waiting[0].first == index:
            group = waiting.pop(0)
            members = [score.staves[member] for member in groups[group]]
            element = add(stack[-1][0], "staffGrp", symbol=group.symbol)
            element.set("bar.thru", str(all(member.bars_through for member in members[:-1])).lower())
            stack.append((element, min(group.last, stack[-1][1])))
            if group.symbol == "brace" and groups[group] in instruments:
                named = element
        if named is not None:
            _names(named, staff)
            add(named, "instrDef")  # which keeps its staves together when empty ones are left out
        definition = add(stack[-1][0], "staffDef", n=str(index + 1), lines=str(staff.lines))
        if named is None:
            _names(definition, staff)
        add_clef(definition, clefs[index])
        _signatures(definition, staff.measures[0])


def _names(parent: Element, staff: Staff) -> None:
    for tag, name in (("label", staff.name), ("labelAbbr", staff.short_name)):
        if name:
            _add_text(add(parent, tag), name)


def _signatures(definition: Element, measure: Measure) -> None:
    if key := measure.key:
        signature = f"{abs(key.fifths)}{'s' if key.fifths > 0 else 'f'}" if key.fifths else "0"
        add(definition, "keySig", sig=signature, visible=str(not key.hidden).lower())
    if metre := measure.metre:
        element = add(definition, "meterSig", count=metre.beats, unit=str(metre.unit))
        element.set("visible", str(not metre.hidden).lower())
        if metre.symbol:
            element.set("sym", metre.symbol)


def _changes(parent: Element, measures: list[Measure]) -> None:
    if any(measure.key or measure.metre for measure in measures):
        group = add(add(parent, "scoreDef"), "staffGrp")
        for index, measure in enumerate(measures):
            _signatures(add(group, "staffDef", n=str(index + 1)), measure)


def _staff(
    bar: Element, writer: LayerWriter, staff: Staff, index: int, bars: range, clefs: list[tuple[int, Clef]]
) -> None:
    measure = staff.measures[bars.start]
    element = etree.Element("staff", n=str(index + 1))
    bar.insert(index, element)  # before the ornaments of the staves above
    if len(bars) > 1:
        layer = add(element, "layer", n="1")
        for _, clef in clefs:
            add_clef(layer, clef)
        layer.insert(sum(not onset for onset, _ in clefs), add(layer, "multiRest", num=str(len(bars))))
        return
    voices = measure.voices or [[]]
    # Clefs go with a voice that has no note sounding across them.
    carrier = min(
        [*voices, []],
        key=lambda voice: any(e.onset < onset < e.onset + e.duration for e in voice for onset, _ in clefs),
    )
    for number, voice in enumerate(
        voices if any(carrier is voice for voice in voices) else [*voices, carrier], 1
    ):
        layer = add(element, "layer", n=str(number))
        writer.write(layer, voice, index, bars.start, clefs if voice is carrier else [])
        if not len(layer):
            add(layer, "mSpace")


class _ControlWriter:
    """Writes what MEI sets beside the notes: words, dynamics, lines, slurs and ties."""

    def __init__(self, score: Score, bars: dict[int, Element], beats: Beats) -> None:
        self._score, self._bars, self._beats = score, bars, beats
        self._words: dict[tuple[int, int, int], Element] = {}  # by staff, bar and onset
        self._with_chords = {
            index
            for index, staff in enumerate(score.staves)
            if any(mark.harmony for measure in staff.measures for mark in measure.marks)
        }
        # Bars under a multi-bar rest have no element of their own.
        self._drawn = sorted(bars)
        self._order = {bar: index for index, bar in enumerate(self._drawn)}
        for bar in range(score.bar_count):
            self._order.setdefault(bar, self._order.get(bar - 1, 0))

    def write(self) -> None:
        events = [
            (index, bar, event)
            for index, staff in enumerate(self._score.staves)
            for bar, measure in enumerate(staff.measures)
            for event in measure.events()
        ]
        self._slurs(events)
        self._ties(events)
        for index, staff in enumerate(self._score.staves):
            for bar, measure in enumerate(staff.measures):
                for mark in measure.marks:
                    self._text(index, bar, mark)
            for span in line_spans(self._score, staff):
                if span.line != "pedal":
                    self._line(index, span)

    def _add(self, bar: int, tag: str, **attributes: str) -> Element:
        return add(self._bars[self._drawn[self._order[bar]]], tag, attributes)

    def _where(self, staff: int, bar: int, onset: int, above: bool) -> dict[str, str]:
        beat = self._beats.at(staff, bar, onset)
        return {"staff": str(staff + 1), "tstamp": str(beat), "place": "above" if above else "below"}

    def _slurs(self, events: list[tuple[int, int, Event]]) -> None:
        stops = {number: event for _, _, event in events for number in event.slur_stops}
        for _, bar, event in events:
            for number in event.slur_starts:
                if number in stops:
                    self._add(bar, "slur", startid=reference(event), endid=reference(stops[number]))

    def _ties(self, events: list[tuple[int, int, Event]]) -> None:
        homes = {id(note): home for home in events for note in home[2].notes}
        for start, stop, _ in find_ties(self._score):
            staff, bar, event = homes[id(start)]
            if stop:
                self._add(
                    bar, "tie", startid=reference(event, start), endid=reference(homes[id(stop)][2], stop)
                )
            else:
                end = self._beats.at(staff, bar, event.onset + event.duration)
                self._add(bar, "lv", startid=reference(event, start), tstamp2=f"0m+{end}")

    def _line(self, staff: int, span: Span) -> None:
        (first, start), (last, stop) = span.start, span.stop
        where = self._where(staff, first, start, span.above)
        if span.line == "pedal line":
            self._add(first, "pedal", dir="down", form="line", **where)
            self._add(last, "pedal", dir="up", form="line", **self._where(staff, last, stop, span.above))
            return
        tag, attributes = _LINES[span.line]
        if tag == "octave":
            # It must end with its last note: to a beat, Verovio draws it on over the next.
            events = self._score.staves[staff].measures[last].events()
            if covered := [event for event in events if event.onset < stop and not event.hidden]:
                ending = max(reversed(covered), key=lambda event: event.onset)
                self._add(first, tag, endid=reference(ending), **attributes, **where)
                return
        end = self._beats.at(staff, last, stop)
        if first == last:
            end = max(end, self._beats.at(staff, first, start) + 0.01)
        bars = self._order[last] - self._order[first]
        # Dashes go on from the words that they follow.
        words = self._words.pop((staff, first, start), None) if span.line == "dashes" else None
        line = self._add(first, tag, **where) if words is None or words.tag == "harm" else words
        line.attrib.update({"tstamp2": f"{bars}m+{end}", **attributes})

    def _over(self, staff: int, bar: int, tag: str, where: dict[str, str], line: str = "") -> Element:
        """Add an element for text above the staff. Over chords it has a `line`, which is by default its tag."""
        if staff in self._with_chords:
            # Verovio lifts chord symbols to one line last of all, even into words: so they get a line too.
            return self._add(bar, "harm", n=line or tag, type=tag, **where | {"place": "above"})
        return self._add(bar, tag, **where | {"place": "above"})

    def _text(self, staff: int, bar: int, mark: Mark) -> None:
        where = self._where(staff, bar, mark.onset, mark.above)
        match mark.kind:
            case MarkKind.DYNAMIC:
                self._add(bar, "dynam", **where).text = mark.text
            case MarkKind.WORDS:
                style = "italic" if "italic" in mark.font else "normal"
                weight = "bold" if "bold" in mark.font else "normal"
                tag = "tempo" if mark.font == "bold" else "dir"
                words = self._over(staff, bar, tag, where) if mark.above else self._add(bar, "dir", **where)
                self._words[staff, bar, mark.onset] = words
                _add_text(add(words, "rend", fontstyle=style, fontweight=weight), mark.text)
            case MarkKind.TEMPO:
                _add_text(self._over(staff, bar, "tempo", where, "metronome"), _metronome(mark.text))
            case MarkKind.REHEARSAL:
                # The box only makes room: the sheet draws the style's own frame.
                _add_text(
                    add(self._add(bar, "reh", **where | {"place": "above"}), "rend", rend="box"), mark.text
                )
            case MarkKind.SIGN:
                self._add(bar, "repeatMark", func=mark.text, **where | {"place": "above"})
            case MarkKind.HARMONY:
                self._add(bar, "harm", n="chords", **where | {"place": "above"}).text = _chord_symbol(mark)
            case MarkKind.LINE_START | MarkKind.LINE_STOP if mark.text == "pedal":
                direction = "down" if mark.kind is MarkKind.LINE_START else "up"
                self._add(bar, "pedal", dir=direction, **where | {"place": "below"})


def _add_text(parent: Element, text: str) -> None:
    """Put `text` in `parent`. Line breaks and glyphs of the music font may stand among its letters."""
    parent.text, *parts = _SPECIAL.split(text)
    for special, after in zip(parts[::2], parts[1::2], strict=True):
        if special == "\n":
            add(parent, "lb").tail = after
        else:
            element = add(parent, "rend", {"glyph.auth": "smufl"})
            element.text, element.tail = special, after


def _metronome(text: str) -> str:
    """A metronome mark such as "3/8=60", with its note value in glyphs of the music font."""

    def beat(match: re.Match[str]) -> str:
        value, dots = beat_value(match[0]) or (0, 0)
        return _BEATS[value] + _DOT * dots if value in _BEATS else match[0]

    return re.sub(r"\d+/\d+", beat, text).replace("=", " = ")


def _chord_symbol(mark: Mark) -> str:
    harmony = mark.harmony
    if not harmony or not harmony.root:
        return "N.C."
    text = harmony.root + (mark.text or harmony_suffix(harmony)) + f"/{harmony.bass}" * bool(harmony.bass)
    return text.replace("b", "♭").replace("#", "♯")
