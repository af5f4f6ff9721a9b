"""One voice's notes and barlines, gathered into measures."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from rastrum.errors import RastrumError
from rastrum.notation.abc.decorations import Attachments
from rastrum.notation.abc.fields import read_integer
from rastrum.notation.abc.lyrics import LyricReader
from rastrum.notation.abc.timing import AT_END, BAR_END, WrittenEvent, place, time_voice
from rastrum.notation.abc.vocabulary import BARLINES
from rastrum.notation.durations import EIGHTH, SHORTEST
from rastrum.notation.limits import MAX_BARS
from rastrum.notation.model import Clef, Event, Key, Mark, MarkKind, Measure, Metre, Place, Staff, Tuplet
from rastrum.notation.spanners import LINES

_STYLES = {sign: style for style, sign in BARLINES.items()} | {"[]": "none"}
_ALL_BEAMS = 8
_MAX_OVERLAYS = 8
_MOST_SEMITONES = 48


@dataclass(slots=True)
class VoiceState:
    """What fields have set. A new voice starts with the header's."""

    unit: int = EIGHTH
    metre: Metre | None = None
    key: Key | None = None  # until one is stated; an earlier system's then goes on, as its clef does
    key_extras: dict[int, str] = field(default_factory=dict)
    clef: Clef | None = None
    octave: int = 0
    voice_semitones: int = 0  # by `transpose=`
    midi_semitones: int = 0  # by `%%MIDI transpose` and `rtranspose`

    @property
    def transposition(self) -> int:
        return min(max(self.voice_semitones + self.midi_semitones, -_MOST_SEMITONES), _MOST_SEMITONES)

    def transpose(self, properties: dict[str, str]) -> None:
        own, whole, relative = (
            read_integer(properties.get(name), _MOST_SEMITONES)
            for name in ("transpose", "midi-transpose", "midi-rtranspose")
        )
        self.voice_semitones = self.voice_semitones if own is None else own
        self.midi_semitones = (self.midi_semitones if whole is None else whole) + (relative or 0)


