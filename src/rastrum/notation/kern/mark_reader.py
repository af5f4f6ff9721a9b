"""Words, dynamics, chord symbols and lyrics."""

import html
import re
from collections.abc import Iterator

from rastrum.notation.chords import parse_harmony
from rastrum.notation.harte import parse_harte
from rastrum.notation.model import Lyric, Mark, MarkKind
from rastrum.notation.transposition import moved_name
from rastrum.text import UNPRINTABLE

_BEATS = {"whole": 1, "half": 2, "quarter": 4, "eighth": 8, "sixteenth": 16, "16th": 16}
_METRONOME = re.compile(
    rf"(?:\(\s?)?(?:M\. ?M\. ?)?\[({'|'.join(_BEATS)})(?:-note)?(-dot)?\]\s*=\s*(\d+(?:[-–]\d+)?)\.?\)?"
)
_FONTS = {(True, True): "bold italic", (True, False): "bold", (False, True): "italic"}
_SIGNS = {"[flat]": "♭", "[sharp]": "♯", "[natural]": "♮", "\\n": "\n"}
_DYNAMIC = re.compile(r"[pmfrsz]+(?:yy?)?|[<>\[\]]")
_HAIRPINS = {"<": "crescendo", "[": "crescendo", ">": "diminuendo", "]": "diminuendo"}
# Humlib writes "C major-seventh/E", with a space.
_SPACED_KIND = re.compile(r"(?<=[A-G#-]) (?=[a-z])")


def plain_words(text: str) -> str:
    for name, sign in _SIGNS.items():
        text = text.replace(name, sign)
    return UNPRINTABLE.sub("", html.unescape(text)).strip()


def layout_parameters(comment: str) -> tuple[str, dict[str, str]]:
    """Of `!LO:TX:a:t=dolce`: TX, and the rest by name."""
    kind, *fields = comment.lstrip("!").removeprefix("LO:").split(":")
    return kind, {name: value for name, _, value in (field.partition("=") for field in fields)}


def layout_marks(kind: str, parameters: dict[str, str], above: bool) -> list[Mark]:
    """`above` holds where the comment does not say. An encoder's note on a problem is no part of the music."""
    text = plain_words(parameters.get("t", ""))
    if kind not in ("TX", "REH") or not text or "problem" in parameters:
        return []
    if kind == "REH":
        return [Mark(0, MarkKind.REHEARSAL, text, True)]
    if text.strip("[]") in ("segno", "coda"):
        return [Mark(0, MarkKind.SIGN, text.strip("[]"), True)]
    style = "".join(name for name in parameters if name in ("B", "i", "Bi", "iB"))
    above = "a" in parameters or (above and not parameters.keys() & {"b", "c"})
    return list(words(text, above, _FONTS.get(("B" in style, "i" in style), "")))


def words(text: str, above: bool, font: str) -> Iterator[Mark]:
    """The words, and apart from them a metronome mark that stands among them."""
    if found := _METRONOME.search(text):
        beat = f"3/{2 * _BEATS[found[1]]}" if found[2] else f"1/{_BEATS[found[1]]}"
        text = " ".join(text.replace(found[0], " ").split())
        yield Mark(0, MarkKind.TEMPO, f"{beat}={found[3]}", True)
    if text:
        yield Mark(0, MarkKind.WORDS, text, above, font=font)


def chord_marks(token: str, original: bool, fifths: int) -> Iterator[Mark]:
    """Chords that share a moment share a token. What names no chord stays as words."""
    for name in _SPACED_KIND.sub(":", token).split():
        chord = parse_harte(name, original) or parse_harmony(name)
        if chord is None:
            yield Mark(0, MarkKind.WORDS, plain_words(name), True)
            continue
        try:
            chord = chord._replace(root=moved_name(chord.root, fifths), bass=moved_name(chord.bass, fifths))
        except KeyError:  # a triple sharp or flat
            yield Mark(0, MarkKind.WORDS, name, True)
        else:
            yield Mark(0, MarkKind.HARMONY, above=True, harmony=chord)


def lyric(token: str, verse: int) -> Lyric | None:
    text = plain_words(token.strip("-_|"))
    return Lyric(verse, text, token.endswith("-"), token.endswith("_")) if text else None


class Dynamics:
    """One staff's **dynam tokens. A hairpin whose end never comes stands for a word, such as "cresc."."""

    def __init__(self, spellings: dict[str, str], excerpt: bool) -> None:
        self._spellings = {
            "crescendo": spellings.get("<", "cresc."),
            "diminuendo": spellings.get(">", "dim."),
        }
        self._excerpt = excerpt
        self._open: dict[str, tuple[Mark, str]] = {}

    def read(self, token: str, above: bool, spelling: str) -> Iterator[Mark]:
        for sign in _DYNAMIC.findall(token):
            line = _HAIRPINS.get(sign, "")
            if sign in "<>":
                self._as_words(line)
                self._open[line] = Mark(0, MarkKind.LINE_START, line, above), spelling
                yield self._open[line][0]
            elif line and (self._open.pop(line, None) is not None or self._excerpt):
                yield Mark(0, MarkKind.LINE_STOP, line)
            elif not line:
                yield Mark(0, MarkKind.DYNAMIC, sign.rstrip("y"), above, hidden="y" in sign)

    def finish(self) -> None:
        for line in () if self._excerpt else list(self._open):
            self._as_words(line)

    def _as_words(self, line: str) -> None:
        if line in self._open:
            mark, spelling = self._open.pop(line)
            mark.kind, mark.text, mark.font = MarkKind.WORDS, spelling or self._spellings[line], "italic"
