"""MusicXML to ABC and back: what it changes and how long it takes, beside xml2abc and abc2xml.

    python benchmarks/round_trip.py FOLDER... [--scores 20] [--bars 24] [--seed 0]

Whole scores are converted. musicdiff is too slow for them, so it scores one seeded stretch of each.
"""

import argparse
import contextlib
import copy
import io
import random
import re
import time
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from xml.etree import ElementTree

from converter21.abc import abc2xml, xml2abc
from lxml import etree

from rastrum.evaluation.omr_ned import compare_pairs, pooled
from rastrum.notation.abc.reader import read_abc
from rastrum.notation.abc.writer import write_abc
from rastrum.notation.musicxml.document import Element, parse_document
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.printed import make_printed


def ours(xml: bytes, printed: bool = False) -> bytes:
    score = read_musicxml(xml).score
    if printed:
        make_printed(score)
    return write_musicxml(read_abc(write_abc(score)).score)


def theirs(xml: bytes) -> bytes:
    with contextlib.redirect_stderr(io.StringIO()):
        abc, _ = xml2abc.vertaal(xml, ped=1)
        root = abc2xml.getXmlDocs(abc)[0]
    if root.find("part/measure") is None:
        raise ValueError("an empty score")  # how these converters give up
    return ElementTree.tostring(root)


def visible(xml: bytes) -> bytes:
    """The file without what it hides. This edits the XML, so that none of the code under test is involved."""
    root = etree.fromstring(xml)
    for hidden in root.xpath("//notations[@print-object='no']/*[not(self::tuplet or self::tied)]"):
        hidden.getparent().remove(hidden)
    for part in root.xpath("part[not(.//staff-details[@print-object='yes'])]"):
        staves = int(part.findtext("measure/attributes/staves") or 1)
        if len(part.xpath("measure[1]/attributes/staff-details[@print-object='no']")) == staves:
            (declaration,) = root.xpath("part-list/score-part[@id=$id]", id=part.get("id"))
            declaration.getparent().remove(declaration)
            root.remove(part)
    for part in root.xpath("part[.//ending[@print-object='no']]"):
        etree.strip_elements(part, "ending")
    # music21 transposes a part by the instrument that plays it back.
    etree.strip_elements(root, "midi-instrument", "score-instrument", "transpose", "concert-score")
    for name in root.xpath("//part-name[@print-object='no'] | //part-abbreviation[@print-object='no']"):
        name.text = ""
    for group in root.xpath("//part-group[@type='start']"):
        # The same brace twice around the same part is seen once.
        twin = group.getprevious()
        if twin is not None and twin.get("type") == "start" and len(root.findall("part")) == 1:
            group.getparent().remove(group)
    for head in root.xpath("//notehead[text()='none']"):
        head.text = "normal"
    for other in root.xpath("//direction//other-dynamics"):
        # musicdiff reads every one of these as the same sign, whatever it prints.
        text = other.text or ""
        kind = other.getparent().getparent()
        other.getparent().remove(other)
        if re.search(r"[^\W\d]{2}", text):
            words = etree.Element("direction-type")
            etree.SubElement(words, "words").text = re.sub("[\ue000-\uf8ff]", "", text)
            kind.addnext(words)
    return etree.tostring(root)


def stretch(xml: bytes, bars: range) -> bytes:
    """These bars alone, opening with the clefs, key and metre that are in force."""
    root = etree.fromstring(xml)
    for part in root.iterfind("part"):
        measures = part.findall("measure")
        in_force: dict[tuple[str, str | None], Element] = {}
        for measure in measures[: bars.start]:
            in_force |= {
                (str(e.tag), e.get("number") if e.tag == "clef" else ""): e
                for e in measure.iterfind("attributes/*")
            }
        for measure in measures[: bars.start] + measures[bars.stop :]:
            part.remove(measure)
        if in_force and len(part):
            restated = {
                (e.tag, e.get("number") if e.tag == "clef" else "")
                for e in part[0].xpath("attributes[not(preceding-sibling::note)]/*")
            }
            opening = etree.Element("attributes")
            carried = ("divisions", "key", "time", "staves", "clef", "transpose")
            opening.extend(
                copy.copy(e) for key, e in in_force.items() if key[0] in carried and key not in restated
            )
            part[0].insert(0, opening)
    return etree.tostring(root)


def timed(convert: Callable[[bytes], bytes], sources: list[bytes]) -> tuple[list[bytes | None], list[float]]:
    results: list[bytes | None] = []
    seconds = []
    for xml in sources:
        start = time.process_time()
        try:
            results.append(convert(xml))
        except Exception:
            results.append(None)  # counts as wholly wrong
        seconds.append(time.process_time() - start)
    return results, seconds


def ned(results: list[bytes | None], truths: list[bytes], windows: list[range]) -> str:
    triples = zip(results, truths, windows, strict=True)
    pairs = [(result and stretch(result, bars), stretch(truth, bars)) for result, truth, bars in triples]
    return f"{pooled(compare_pairs(pairs, seconds=300)):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--scores", type=int, default=20, help="from each folder")
    parser.add_argument("--bars", type=int, default=24, help="scored in each score")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ours-only", action="store_true", help="skip the other converters")
    options = parser.parse_args()
    print("folder | route | NED to the original | NED to its visible content | failed | CPU s")
    for folder in options.folders:
        rng = random.Random(options.seed)
        paths = sorted(path for path in folder.rglob("*") if path.suffix in (".mxl", ".musicxml"))
        roots = [
            parse_document(p.read_bytes(), p.name) for p in rng.sample(paths, min(options.scores, len(paths)))
        ]
        starts = [
            rng.randint(0, max(0, len(root.findall("part[1]/measure")) - options.bars)) for root in roots
        ]
        windows = [range(start, start + options.bars) for start in starts]
        originals = [etree.tostring(root) for root in roots]
        routes = {"Rastrum": timed(ours, originals)}
        if not options.ours_only:
            routes["xml2abc + abc2xml"] = timed(theirs, originals)
        printed, _ = timed(lambda xml: ours(xml, printed=True), originals)
        to_visible = {"Rastrum": ned(printed, list(map(visible, originals)), windows)}
        # A converter that gives up early would seem fast, so only scores that all convert are timed.
        in_all = [all(results) for results in zip(*(results for results, _ in routes.values()), strict=True)]
        for route, (results, seconds) in routes.items():
            figures = [ned(results, originals, windows), to_visible.get(route, ""), results.count(None)]
            print(
                folder.name, route, *figures, f"{sum(compress(seconds, in_all)):.1f}", sep=" | ", flush=True
            )


if __name__ == "__main__":
    main()
