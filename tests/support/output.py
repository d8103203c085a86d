"""Converts a trace to tables and reads them back."""

import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .program import Result, run

EVENT_TABLES = ("calls", "metrics", "messages", "collectives", "transfers", "io")
TABLES = (*EVENT_TABLES, "locations", "regions", "metric_definitions")
TABLES_WITH_IDS = (*TABLES, "attributes")

_CSV_FIELD = re.compile(r'(?:"((?:[^"]|"")*)"|([^",\r\n]*))([,\n])')


@dataclass
class Output:
    folder: Path
    result: Result

    def parts(self, name):
        return sorted((self.folder / name).iterdir())

    def table(self, name):
        return pa.concat_tables(read_parquet(part) for part in self.parts(name))

    def rows(self, name, columns=None):
        """Tuples of all the columns, or of those named in a string."""
        table = self.table(name)
        return rows_of(table.select(columns.split()) if columns else table)

    def column(self, name, column):
        return self.table(name)[column].to_pylist()

    def csv(self, name):
        """The header and the rows of a CSV table, whose parts must all have that header."""
        parts = [parse_csv(part.read_bytes()) for part in self.parts(name)]
        assert all(part[0] == parts[0][0] for part in parts)
        return parts[0][0], [row for part in parts for row in part[1:]]


def convert(trace, folder, *arguments, to="parquet", **options):
    return Output(folder, run("convert", trace, "-o", folder, "--to", to, *arguments, **options))


def read_parquet(path):
    with open(path, "rb") as file:
        return pq.ParquetFile(file).read(use_threads=False)


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def parse_csv(data):
    """Strict RFC 4180 with LF line ends. An empty field without quotes is None."""
    text, rows, row, position = data.decode(), [], [], 0
    while position < len(text):
        match = _CSV_FIELD.match(text, position)
        assert match, f"malformed CSV: {text[position : position + 80]!r}"
        quoted, bare, separator = match.groups()
        row.append((bare or None) if quoted is None else quoted.replace('""', '"'))
        if separator == "\n":
            rows.append(tuple(row))
            row = []
        position = match.end()
    assert not row, "the last line has no end"
    return rows
