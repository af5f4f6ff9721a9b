"""One `<part>`: its bars, with each voice given to a home staff."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from math import lcm

from rastrum.notation.durations import EIGHTH, MAX_DOTS, NOTE_VALUES, QUARTER, WHOLE, dotted, is_binary
from rastrum.notation.limits import MAX_NOTE_LENGTH, MAX_STAVES
from rastrum.notation.model import BAR_STYLES, BEAT_SLASH, Clef, Key, Mark, MarkKind, Measure, Metre, Staff
from rastrum.notation.musicxml.document import Element
from rastrum.notation.musicxml.mark_reader import read_direction, read_dynamics, read_harmony, read_sound
from rastrum.notation.musicxml.note_reader import SourceEvent, add_to_chord, read_note
from rastrum.notation.musicxml.pairing import Pairing
from rastrum.notation.musicxml.values import UnsupportedError
from rastrum.notation.musicxml.voice_reader import XmlVoiceReader
from rastrum.notation.ornaments import BAR_REPEAT, in_order, in_tremolo_pair
from rastrum.notation.rhythm import fill
from rastrum.notation.signatures import DEFAULT_CLEF_LINES, make_metre


class PartReader:
    def __init__(self, slur_numbers: Iterator[int], left_out: Counter[str]) -> None:
        self.bar = 0
        self.breaks: set[int] = set()
        self._left_out = left_out
        self._staves = [Staff()]
        self._pairing = Pairing(slur_numbers)
        self._voices = XmlVoiceReader(self._pairing)
        self._verses: dict[str, int] = {}
        self._divisions = Fraction(1)
        self._hidden_staves: set[int] = set()
        self._repeating: set[int] = set()  # staves that show bar-repeat signs
        self._slashes: dict[int, str] = {}  # the heads of staves in slash notation
        self._late: dict[int, Measure] = defaultdict(Measure)  # what waits for the next barline
        # Files round their durations, so the clock is kept twice: in their units, and exactly.
        self._position = 0.0
        self._time = self._end = 0
        self._times: dict[float, int] = {}

    def read(self, part: Element) -> list[Staff]:
        for self.bar, measure in enumerate(part.iterchildren("measure")):
            self._read_measure(measure)
        self._pairing.finish(self._staves)
        for index, staff in enumerate(self._staves):
            self._voices.sort_slots(index, staff)
            staff.bars_through = staff is not self._staves[-1]
        return self._staves

    def _read_measure(self, element: Element) -> None:
        for index, staff in enumerate(self._staves):
            staff.measures.append(self._late.pop(index) if index in self._late else Measure())
        self._position, self._time, self._end, self._times = 0.0, 0, 0, {0.0: 0}
        sources: list[SourceEvent] = []
        barlines = []
        for child in element:
            tag = child.tag
            if tag == "note":
                self._read_note(child, sources)
            elif tag == "backup" or tag == "forward":
                distance = float(child.findtext("duration") or 0)
                self._position = max(0.0, self._position + (distance if tag == "forward" else -distance))
                self._time = self._time_at(self._position)
                self._end = max(self._end, self._time)
            elif tag == "direction":
                for mark, line_key in read_direction(child, self._left_out):
                    self._place(mark, child, line_key)
            elif tag == "attributes":
                self._read_attributes(child)
            elif tag == "harmony":
                if harmony := read_harmony(child):
                    self._place(harmony, child)
            elif tag == "barline":
                barlines.append(child)
                self._left_out.update(
                    f"<{mark.tag!s}> on a barline" for mark in child.iterchildren("fermata", "segno", "coda")
                )
                if child.find("ending") is None:  # an ending's numbers say the same
                    self._left_out.update("repeat counts" for _ in child.iterfind("repeat[@times]"))
            elif tag == "print":
                if "yes" in (child.get("new-system"), child.get("new-page")):
                    self.breaks.add(self.bar)
            elif tag == "sound":
                for mark in read_sound(child):
                    self._place(mark, child)
            elif tag == "figured-bass":
                self._left_out["<figured-bass>"] += 1
        measures = [staff.measures[-1] for staff in self._staves]
        for index, measure in enumerate(measures):
            measure.length = self._end
            measure.hidden = index in self._hidden_staves
            for barline in barlines:
                read_barline(barline, measure)
        self._voices.read(sources, measures, self.bar)
        for index in self._repeating:
            if first := next(measures[index].events(), None):
                first.ornaments = in_order([BAR_REPEAT, *first.ornaments])

    def _read_note(self, element: Element, sources: list[SourceEvent]) -> None:
        source = read_note(element, self._verses, self._left_out)
        event = source.event
        if not 0 <= source.staff < len(self._staves):
            self._staff(source.staff)
        if head := self._slashes.get(source.staff):
            self._left_out.update(["slashes over rests"] * (not event.notes))
            for note in event.notes:
                note.head = head
        if source.has_dynamics:
            for dynamics in element.iterfind("notations/dynamics"):
                for mark in read_dynamics(dynamics, dynamics.get("placement") == "above"):
                    self._place(mark, element)
        if source.in_chord and sources and sources[-1].event.notes:
            add_to_chord(sources[-1], source)
            return
        event.onset = self._time
        event.dots = min(event.dots, MAX_DOTS)
        if event.grace:
            event.value = event.value or EIGHTH
            if event.notes:
                sources.append(source)
            return
        if source.divisions <= 0 and not event.value:
            self._left_out.update(["notes with no length"] * len(event.notes))
            return
        sources += self._timed(source)
        self._position += source.divisions
        self._time = sources[-1].event.onset + sources[-1].event.duration
        self._times.setdefault(self._position, self._time)
        self._end = max(self._end, self._time)

    def _timed(self, source: SourceEvent) -> list[SourceEvent]:
        """Give the event its length: that of the printed value, unless the file's duration says otherwise."""
        event = source.event
        actual, normal = source.ratio
        if event.value and not source.bar_rest and actual > 0 and normal > 0:
            event.duration, inexact = divmod(dotted(event.value, event.dots) * normal, actual)
            stated = source.divisions * self._divisions.denominator / self._divisions.numerator
            error = abs(event.duration / QUARTER - stated)
            # Files round durations, above all in tuplets; the printed value is then the true one.
            agrees = error < stated / (8 if actual == normal else 5) or not stated
            if inexact:
                raise UnsupportedError(f"a tuplet of {actual} notes is not supported")
            if agrees and dotted(event.value, event.dots) in NOTE_VALUES:
                if actual == normal:
                    source.ratio = (1, 1)
                return [source]
        ticks = self._ticks(source.divisions)
        source.ratio, source.tuplets = (1, 1), []
        if not event.notes and not event.onset and (source.bar_rest or event.value in (0, WHOLE)):
            event.value, event.dots, event.duration = 0, 0, ticks
            return [source]
        if in_tremolo_pair(event.ornaments) and 2 * ticks == dotted(event.value, event.dots):
            event.duration, source.ratio = ticks, (2, 1)
            return [source]
        pieces = fill(event, ticks)
        ratio = (event.tuplets[0].actual, event.tuplets[0].normal) if event.tuplets else (1, 1)
        event.tuplets, source.ratio = (), ratio
        return [
            source,
            *(SourceEvent(piece, 0, source.voice, source.staff, ratio=ratio) for piece in pieces[1:]),
        ]

    def _ticks(self, divisions: float) -> int:
        quarters = Fraction(divisions) / self._divisions
        if abs(quarters) * QUARTER > MAX_NOTE_LENGTH:
            raise UnsupportedError(f"a length of {float(quarters):g} quarter notes is past the limit")
        ticks = quarters * QUARTER
        if ticks.denominator == 1 and (is_binary(int(ticks)) or quarters.denominator <= 48):
            return int(ticks)
        return int(quarters.limit_denominator(48) * QUARTER)

    def _time_at(self, position: float) -> int:
        return self._times[position] if position in self._times else self._ticks(position)

    def _staff(self, index: int) -> Staff:
        if not 0 <= index < MAX_STAVES:
            raise UnsupportedError(f"staff {index + 1} is past the limit of {MAX_STAVES}")
        while index >= len(self._staves):
            # It shares the bars read so far with the top staff.
            top = self._staves[0]
            measures = [Measure(m.length, key=m.key, metre=m.metre, barline=m.barline) for m in top.measures]
            self._staves.append(Staff(measures, transposition=top.transposition))
        return self._staves[index]

    def _place(self, mark: Mark, element: Element, line_key: str = "") -> None:
        index, mark.onset = 0, self._time
        for child in element.iterchildren("staff", "offset"):
            if child.tag == "staff":
                index = int(child.text or 1) - 1
            else:
                mark.onset = self._time_at(self._position + float(child.text or 0))
        staff = self._staff(index)
        if mark.kind is MarkKind.LINE_START or mark.kind is MarkKind.LINE_STOP:
            self._pairing.add_line_end(line_key, self.bar, index, mark)
        else:
            staff.measures[-1].marks.append(mark)

    def _read_attributes(self, attributes: Element) -> None:
        if staves := attributes.findtext("staves"):
            self._staff(max(int(staves), 1) - 1)
        for child in attributes:
            tag = child.tag
            if tag == "divisions":
                divisions = Fraction(str(float(child.text or "")))  # a float bounds the exponent
                if divisions <= 0:
                    raise UnsupportedError("<divisions> must be above 0")
                self._position *= float(divisions / self._divisions)
                if divisions != self._divisions:
                    self._times = {self._position: self._time}
                self._divisions = divisions
                continue
            number = int(child.get("number") or 0)
            self._staff(max(number, 1) - 1)
            for index in [max(number, 1) - 1] if number or tag == "clef" else range(len(self._staves)):
                self._read_attribute(child, index)

    def _read_attribute(self, element: Element, index: int) -> None:
        staff = self._staves[index]
        measure = staff.measures[-1]
        if element.tag == "clef":
            measure.clefs.append((self._time, read_clef(element, self._left_out)))
            if element.findtext("sign", "").strip() == "TAB":
                staff.tablature, staff.lines = True, 5
        elif element.tag == "key":
            (self._late[index] if self._time else measure).key = read_key(element, self._left_out)
        elif element.tag == "time":
            (self._late[index] if self._time else measure).metre = read_metre(element)
        elif element.tag == "transpose":
            semitones = int(float(element.findtext("chromatic") or 0)) + 12 * int(
                element.findtext("octave-change") or 0
            )
            if not self.bar:
                staff.transposition = semitones
            elif semitones != staff.transposition:
                self._left_out["changes of transposition"] += 1
        elif element.tag == "staff-details":
            lines = int(element.findtext("staff-lines") or staff.lines)
            staff.lines = lines if not (self.bar or staff.tablature) and 1 <= lines <= 5 else staff.lines
            if shown := element.get("print-object"):
                (self._hidden_staves.add if shown == "no" else self._hidden_staves.discard)(index)
        elif element.tag == "measure-style":
            for style in element:
                self._read_measure_style(style, index)

    def _read_measure_style(self, style: Element, index: int) -> None:
        starts = style.get("type") == "start"
        if style.tag == "multiple-rest":
            self._staves[index].measures[-1].rest_bars = int(style.text or 0)
        elif style.tag == "slash":
            self._slashes[index] = ("slash" if style.get("use-stems") == "yes" else BEAT_SLASH) * starts
        elif style.tag == "measure-repeat" and starts and (style.text or "1").strip() == "1":
            self._repeating.add(index)
        else:
            if style.tag == "measure-repeat":
                self._repeating.discard(index)
            self._left_out.update(["signs that repeat a beat or several bars"] * starts)


