"""pyarrow, DuckDB, Polars, fastparquet and pandas read the Parquet files alike."""

import filecmp
import random

import duckdb
import fastparquet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support import byte_writer, expected, long_traces, real_traces, samples, schemas
from support.builder import Builder
from support.compare import assert_same
from support.model import Record
from support.output import TABLES, TABLES_WITH_IDS, rows_of

COMPRESSIONS = ["none", "zstd"]


@pytest.fixture(scope="module")
def database():
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        yield connection


def assert_equal_tables(actual, wanted):
    """Doubles are compared as text, in which a NaN equals itself and -0 is not 0."""
    assert actual.column_names == wanted.column_names
    for name, one, other in zip(actual.column_names, actual.columns, wanted.columns, strict=True):
        as_text = pa.types.is_floating(other.type) or pa.types.is_string(other.type)
        assert one.cast(pa.string()).equals(other.cast(pa.string())) if as_text else one.equals(other), name


def assert_fastparquet_reads(path):
    """pandas has one mark for a null and a NaN, so doubles are compared with NaN for both."""
    table = pq.ParquetFile(path).read()
    with path.open("rb") as file:
        frame = fastparquet.ParquetFile(file).to_pandas()
    assert list(frame.columns) == table.column_names
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type):
            assert np.array_equal(frame[name], column.to_numpy(), equal_nan=True), name
        else:
            assert pa.table({name: frame[name]})[name].cast(column.type).equals(column), name


def assert_files_read_alike(database, paths, table):
    table.validate(full=True)
    assert_equal_tables(pa.table(database.read_parquet(list(map(str, paths)))), table)
    assert_equal_tables(pl.read_parquet(paths, glob=False).to_arrow(), table)
    for path in paths:
        assert_fastparquet_reads(path)


def assert_readers_agree(database, tables, names):
    for name in names:
        assert_files_read_alike(database, list(tables.parts(name)), tables.table(name))


def row_groups(tables, name):
    for part in tables.parts(name):
        with pq.ParquetFile(part) as file:
            for index in range(file.num_row_groups):
                yield file.metadata.row_group(index), file.read_row_group(index)


def assert_true_statistics(tables, name):
    """Integer columns must have their exact range. The range of any other column, if given, must hold its values."""
    for metadata, group in row_groups(tables, name):
        for index, column in enumerate(group.columns):
            statistics = metadata.column(index).statistics
            assert statistics.null_count == column.null_count
            least, greatest = (value.as_py() for value in pc.min_max(column).values())
            if pa.types.is_integer(column.type) and least is not None:
                assert (statistics.min, statistics.max) == (least, greatest), group.column_names[index]
            elif statistics.has_min_max:
                assert statistics.min <= least <= greatest <= statistics.max, group.column_names[index]


@pytest.mark.parametrize("unit", ["ns", "s"])
@pytest.mark.parametrize("with_ids", [False, True])
def test_files_and_schemas(database, convert, unit, with_ids):
    tables = convert(samples.application(), "--time-unit", unit, *(["--with-ids"] if with_ids else []))
    names = TABLES_WITH_IDS if with_ids else TABLES
    assert {path.name for path in tables.folder.iterdir()} == set(names)
    for name in names:
        assert [part.name for part in tables.parts(name)] == ["part-00000.parquet"]
        assert tables.table(name).schema == schemas.arrow_schema(name, with_ids, unit)
        assert len(pd.read_parquet(tables.folder / name)) == tables.table(name).num_rows > 0
        assert_true_statistics(tables, name)
    assert_readers_agree(database, tables, names)


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_empty_tables_keep_their_columns(database, convert, compression):
    trace = Builder()
    trace.location()
    tables = convert(trace, "--with-ids", "--compression", compression)
    for name in set(TABLES_WITH_IDS) - {"locations"}:
        assert len(tables.parts(name)) == 1
        assert tables.table(name).equals(schemas.arrow_schema(name, with_ids=True).empty_table())
        assert pd.read_parquet(tables.folder / name).empty
    assert_readers_agree(database, tables, TABLES_WITH_IDS)


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_awkward_names(database, convert, compression):
    tables = convert(samples.awkward_names(), "--compression", compression)
    names = list(map(samples.readable, samples.AWKWARD_NAMES))
    for table, column in [("calls", "group"), ("calls", "thread"), ("calls", "name"), ("metrics", "metric_name")]:
        assert_same(list(map(samples.readable, tables.column(table, column))), names)
    assert_readers_agree(database, tables, TABLES)
    assert_true_statistics(tables, "calls")


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_extreme_values(database, fresh, convert, compression):
    trace = samples.extreme_values()
    tables = convert(byte_writer.write(trace, fresh()), "--compression", compression)
    assert_same(list(map(repr, tables.rows("metrics"))), list(map(repr, expected.metrics(trace))))
    sends = [record for id in sorted(trace.streams) for _, record in trace.streams[id].events]
    assert_same(tables.column("messages", "bytes"), [r.fields["msg_length"] for r in sends if r.kind == "mpi_send"])
    assert_readers_agree(database, tables, TABLES)
    for name in ("metrics", "messages", "locations"):
        assert_true_statistics(tables, name)


