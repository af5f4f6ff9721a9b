"""The dataset card, which also tells `datasets` and the Hugging Face Hub where the splits are."""

import io
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from ruamel.yaml import YAML

from rastrum.corpus.schema import SPLITS, Row, open_parquet
from rastrum.corpus.storage import Folder
from rastrum.outputs import sealed

CARD_MARK = "<!-- Written by Rastrum, which replaces this file on every build. -->"

_EXAMPLE_LENGTH = 400  # characters of a label that shows something, and still fits a screen


def render_card(corpus: Folder, manifest: dict[str, Any]) -> bytes:
    """The card of the shards that `manifest` lists in `corpus`."""
    configs = []
    for config, prefix in (("default", "data/"), ("pages", "pages/")):
        # Files are listed one by one, so that no other file in the folder is taken for a shard.
        paths: dict[str, list[str]] = {split: [] for split in SPLITS}
        for name, file in manifest["files"].items():
            if name.startswith(prefix):
                paths[file["split"]].append(name)
        if data_files := [{"split": split, "path": names} for split, names in paths.items() if names]:
            configs.append({"config_name": config, "data_files": data_files})
    front = {"license": "other", "task_categories": ["image-to-text"], "tags": ["music", "omr"]}
    templates = Environment(
        loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {"yaml": _yaml, "text": _text}
    recipe = manifest.get("recipes", {}).get("variations", {})
    recipe = {} if recipe.get("unchanged") == 1 else recipe
    card = templates.get_template("card.md").render(
        manifest,
        front=front | {"configs": configs},
        mark=CARD_MARK,
        offered=[
            key for key, setting in recipe.items() if setting and key not in ("unchanged", "vocabulary")
        ],
        example=_example(corpus, manifest["files"]),
    )
    return sealed(f"{card}\n".encode())


def _example(corpus: Folder, files: dict[str, Any]) -> Row:
    """A row without its picture: if possible a training score's first system, and of a handy length."""
    shards = (name for name in files if name.startswith("data/"))
    shard = min(shards, key=lambda name: SPLITS.index(files[name]["split"]))
    with corpus.open(shard) as file, open_parquet(file) as parquet:
        columns = [name for name in parquet.schema_arrow.names if name != "image"]
        rows: list[Row] = parquet.read_row_group(0, columns, use_threads=False).to_pylist()
    return min(rows, key=lambda row: abs(len(row["abc"]) - _EXAMPLE_LENGTH) + 500 * (not row["heading"]))


def _yaml(value: object) -> str:
    writer, text = YAML(), io.StringIO()
    writer.dump(value, text)
    return text.getvalue().rstrip()


def _text(value: str) -> str:
    """A score's own words, which must not act as Markdown, HTML or a formula."""
    escaped = re.sub(r"([\\`*_\[\]|!#~$])", r"\\\1", " ".join(value.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")