class VoiceReader:
    def __init__(self, state: VoiceState, repair: Callable[[int, str], None]) -> None:
        self.state = state
        self.staff = Staff()
        self.properties: dict[str, str] = {}
        self.breaks: list[int] = []
        self.lyrics = LyricReader()
        self.measure = Measure(
            key=state.key, metre=state.metre, clefs=[(0, state.clef)] if state.clef else []
        )
        self.accidentals: dict[int, str] = {}  # written so far in this bar, by step
        self.attachments: Attachments | None = None
        self.places: Iterator[Place] = iter(())  # of the noteheads and rests to come
        self.grace = ""
        self.staff_shift = 0
        self.transposition = state.transposition
        self._repair = repair
        self._next = Measure()  # takes a key or metre that comes after the bar's first note
        self._items: list[WrittenEvent] = []
        self._marks: list[tuple[Mark | Clef, int]] = []
        self._tuplets: list[Tuplet] = []
        self._last: Event | None = None
        self._whole_bar: Event | None = None
        self._broken: Fraction | int = 1  # the next length's factor
        self._spaced = self._grace_spaced = True
        self._beam_on = False

    def repair(self, what: str) -> None:
        self._repair(len(self.staff.measures), what)

    @property
    def in_bar(self) -> bool:
        return bool(self._items or self.measure.voices)

    def transpose(self, properties: dict[str, str]) -> None:
        """Take in what a field says of the sounding pitch. A staff has one transposition throughout."""
        self.state.transpose(properties)
        if not self.in_bar and not self.staff.measures:
            self.transposition = self.state.transposition
        elif self.state.transposition != self.transposition:
            self.repair("left out a change of transposition")

    def signature_measure(self) -> Measure:
        """The measure that a change of key or metre now belongs to."""
        return self._next if self.in_bar else self.measure

    def attach(self) -> Attachments:
        self.attachments = self.attachments or Attachments()
        return self.attachments

    def add_mark(self, mark: Mark | Clef, delay: int | None = None) -> None:
        closes_octave = (
            isinstance(mark, Mark) and mark.kind is MarkKind.LINE_STOP and LINES[mark.text].octaves
        )
        self._marks.append((mark, (AT_END if closes_octave else 0) if delay is None else delay))

    def add_tuplet(self, actual: int, normal: int, events: int) -> None:
        compound = self.state.metre is not None and self.state.metre.beats in ("6", "9", "12")
        normal = normal or {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}.get(actual, 3 if compound else 2)
        if self.grace or not 0 < actual <= 64 or normal > 64 or actual == normal:
            self.repair("left out a tuplet sign that makes no sense")
        else:
            self._tuplets.append(Tuplet(actual, normal, events or actual))

    def unnumber_tuplet(self) -> None:
        self._tuplets[-1:] = [tuplet._replace(numbered=False) for tuplet in self._tuplets[-1:]]

    def space(self) -> None:
        if self.grace:
            self._grace_spaced = True
        else:
            self._spaced = True

    def break_rhythm(self, signs: str) -> None:
        short = Fraction(1, 2 ** min(len(signs), 3))
        first, self._broken = (2 - short, short) if signs[0] == ">" else (short, 2 - short)
        before = next(
            (item for item in reversed(self._items) if bool(item.event.grace) == bool(self.grace)), None
        )
        if before and before.length:
            before.length = max(SHORTEST, int(before.length * first))
        else:
            self._broken = 1

    def tie(self) -> None:
        for note in self._last.notes if self._last else ():
            note.tie = True

    def close_slur(self) -> None:
        if self._last:
            self._last.slur_stops += (0,)

    def add_event(self, event: Event, length: int) -> None:
        if self._items and not self._items[0].length and not self.grace:
            self._add_barline()
        if self._next.key or self._next.metre:
            self.barline("[|]")  # the model changes key and metre only at a barline
        if self._broken != 1:
            length, self._broken = max(SHORTEST, int(length * self._broken)), 1
        event.staff_shift = self.staff_shift
        if self.grace:
            event.grace = self.grace
            event.beams = 0 if self._grace_spaced else _ALL_BEAMS
            self._grace_spaced = False
        elif event.notes:
            event.beams = 0 if self._spaced and not self._beam_on else _ALL_BEAMS
            self._spaced = self._beam_on = False
            if not self.measure.voices:
                self.lyrics.add_note(len(self.staff.measures), event)
        item = WrittenEvent(event, length)
        if self.attachments:
            self._decorate(event, self.attachments)
        if event.notes and event.notes[0].hidden:
            event.hidden = all(note.hidden for note in event.notes)
        if not self.grace:
            item.tuplets, item.marks, self._tuplets, self._marks = self._tuplets, self._marks, [], []
        if event.notes or not self.grace:
            self._items.append(item)
            self._last = event

    def add_bar_rests(self, count: int, hidden: bool) -> None:
        rest_place = None if hidden else next(self.places, None)
        if self.grace or not 0 < count < 1000:
            self.repair("left out a rest of whole bars that cannot stand there")
            return
        self._tuplets = []
        if self._items:
            self._add_barline()
        for bar in range(count):
            if bar:
                self.barline("|")
            self.add_event(Event(0, 0, 0, hidden=hidden, place=rest_place), 0)
            self.measure.rest_bars = count if not bar and not hidden and count > 1 else 0

    def _add_barline(self) -> None:
        self.repair("added a missing barline beside a whole-bar rest")
        self._close_measure()

    def _decorate(self, event: Event, attachments: Attachments) -> None:
        self.attachments = None
        attachments.apply_to_event(event)
        for note in event.notes:
            attachments.apply_to_note(note)
        if "invisible" in attachments.flags and not event.notes:
            event.hidden = True
        if "wholebar" in attachments.flags and not event.notes:
            self._whole_bar = event
        if attachments.ending_stop:
            self.measure.ending_stop = attachments.ending_stop

    def overlay(self) -> None:
        """End one of the bar's voices; `&` starts another."""
        items, self._items = self._items, []
        if len(items) > 1 and not items[0].length and not items[0].event.grace:
            self.repair("left out a whole-bar rest that shares its bar")
            dropped, *items = items
            items[0].marks[:0] = dropped.marks
        if len(self.measure.voices) >= _MAX_OVERLAYS:
            self.repair(f"left out a voice past the limit of {_MAX_OVERLAYS} in one bar")
            items = []
        length = time_voice(items, self.measure, self.repair) if items else 0
        if items and items[0].event is self._whole_bar and all(item.event.hidden for item in items[1:]):
            rest = items[0].event
            rest.value, rest.dots, rest.tuplets = 0, 0, ()
            self.measure.voices[-1] = [rest]
        for mark, delay in self._marks:
            place(mark, length + max(delay, 0) if length else BAR_END, self.measure)
        self.measure.length = max(self.measure.length, length)
        self._marks, self._tuplets, self._broken, self._spaced = [], [], 1, True

    def barline(self, text: str) -> None:
        sign = text.strip(":")
        style = (
            "repeat"
            if text[0] == ":" and text != ":"
            else _STYLES.get(sign, "light-heavy" if "]" in sign else "light-light")
        )
        if text == ":":
            style = "dotted"
        elif text[-1] == ":" and sign in ("|", "[|", "||") and style != "repeat":
            style = "light-light" if sign == "||" else "regular"
        attachments, self.attachments = self.attachments or Attachments(), None
        if text.startswith("::|"):
            self.repair("left out a repeat count, so the passage is played twice")
        if self.grace:
            self.repair("closed a group of grace notes at the barline")
            self.grace = ""
        if self.in_bar:
            self._close_measure()
        elif self.breaks[-1:] == [len(self.staff.measures)] and style != "repeat":
            style = "regular"  # it only opens the line
        for measure in self.staff.measures[-1:]:
            if measure.barline == "regular" or style == "repeat":
                measure.barline = attachments.barline or style
            measure.ending_stop = attachments.ending_stop or measure.ending_stop
        if attachments.slur_starts:
            self.attach().slur_starts = attachments.slur_starts
        if attachments.ornaments or attachments.fingerings:
            self.repair("left out a decoration that stands on a barline")
        self._beam_on = self._beam_on or "beamon" in attachments.flags
        self.measure.repeat_start = self.measure.repeat_start or (text[-1] == ":" and text != ":")

    def _close_measure(self) -> None:
        self.overlay()
        self.staff.measures.append(self.measure)
        self.measure, self._next, self.accidentals = self._next, Measure(), {}
        if len(self.staff.measures) > MAX_BARS:
            raise RastrumError(f"more than {MAX_BARS} bars")

    def ending(self, numbers: str) -> None:
        if self.in_bar:
            self.barline("[|]")
        passes: list[int] = []
        for first, last in re.findall(r"(\d{1,2})(?:-(\d{1,2}))?", numbers):
            passes += range(max(int(first), 1), int(last or first) + 1)
        self.measure.ending = ",".join(map(str, dict.fromkeys(passes))) or "1"

    def line_break(self) -> None:
        if not self.in_bar and self.staff.measures and self.breaks[-1:] != [len(self.staff.measures)]:
            self.breaks.append(len(self.staff.measures))

    def finish(self) -> None:
        if self.in_bar:
            self.barline("|")
        for measure in self.staff.measures[-1:]:
            for mark, _ in self._marks:
                place(mark, BAR_END, measure)
