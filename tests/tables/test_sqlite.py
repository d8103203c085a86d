"""convert --to sqlite. The Parquet tables, which have tests of their own, say what the rows must be."""

import math

import pytest

from support import real_traces, samples, schemas
from support.builder import Builder
from support.databases import query
from support.output import TABLES, TABLES_WITH_IDS
from support.paths import snapshot
from support.program import run


def as_stored(value):
    if isinstance(value, float):
        return None if math.isnan(value) else value
    return value - 2**64 if isinstance(value, int) and value >= 2**63 else value


def check_rows(anchor, database, convert, *arguments, has_samples=False):
    run("convert", anchor, "-o", database, "--to", "sqlite", *arguments)
    tables = TABLES_WITH_IDS if "--with-ids" in arguments else TABLES
    found = {name for (name,) in query(database, "SELECT name FROM sqlite_master WHERE type = 'table'")}
    assert found == set(tables) | ({"metadata"} if "--from" in arguments or has_samples else set())
    parquet = convert(anchor, *arguments)
    for table in tables:
        assert query(database, f"SELECT * FROM {table}") == [tuple(map(as_stored, row)) for row in parquet.rows(table)]
    assert query(database, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("arguments", ["", "--with-ids", "--time-unit s", "--exclude-mpi --from 100ns"])
def test_the_tables_are_those_of_parquet(anchor, fresh, convert, arguments):
    check_rows(anchor, fresh(), convert, *arguments.split())


@pytest.mark.parametrize("sample", [samples.awkward_names, samples.extreme_values, samples.every_record, Builder])
def test_odd_names_and_values(fresh, convert, sample):
    trace = sample()
    if not trace.streams:
        trace.location()
    check_rows(trace.write(fresh()), fresh(), convert, "--with-ids", has_samples=sample is samples.every_record)


@pytest.mark.parametrize("name", ["ping-pong-otf2-papi", "stencil4d-64", "jacobi-xeonphi-tasks"])
def test_real_traces(fresh, convert, name):
    check_rows(real_traces.anchor(name), fresh(), convert, "--with-ids")


@pytest.mark.parametrize(("unit", "with_ids"), [("ns", False), ("s", True)])
def test_columns_are_typed(anchor, tmp_path, unit, with_ids):
    run("convert", anchor, "-o", database := tmp_path / "a.sqlite", "--time-unit", unit, *["--with-ids"] * with_ids)
    types = {"text": "TEXT", "real": "REAL", "time": "REAL" if unit == "s" else "INTEGER"}
    for table in TABLES_WITH_IDS if with_ids else TABLES:
        columns = [(name, types.get(kind, "INTEGER"), null) for name, kind, null in schemas.columns(table, with_ids)]
        assert query(database, 'SELECT name, type, NOT "notnull" FROM pragma_table_info(?)', table) == columns
        for name, kind, _ in columns:
            assert set(query(database, f'SELECT typeof("{name}") FROM {table}')) <= {(kind.lower(),), ("null",)}


def test_usual_questions_use_an_index(anchor, tmp_path):
    run("convert", anchor, "-o", database := tmp_path / "a.db", "--with-ids")
    questions = [
        "calls WHERE name = 'main'",
        "calls c JOIN calls p ON p.call_id = c.parent_id JOIN regions r ON r.region = p.region WHERE c.parent_id = 1",
        "metrics JOIN metric_definitions USING (metric_id, metric_name) WHERE metric_name = 'a'",
        "locations WHERE location = 1",
        *(f"{t} WHERE location = 1 AND start_time > 5" for t in ("calls", "collectives", "transfers", "io")),
        *(f"{t} WHERE location = 1 AND time > 5" for t in ("metrics", "messages", "attributes")),
        *(f"{t} WHERE call_id = 1" for t in ("metrics", "messages", "collectives", "transfers", "io", "attributes")),
    ]
    for question in questions:
        for *_, step in query(database, f"EXPLAIN QUERY PLAN SELECT * FROM {question}"):
            assert step.startswith("SEARCH") and "USING INDEX" in step, question


def test_a_nan_is_counted(tmp_path):
    trace = Builder()
    trace.location().sample(1, trace.metric("a", "b"), math.nan, math.inf)
    (warning,) = run("convert", trace.write(tmp_path / "trace"), "-o", tmp_path / "a.db").warnings
    assert "left out: 1 " in warning and "NaN" in warning
    assert query(tmp_path / "a.db", "SELECT value_real FROM metrics") == [(None,), (math.inf,)]


def test_the_bytes_do_not_depend_on_the_threads(tmp_path):
    trace = Builder()
    metric = trace.metric(*(f"m{i}" for i in range(200)))
    for count in (1400, 3):
        location = trace.location()
        for time in range(count):
            location.sample(time, metric, *[time] * 200)
    anchor = trace.write(tmp_path / "trace")
    for threads in (1, 3):
        run("convert", anchor, "-o", tmp_path / f"{threads}.db", "-j", threads)
    assert (tmp_path / "1.db").read_bytes() == (tmp_path / "3.db").read_bytes()
    assert query(tmp_path / "3.db", "SELECT location, count(*), sum(value_int) FROM metrics GROUP BY 1") == [
        (0, 200 * 1400, 200 * sum(range(1400))),
        (1, 600, 600),
    ]


def test_only_force_replaces_a_database_and_its_journal_goes_too(anchor, place):
    run("convert", anchor, "-o", database := place / "new" / "a.db", "--with-ids")
    (place / "new" / "a.db-journal").write_text("stale")
    before = snapshot(place)
    assert "--force" in run("convert", anchor, "-o", database, status=1).errors[0]
    assert snapshot(place) == before
    run("convert", anchor, "-o", database, "--force")
    assert sorted(snapshot(place)) == ["new", "new/a.db"]
    assert query(database, "SELECT * FROM sqlite_master WHERE name = 'attributes'") == []


def test_other_files_are_never_replaced(anchor, place):
    (place / "a.db").write_text("mine")
    for path, cause in [
        (place / "a.db", "not an SQLite database"),
        (anchor, "this is the input"),
        (place, "in the way"),
    ]:
        assert cause in run("convert", anchor, "-o", path, "--to", "sqlite", "--force", status=1).errors[0]
    assert snapshot(place) == {"a.db": b"mine"}


@pytest.mark.parametrize("name", [":memory:", "file:a/b?mode=memory", "it's %s"])
def test_any_name_is_a_file(anchor, place, name):
    run("convert", anchor, "-o", name, "--to", "sqlite", cwd=place)
    assert query(place / name, "SELECT count(*) FROM locations") == [(2,)]
