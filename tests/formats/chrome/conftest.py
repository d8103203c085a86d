import sqlite3
from contextlib import closing

import pytest

from support.program import run


@pytest.fixture
def tables(fresh):
    """Converts a trace to SQLite, and gives a function that queries it. Its `warnings` are those of the conversion."""

    def tables(trace, *arguments):
        database = fresh()
        result = run("convert", trace, "--to", "sqlite", "--with-ids", "-o", database, *arguments)

        def query(sql):
            with closing(sqlite3.connect(database)) as connection:
                return connection.execute(sql).fetchall()

        query.warnings = result.warnings
        return query

    return tables
