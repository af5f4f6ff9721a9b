"""One `<note>` element."""

from collections import Counter
from dataclasses import dataclass, field

from rastrum.notation.accidentals import ACCIDENTALS, ALTERS
from rastrum.notation.model import BEAT_SLASH, ELISION, NOTEHEADS, Event, Lyric, Note
from rastrum.notation.musicxml.document import Element
from rastrum.notation.musicxml.values import TYPE_VALUES, UnsupportedError, clean_text
from rastrum.notation.ornaments import ORNAMENTS, TREMOLO_START, in_order

_STEPS = {letter: step for step, letter in enumerate("CDEFGAB")}
_ALTERS = frozenset(range(-3, 4))
_MAX_VERSES = 32

# Those with an attribute come first, so that the plain one is the last resort.
_ORNAMENTS_BY_TAG = {
    tag: sorted(
        ((name, o) for name, o in ORNAMENTS.items() if o.tag == tag), key=lambda entry: not entry[1].attribute
    )
    for tag in {ornament.tag for ornament in ORNAMENTS.values()}
}
_DEFAULT_TYPES = {"fermata": "upright", "tremolo": "single"}


@dataclass(slots=True)
class SourceEvent:
    """An event, with what the file says of it that is settled only once its whole voice is read."""

    event: Event
    divisions: float = 0  # its length in the file's units
    voice: str = ""
    staff: int = 0
    in_chord: bool = False
    bar_rest: bool = False
    ratio: tuple[int, int] = (1, 1)
    beam_levels: int = 0  # how many the file describes
    beam_ends: int = 0  # beams that reach it from the left
    beam_starts: int = 0
    tuplets: list[tuple[Element, bool]] = field(default_factory=list)  # and whether each is hidden
    slurs: list[tuple[str, str]] = field(default_factory=list)  # type, number
    arpeggio: str = ""  # chords with the same number share one
    has_dynamics: bool = False


def read_note(element: Element, verses: dict[str, int], left_out: Counter[str]) -> SourceEvent:
    event = Event(0, 0, 0)
    source = SourceEvent(event)
    note = None
    for child in element:
        tag = child.tag
        if tag == "pitch" or tag == "unpitched":
            note = _read_pitch(child, left_out)
            event.notes = [note]
        elif tag == "duration":
            source.divisions = float(child.text or 0)
        elif tag == "voice":
            source.voice = child.text or ""
        elif tag == "type":
            event.value = TYPE_VALUES.get((child.text or "").strip(), 0)
            event.cue = event.cue or (child.get("size") == "cue" and not event.grace)
        elif tag == "stem":
            event.stem = text if (text := child.text) in ("up", "down") else ""
        elif tag == "staff":
            source.staff = int(child.text or 1) - 1
        elif tag == "beam":
            source.beam_levels += 1
            source.beam_ends += (text := child.text) in ("continue", "end")
            source.beam_starts += text in ("continue", "begin")
        elif tag == "notations":
            _read_notations(child, source, left_out)
        elif tag == "chord":
            source.in_chord = True
        elif tag == "rest":
            source.bar_rest = child.get("measure") == "yes"
        elif tag == "dot":
            event.dots += 1
        elif tag == "accidental" and note:
            if not note.alter and child.text != "natural" and element.find("pitch/alter") is None:
                note.alter = ALTERS.get(child.text or "", 0)
            note.accidental = ACCIDENTALS[note.alter]
            note.cautionary = "yes" in (child.get("parentheses"), child.get("bracket"))
        elif tag == "tie" and note:
            note.tie = note.tie or child.get("type") == "start"
        elif tag == "lyric":
            _read_lyric(child, event, verses)
        elif tag == "time-modification":
            source.ratio = int(child.findtext("actual-notes") or 1), int(child.findtext("normal-notes") or 1)
        elif tag == "grace":
            event.grace = "slashed" if child.get("slash") == "yes" else "plain"
        elif tag == "cue":
            event.cue = not event.grace
        elif tag == "notehead" and note:
            head = (child.text or "").strip()
            head = BEAT_SLASH if head == "slash" and element.findtext("stem") == "none" else head
            note.head = (
                head if head in NOTEHEADS else "parentheses" if child.get("parentheses") == "yes" else ""
            )
    if element.get("print-object") == "no":
        event.hidden = True
        if note:
            note.hidden = True
    return source


