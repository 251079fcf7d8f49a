"""Reading a small table in a test, with no database."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

from workflows.sources.tables.corrections import MAIN
from workflows.sources.tables.reader import read_tables
from workflows.sources.tables.schema import Correction, ReadTable


@dataclass
class Read:
    table: ReadTable
    rows: list

    @property
    def header(self):
        return [column.name for column in self.table.columns]

    @property
    def warnings(self):
        return [str(note) for note in self.table.notes]

    @property
    def doubts(self):
        return [note.code for note in self.table.notes if note.level != "info"]

    @property
    def left_out(self):
        return [row.line for row in self.table.left_out if not row.kept]


def read(content, **correction):
    """The file's main table."""
    with tempfile.TemporaryDirectory() as name:
        (path := Path(name) / "original").write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_tables(path, "file.csv", Path(name), corrections={MAIN: Correction(**correction)})[0]
        return Read(table, [list(row) for row in duckdb.execute("FROM read_parquet(?)", [str(table.path)]).fetchall()])


def column(name, values, separator="\t"):
    table = read("\n".join(separator.join(row) for row in [("label", name), *(("a", value) for value in values)]))
    return [row[1] for row in table.rows], " ".join(table.warnings)
