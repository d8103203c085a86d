"""Long locations are converted in slices of a few megabytes, which must not show in the output."""

import os
import random

import pytest

from support import byte_writer, expected, samples
from support.builder import Builder
from support.compare import assert_same, assert_same_files
from support.enums import Mapping, Type
from support.output import EVENT_TABLES
from support.paths import snapshot
from support.program import info

# Appended to each event but enter and leave, this makes a few events fill many slices.
PADDING = b"\0" * 3000


def add_operations(trace, timeline, rng, events):
    """Puts operations between the events. Many end much later, and some never do."""
    metric, begun = trace.metric("a", "b"), []
    pairs = [
        ("rma_put", "rma_op_complete_remote", "matching_id"),
        ("io_operation_begin", "io_operation_complete", "matching_id"),
        ("non_blocking_collective_request", "non_blocking_collective_complete", "request_id"),
        ("mpi_probe", "mpi_mrecv", "message_id"),
    ]
    for index, (time, record) in enumerate(events):
        timeline.extend([(time, record)])
        choice = rng.random()
        if choice < 0.1:
            begin, end, key = rng.choice(pairs)
            timeline.add(time, begin, **{key: index})
            begun.append((end, {key: index}))
        elif choice < 0.19 and begun:
            end, key = begun.pop(rng.randrange(len(begun)))
            timeline.add(time, end, **key)
        elif choice < 0.3:
            timeline.sample(time, metric, rng.randrange(2), index // 9000)
        elif choice < 0.35:
            timeline.add(time, "mpi_collective_begin").add(time + 1, "mpi_collective_end", size_sent=index)
        elif choice < 0.4:
            timeline.add(time, "parameter_int", [trace.attribute("index", Type.UINT64, index)], value=index)


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    """A trace, its archive in one slice, and its archive in many."""
    rng, trace = random.Random(5), samples.application(resolution=2_095_197_216)
    trace.define("parameter", name="size")
    timeline = trace.location("long", id=2).play("+outer +x +cut -x +second")
    regions = [trace.region(f"f{i}") for i in range(40)]
    events = samples.random_calls(rng, regions, 8000) + samples.random_calls(rng, regions, 8000, 0.03, start=10**8)
    add_operations(trace, timeline, rng, events)
    timeline.leave(0, "cut").leave(10**10, "second")
    trace.location("after", id=3).play("+a -a")
    folder = tmp_path_factory.mktemp("untidy")
    padded = byte_writer.write(trace, folder / "padded", appended=PADDING)
    assert (padded.parent / "traces" / "2.evt").stat().st_size > 16 * 2**20
    return trace, byte_writer.write(trace, folder / "plain"), padded


def with_row_numbers_for_ids(tables, name):
    numbers = {id: number for number, id in enumerate(tables.column("calls", "call_id"))} | {None: None}
    return [
        {key: numbers[value] if key in ("call_id", "parent_id") else value for key, value in row.items()}
        for row in tables.table(name).to_pylist()
    ]


def test_calls_and_metrics_carry_over_slices(untidy, convert):
    trace, _, padded = untidy
    tables = convert(padded)
    assert_same(tables.rows("calls"), expected.calls(trace))
    assert_same(tables.rows("metrics"), expected.metrics(trace))


@pytest.mark.parametrize(
    "filters", [[], ["--exclude", "f1*"], ["--from", "9ms", "--until", "70ms"]], ids=["all", "exclude", "window"]
)
def test_every_table_and_warning_is_as_without_slices(untidy, convert, filters):
    _, plain, padded = untidy
    whole, sliced = (convert(anchor, "--with-ids", "-j", 2, *filters) for anchor in (plain, padded))
    for name in (*EVENT_TABLES, "attributes"):
        assert whole.table(name).num_rows > 50
        assert_same(with_row_numbers_for_ids(sliced, name), with_row_numbers_for_ids(whole, name))
    assert sliced.result.warnings == whole.result.warnings


def test_the_threads_layout_is_as_without_slices(untidy, convert):
    _, plain, padded = untidy
    whole, sliced = (convert(anchor, "--layout", "threads", to="csv").folder for anchor in (plain, padded))
    assert_same_files(snapshot(sliced), snapshot(whole))


@pytest.mark.parametrize("threads", [1, 3])
def test_tables_are_the_same_from_a_cold_cache(untidy, convert, threads):
    """Threads then read ahead of the workers, unless the test's folder is kept in memory."""
    _, _, padded = untidy
    warm = convert(padded)
    for path in padded.parent.rglob("*.evt"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    assert_same_files(snapshot(convert(padded, "-j", threads).folder), snapshot(warm.folder))


def test_info_is_as_without_slices(untidy):
    _, plain, padded = untidy
    assert info(padded, "-j", 3) | {"bytes": 0} == info(plain) | {"bytes": 0}


@pytest.mark.parametrize("to", ["parquet", "csv"])
@pytest.mark.parametrize("layout", [["--with-ids"], ["--layout", "threads"]], ids=["tables", "threads"])
def test_bytes_do_not_depend_on_the_number_of_threads(untidy, convert, to, layout):
    one, *others = (convert(untidy[2], *layout, "-j", jobs, to=to) for jobs in (1, 2, 5))
    for other in others:
        assert_same_files(snapshot(other.folder), snapshot(one.folder))
        assert other.result.stderr == one.result.stderr


def test_mappings_clock_offsets_and_clamping_hold_in_every_slice(fresh, convert):
    trace = Builder()
    local, mapped = trace.region("local"), trace.region("mapped")
    timeline = trace.location()
    timeline.mappings[Mapping.REGION] = {local: mapped}
    timeline.clock_offsets = [(0, 0), (40_000, 40_000), (10**6, 10**6)]
    for time in range(0, 60_000, 10):
        timeline.call(time, time + 5, local).add(50_000 if time == 10_000 else time + 5, "thread_join")
    rows = convert(byte_writer.write(trace, fresh(), appended=PADDING)).rows("calls", "name start_time end_time")
    floors = {time: 100_000 if time > 10_000 else 0 for time in range(0, 60_000, 10)}
    assert_same(rows, [("mapped", max(2 * time, floor), max(2 * time + 10, floor)) for time, floor in floors.items()])


def test_a_dense_location_of_over_8_megabytes(fresh, convert):
    trace = Builder()
    regions = [trace.region(f"f{i}") for i in range(400)]
    events = samples.random_calls(random.Random(3), regions, 720_000, untidiness=0.001)
    trace.location().enter(0, "main").extend((2**40 + 3 * i, record) for i, (_, record) in enumerate(events))
    anchor = byte_writer.write(trace, fresh())
    assert (anchor.parent / "traces" / "0.evt").stat().st_size > 8 * 2**20
    one, *others = (convert(anchor, "-j", jobs) for jobs in (1, 2, 5))
    assert_same(one.rows("calls"), expected.calls(trace))
    for other in others:
        assert_same_files(snapshot(other.folder), snapshot(one.folder))
