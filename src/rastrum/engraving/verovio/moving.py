"""Signs that old plates put elsewhere than Verovio does."""

from collections import defaultdict
from random import Random

from rastrum.engraving.verovio.options import SPACE
from rastrum.engraving.verovio.svg import HEADS, Element, children, groups_by_id, move, numbers_of, placing


def draw_fingerings_in(page: Element, random: Random) -> None:
    """Most go right over or under their head, or before the heads of a chord."""
    groups = groups_by_id(page)
    fingerings: dict[str, list[Element]] = defaultdict(list)
    for group in groups.values():
        if group.get("class") == "fing":
            fingerings[group.get("data-startid", "").lstrip("#")] += group.findall("{*}text")
    for name, texts in fingerings.items():
        event = groups.get(name)
        heads = [] if event is None else [placing(use) for use in event.iterfind(HEADS)]
        if event is None or len(texts) > len(heads) or random.random() < 0.25:
            continue
        left = min(placing(use)[1] for use in event.iter("{*}use"))
        bar = next(group for group in event.iterancestors() if group.get("class") == "measure")
        taken = [(x + 0.6 * SPACE, y) for _, x, y, _ in map(placing, bar.iterfind(HEADS))]
        for stem in event.iterfind("{*}g[@class='stem']/{*}path"):
            x, _, _, tip = numbers_of(stem.attrib["d"])
            taken += [
                (x - SPACE / 2, tip + SPACE / 2),
                (x + SPACE / 2, tip - SPACE / 2),
            ]  # its beams or flags
        for text, (_, x, y, _) in zip(texts, heads, strict=False):
            if len(heads) > 1:
                x, y = left - 0.7 * SPACE, y + 0.55 * SPACE
            else:
                x, y = x + 0.5 * SPACE, y + SPACE * (2 if float(text.attrib["y"]) > y else -0.85)
            if all(abs(x - a) > SPACE or abs(y - 0.55 * SPACE - b) > SPACE for a, b in taken):
                text.attrib.update({"x": str(round(x)), "y": str(round(y))})


def centre_wholes(page: Element) -> None:
    """Those that have their staff's bar to themselves, and no tie, slur or syllable to leave behind."""
    joined = {g.get(end, "").lstrip("#") for g in page.iter("{*}g") for end in ("data-startid", "data-endid")}
    for staff in page.iterfind(".//{*}g[@class='staff']"):
        events = [event for layer in children(staff, "layer") for event in layer]
        line = staff.find("{*}path")
        if len(events) != 1 or line is None or not (heads := events[0].findall(HEADS)):
            continue
        parts = list(events[0].iter())
        if any(part.get("id") in joined or str(part.tag).endswith(("path", "text")) for part in parts):
            continue
        shift = (numbers_of(line.attrib["d"])[2] - placing(heads[0])[1]) / 2 - 1.5 * SPACE
        ledgers = [path for group in staff if "ledgerLines" in group.get("class", "") for path in group]
        for part in [*parts, *ledgers] if shift > 0 else ():
            move(part, shift)
