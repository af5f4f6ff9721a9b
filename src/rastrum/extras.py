"""What each of Rastrum's extras installs."""

import re

_REQUIREMENT = re.compile(r"([\w.-]+).*extra == .([\w-]+)")


def requirements() -> list[tuple[str, str]]:
    """Each optional library, with an extra that brings it."""
    from importlib.metadata import requires  # slow to import

    return [(found[1], found[2]) for line in requires("rastrum") or () if (found := _REQUIREMENT.match(line))]
