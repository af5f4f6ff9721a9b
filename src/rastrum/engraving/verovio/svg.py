"""Reading and changing the elements of Verovio's SVG."""

import re

from lxml import etree

Element = etree._Element

_NUMBERS = re.compile(r"-?[\d.]+").findall


def numbers_of(text: str) -> list[float]:
    return list(map(float, _NUMBERS(text)))


def children(group: Element | None, role: str) -> list[Element]:
    return [] if group is None else [child for child in group if child.get("class") == role]


def placing(use: Element) -> tuple[int, float, float, float]:
    """A glyph's code, origin and scale."""
    x, y, scale, _ = numbers_of(use.attrib["transform"])[-4:]
    return int(use.attrib["href"][1:5], 16), x, y, scale


def place(use: Element, x: float, y: float, scale: float) -> None:
    use.set("transform", f"translate({x:.1f}, {y:.1f}) scale({scale:.4f}, {scale:.4f})")
