"""The OTF2 reader equals libotf2 on archives that libotf2 writes."""

import random

import pytest

from support import raw_text, samples
from support.builder import Builder
from support.compare import assert_reads_like_libotf2, assert_same
from support.enums import Mapping, Type
from support.program import info, run
from support.records import ADDED_IN_3_2, EVENTS


def printed_events(anchor):
    return raw_text.parse_events(run("print", anchor, "--raw", "--by-location").stdout)


def small_value(rng, width):
    return rng.randrange(6)


@pytest.mark.parametrize("seed", range(3))
def test_every_record_kind_and_attribute_type(tmp_path, seed):
    anchor = samples.every_record(seed).write(tmp_path)
    assert_reads_like_libotf2(anchor)
    assert set(info(anchor)["event_kinds"]) == set(EVENTS) - ADDED_IN_3_2


def test_the_records_that_otf2_3_2_added(tmp_path):
    trace = Builder()
    timeline = trace.location()
    samples.add_every_event(timeline, random.Random(1), kinds=sorted(ADDED_IN_3_2), rounds=20)
    assert_same(printed_events(trace.write(tmp_path))[0].events, timeline.events)


def test_the_communicator_of_a_probe_is_mapped(tmp_path):
    trace = Builder()
    timeline = trace.location().add(5, "mpi_probe", sender=1, communicator=1, msg_tag=1, message_id=1)
    timeline.mappings[Mapping.COMM] = [7, 8]
    ((_, probe),) = printed_events(trace.write(tmp_path))[0].events
    assert probe.fields == {"sender": 1, "communicator": 8, "msg_tag": 1, "message_id": 1}


@pytest.mark.parametrize("style", ["dense", "sparse"])
def test_every_reference_goes_through_the_mapping_table_of_its_type(tmp_path, style):
    """Fields are below 6, and the tables leave some of those ids out."""
    trace = samples.every_record(draw=small_value)
    for index, stream in enumerate(list(trace.streams.values())[:2]):
        for mapping in Mapping:
            base = 1000 * (mapping + 1) + 100 * index + (2**40 if mapping == Mapping.LOCATION else 0)
            dense, sparse = [base + 3, base, base + 2, base + 1], {1: base, 2: base + 9, 5: base + 4, 2**31: base + 5}
            stream.mappings[mapping] = dense if style == "dense" else sparse
    assert_reads_like_libotf2(trace.write(tmp_path))


def test_mapping_tables_leave_large_and_undefined_ids_alone(tmp_path):
    trace = samples.every_record()
    for stream, table in zip(trace.streams.values(), [list(range(300, 0, -1)), {0: 900, 255: 70_000}], strict=False):
        stream.mappings = dict.fromkeys(Mapping, table)
    assert_reads_like_libotf2(trace.write(tmp_path))


@pytest.mark.parametrize(
    "offsets",
    [
        [(2000, 500)],
        [(0, 100), (10**6, 100)],
        [(2000, -700), (4000, 300)],
        [(1000, 0), (1002, 1)],
        [(1500, 40), (2500, -13), (2501, -13), (3300, 977), (9000, 2**40)],
    ],
    ids=["single", "constant", "extrapolated", "ties", "several"],
)
@pytest.mark.parametrize("flushes", [True, False])  # a batch with none takes the vector code
def test_clock_offsets(tmp_path, offsets, flushes):
    trace = Builder()
    for timeline in (trace.location(), trace.location()):
        for time in sorted({*range(1000, 5000, 7), 1500, 2500, 2501, 3300}):
            timeline.call(time, time, "work")
            if flushes:
                timeline.add(time, "buffer_flush", stop_time=time + 1)
    trace.streams[0].clock_offsets = offsets
    assert_reads_like_libotf2(trace.write(tmp_path))


@pytest.mark.parametrize(("points", "unit"), [(4, 10**12), (2, 10**12), (2, 10**16)])
def test_clock_offsets_at_large_times(tmp_path, points, unit):
    rng, epoch = random.Random(2), 7_397_466_976_977_800_123
    trace = Builder(offset=epoch)
    timeline = trace.location()
    timeline.clock_offsets = [(epoch + i * unit, rng.randrange(-(10**7), 10**7)) for i in range(1, points + 1)]
    for time in sorted(rng.randrange(6 * unit) for _ in range(500)):
        timeline.call(epoch + time, epoch + time, "work")
    assert_reads_like_libotf2(trace.write(tmp_path))


