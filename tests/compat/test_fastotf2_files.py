"""FastOTF2Converter's files: their names, rows and check values."""

import math
import random

import pyarrow as pa
import pytest

from support import byte_writer, judge, real_traces, samples
from support.builder import Builder
from support.compare import assert_same_files
from support.fastotf2 import assert_csv_files, assert_parquet_files, converter, file_names, lines
from support.model import Record, sample_bits
from support.output import read_parquet
from support.paths import snapshot

USED_KINDS = (*judge.CALL_KINDS, "metric")


def varied(resolution=2_095_197_216):
    """Untidy calls, some before the clock's offset, and metrics that repeat, on threads and a device."""
    rng, trace = random.Random(7), Builder(resolution, offset=50_000)
    regions = [trace.region(name) for name in ("main", "MPI_Send", "hipMalloc", "a b", "f")]
    device = trace.process("GPU", creating_location_group=trace.process("MPI Rank 0"))
    for name, process in [("Master thread", "MPI Rank 0"), ("HIP[0:0]", device), ("OMP thread 1", "MPI Rank 1")]:
        trace.location(name, process).extend(samples.random_calls(rng, regions, 500, untidiness=0.02))
    metric = trace.metric("cycles", "signed", "power")
    for index, process in enumerate(["MPI Rank 0", "MPI Rank 0", "sensors"]):
        timeline = trace.location(f"metrics {index}", process, location_type=3)
        for time in range(index, 90_000, 900):
            timeline.sample(time, metric, rng.randrange(2), -rng.randrange(3), rng.choice([0.1, 0.0, -0.0, 1e20]))
    trace.location("idle", "MPI Rank 2").add(5, "mpi_send")
    return trace


@pytest.fixture
def converted(fresh):
    def converted(trace, *arguments):
        folder = fresh()
        converter(trace.write(fresh()) if isinstance(trace, Builder) else trace, "--outputDir", folder, *arguments)
        return folder

    return converted


@pytest.mark.parametrize("resolution", [1, 32_768, 10**9, 2_095_197_216, 2**50])
def test_csv(converted, resolution):
    trace = varied(resolution)
    folder = converted(trace)
    assert file_names(folder) == [
        "MPI Rank 0_HIP[0:0]_callgraph.csv",
        "MPI Rank 0_Master_thread_callgraph.csv",
        "MPI Rank 0_metrics.csv",
        "MPI Rank 1_OMP_thread_1_callgraph.csv",
        "sensors_metrics.csv",
    ]
    assert_csv_files(folder, trace)


def test_doubles_have_fifteen_decimals_as_in_c(converted):
    rng, trace = random.Random(1), Builder()
    timeline, metric = trace.location(), trace.metric("m")
    values = [2.0**-16, 3 * 2.0**-16, 5e-16, -1e-30, 5e-324, 1 - 2.0**-53, 2.0**63, 1e308, math.inf, -math.inf]
    for time, value in enumerate(values + [rng.uniform(-1, 1) * 10 ** rng.randrange(-17, 22) for _ in range(2000)]):
        timeline.sample(time, metric, value)
    assert_csv_files(converted(trace), trace)


@pytest.mark.parametrize("unit", ["ns", "s"])
def test_parquet(converted, unit):
    trace = varied()
    folder = converted(trace, "--format=PARQUET", *(["--time-unit", "s"] if unit == "s" else []))
    assert_parquet_files(folder, trace, unit)
    time = pa.int64() if unit == "ns" else pa.float64()
    calls = {"thread": pa.string(), "group": pa.string(), "depth": pa.int64(), "name": pa.string()}
    calls |= dict.fromkeys(["start_time", "end_time", "duration"], time)
    metrics = {"group": pa.string(), "metric_name": pa.string(), "time": time}
    metrics |= {"value_int": pa.int64(), "value_real": pa.float64()}
    for name, columns in [("MPI Rank 0_Master_thread_callgraph", calls), ("sensors_metrics", metrics)]:
        wanted = pa.schema(pa.field(column, type, nullable=type == pa.string()) for column, type in columns.items())
        assert read_parquet(folder / f"{name}.parquet").schema == wanted