def add_to_chord(chord: SourceEvent, member: SourceEvent) -> None:
    event, other = chord.event, member.event
    event.notes += other.notes
    event.notes.sort(key=lambda note: (note.step, note.alter))
    event.hidden = event.hidden and other.hidden
    if other.ornaments:
        event.ornaments = in_order(event.ornaments + other.ornaments)
    event.fingerings += other.fingerings
    event.lyrics = event.lyrics or other.lyrics
    chord.slurs += member.slurs
    chord.tuplets = chord.tuplets or member.tuplets
    chord.arpeggio = chord.arpeggio or member.arpeggio


def _read_pitch(pitch: Element, left_out: Counter[str]) -> Note:
    letter, octave, alter = "B", 4, 0.0  # a drum note with no place stands on the middle line
    for child in pitch:
        tag = child.tag
        if tag == "step" or tag == "display-step":
            letter = (child.text or "").strip()
        elif tag == "octave" or tag == "display-octave":
            octave = int(child.text or "")
        elif tag == "alter":
            alter = float(child.text or 0)
    if alter not in _ALTERS:
        # One odd note should not cost its score.
        left_out["microtones and other odd alterations, whose notes now have a sharp or flat"] += 1
        alter = 1 if alter > 0 else -1
    if letter not in _STEPS or not 0 <= octave <= 9:
        raise UnsupportedError(f"{letter}{octave} is not a pitch")
    note = Note(7 * octave + _STEPS[letter], int(alter))
    if abs(note.alter) == 3:
        # Transposing a part in a remote key leaves these. They become the same sound on the next step.
        way = note.alter // 3
        is_half_step = min(note.step, note.step + way) % 7 in (_STEPS["E"], _STEPS["B"])
        note.step, note.alter = note.step + way, note.alter - way * (1 if is_half_step else 2)
        left_out["triple accidentals, whose notes now stand on the next step"] += 1
    return note


def _read_notations(notations: Element, source: SourceEvent, left_out: Counter[str]) -> None:
    event = source.event
    hidden = notations.get("print-object") == "no"
    names = []
    for child in notations:
        tag = child.tag
        if tag == "slur":
            if hidden:
                left_out["hidden slurs"] += child.get("type") == "start"
            else:
                source.slurs.append((child.get("type", ""), child.get("number", "1")))
        elif tag == "tied":
            if event.notes and child.get("type") == "start":
                event.notes[0].tie = True
        elif tag == "tuplet":
            source.tuplets.append((child, hidden))
        elif tag == "dynamics":
            source.has_dynamics = True  # they are read with the directions
        else:
            if tag == "arpeggiate":
                source.arpeggio = child.get("number", "")
            for mark in child if tag in ("articulations", "ornaments", "technical") else (child,):
                if mark.tag == "fingering":
                    text = clean_text(mark.text)
                    event.fingerings += (text,) if text and not hidden else ()
                elif name := _ornament_name(mark):
                    names.append(name)
                elif mark.get("type") != "continue":
                    left_out[f"<{mark.tag!s}>"] += 1
    if names:
        # A tremolo between notes sets their lengths, seen or not.
        unseen = [name for name in names if hidden and not name.startswith("trem")]
        event.hidden_ornaments = in_order([*event.hidden_ornaments, *unseen])
        event.ornaments = in_order([*event.ornaments, *(name for name in names if name not in unseen)])


def _ornament_name(mark: Element) -> str:
    tag = str(mark.tag)
    if tag == "tremolo" and mark.get("type") == "start":
        return TREMOLO_START
    text = (mark.text or "").strip()
    if tag == "tremolo":
        text = str(min(max(int(text or 3), 1), 4))
    for name, ornament in _ORNAMENTS_BY_TAG.get(tag, ()):
        if ornament.text and ornament.text != text:
            continue
        if (
            not ornament.attribute
            or mark.get(ornament.attribute[0], _DEFAULT_TYPES.get(tag)) == ornament.attribute[1]
        ):
            return name
    return ""


def _read_lyric(lyric: Element, event: Event, verses: dict[str, int]) -> None:
    text, joint, hyphen, extend = "", "", False, False
    for child in lyric:
        if child.tag == "text":
            text, joint = text + joint + clean_text(child.text), " "
        elif child.tag == "elision" and not (child.text or "").isspace():
            joint = ELISION
        elif child.tag == "syllabic":
            hyphen = child.text in ("begin", "middle")
        elif child.tag == "extend":
            extend = child.get("type") != "stop"
    text = " ".join(text.split())
    number = lyric.get("number", "1")
    verse = int(number) - 1 if number.isdecimal() and int(number) else verses.setdefault(number, len(verses))
    shown = text and lyric.get("print-object") != "no"
    if shown and verse < _MAX_VERSES and all(other.verse != verse for other in event.lyrics):
        event.lyrics = tuple(sorted((*event.lyrics, Lyric(verse, text, hyphen, extend and not hyphen))))
