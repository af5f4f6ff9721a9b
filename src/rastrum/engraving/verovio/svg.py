"""Reading and changing the elements of Verovio's SVG."""

import re

from lxml import etree

Element = etree._Element

HEADS = ".//{*}g[@class='notehead']/{*}use"  # finds those within a group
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


def groups_by_id(page: Element) -> dict[str, Element]:
    return {group.get("id", ""): group for group in page.iter("{*}g")}


def move(shape: Element, across: float) -> None:
    if shape.get("href"):
        _, x, y, scale = placing(shape)
        place(shape, x + across, y, scale)
    elif middle := shape.get("cx"):
        shape.set("cx", str(float(middle) + across))
    elif path := shape.get("d"):
        x0, y0, x1, y1 = numbers_of(path)
        shape.set("d", f"M{x0 + across} {y0} L{x1 + across} {y1}")
    elif points := numbers_of(shape.get("points", "")):
        points[::2] = [x + across for x in points[::2]]
        shape.set("points", " ".join(map(str, points)))