def test_calls_never_left_come_last_and_have_no_end(converted):
    trace = Builder(resolution=10)
    trace.location("t", "p").play("+a +b +c -c")
    assert lines(converted(trace) / "p_t_callgraph.csv")[1:] == [
        't,p,3,"c",2.000000000000000,3.000000000000000,1.000000000000000',
        't,p,1,"a",0.000000000000000,inf,inf',
        't,p,2,"b",1.000000000000000,inf,inf',
    ]
    table = read_parquet(converted(trace, "--format", "parquet") / "p_t_callgraph.parquet")
    assert table["duration"].to_pylist() == [10**9, -1, -1]


@pytest.mark.parametrize("to", ["csv", "parquet"])
def test_layout_threads_writes_the_same_files(tmp_path, converted, convert, to):
    anchor = varied().write(tmp_path / "trace")
    ours = convert(anchor, "--layout", "threads", to=to).folder
    assert_same_files(snapshot(ours), snapshot(converted(anchor, "--format", to)))


def test_sorting_goes_by_start_then_end_then_depth(converted):
    trace = varied()
    trace.location("ties", "p").play("+open +a +b +c -c -b", step=0).call(0, 5, "d").leave(9, "a")
    assert_csv_files(converted(trace, "--sortCallgraph"), trace, sort=True)
    assert_parquet_files(converted(trace, "--sortCallgraph", "--format=parquet"), trace, sort=True)


def test_sorting_more_calls_than_the_sorter_keeps_in_memory(fresh, converted):
    trace = Builder()
    regions = [trace.region(name) for name in "abcde"]
    trace.location().enter(0, "main").extend(samples.random_calls(random.Random(2), regions, 620_000))
    folder = converted(byte_writer.write(trace, fresh()), "--sortCallgraph", "--format=parquet")
    assert_parquet_files(folder, trace, sort=True)


def test_merging_long_series_of_two_threads(fresh, converted):
    trace = Builder()
    metric = trace.metric("a", "b", "c", "d")
    records = [
        Record("metric", {"metric": metric, "values": [sample_bits(i + j) for j in range(4)]}) for i in range(99)
    ]
    for index in range(2):
        trace.location().extend((2 * step + index, records[step % 99]) for step in range(40_000))
    assert_parquet_files(converted(byte_writer.write(trace, fresh()), "--format=parquet"), trace)


@pytest.mark.parametrize(("name", "samples_per_rank"), [("ping-pong-otf2", None), ("ping-pong-otf2-papi", 123)])
def test_check_values_of_ping_pong(converted, name, samples_per_rank):
    anchor = real_traces.anchor(name)
    folder = converted(anchor)
    wanted = {f"MPI Rank {rank}_Master_thread_callgraph.csv": 21 for rank in (0, 1)}
    wanted |= {f"MPI Rank {rank}_metrics.csv": samples_per_rank for rank in (0, 1) if samples_per_rank}
    assert {path.name: len(lines(path)) - 1 for path in folder.iterdir()} == wanted
    assert_csv_files(folder, judge.read(anchor, USED_KINDS))


def test_the_first_row_of_ping_pong(converted):
    folder = converted(real_traces.anchor("ping-pong-otf2"))
    assert lines(folder / "MPI Rank 0_Master_thread_callgraph.csv")[1] == (
        'Master thread,MPI Rank 0,2,"MPI_Init",0.000346054774445,0.193643138174158,0.193297083399714'
    )


@pytest.mark.parametrize(("flags", "main_calls"), [([], 38), (["--excludeHIP"], 7)])
def test_check_values_of_mi300(converted, flags, main_calls):
    folder = converted(real_traces.anchor("simple-mi300-example-run"), *flags)
    assert {path.name: len(lines(path)) - 1 for path in folder.iterdir()} == {
        "Process_Master_thread_callgraph.csv": main_calls,
        "Process_HIP[0:0]_callgraph.csv": 1,
        "Process_HIP[1:0]_callgraph.csv": 1,
        "Process_metrics.csv": 19_722,
    }
    assert len({line.split(",")[1] for line in lines(folder / "Process_metrics.csv")[1:]}) == 29