@pytest.mark.parametrize("mapped", [False, True])
def test_attribute_lists_that_look_alike(tmp_path, mapped):
    """Lists of one length and count differ in their ids, types and the sizes of their values."""
    rng, trace = random.Random(3), Builder()
    timeline = trace.location()
    types = [Type.UINT64, Type.UINT8, Type.INT16, Type.DOUBLE, Type.UINT32, Type.STRING, Type.REGION, Type.LOCATION]
    limits = dict(zip(types, [2**64, 2**8, 2**16, 2**62, 2**32, 2**32, 2**32, 2**64], strict=True))
    for run_number in range(600):
        chosen = [(f"a{i}-{rng.randrange(2)}", rng.choice(types)) for i in range(rng.choice([1, 1, 2, 2, 8, 9]))]
        for _ in range(rng.randrange(1, 30)):
            value = rng.choice([0, 1, 2, 3, 3, 3, 300, -1])
            listed = [trace.attribute(f"{name} {kind}", kind, value % limits[kind]) for name, kind in chosen]
            timeline.enter(run_number, "work", listed).leave(run_number, "work")
    if mapped:
        timeline.mappings = {Mapping.ATTRIBUTE: [2, 0, 1], Mapping.STRING: {3: 1}, Mapping.LOCATION: {2: 2**40}}
    assert_reads_like_libotf2(trace.write(tmp_path))


def test_series_of_samples(tmp_path):
    """A series ends where its metric, its type or the size of its value changes, or where a time repeats."""
    rng, trace, time = random.Random(4), Builder(), 0
    timeline = trace.location()
    metrics = [trace.metric(f"m{i}") for i in range(260)]
    timeline.mappings = {Mapping.METRIC: {1: 2, 257: 0}}
    for length in [5000, *(rng.randrange(1, 40) for _ in range(400))]:
        metric, value = metrics[rng.choice([0, 1, 1, 256, 257])], rng.choice([0, 250, 2**40, 2**64 - 3, 0.5])
        for _ in range(length):
            time += rng.random() < 0.98
            timeline.sample(time, metric, value + rng.randrange(3) * rng.randrange(2))
    assert_reads_like_libotf2(trace.write(tmp_path))


@pytest.mark.parametrize("members", [2, 5, 25, 26])
def test_series_of_samples_with_several_values(tmp_path, members):
    """Values that trade places leave the record's length as it was, and move the values between them."""
    rng, trace, time = random.Random(members), Builder(), 0
    timeline = trace.location()
    metrics = [trace.metric(*(f"m{metric}.{i}" for i in range(members))) for metric in range(3)]
    timeline.mappings = {Mapping.METRIC: {1: 2}}
    for length in [1500, *(rng.randrange(1, 12) for _ in range(80))]:
        metric = rng.choice(metrics)
        values = [rng.choice([0, 7, 300, 2**40, 2**63, 0.5]) for _ in range(members)]
        if rng.random() < 0.2:
            values[rng.randrange(members)] = 2**64 - 1
        for _ in range(length):
            time += rng.random() < 0.98
            if length < 1500 and rng.random() < 0.3:
                rng.shuffle(values)
            timeline.sample(time, metric, *(value if value in (0, 2**64 - 1) else value + time % 9 for value in values))
    assert_reads_like_libotf2(trace.write(tmp_path))


def test_records_over_255_bytes(tmp_path):
    trace = Builder()
    timeline = trace.location()
    for length in (*range(245, 262), 100_000):
        trace.string("x" * length)
    trace.define("group", members=[2**60 + i for i in range(5000)])
    timeline.mappings[Mapping.STRING] = list(range(3000, 0, -1))
    for count in (*range(120, 135), 20_000):
        timeline.add(1, "program_begin", arguments=[1] * count)
    timeline.sample(2, trace.metric(*(f"m{i}" for i in range(255))), *(i / 7 for i in range(255)))
    timeline.enter(3, "work", [trace.attribute(f"a{i}", Type.UINT64, 2**63 + i) for i in range(1000)])
    assert_reads_like_libotf2(trace.write(tmp_path))


@pytest.mark.parametrize("chunk_size", [256 * 1024, 300_001, 16 * 1024 * 1024])
def test_files_of_several_chunks(tmp_path, chunk_size):
    trace = Builder()
    timeline = trace.location()
    timeline.mappings = {mapping: list(range(2**24, 2**24 + 20_000)) for mapping in list(Mapping)[:4]}
    timeline.clock_offsets = [(time, time % 7) for time in range(0, 3000, 100)]
    for index in range(3000):
        name = f"{index} {'long name ' * 10}"
        timeline.enter(index, name).add(index, "program_begin", arguments=[2**30 + index] * 40).leave(index, name)
        trace.mark("marker", time=index, text=name)
    assert_reads_like_libotf2(trace.write(tmp_path, chunk_size=chunk_size))


@pytest.mark.parametrize("name", ["eztrace_log", "with space", "a.b.otf2", "größe"])
def test_any_anchor_name(tmp_path, name):
    anchor = samples.application().write(tmp_path, name=name)
    assert_reads_like_libotf2(anchor)
    assert info(tmp_path) == info(anchor) == info(anchor.name, cwd=tmp_path) == info(".", cwd=tmp_path)


def test_an_archive_without_events(tmp_path):
    trace = Builder()
    trace.location()
    anchor = trace.write(tmp_path)
    assert_reads_like_libotf2(anchor)
    assert info(anchor)["events"] == 0
