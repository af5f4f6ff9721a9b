"""Rows to one Parquet file, a row group at a time."""

from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rastrum.corpus.schema import Row
from rastrum.corpus.storage import Folder

ROW_GROUP = 100  # what a reader must hold at once, and what the Hugging Face viewer advises for pictures


class ShardWriter(ExitStack):
    """A Parquet file that comes to exist with its first row, since `datasets` cannot open an empty one."""

    def __init__(self, folder: Folder, name: str, schema: Any, group: int) -> None:
        super().__init__()
        self.name = name
        self.count = 0
        self._folder, self._schema, self._group = folder, schema, group
        self._waiting: list[Row] = []
        self._parquet: Any = None

    def add(self, rows: list[Row]) -> None:
        if rows and self._parquet is None:
            file = self.enter_context(self._folder.writing(self.name))
            self._parquet = self.enter_context(pq.ParquetWriter(file, self._schema, compression="zstd"))
            self.push(lambda failure, *_: None if failure else self._flush(1))
        self.count += len(rows)
        self._waiting += rows
        self._flush(self._group)

    def describe(self, split: str) -> dict[str, object]:
        size = self._folder.system.size(self._folder.path(self.name))
        return {"split": split, "rows": self.count, "bytes": size, "sha256": self._folder.sha256(self.name)}

    def _flush(self, least: int) -> None:
        while len(self._waiting) >= least:
            self._parquet.write_table(pa.Table.from_pylist(self._waiting[: self._group], self._schema))
            del self._waiting[: self._group]
