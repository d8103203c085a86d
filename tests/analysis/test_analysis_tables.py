"""The tables of waits and delay costs hold what the JSON does."""

import sqlite3
from contextlib import closing

import pyarrow.parquet as pq

from support.parallel_runs import RandomRun, analyze
from support.program import run


def test_the_tables_agree_with_the_json(tmp_path):
    anchor = RandomRun(0).save(tmp_path / "trace")
    report = analyze(anchor)
    run("convert", anchor, "--to", "parquet", "--with-waits", "-o", tmp_path / "out")
    run("convert", anchor, "--with-waits", "-o", tmp_path / "out.sqlite")
    assert pq.read_table(tmp_path / "out/waits").num_rows == sum(waits["count"] for waits in report["waits"].values())
    with closing(sqlite3.connect(tmp_path / "out.sqlite")) as database:
        waited = dict(database.execute("SELECT state, sum(duration) FROM waits GROUP BY state"))
        costs = list(database.execute("SELECT call_path, short_term, long_term FROM delay_costs"))
    assert waited == {state: waits["total_ns"] for state, waits in report["waits"].items() if waits["count"]}
    assert costs == [
        (";".join(cost["call_path"]), cost["short_term_ns"], cost["long_term_ns"]) for cost in report["delay_costs"]
    ]
