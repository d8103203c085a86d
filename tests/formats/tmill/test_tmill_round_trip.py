"""A .tmill file is, to every command and to libotf2, the trace that it was made from."""

import random

import pytest

from support import byte_writer, judge, long_traces, real_traces, samples, tmill_traces, tools
from support.builder import Builder
from support.compare import assert_same
from support.enums import Mapping
from support.program import info, run
from support.records import ADDED_IN_3_2
from support.tmill_commands import EVERY_COMMAND, NONE, PRINT, ROWS, SUMMARIES, assert_same_results, to_tmill, window

FILTERED = ["print --raw --by-location", *SUMMARIES, "info --json --recount", ROWS]
SETTINGS = [
    "--compression none",
    "--compression none --encoding entropy",
    "--encoding bits",
    "--encoding bytes",
    "--zstd-level 19",
    "--max-loop-length 0",
    "--max-loop-length 1",
    "--max-loop-length 65536",
]


def to_otf2(trace, folder):
    run("convert", trace, "-o", folder / "traces.otf2")
    return folder / "traces.otf2"


def definitions(anchor):
    """A written archive declares the true numbers of events."""
    records = judge.definitions(anchor)
    for record in records:
        record.fields.pop("number_of_events", None)
    return records


def middle(trace):
    about = info(trace)
    return window(*(max(about["start_ns"] + about["duration_ns"] * share // 100, 0) for share in (45, 55)))


@pytest.mark.parametrize("name", real_traces.COMPLETE)
def test_a_real_archive_comes_back_as_otf2(fresh, name):
    old = real_traces.anchor(name)
    new = to_otf2(to_tmill(old, fresh()), fresh())
    assert_same(judge.event_text(new), judge.event_text(old))
    expected = definitions(old)
    if name == "otf2-integrity-v1":  # libotf2 misreads its regions; see test_reader_real.py
        for record in expected:
            if record.kind == "region":
                record.fields.update(region_role=1, paradigm=0, region_flags=0)
    assert_same(definitions(new), expected)
    if real_traces.COMPLETE[name][1] < 100_000:  # it takes seconds over each of the others
        assert_same(*(run(anchor, program=tools.required("otf2-print")).stdout for anchor in (new, old)))


@pytest.mark.parametrize("name", real_traces.COMPLETE)
def test_every_command_on_a_real_archive(fresh, name):
    old = real_traces.anchor(name)
    new = to_tmill(old, fresh())
    assert_same_results(new, old, fresh, EVERY_COMMAND)
    assert_same_results(new, old, fresh, FILTERED, *middle(old), "--exclude-mpi")


def test_the_incomplete_archive_is_salvaged_into_a_sound_file(fresh):
    old = real_traces.anchor(real_traces.INCOMPLETE)
    new = to_tmill(old, fresh(), "--salvage")
    assert "The trace is sound" in run("check", new).text
    assert_same_results(new, old, fresh, ["print --raw --by-location"], "--salvage", warnings=NONE)


@pytest.mark.parametrize("seed", range(2))
def test_every_record_kind(fresh, seed):
    old = samples.every_record(seed).write(fresh())
    new = to_tmill(old, fresh())
    assert_same_results(new, old, fresh, EVERY_COMMAND)
    back = to_otf2(new, fresh())
    assert_same(judge.event_text(back), judge.event_text(old))
    assert_same(definitions(back), definitions(old))


def newest_records():
    trace = Builder()
    samples.add_every_event(trace.location(), random.Random(1), kinds=sorted(ADDED_IN_3_2))
    return trace


def mapped():
    trace = samples.every_record(draw=lambda rng, width: rng.randrange(6))
    trace.streams[7].mappings = dict.fromkeys(Mapping, [3, 0, 70_000, 1])
    trace.streams[7].clock_offsets = [(2000, -700), (4000, 300)]
    return trace


def no_clock():
    return samples.application(resolution=None)


def no_events():
    trace = Builder()
    trace.location()
    return trace


@pytest.mark.parametrize(
    "make",
    [
        samples.application,
        samples.awkward_names,
        samples.extreme_values,
        tmill_traces.every_step,
        newest_records,
        mapped,
        no_clock,
        no_events,
        Builder,
    ],
)
def test_made_up_traces(fresh, make):
    old = byte_writer.write(make(), fresh())
    assert_same_results(to_tmill(old, fresh()), old, fresh, EVERY_COMMAND)


@pytest.mark.parametrize("seed", range(16))
def test_random_streams(fresh, seed):
    old = byte_writer.write(tmill_traces.random_trace(seed), fresh())
    new = to_tmill(old, fresh())
    assert_same_results(new, old, fresh, [*FILTERED, "check"])
    # Blocks outside the window are not read, so their undefined references go unseen.
    filters = (*window(1000 * seed, 10 ** (seed % 12) * 19_000), "--exclude", "f1")
    assert_same_results(new, old, fresh, FILTERED, *filters, warnings="(?!undefined references)")
    assert_same(judge.event_text(to_otf2(new, fresh())), judge.event_text(old))
    assert_same_results(to_tmill(old, fresh(), *SETTINGS[seed % len(SETTINGS)].split()), old, fresh, PRINT)


def test_a_long_stream_without_repetition(fresh):
    rng, trace = random.Random(1), Builder()
    timeline, time = trace.location(), 0
    for region in rng.sample(range(2**32 - 1), 62_000):
        timeline.call(time := time + rng.getrandbits(30), time := time + rng.getrandbits(rng.randrange(40)), region)
    old = byte_writer.write(trace, fresh())
    assert_same_results(to_tmill(old, fresh()), old, fresh, [*PRINT, "info --json"])


@pytest.mark.parametrize(
    "arguments",
    [
        ("--processes", "rank 1"),
        ("--metrics", "power"),
        ("--exclude", "solve"),
        ("--exclude-mpi",),
        ("--clock-resolution", 77),
        window(2105, 3115),
        ("--from", "1h"),
        ("--until", "1ns"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_filters_while_reading_and_while_writing(fresh, arguments):
    old = samples.application().write(fresh())
    assert_same_results(to_tmill(old, fresh()), old, fresh, FILTERED, *arguments)
    smaller = fresh() / "traces.otf2"
    run("convert", old, "-o", smaller, *arguments)
    assert_same_results(to_tmill(old, fresh(), *arguments), smaller, fresh, [*FILTERED, "check"])


@pytest.mark.parametrize(("locations", "events"), [(1, 250_000), (60, 25_000), (900, 40)])
def test_the_bytes_do_not_depend_on_the_threads(fresh, locations, events):
    old = long_traces.repeated(fresh(), locations, events)[0]
    first, *others = (to_tmill(old, fresh(), "-j", threads) for threads in (1, 2, 7))
    assert [other.read_bytes() == first.read_bytes() for other in others] == [True, True]
    assert to_tmill(first, fresh(), "-j", 1).read_bytes() == to_tmill(first, fresh(), "-j", 5).read_bytes()


def test_many_locations_need_few_open_files(fresh):
    old = long_traces.repeated(fresh(), locations=1500, events=30)[0]
    new = to_tmill(old, fresh(), "-j", 4, open_files=24)
    assert_same(run("print", new, open_files=24).stdout, run("print", old).stdout)
    assert info(new, "--recount", "-j", 4, open_files=24)["events"] == info(old)["events"]


def test_loops_cost_next_to_nothing_even_if_values_change(fresh):
    sizes = []
    for steps in (100, 1500):
        trace = Builder()
        timeline = trace.location()
        for step in range(steps):
            timeline.play("+a +b -b +b -b", start=100 * step).add(100 * step + 50, "mpi_isend", request_id=step)
            timeline.leave(100 * step + 60, "a")
        sizes.append(to_tmill(byte_writer.write(trace, fresh()), fresh()).stat().st_size)
    assert sizes[1] - sizes[0] < 50
