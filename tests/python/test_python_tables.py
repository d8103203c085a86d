"""The Python package's tables, beside the Parquet output and in each library that takes them."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import duckdb
import numpy
import pandas
import polars
import pyarrow as pa
import pytest

from support import judge, long_traces, otf1, output, package, pallas_samples, real_traces, samples, task_lists
from support.builder import Builder

tracemill = package.load()
pytestmark = pytest.mark.filterwarnings("ignore::tracemill.TraceWarning")


def assert_same(ours, parquet):
    """With the same types, but for dictionaries, and the same bits in each real."""
    ours.validate(full=True)
    assert [(f.name, getattr(f.type, "value_type", f.type), f.nullable) for f in ours.schema] == [
        (f.name, f.type, f.nullable) for f in parquet.schema
    ]
    for name, mine, theirs in zip(ours.column_names, ours.cast(parquet.schema).columns, parquet.columns, strict=True):
        if mine.type == pa.float64():
            mine, theirs = (column.combine_chunks().view(pa.int64()) for column in (mine, theirs))
        assert mine.equals(theirs), name


def assert_all_same(path, written, salvage=False, **options):
    trace = tracemill.open_trace(path, salvage=salvage)
    filters = {name: value for name, value in options.items() if name != "with_ids"}
    for name in (folder.name for folder in written.folder.iterdir()):
        table = getattr(trace, name)(**(options if name in output.EVENT_TABLES else filters))
        assert_same(pa.table(table), written.table(name))


PUBLIC = {
    **{name: real_traces.anchor for name in [*real_traces.COMPLETE, real_traces.INCOMPLETE]},
    **{name: pallas_samples.folder for name in pallas_samples.NAMES},
    **{name: otf1.sample for name in ["fd4-32", "hello", "hello-nodefs", "philosophers", "wrf-16"]},
    "output_file.csv": task_lists.sample,
}


@pytest.mark.parametrize("name", PUBLIC)
def test_real_traces_give_the_tables_of_the_parquet_output(name, convert):
    path, salvage = PUBLIC[name](name), name == real_traces.INCOMPLETE
    assert_all_same(path, convert(path, "--with-matches", *["--salvage"] * salvage), salvage)


@pytest.mark.parametrize(
    "sample", [samples.application, samples.awkward_names, samples.extreme_values, samples.every_record, Builder]
)
def test_made_up_traces_give_them_with_ids(sample, convert, fresh):
    path = sample().write(fresh())
    assert_all_same(path, convert(path, "--with-ids", "--with-matches"), with_ids=True)


@pytest.mark.parametrize(
    ("flags", "filters"),
    [
        ("--from 2.105us --until 3400ns", {"start": "2.105us", "end": numpy.int64(3400)}),
        ("--from 3us --until 3400ns", {"start": timedelta(microseconds=3), "end": pandas.Timedelta(3400)}),
        ("--metrics power --exclude sol* --exclude main", {"metrics": "power", "exclude": ["sol*", "main"]}),
        ("--exclude-mpi --exclude-hip", {"exclude_mpi": True, "exclude_hip": True, "start": None}),
    ],
)
def test_filters_are_the_command_lines(anchor, convert, flags, filters):
    assert_all_same(anchor, convert(anchor, "--with-matches", *flags.split()), **filters)


def test_a_process_or_a_location_can_be_chosen(anchor, convert):
    trace = tracemill.open_trace(anchor)
    group = trace.archives[1].name
    written = convert(anchor, "--processes", group)
    assert_all_same(anchor, written, processes=[group])
    assert_all_same(anchor, written, location=1)


def test_the_clock_can_be_replaced(anchor, convert):
    calls = tracemill.open_trace(anchor, clock_resolution=3000).calls()
    assert_same(calls.to_arrow(), convert(anchor, "--clock-resolution", 3000).table("calls"))


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return long_traces.repeated(tmp_path_factory.mktemp("long") / "trace", locations=12, events=50_000)[0]


def test_many_batches_come_in_order_with_any_number_of_threads(long, convert):
    expected, trace = convert(long).table("calls"), tracemill.open_trace(long)
    one, four = (pa.table(trace.calls(jobs=jobs)) for jobs in (1, 4))
    assert_same(four, expected)
    assert one.equals(four) and len(four.to_batches()) > 12
    assert_same(pa.Table.from_pandas(trace.calls().to_pandas()).cast(four.schema), expected)
    assert trace.calls().to_dicts(3) == expected.slice(0, 3).to_pylist()


def test_each_library_takes_a_table_as_often_as_it_likes(long, convert):
    sums = convert(long).table("calls").group_by("name").aggregate([("exclusive", "sum")])
    expected = dict(output.rows_of(sums.select(["name", "exclusive_sum"])))
    calls = tracemill.open_trace(long).calls()
    assert dict(duckdb.sql("select name, sum(exclusive) from calls group by name").fetchall()) == expected
    assert dict(polars.DataFrame(calls).group_by("name").agg(polars.col("exclusive").sum()).rows()) == expected
    assert calls.to_pandas().groupby("name", observed=True)["exclusive"].sum().to_dict() == expected
    ours = calls.to_arrow().group_by("name").aggregate([("exclusive", "sum")])
    assert dict(output.rows_of(ours.select(["name", "exclusive_sum"]))) == expected
    joined = "select count(*) from (from calls limit 5) a join (from calls limit 5) b using (depth, start_time)"
    assert duckdb.sql(joined).fetchall()[0][0] >= 5
    assert pa.schema(calls).field("name").type == pa.dictionary(pa.int32(), pa.string())


def test_a_polars_that_mixes_up_dictionaries_is_warned_of(anchor, monkeypatch):
    monkeypatch.setattr(polars, "__version__", "1.31.0")
    with pytest.warns(tracemill.TraceWarning, match="Polars 1.31.0"):
        tracemill.open_trace(anchor).calls().__arrow_c_stream__()


@pytest.mark.parametrize("name", output.TABLES)
def test_pandas_numpy_and_plain_data_keep_every_value_and_null(anchor, convert, name):
    table, expected = getattr(tracemill.open_trace(anchor), name)(), convert(anchor).table(name)
    frame = table.to_pandas()
    assert table.to_dicts() == expected.to_pylist()
    assert {name: values.tolist() for name, values in table.to_numpy().items()} == expected.to_pydict()
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == expected.to_pydict()
    assert list(table.columns) == list(frame) == expected.column_names


def test_pandas_gets_exact_integers_and_categories_also_with_no_rows(anchor, fresh):
    types = tracemill.open_trace(anchor).calls().to_pandas().dtypes.astype(str)
    assert list(types[["location", "name", "start_time", "end_time"]]) == ["uint64", "category", "int64", "Int64"]
    empty = tracemill.open_trace(Builder().write(fresh())).calls().to_pandas()
    assert empty.shape == (0, 9) and empty["name"].dtype == "category"


def test_tables_streams_and_batches_outlive_their_trace(long, convert):
    expected = convert(long).table("calls")
    with tracemill.open_trace(long) as trace:
        table, reader = trace.calls(), pa.RecordBatchReader.from_stream(trace.calls())
        first, durations = reader.read_next_batch(), trace.calls().to_numpy()["duration"]
    with pytest.raises(ValueError, match="closed"):
        trace.calls()
    del trace
    gc.collect()
    assert_same(pa.Table.from_batches([first, *reader]), expected)
    assert_same(table.to_arrow(), expected)
    assert_same(pickle.loads(pickle.dumps(table)).to_arrow(), expected)
    assert (durations == expected["duration"].to_numpy()).all()


def test_a_stream_may_be_dropped_at_any_point(long):
    calls = tracemill.open_trace(long).calls(jobs=3)
    calls.__arrow_c_stream__()
    reader = pa.RecordBatchReader.from_stream(calls)
    batch = reader.read_next_batch()
    reader.close()
    assert calls.warnings == []
    assert batch.slice(0, 2).to_pylist() == calls.to_dicts(2)


def test_a_table_survives_a_change_of_folder(anchor, monkeypatch):
    monkeypatch.chdir(anchor.parent)
    calls = tracemill.open_trace(anchor.name).calls()
    monkeypatch.chdir("/")
    assert calls.to_arrow().num_rows == 14


def test_threads_may_share_a_trace(anchor):
    trace = tracemill.open_trace(anchor)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: (trace.calls().to_dicts(), trace.profile().data), range(40)))
    assert results == [results[0]] * 40


def test_the_definitions_are_those_that_libotf2_reads(fresh):
    path = samples.every_record().write(fresh())
    rows = tracemill.open_trace(path).definitions().to_dicts()
    theirs = [record for record in judge.read(path).definitions if record.kind == "region"]
    ours = [row["value_int"] for row in rows if (row["kind"], row["field"]) == ("region", "end_line_number")]
    assert ours == [record.fields["end_line_number"] for record in theirs] != []


def test_a_table_says_what_it_covers(tmp_path):
    trace = Builder()
    trace.location().enter(0, "main").leave(100, "main", [trace.attribute("result", 4, 7)])
    opened = tracemill.open_trace(trace.write(tmp_path / "trace"))
    line, part, whole = "this covers part of the trace: until 50 ns", opened.attributes(end="50ns"), opened.calls()
    assert part.coverage == [line]
    assert part.to_pandas().attrs == part.head().attrs == {"tracemill.coverage": line}
    for schema in (pa.schema(part), pa.table(part).schema, part.to_arrow().schema):
        assert schema.metadata == {b"tracemill.coverage": line.encode()}
    assert polars.DataFrame(part).select("time", "value_int").rows() == [(50, 7)]
    assert duckdb.sql("select value_int from part").fetchall() == [(7,)]
    assert (whole.coverage, pa.schema(whole).metadata, whole.to_pandas().attrs) == ([], None, {})