@pytest.mark.parametrize("count", [1, 2, 8, 9, 32, 33, 128, 129, 130, 256, 257, 258, 1025])
def test_row_counts_at_the_edges_of_encoding_blocks(database, convert, count):
    trace = Builder()
    timeline, metric = trace.location(), trace.metric("m")
    for index in range(count):
        time = index**3
        timeline.call(time, time + index % 2, f"f{index}").sample(time + 1, metric, 0.5 if index % 3 else index)
    tables = convert(trace)
    assert_same(tables.rows("calls"), expected.calls(trace))
    assert_same(tables.rows("metrics"), expected.metrics(trace))
    assert_readers_agree(database, tables, ["calls", "metrics", "regions"])


@pytest.mark.parametrize("seed", range(2))
def test_tables_of_meaningless_records(database, convert, seed):
    tables = convert(samples.every_record(seed), "--with-ids")
    assert_readers_agree(database, tables, TABLES_WITH_IDS)
    for name in TABLES_WITH_IDS:
        assert tables.table(name).num_rows > 0


def test_more_names_than_sixteen_bits_can_index(database, fresh, convert):
    trace = Builder()
    trace.location().extend((id, Record(kind, {"region": id})) for id in range(66_000) for kind in ("enter", "leave"))
    tables = convert(byte_writer.write(trace, fresh()))
    assert_same(tables.column("calls", "name"), [f"UnknownRegion {index}" for index in range(66_000)])
    assert_readers_agree(database, tables, ["calls"])


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_many_row_groups(database, fresh, convert, compression):
    locations = 60
    anchor, trace = long_traces.repeated(fresh(), locations, events=40_000)
    tables = convert(anchor, "--compression", compression)
    groups = [metadata for metadata, _ in row_groups(tables, "calls")]
    assert len(groups) > 1
    assert max(group.num_rows for group in groups) <= 2**20
    columns = [groups[0].column(index) for index in range(groups[0].num_columns)]
    assert {column.compression for column in columns} == {"ZSTD" if compression == "zstd" else "UNCOMPRESSED"}
    assert {"RLE_DICTIONARY", "DELTA_BINARY_PACKED"} <= {name for column in columns for name in column.encodings}

    calls, wanted = tables.table("calls"), expected.calls(trace)
    assert_same(rows_of(calls.slice(0, len(wanted))), wanted)
    assert np.array_equal(calls["location"], np.repeat(np.arange(locations), len(wanted)))
    shared = calls.drop_columns(["location", "thread"])
    assert shared.equals(pa.concat_tables([shared.slice(0, len(wanted))] * locations))
    assert_true_statistics(tables, "calls")
    assert_readers_agree(database, tables, ["calls"])


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_differences_of_every_width(database, fresh, convert, compression):
    """Each width fills whole blocks between narrow ones, so pages of differences and plain pages take turns."""
    draw = random.Random(1).getrandbits
    sizes = [draw(bits) for width in [*range(20, 36), 47, 63] for bits in [width] * 520 + [3] * 520]
    trace = Builder()
    fields = {"receiver": 0, "communicator": 0, "msg_tag": 0}
    sends = (Record("mpi_send", {**fields, "msg_length": size}) for size in sizes)
    trace.location().extend(enumerate(sends))
    tables = convert(byte_writer.write(trace, fresh()), "--compression", compression)
    assert_same(tables.column("messages", "bytes"), sizes)
    assert_readers_agree(database, tables, ["messages"])
    assert_true_statistics(tables, "messages")


