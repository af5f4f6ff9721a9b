"""Clefs, keys, metres and barlines."""

import re
from collections import Counter
from math import lcm

from rastrum.notation.model import BAR_STYLES, Clef, Key, Measure, Metre
from rastrum.notation.musicxml.document import Element
from rastrum.notation.signatures import DEFAULT_CLEF_LINES, make_metre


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
