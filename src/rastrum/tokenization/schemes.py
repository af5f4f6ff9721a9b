"""The ways of cutting a label into tokens. Each belongs to one encoding: a column of the shards."""

import re
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple, cast

from rastrum.notation.abc.lexer import SIGN
from rastrum.notation.abc.respelling import ALL_CLEFS, COMMON_CLEFS, respellings
from rastrum.plugins import check_name, load_plugin, offered

# A token never spans a line end, nor two beamed groups or words.
WORD = r"\n| ?[^ \n]+| "

# A field of a kern line that is no note or rest: an interpretation, a comment, a barline or a null.
_KERN_FIELD = r"(?<![^\t\n])(?:[*!=][^\t\n]*|\.(?![^\t\n]))"
_LENGTH = r"\d+(?:%\d+)?"
_PITCH = r"(?P<letter>[a-gA-Gr])(?P=letter)*"
_ACCIDENTAL = r"(?:#+|-+|n)X?"
_SIGN = r"&*[()]|qq|yy|\^\^|[\s\S]"
# A chord's root, shorthand, extensions and bass. The colon and the slash tell its pitches from notes.
_CHORD_PIECES = (
    r"(?<=\s)[A-G][#b]*:",
    r"(?<=:)[a-z]*\d+|(?<=:)[a-z]+",
    r"(?<=[(,])[no#b]*\d+(?=[,)])",
    r"/[A-G][#b]*",
)


class Scheme(NamedTuple):
    """A way of cutting labels into tokens. Another package offers one as an entry point of `rastrum.schemes`."""

    encoding: str
    # Cuts a text into pieces that join up to it again. The vocabulary is then the pieces seen in training.
    split: Callable[[str], list[str]] | None = None
    # What BPE starts from, and counts towards its size: all bytes, or the characters seen in training.
    merges: Literal["bytes", "characters"] | None = None
    fallback: bool = True  # without it, a character that training never saw is lost
    within: str = WORD  # BPE merges only inside the matches of this
    # Rewrites a label before it is cut, and undoes that.
    respell: tuple[Callable[[str], str], Callable[[str], str]] = (str, str)
    unit: Literal["staff", "system"] = "system"  # whose labels BPE learns from


def _splitter(*patterns: str) -> Callable[[str], list[str]]:
    pattern = re.compile("|".join(patterns))
    return lambda text: [found[0] for found in pattern.finditer(text)]


SCHEMES = {
    "bpe": Scheme("abc", merges="bytes"),
    "signs": Scheme("abc", merges="bytes", within=SIGN, respell=respellings(COMMON_CLEFS)),
    "heights": Scheme("abc", merges="bytes", within=SIGN, respell=respellings(ALL_CLEFS), unit="staff"),
    "bytes": Scheme("abc"),
    "naive-bpe": Scheme("abc", merges="characters", fallback=False),
    "lmxe": Scheme("lmxe", _splitter(WORD)),
    "lmxe-p": Scheme("lmxe-p", _splitter(WORD)),
    "ekern": Scheme("kern", _splitter(_KERN_FIELD, rf"(?:{_LENGTH})?\.*{_PITCH}(?:{_ACCIDENTAL})?", _SIGN)),
    "bekern": Scheme("kern", _splitter(_KERN_FIELD, _LENGTH, _PITCH, _ACCIDENTAL, _SIGN)),
    "jazz-word": Scheme("jazz-kern", _splitter(r"[^\t\n]+", r"[\t\n]")),
    "jazz-character": Scheme("jazz-kern", list),
    "jazz-medium": Scheme("jazz-kern", _splitter(_KERN_FIELD, *_CHORD_PIECES, _LENGTH, _PITCH, r"[\s\S]")),
    "cabc": Scheme("plain-abc", list),
    "abc-bpe": Scheme("plain-abc", merges="characters"),
}


def find_scheme(name: str) -> Scheme:
    """One of `SCHEMES`, or else what an installed package offers. An encoding's name cuts its labels into words."""
    return SCHEMES.get(name) or _offered_scheme(name)


@cache
def _offered_scheme(name: str) -> Scheme:
    check_name("scheme", name, [*SCHEMES, *offered("encoding")])
    if name in offered("scheme"):
        return cast(Scheme, load_plugin("scheme", name, Scheme))
    return Scheme(name, _splitter(WORD))
