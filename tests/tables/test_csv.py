"""CSV holds the same values as Parquet, in RFC 4180 form."""

import re

import pyarrow as pa
import pyarrow.csv
import pytest

from support import byte_writer, long_traces, samples, schemas
from support.builder import Builder
from support.compare import assert_same
from support.output import TABLES_WITH_IDS

TRACES = {
    "application": lambda: samples.application(resolution=2_095_197_216, offset=2500),
    "awkward names": samples.awkward_names,
    "extreme values": samples.extreme_values,
    "every record": samples.every_record,
}


def parse(column, text):
    if text is None or column.type == "text":
        return text
    if column.type == "real":
        return float(text)
    assert re.fullmatch(r"-?(0|[1-9]\d*)" + (r"\.\d{9}" if column.type == "time" else ""), text), column
    return int(text.replace(".", ""))


@pytest.mark.parametrize("name", TRACES)
def test_csv_equals_parquet(fresh, convert, name):
    anchor = byte_writer.write(TRACES[name](), fresh())
    csv, parquet = convert(anchor, "--with-ids", to="csv"), convert(anchor, "--with-ids")
    for table in TABLES_WITH_IDS:
        columns, (header, rows) = schemas.columns(table, with_ids=True), csv.csv(table)
        assert list(header) == [column.name for column in columns]
        values = [tuple(parse(*pair) for pair in zip(columns, row, strict=True)) for row in rows]
        assert_same(list(map(repr, values)), list(map(repr, parquet.rows(table))))


def test_only_text_that_needs_quotes_gets_them(convert):
    trace = Builder()
    trace.location("main thread", "a,b").enter(0, 'say "hi"').call(1, 1_500_000_001, "two\nlines")
    tables = convert(trace, to="csv")
    assert (tables.folder / "calls" / "part-00000.csv").read_bytes() == (
        b"location,group,thread,depth,name,start_time,end_time,duration,exclusive\n"
        b'0,"a,b",main thread,2,"two\nlines",0.000000001,1.500000001,1.500000000,1.500000000\n'
        b'0,"a,b",main thread,1,"say ""hi""",0.000000000,,,\n'
    )
    assert [part.read_bytes() for part in tables.parts("messages")] == [
        b"location,time,direction,peer,communicator,tag,bytes\n"
    ]


def test_numbers_of_every_length(convert):
    numbers = sorted({max(10**power + step, 0) for power in range(19) for step in (-1, 0, 1)})
    trace = Builder()
    timeline, metric = trace.location(), trace.metric("up", "down")
    for number in numbers:
        timeline.sample(number, metric, number, -number)
    _, rows = convert(trace, to="csv").csv("metrics")
    wanted = [(f"{n // 10**9}.{n % 10**9:09}", str(value)) for n in numbers for value in (n, -n)]
    assert [row[4:6] for row in rows] == wanted


def test_a_long_table(fresh, convert):
    anchor, _ = long_traces.repeated(fresh(), locations=30, events=40_000)
    parquet = convert(anchor).table("calls")
    options = pyarrow.csv.ConvertOptions(column_types=parquet.schema)
    parts = convert(anchor, "--time-unit", "ns", to="csv").parts("calls")
    assert [part.name for part in parts] == [f"part-{index:05}.csv" for index in range(len(parts))]
    csv = pa.concat_tables(pyarrow.csv.read_csv(part, convert_options=options) for part in parts)
    assert csv.cast(parquet.schema).equals(parquet)


def test_names_of_every_length(convert):
    """Cells are copied in fixed sizes, and a block of very long ones is made with fewer rows."""
    names = ["n" * size for size in range(1, 140)] + [letter * 100_000 for letter in "ab"] * 10
    trace = Builder()
    timeline = trace.location("t" * 70, "g")
    for time, name in enumerate(names):
        timeline.call(time, time + 1, name)
    lines = (convert(trace, "--time-unit", "ns", to="csv").folder / "calls" / "part-00000.csv").read_text().splitlines()
    assert lines[1:] == [f"0,g,{'t' * 70},1,{name},{time},{time + 1},1,1" for time, name in enumerate(names)]
