"""as otf2sqlite."""

import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support import needs, tools
from support.builder import Builder
from support.databases import query
from support.enums import Type
from support.paths import snapshot
from support.program import run

OPS = [(1010, "ops", 3, 100, None), (1010, "ops", 3, 100, None), (1010, "ops", 7, -5, None), (1020, "ops", 3, 7, None)]
HEAT = [(1005, "heat, 'C'", 7, None, 308.0), (1030, "heat, 'C'", 3, None, 0.5)]


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    trace = Builder(resolution=1000, offset=1000)
    ops, again = trace.metric("other", "ops", unit="#"), trace.metric("ops", value_type=Type.INT64, unit="#")
    heat, many = trace.metric("heat, 'C'", value_type=Type.DOUBLE, unit="K"), trace.metric(*["many"] * 100)
    first, second = trace.location(id=3), trace.location(id=7)
    first.sample(1010, ops, 1, 100).sample(1010, ops, 2, 100).sample(1020, ops, 2**63, 7).sample(1030, heat, 0.5)
    second.sample(1005, heat, 308.0).sample(1010, again, -5)
    for time in range(2000, 2030):
        second.sample(time, many, *range(100))
    return trace.write(tmp_path_factory.mktemp("trace"))


@pytest.fixture
def store(anchor, place):
    return lambda *flags, **options: run(
        "as", "otf2sqlite", f"--otf={anchor}", "--db", place / "a.db", *flags, **options
    )


def rows(place, table="vampirtrace"):
    return query(place / "a.db", f"SELECT * FROM {table}")


def test_every_sample_is_kept_in_the_column_of_its_type(store, place):
    result = store("--counter", "ops", "--buffer_size=1024")
    assert (rows(place), result.stdout, result.warnings) == (OPS, b"", [])
    assert "ticksPerSecond: 1000\n" in result.stderr
    assert query(place / "a.db", "SELECT name, type FROM pragma_table_info('vampirtrace')") == [
        ("TIME", "INT8"),
        ("COUNTER_NAME", "TEXT"),
        ("PROCESS", "INT"),
        ("INT_VALUE", "INT8"),
        ("DOUBLE_VALUE", "REAL"),
    ]
    store("-counter=heat, 'C'")
    assert rows(place) == OPS + HEAT


def test_a_huge_value_is_a_real(store, place):
    assert "2^63" in store("--counter=other").warnings[0]
    assert [row[3:] for row in rows(place)] == [(1, None), (2, None), (None, 2.0**63)]


def test_a_second_run_adds_only_what_is_new(store, place):
    store("--counter=ops", "--min_time=1020")
    assert "added 3 samples" in store("--counter=ops").stderr
    assert "added 0 samples" in store("--counter=ops").stderr
    assert rows(place) == OPS[3:] + OPS[:3]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--min_time=1011", OPS[3:]),
        ("--max_time=1020", OPS[:3]),
        ("--min_time 1010 --max_time 1021", OPS),
        ("--max_time -1", OPS),
        ("--max_time=0", []),
    ],
)
def test_the_window_is_in_raw_ticks_and_open_at_its_end(store, place, flags, expected):
    store("--counter=ops", *flags.split())
    assert rows(place) == expected


def test_the_name_of_the_table_stays_text(store, place):
    for _ in range(2):
        store("--counter=ops", "--table", """a"; DROP TABLE 'b' %s""")
    assert rows(place, '''"a""; DROP TABLE 'b' %s"''') == OPS


@pytest.mark.parametrize(("flags", "words"), [(["--counter=OPS"], ["OPS", "ops"]), ([], ["without --counter"])])
def test_no_counter_gives_a_warning_and_an_empty_table(store, place, flags, words):
    (warning,) = store(*flags).warnings
    assert all(word in warning for word in words) and rows(place) == []


def test_listing_needs_no_database(anchor, place):
    def listed(flag):
        return re.findall("Found (.*)", run("as", "otf2sqlite", "--otf", anchor, flag, cwd=place).stderr)

    assert listed("--list_counters")[2:4] == ["int counter ops in unit #", "double counter heat, 'C' in unit K"]
    assert listed("--list_counters=true") == listed("--list_counters")
    assert listed("--list_counters=false") == listed("--nolist_counters") == []
    assert snapshot(place) == {}


def test_a_table_of_the_original_is_refused(store, place):
    with closing(sqlite3.connect(place / "a.db")) as database:
        database.execute("CREATE TABLE vampirtrace (TIME INT8 PRIMARY KEY NOT NULL, COUNTER_NAME TEXT)")
    before = snapshot(place)
    assert "would lose samples" in store("--counter=ops", status=1).errors[0]
    assert snapshot(place) == before
    store("--counter=ops", "--table=new")
    assert rows(place, "new") == OPS


def test_a_full_disk_leaves_the_database_as_it_was(store, place):
    store("--counter=ops")
    before = snapshot(place)
    assert "cannot add to it" in store("--counter=many", file_size=60_000, status=1).errors[0]
    assert snapshot(place) == before


@pytest.mark.parametrize("flags", ["", "--otf=a --table=", "--otf=a --min_time=soon", "--otf=a --list_counters=maybe"])
def test_wrong_usage(flags):
    assert run("as", "otf2sqlite", *flags.split(), status=2).errors


def otf1_sample(stem):
    folder, name = stem.split("/")
    return needs.shared("traces/otf1", folder) / name


@pytest.mark.parametrize(
    ("stem", "name", "count"),
    [("hello/hello_world", "my counter", 16), ("philosophers/philosophers", "counter-name", 55)],
)
def test_otf1_samples_are_those_that_otfprint_shows(place, stem, name, count):
    shown = subprocess.check_output([tools.required("otfprint"), "--nodef", otf1_sample(stem)], text=True)
    samples = re.findall(r"(\d+) Counter: process (\d+), counter \d+, value (\d+)", shown)
    run("as", "otf2sqlite", "--otf", otf1_sample(stem), "--db", place / "a.db", "--counter", name)
    assert len(samples) == count
    assert sorted(rows(place)) == sorted((int(t), name, int(p), int(v), None) for t, p, v in samples)


def test_a_real_otf1_trace_loses_no_sample(place):
    run("as", "otf2sqlite", "--otf", otf1_sample("wrf-16/wrf"), "--db", place / "a.db", "--counter=PAPI_FP_OPS")
    counts = "SELECT count(INT_VALUE), count(DOUBLE_VALUE), count(DISTINCT TIME), min(PROCESS), max(PROCESS)"
    assert query(place / "a.db", f"{counts} FROM vampirtrace") == [(544_714, 0, 536_849, 1, 16)]
