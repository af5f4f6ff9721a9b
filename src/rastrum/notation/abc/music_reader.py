"""One line of ABC music, token by token."""

import re
from collections.abc import Callable
from functools import lru_cache

from rastrum.notation.abc.decorations import SHORTHANDS, Attachments, decoration_mark, quoted_mark
from rastrum.notation.abc.fields import ACCIDENTAL_NAMES, read_step
from rastrum.notation.abc.voice_reader import VoiceReader
from rastrum.notation.accidentals import ACCIDENTALS, KEY_ALTERS
from rastrum.notation.durations import SHORTEST
from rastrum.notation.limits import MAX_NOTE_LENGTH
from rastrum.notation.model import Clef, Event, Key, Mark, MarkKind, Note

_LENGTH = r"\d*/*\d*"
_NOTE = rf"(?P<accidental>\^\^|__|[\^_=])?(?P<microtone>(?<=[\^_])[\d/]+)?(?P<pitch>[A-Ga-g][,']*)(?P<length>{_LENGTH})"
# A quote or bracket that is never closed must not swallow the bars after it.
_IN_BAR = r"(?!\ :?\|)"
_DECORATION = r"!(?P<decoration>[^!\s|]{1,80})!"
_TOKEN = re.compile(
    rf"""(?P<note>{_NOTE})
    |(?P<space>\s+)
    |(?P<old_chord>\+(?!f+\+)(?:[\^_=]?[A-Ga-g][,'\d/]*\ *){{2,}}\+{_LENGTH})
    |{_DECORATION}|\+(?P<old_decoration>[^+\s|]{{1,20}})\+
    |"(?P<quoted>(?:\\.|{_IN_BAR}[^"\\]){{0,2000}})"
    |\[(?P<field>[A-Za-z]:(?:{_IN_BAR}[^]]){{0,2000}})]
    |(?P<barline>\[\|]|\[]|\.\||:*\[?\|[]|]*:*|::+|:(?=\s|$))
    |(?P<ending>(?:\[|(?<=[|:]))\d+(?:[-,]\d+)*\.?|\["[^"]*")
    |(?P<chord>\[(?P<members>(?:![^!\s|]+!|[^][|!]){{0,400}})](?P<chord_length>{_LENGTH}))
    |(?P<rest>[zx]{_LENGTH})|(?P<bar_rest>[ZX]\d*)
    |(?P<tuplet>\(\d{{1,3}}(?::\d{{0,3}}){{0,2}})
    |(?P<broken>>+|<+)
    |(?P<sign>\{{/?|\.?\([,']?(?!&)|\.?-[,']?|[)}}$&!])
    |(?P<nothing>y[\d.]*|[`\\]|\(&)
    |(?P<other>.)""",
    re.VERBOSE,
)
_CHORD_TOKEN = re.compile(rf"(?P<note>{_NOTE})|{_DECORATION}|(?P<other>\S)")


