"""Text inside ABC, where quotes, per cent signs and backslashes have meanings of their own."""

import html
import re
import unicodedata

from rastrum.text import UNPRINTABLE

_ACCENTS = {
    "`": "\u0300",
    "'": "\u0301",
    "^": "\u0302",
    "~": "\u0303",
    '"': "\u0308",
    "c": "\u0327",
    "v": "\u030c",
}
_ACCENTS |= {"u": "\u0306", "H": "\u030b"}
_LETTERS = {"ss": "ß", "AE": "Æ", "ae": "æ", "OE": "Œ", "oe": "œ", "AA": "Å", "aa": "å", "/O": "Ø", "/o": "ø"}
_ESCAPE = re.compile(
    r"&#?\w{1,32};|\\u[0-9a-fA-F]{4}|\\(?:ss|AE|ae|OE|oe|AA|aa|/[Oo])|\\(?:[`'^~][A-Za-z]|\"[AEIOUYaeiouy]|[cvuH][A-Za-z])|\\."
)


def escape(text: str, also: str = "") -> str:
    """`also` lists further characters that end the text where it is going."""
    if text.isalnum():
        return text
    text = re.sub(r"&(?=#?\w+;)", "&amp;", text).replace('"', "&quot;")
    return "".join("\\n" if c == "\n" else f"&#{ord(c)};" if c in also or c in "\\%|" else c for c in text)


def unescape(text: str) -> str:
    return UNPRINTABLE.sub("", _ESCAPE.sub(lambda match: _meaning(match[0]), text)).strip()


def _meaning(escaped: str) -> str:
    if escaped[0] == "&":
        return html.unescape(escaped)
    code = escaped[1:]
    if len(code) == 5:
        return chr(int(code[1:], 16))
    if len(code) == 2:
        return _LETTERS.get(code) or unicodedata.normalize("NFC", code[1] + _ACCENTS[code[0]])
    return {"n": "\n", "t": " "}.get(code, code)
