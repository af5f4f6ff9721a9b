"""The `build` section of params.yaml."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, JsonValue, StringConstraints, model_validator

from rastrum.corpus.rows import RowParams
from rastrum.params import Params

Share = Annotated[float, Field(ge=0, le=1)]
# A source's name is also a folder of the cache.
SourceName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class SourceLimits(Params):
    file_mb: int = Field(64, ge=1)
    archive_gb: FiniteFloat = Field(16, gt=0)  # unpacked
    archive_members: int = Field(1_000_000, ge=1)
    parse_seconds: FiniteFloat = Field(300, gt=0)


class Source(Params):
    """A collection of scores, and its share of the corpus."""

    path: str  # a file, folder, archive or PDMX release; local, or an fsspec URL
    weight: FiniteFloat = Field(1, ge=0, le=100)  # 2 engraves each score twice as often, 0.1 a tenth of them
    styles: str | None = None  # a recipe of its own, in place of the build's
    licence: str = ""
    credit: str = ""
    held_out: bool = False  # a benchmark: not engraved, and the works that it holds or lists go to test
    pdmx_subsets: tuple[str, ...] = ("no_license_conflict", "all_valid", "deduplicated")
    limits: SourceLimits = SourceLimits()


class BuildParams(Params):
    """All the settings of a build. docs/corpus.md explains them."""

    sources: dict[SourceName, Source] = Field(default_factory=dict)
    styles: str = "varied"  # a recipe file, or the name of a shipped one
    variations: str = "varied"
    variants: int = Field(1, ge=1, le=1000)
    seed: int = 0
    validation_share: Share = 0.1
    test_share: Share = 0.1
    split_seed: int = 28323  # with it, each split of the starter corpus has every main kind of music
    density_power: float = Field(0, ge=0, le=4)
    error_budget: Share = 0.25
    sample_pages: int = Field(2000, ge=0)  # about this many whole pages at most, for the detector
    shard_notes: int | None = Field(None, ge=1)  # by default it grows with the corpus
    rows: RowParams = RowParams()
    workers: int | None = Field(None, ge=1)  # by default, one a core
    runner: dict[str, JsonValue] = Field(default_factory=dict)  # Beam pipeline options

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.validation_share + self.test_share > 1:
            raise ValueError("validation_share and test_share add up to more than 1")
        return self

    def public(self) -> dict[str, Any]:
        """The parameters that decide the rows. Local paths and cluster addresses stay out of a published corpus."""
        values = self.model_dump(mode="json", exclude={"workers", "runner"})
        for name, source in values["sources"].items():
            source |= {"path": name, "styles": source["styles"] and PurePosixPath(source["styles"]).stem}
        return values | {recipe: PurePosixPath(values[recipe]).stem for recipe in ("styles", "variations")}


def with_sources(params: BuildParams, paths: Sequence[str], held_out: Sequence[str] = ()) -> BuildParams:
    """`params` with any `paths` in place of its sources, and with `held_out` added to its held-out ones."""
    sources = {name: source for name, source in params.sources.items() if source.held_out or not paths}
    for path, is_held_out in [*((path, False) for path in paths), *((path, True) for path in held_out)]:
        last = PurePosixPath(posixpath.normpath(Path(path).absolute())).name
        stem = re.sub(r"[^\w.-]", "_", last).lstrip(".-") or "scores"
        name, number = stem, 1
        while name in sources:
            number += 1
            name = f"{stem}-{number}"
        sources[name] = Source(path=path, held_out=is_held_out)
    return params.model_copy(update={"sources": sources})
