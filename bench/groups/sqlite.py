"""The targets for SQLite.

The baseline is the sqlite3 shell, which imports our own CSV tables, in nanoseconds, into the same schema. It gets what
our writer has: its pages and cache, one transaction, no journal, no syncing, and indexes built after the rows. Both
times include the indexes, and both sides store the same rows, so the ratio of times is that of rows per second.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.context import THREADS, Bench
from bench.measure import OUTPUT, BenchError, Command, run
from bench.report import Row, memory_row, speed_row

MOST_MIB = 64
SETTINGS = ("page_size = 8192", "cache_size = 1024", "journal_mode = OFF", "synchronous = OFF")


def convert(bench: Bench, trace: Path, threads: int) -> Command:
    return bench.tracemill("convert", trace, threads, "--to", "sqlite", "-o", OUTPUT)


def ask(database: Path, sql: str) -> list[str]:
    return run(["sqlite3", database, sql]).splitlines()


def importing(database: Path, tables: Path) -> tuple[list[str], list[str]]:
    """The shell's commands that load the tables into a schema like the database's, and those that index them."""
    schema = "SELECT sql FROM sqlite_master WHERE type = '{}'"
    imports = [f'.import --csv --skip 1 "{part}" {part.parent.name}' for part in sorted(tables.glob("*/*.csv"))]
    return [
        *(f"PRAGMA {setting}" for setting in SETTINGS),
        "BEGIN",
        *ask(database, schema.format("table")),
        *imports,
    ], ask(database, schema.format("index"))


def agreed_rows(ours: Path, theirs: Path) -> int:
    names = ask(ours, "SELECT name FROM sqlite_master WHERE type = 'table'")
    counts = "; ".join(f"SELECT count(*) FROM {name}" for name in names)
    if ask(ours, counts) != ask(theirs, counts):
        raise BenchError(f"{ours} and {theirs} do not have the same numbers of rows")
    return sum(map(int, ask(ours, counts)))


def standard(bench: Bench) -> Iterator[Row]:
    """The whole conversion, decoding included, beside the import."""
    trace = bench.traces.synthetic("standard")
    folder = bench.meter.scratch / "sqlite"
    ours, theirs, tables = folder / "ours.db", folder / "theirs.db", folder / "tables"
    run(bench.tracemill("convert", trace, 2, "-o", str(ours)))
    run(bench.tracemill("convert", trace, 2, "-o", str(tables), "--to", "csv", "--time-unit", "ns"))
    load, index = importing(ours, tables)
    run(["sqlite3", "-bail", theirs, *load, "COMMIT"])
    rows = agreed_rows(ours, theirs)
    ours.unlink()
    theirs.unlink()
    shell: Command = ["sqlite3", "-bail", OUTPUT, *load, *index, "COMMIT"]
    imported, *converted = bench.meter.race(shell, *(convert(bench, trace, threads) for threads in THREADS))
    for label, timing in zip(THREADS.values(), converted, strict=True):
        yield speed_row(f"SQLite, {rows:,} rows and indexes, {label}, over `sqlite3 .import`", timing, imported, 2)
    shutil.rmtree(folder)


def memory(bench: Bench) -> Iterator[Row]:
    """Peak memory on two threads. The long trace's database takes 13 GB of the scratch file system."""
    for name in ("standard", "long"):
        peak = bench.meter.peak_mib(convert(bench, bench.traces.synthetic(name), 2))
        yield memory_row(f"SQLite, {name} trace, 2 threads", peak, MOST_MIB)


SECTIONS = {"standard": standard, "memory": memory}
