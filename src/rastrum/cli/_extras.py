"""Which extra to install for a library that a command lacks."""

import re
from importlib.metadata import requires

# The base install runs all other commands.
COMMANDS_OF_EXTRA = {
    "corpus": ("build", "fetch", "ingest", "inspect", "pair", "publish", "starter", "tokenizer"),
    "evaluate": ("assess", "evaluate", "testset", "tune"),
    "train": ("export", "lettering", "train"),
    "tower": (),
    "detector": ("detector",),
    "annotate": ("annotate",),
    "ask": ("ask", "baseline", "questions"),
    "pipeline": ("ablate", "jazz", "quartets"),
}
_REQUIREMENT = re.compile(r"([\w.-]+).*extra == .([\w-]+)")


def extra_with(module: str, command: str) -> str | None:
    """The command's own extra, unless only another has the module: a checkpoint needs PyTorch in any command."""
    library = module.replace("_", "-")
    declared = (found.groups() for line in requires("rastrum") or () if (found := _REQUIREMENT.match(line)))
    having = {extra for name, extra in declared if name in (library, f"{library}-opencv-headless")}
    own_first = sorted(COMMANDS_OF_EXTRA, key=lambda extra: command not in COMMANDS_OF_EXTRA[extra])
    return next((extra for extra in own_first if extra in having), None)
