"""Hashes that say whether a stored result is still fresh: it is filed under a digest of all that decides it."""

import hashlib
import json
from pathlib import Path


def digest(*values: object) -> str:
    """Sixteen hexadecimal digits that depend on the JSON `values` alone, on any machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def uniform(*values: object) -> float:
    """A number in [0, 1) that depends on the JSON `values` alone."""
    return int(digest(*values)[:13], 16) / 16**13


def file_checksum(path: Path, algorithm: str = "sha256") -> str:
    """The checksum of a file's contents, in hexadecimal digits."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
