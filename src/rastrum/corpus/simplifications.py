"""What a build leaves out of the scores that it accepts, or makes simpler, counted by step and kind."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

# By step: `reading` the file, editing it for `printing`, and `engraving` it. Then by kind.
Simplified = Mapping[str, Mapping[str, int]]

STEPS = ("reading", "printing", "engraving")
_KINDS_LISTED = 40
_PLACE = re.compile(r"^(?:(?:system|part|bar|line|staff) \d+(?:, voice .*?)?[,:] )+")
_TIMES = re.compile(r"(.*) \((\d+)\)")
_PARTICULARS = re.compile(r"""(?<!\w)(?:'.*'|".*"|\d+(?!\w))|!.*!|\(.*\)""")


def repair_kinds(repairs: Iterable[str]) -> Counter[str]:
    """A reader's `repairs` by their wording, without places, numbers and quotations."""
    kinds: Counter[str] = Counter()
    for repair in repairs:
        what, times = counted.groups() if (counted := _TIMES.fullmatch(repair)) else (repair, 1)
        kinds[_PARTICULARS.sub("…", _PLACE.sub("", what))[:100]] += int(times)
    return kinds


def count_simplified(engravings: Iterable[Simplified]) -> dict[str, list[dict[str, Any]]]:
    """For each step, its commonest kinds with their `times` and `engravings`. The rarest are taken together."""
    engravings = list(engravings)
    counts = {}
    for step in STEPS:
        own = [engraving[step] for engraving in engravings if engraving.get(step)]
        listed = dict(Counter(kind for kinds in own for kind in kinds).most_common(_KINDS_LISTED))
        counts[step] = [
            {"kind": kind, "times": sum(kinds.get(kind, 0) for kinds in own), "engravings": having}
            for kind, having in listed.items()
        ]
        others = (sum(times for kind, times in kinds.items() if kind not in listed) for kinds in own)
        if rest := list(filter(None, others)):
            counts[step].append({"kind": "other kinds", "times": sum(rest), "engravings": len(rest)})
    return counts