def test_a_lone_jump_costs_only_a_page_header(database, fresh, convert):
    """Stretches of every length around the edges of blocks lie between jumps and outliers, and some rows are null."""
    sizes = []
    for number, length in enumerate([255, 256, 257, 258, 300, 511, 512, 513, 514, 700, 257]):
        sizes += [(number << 40) + 3 * step for step in range(length)] + [2**60] * (number % 2)
    rows = [row for index, size in enumerate(sizes) for row in ([None, size] if index % 7 == 0 else [size])] + [None]
    trace = Builder()
    fields = {"receiver": 0, "communicator": 0, "msg_tag": 0}
    sends = (Record("mpi_send", {**fields, "msg_length": 2**64 - 1 if size is None else size}) for size in rows)
    trace.location().extend(enumerate(sends))
    tables = convert(byte_writer.write(trace, fresh()))
    assert_same(tables.column("messages", "bytes"), rows)
    assert_readers_agree(database, tables, ["messages"])
    assert_true_statistics(tables, "messages")
    ((metadata, group),) = row_groups(tables, "messages")
    assert metadata.column(group.column_names.index("bytes")).total_compressed_size < len(rows)


@pytest.mark.parametrize("flags", [[], ["--compression", "zstd", "--time-unit", "s"], ["--metrics", "a,c,d"]])
def test_long_runs_of_samples(database, fresh, convert, flags):
    """Each location fills a page. The first two have times that go in the dictionary, and the last changes a type."""
    trace = Builder()
    metric = trace.metric(*"abcde")
    for location, period in enumerate([10**9, 10**9 + 1, 1000, 10**9]):
        timeline = trace.location()
        for step in range(2051):
            total = step + (step // 700 << 40)
            last = 0.5 if location == 3 and step == 2000 else -1 - step
            timeline.sample(period * step, metric, 0.25 * step, 1.0, total, total + 1, last)
    anchor = byte_writer.write(trace, fresh())
    tables = convert(anchor, *flags)
    wanted = [row for row in expected.metrics(trace) if "--metrics" not in flags or row[3] in "acd"]
    if "s" in flags:
        wanted = [(*row[:4], row[4] / 1e9, *row[5:]) for row in wanted]
    assert_same(tables.rows("metrics"), wanted)
    assert_readers_agree(database, tables, ["metrics"])
    assert_true_statistics(tables, "metrics")
    ((metadata, group),) = row_groups(tables, "metrics")
    encodings = metadata.column(group.column_names.index("time")).encodings
    assert "s" in flags or {"RLE_DICTIONARY", "DELTA_BINARY_PACKED"} <= set(encodings)


@pytest.mark.parametrize(
    ("archive", "flags"),
    [
        ("cloverleaf-openacc", ["--with-ids", "--compression", "zstd"]),
        ("partdiff-4x4", ["--with-ids"]),
        ("ping-pong-otf2-papi", ["--time-unit", "s"]),
    ],
)
def test_real_archives(database, convert, archive, flags):
    tables = convert(real_traces.anchor(archive), *flags)
    assert_readers_agree(database, tables, TABLES_WITH_IDS if "--with-ids" in flags else TABLES)
    assert len(set(tables.column("calls", "location"))) > 1


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("archive", ["simple-mi300-example-run", "roco2-power9-metrics"])
def test_real_archives_in_the_threads_layout(database, convert, archive, compression):
    folder = convert(real_traces.anchor(archive), "--layout", "threads", "--compression", compression).folder
    for path in [folder / "Process_metrics.parquet", folder / "Process_Master_thread_callgraph.parquet"]:
        assert_files_read_alike(database, [path], pq.ParquetFile(path).read())


def test_a_second_thread_writes_a_large_file_of_samples_alike(convert):
    anchor = real_traces.anchor("roco2-power9-metrics")
    one, two = (convert(anchor, "--layout", "threads", "-j", jobs).folder / "Process_metrics.parquet" for jobs in "12")
    assert filecmp.cmp(one, two, shallow=False)

    for limit in (one.stat().st_size // 3, one.stat().st_size * 9 // 10):
        failed = convert(anchor, "--layout", "threads", "-j", "2", file_size=limit, status=1)
        assert "Process_metrics.parquet: cannot write" in failed.result.errors[0]
        assert not failed.folder.exists() or not list(failed.folder.iterdir())