class MusicReader:
    """Reads into whichever voice `voice()` gives, as a V: field may change that in mid-line."""

    def __init__(self, voice: Callable[[], VoiceReader], read_field: Callable[[str, str], None]) -> None:
        self.shorthands = dict(SHORTHANDS)
        self.accidental_reach = "octave"
        self.bang_breaks = False
        # Set by I: fields, for the next mark.
        self.delay: int | None = None
        self.hidden = self.dynamic = False
        self._voice = voice
        self._read_field = read_field

    def read_line(self, line: str) -> None:
        voice = None
        for token in _TOKEN.finditer(line):
            kind = token.lastgroup
            if kind == "field":
                self._read_field(token["field"][0], token["field"][2:])
                voice = None
                continue
            voice = voice or self._voice()
            if kind == "note":
                voice.add_event(
                    Event(0, 0, 0, notes=[self._note(token, voice)]), _length(token["length"], voice)
                )
            elif kind == "space":
                voice.space()
            elif kind == "barline":
                voice.barline(token[0])
            elif kind == "chord":
                self._chord(token, voice)
            elif kind == "rest":
                hidden = token[0][0] == "x"
                rest = Event(0, 0, 0, hidden=hidden, place=None if hidden else next(voice.places, None))
                voice.add_event(rest, _length(token[0][1:], voice))
            elif kind == "sign":
                self._sign(token[0].strip(".,'"), voice)
            elif kind != "nothing":
                self._rarer_token(kind or "", token[kind or 0], voice)

    def add_mark(self, mark: Mark | Clef, voice: VoiceReader) -> None:
        if isinstance(mark, Clef):
            mark = mark._replace(hidden=self.hidden)
        elif mark.kind is not MarkKind.LINE_START and mark.kind is not MarkKind.LINE_STOP:
            mark.hidden = mark.hidden or self.hidden
            mark.kind = MarkKind.DYNAMIC if self.dynamic and mark.kind is MarkKind.WORDS else mark.kind
        voice.add_mark(mark, self.delay)
        self.delay, self.hidden, self.dynamic = None, False, False

    def _rarer_token(self, kind: str, text: str, voice: VoiceReader) -> None:
        if kind == "quoted":
            if mark := quoted_mark(text):
                self.add_mark(mark, voice)
        elif kind.endswith("decoration") or (kind == "other" and text in self.shorthands):
            self._decorate(self.shorthands[text] if kind == "other" else text, voice, voice.attach())
        elif kind == "old_chord":
            self.read_line(text.replace("+", "[", 1).replace("+", "]").replace(" ", ""))
        elif kind == "tuplet":
            voice.add_tuplet(*(int(number or 0) for number in [*text[1:].split(":"), "", ""][:3]))
        elif kind == "bar_rest":
            voice.add_bar_rests(int(text[1:6] or 1), hidden=text[0] == "X")
        elif kind == "broken":
            voice.break_rhythm(text)
        elif kind == "ending":
            voice.ending(text)
        else:
            voice.repair(f"skipped {text!r}")

    def _sign(self, sign: str, voice: VoiceReader) -> None:
        if sign == "(":
            voice.attach().slur_starts.append(0)
        elif sign == ")":
            voice.close_slur()
        elif sign == "-":
            voice.tie()
        elif sign == "&":
            voice.overlay()
        elif sign in ("$", "!"):
            if sign == "$" or self.bang_breaks:
                voice.line_break()
            else:
                voice.repair("skipped '!'")
        else:
            voice.grace = {"{": "plain", "{/": "slashed", "}": ""}[sign]

    def _decorate(self, name: str, voice: VoiceReader, attachments: Attachments) -> None:
        if mark := decoration_mark(name):
            self.add_mark(mark, voice)
        elif name == "unnumbered":
            voice.unnumber_tuplet()
        elif not attachments.add(name) and name not in ("nil", "none"):
            voice.repair(f"left out the unknown decoration !{name}!")

    def _chord(self, token: re.Match[str], voice: VoiceReader) -> None:
        event = Event(0, 0, 0)
        inner_length = ""
        attachments = None
        for member in _CHORD_TOKEN.finditer(token["members"]):
            text = member[0]
            if member["note"]:
                inner_length = inner_length if event.notes else member["length"]
                event.notes.append(self._note(member, voice))
                if attachments:
                    attachments.apply_to_note(event.notes[-1])
                    attachments.apply_to_event(event)
                    attachments = None
            elif text == "-" and event.notes:
                event.notes[-1].tie = True
            elif text == "(":
                event.slur_starts += (0,)
            elif text == ")":
                event.slur_stops += (0,)
            elif name := member["decoration"] or self.shorthands.get(text):
                attachments = attachments or Attachments()
                self._decorate(name, voice, attachments)
            else:
                voice.repair(f"skipped {text!r} in a chord")
        if event.notes:
            event.notes.sort(key=lambda note: note.step)
            voice.add_event(event, _length(token["chord_length"], voice, _length(inner_length, voice)))

    def _note(self, token: re.Match[str], voice: VoiceReader) -> Note:
        step = read_step(token["pitch"]) + 7 * voice.state.octave
        if not 0 <= step < 70:
            voice.repair("moved a note that lay too far from the staff")
            step = step % 7 + (63 if step > 0 else 0)
        if token["microtone"]:
            voice.repair("read a microtone as a semitone")
        accidental = ACCIDENTAL_NAMES[token["accidental"]] if token["accidental"] else ""
        if voice.state.key_extras or self.accidental_reach != "octave":
            accidental = self._implied_accidental(step, accidental, voice)
        return Note(step, 0, accidental, place=next(voice.places, None))

    def _implied_accidental(self, step: int, written: str, voice: VoiceReader) -> str:
        """Print what this tune's own rules imply, where the usual rule would give another pitch."""
        usual = ACCIDENTALS[KEY_ALTERS[(voice.state.key or Key()).fifths][step % 7]]
        meant = written or voice.state.key_extras.get(step % 7, usual)
        if not written and self.accidental_reach != "not":
            reach = (
                s
                for s in reversed(voice.accidentals)
                if s == step or (self.accidental_reach == "pitch" and (s - step) % 7 == 0)
            )
            meant = next((voice.accidentals[other] for other in reach), meant)
        printed = written or (meant if meant != voice.accidentals.get(step, usual) else "")
        if printed:
            voice.accidentals.pop(step, None)
            voice.accidentals[step] = printed
        return printed


def _length(text: str, voice: VoiceReader, unit: int = 0) -> int:
    unit = unit or voice.state.unit
    if not text:
        return unit
    count, divisor = _fraction(text)
    ticks, inexact = divmod(unit * count, divisor) if divisor else (0, 0)
    if inexact or not SHORTEST <= ticks <= MAX_NOTE_LENGTH:
        voice.repair(f"ignored the length {text[:20]!r}")
        return unit
    return ticks


@lru_cache(maxsize=1024)
def _fraction(text: str) -> tuple[int, int]:
    count, slash, rest = text[:20].partition("/")
    divisor = rest.lstrip("/")
    halvings = len(rest) - len(divisor)
    return int(count or 1), (int(divisor or 2) << halvings if slash else 1)
