"""Glissandos between close or level notes, which Verovio draws too short to see or along a staff line."""

from lxml import etree

from rastrum.engraving.verovio.options import SPACE
from rastrum.engraving.verovio.svg import HEADS, Element, groups_by_id, placing

_HEAD_WIDTH = 1.35 * SPACE
_SHORTEST = 1.3 * SPACE
_ROOMY = 3 * SPACE


def show_glissandos(page: Element) -> None:
    groups = groups_by_id(page)
    for line in [group for group in groups.values() if group.get("class") == "gliss"]:
        first, last = (groups.get(line.get(end, "").lstrip("#")) for end in ("data-startid", "data-endid"))
        if first is None or last is None or _system(first) is not _system(last):
            continue
        heads = [placing(head) for note in (first, last) for head in note.findall(HEADS)[:1]]
        if len(heads) < 2:
            continue
        (_, left, y0, _), (_, _, y1, _) = heads
        left, right = left + _HEAD_WIDTH, min(placing(use)[1] for use in last.iter("{*}use")) - SPACE / 5
        if right - left > _ROOMY and y0 != y1:
            continue
        if right - left < _SHORTEST:
            # With no room between the heads, it passes over them.
            left, right = (left + right - _SHORTEST) / 2, (left + right + _SHORTEST) / 2
            y0, y1 = y0 - SPACE, y1 - SPACE
        tilt = 0.35 * SPACE * (1 if y1 > y0 else -1) if abs(y1 - y0) < SPACE else 0
        start, stop = complex(left, y0 - tilt), complex(right, y1 + tilt)
        steps = max(round(abs(stop - start) / SPACE * 3), 5) if line.get("data-lform") == "wavy" else 1
        sway = (stop - start) / abs(stop - start) * 0.15j * SPACE * (steps > 1)
        points = [start + (stop - start) * step / steps + sway * (-1) ** step for step in range(steps + 1)]
        line.attrib.pop("transform", "")
        del line[:]
        etree.SubElement(
            line,
            "{http://www.w3.org/2000/svg}polyline",
            {"stroke-width": str(SPACE // 7), "fill": "none"},
            points=" ".join(f"{point.real:.0f},{point.imag:.0f}" for point in points),
        )


def _system(note: Element) -> Element:
    return next(group for group in note.iterancestors() if group.get("class") == "system")