def read_clef(clef: Element, left_out: Counter[str]) -> Clef:
    sign = clef.findtext("sign", "G").strip()
    hidden = clef.get("print-object") == "no"
    if sign in ("percussion", "none"):
        return Clef(sign, hidden=hidden)
    if sign not in DEFAULT_CLEF_LINES:
        left_out["tablature, whose notes now stand on a treble staff"] += 1
        return Clef(octave=-1, hidden=hidden)
    line = int(clef.findtext("line") or 0)
    octave = min(max(int(clef.findtext("clef-octave-change") or 0), -2), 2)
    return Clef(sign, line if 1 <= line <= 5 else DEFAULT_CLEF_LINES[sign], octave, hidden)


def read_key(key: Element, left_out: Counter[str]) -> Key:
    fifths = key.findtext("fifths")
    if fifths is None or abs(int(fifths)) > 7:
        left_out["unusual key signatures, whose accidentals now stand at the notes"] += 1
    return Key(min(max(int(fifths or 0), -7), 7), key.get("print-object") == "no")


def read_metre(time: Element) -> Metre | None:
    units = [int(unit.text or "") for unit in time.iterchildren("beat-type")]
    unit = lcm(*units)
    # 3/8 + 2/4 becomes (3+4)/8.
    beats = [
        int(count) * unit // own_unit
        for counts, own_unit in zip(time.iterchildren("beats"), units, strict=False)
        for count in re.findall(r"\d+", counts.text or "")
    ]
    return make_metre(beats, unit, time.get("symbol", ""), time.get("print-object") == "no")


def read_barline(barline: Element, measure: Measure) -> None:
    style = barline.findtext("bar-style", "regular").strip()
    if barline.get("location", "right") == "right" and style in BAR_STYLES and measure.barline != "repeat":
        measure.barline = style
    for repeat in barline.iterchildren("repeat"):
        if repeat.get("direction") == "forward":
            measure.repeat_start = True
        else:
            measure.barline = "repeat"
    for ending in barline.iterchildren("ending"):
        if ending.get("type") == "start":
            numbers = re.findall(r"[1-9]\d?", ending.get("number", "")) or re.findall(
                r"[1-9]\d?", ending.text or ""
            )
            measure.ending = ",".join(numbers) or "1"
        else:
            measure.ending_stop = "closed" if ending.get("type") == "stop" else "open"
