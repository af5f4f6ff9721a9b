"""The `pair` section of params.yaml."""

from pathlib import Path

from rastrum.corpus.build_params import BuildParams, Share
from rastrum.corpus.schema import Split
from rastrum.params import Params
from rastrum.scans.ossq import Kind

_BUILD = BuildParams()


class PairParams(Params):
    # Patterns for the names of scans, as in a shell. The whole work goes with a scan, and test comes first.
    test: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    # Of all other scans. Without it they are dealt out as `build` does, so a work has one split in both.
    split: Split | None = None
    validation_share: Share = _BUILD.validation_share
    test_share: Share = _BUILD.test_share
    split_seed: int = _BUILD.split_seed

    # A recogniser, or `shipped`, that labels the scans with no score. They are only ever trained on.
    model_labels: Path | None = None

    licence: str = ""
    credit: str = ""
    encodings: tuple[str, ...] = ()  # further labels, as in `build.rows`
    ossq_pictures: Kind = "scanned"
