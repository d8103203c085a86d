"""What we write as OTF2 is, to libotf2, the trace that we read."""

import itertools
import random
import struct

import pytest

from support import byte_writer, judge, long_traces, raw_text, real_traces, samples, tools
from support.builder import Builder
from support.compare import assert_same, assert_same_files
from support.enums import Mapping, Type
from support.paths import snapshot
from support.program import info, run
from support.records import ADDED_IN_3_2

KIB = 1024


@pytest.fixture
def rewrite(fresh):
    """Gives the new anchor."""

    def rewrite(anchor, *arguments, **options):
        out = fresh() / "traces.otf2"
        run("convert", anchor, "-o", out, *arguments, **options)
        return out

    return rewrite


def otf2_print(anchor, *arguments):
    return run(*arguments, anchor, program=tools.required("otf2-print"))


def chunk_sizes(anchor):
    """Of events and of definitions."""
    return struct.unpack_from("<QQ", anchor.read_bytes(), 12)


def assert_same_trace(new, old, definitions=None):
    events = judge.event_text(new)
    assert_same(events, judge.event_text(old))
    definitions = definitions or judge.definitions(old)
    for record in definitions:
        if record.kind == "location":
            last_chunk = chunks(new, record.fields["self"])[-1]
            record.fields["number_of_events"] = positions(last_chunk)[1]
    assert_same(judge.definitions(new), definitions)
    assert sum(record.fields.get("number_of_events", 0) for record in definitions) == events.count(b"\n")


def chunks(anchor, location):
    data, size = (anchor.parent / "traces" / f"{location}.evt").read_bytes(), chunk_sizes(anchor)[0]
    return [data[start : start + size] for start in range(0, len(data), size)]


def positions(chunk):
    return struct.unpack_from("<QQ", chunk, 2)


@pytest.mark.parametrize("name", real_traces.COMPLETE)
def test_real_archives(rewrite, name):
    old = real_traces.anchor(name)
    new = rewrite(old)
    definitions = judge.definitions(old)
    if name == "otf2-integrity-v1":  # libotf2 misreads its regions; see test_reader_real.py
        for record in definitions:
            if record.kind == "region":
                record.fields.update(region_role=1, paradigm=0, region_flags=0)
    assert_same_trace(new, old, definitions)
    if real_traces.COMPLETE[name][1] < 100_000:  # it takes seconds over each of the others
        assert_same(otf2_print(new).stdout, otf2_print(old).stdout)


@pytest.mark.parametrize("seed", range(3))
def test_every_record_kind_and_attribute_type(fresh, rewrite, seed):
    old = samples.every_record(seed).write(fresh())
    assert_same_trace(rewrite(old), old)


def test_the_records_that_otf2_3_2_added(fresh, rewrite):
    trace = Builder()
    timeline = trace.location()
    samples.add_every_event(timeline, random.Random(1), kinds=sorted(ADDED_IN_3_2), rounds=20)
    printed = run("print", rewrite(trace.write(fresh())), "--raw").stdout
    assert_same(raw_text.parse_events(printed)[0].events, timeline.events)


def test_otf2_print_shows_the_same_without_a_complaint(fresh, rewrite):
    old = samples.application().write(fresh())
    new = rewrite(old)
    for arguments in ([], ["-G"]):
        result = otf2_print(new, "-Werror", *arguments)
        assert (result.stdout, result.stderr) == (otf2_print(old, *arguments).stdout, "")
    about, before = (otf2_print(anchor, "-I").text.split("\n=== Events")[0].splitlines() for anchor in (new, old))
    assert [line.split() for line in about if line not in before] == [["Version", "3.0.2"]]


def test_the_fields_for_older_readers_are_those_of_libotf2(fresh, rewrite):
    trace = Builder()
    for kind, paradigm, flags in itertools.product(range(41), range(7), range(5)):
        trace.define("region", region_role=kind, paradigm=paradigm, region_flags=flags)
        trace.define("group", group_type=kind % 8, paradigm=paradigm, group_flags=flags % 2)
    for kind in ("system_tree_node_property", "location_group_property", "location_property"):
        for value_type in (Type.STRING, Type.UINT32):
            trace.define(kind, type=value_type, value=7)
    old = trace.write(fresh())
    assert rewrite(old).with_suffix(".def").read_bytes() == old.with_suffix(".def").read_bytes()


def test_mapping_tables_and_clock_offsets_are_applied_once(fresh, rewrite):
    trace = samples.every_record(draw=lambda rng, width: rng.randrange(6))
    trace.streams[7].mappings = dict.fromkeys(Mapping, [3, 0, 70_000, 1])
    trace.streams[7].clock_offsets = [(2000, -700), (4000, 300)]
    old = trace.write(fresh())
    assert_same_trace(rewrite(old), old)


def test_metric_records_of_every_length(fresh, rewrite):
    trace = Builder()
    timeline = trace.location()
    for count, value in itertools.product([*range(30), 255], [0, 2**63, 2**64 - 1, -1, 0.1]):
        timeline.sample(5, 2**32 - 1 - count, *[value] * count)
    old = trace.write(fresh())
    assert_same_trace(rewrite(old), old)


def test_untidy_calls_and_times_that_run_backwards_stay(fresh, rewrite):
    trace = Builder()
    trace.location().leave(0, "a").enter(50, "a").enter(40, "b").leave(40, "a").enter(0, "c").enter(2**64 - 1, "c")
    old = byte_writer.write(trace, fresh(), order="big")
    assert_same_trace(rewrite(old), old)


def test_each_location_declares_what_it_holds_and_has_both_files(fresh, rewrite):
    trace = Builder()
    trace.location(id=2**40).play("+a -a +b").definition["number_of_events"] = 99
    del trace.streams[trace.location(id=3).id]
    new = rewrite(byte_writer.write(trace, fresh()))
    counts = {id: fields["number_of_events"] for id, fields in judge.read(new).defined("location").items()}
    assert counts == {2**40: 3, 3: 0}
    assert set(snapshot(new.parent / "traces")) == {f"{id}.{ending}" for id in counts for ending in ("evt", "def")}


def test_each_chunk_stands_alone_and_knows_its_positions(fresh, rewrite):
    trace = Builder()
    timeline = trace.location()
    for index in range(3000):
        timeline.add(7, "program_begin", arguments=[2**30] * (index % 150)).call(7, 7, f"{index} {'long ' * 20}")
        trace.mark("marker", text="text " * 20)
    old = byte_writer.write(trace, fresh(), chunk_size=4096 * KIB)
    new = rewrite(old)
    assert_same_trace(new, old)
    assert chunk_sizes(new) == (256 * KIB, 256 * KIB)
    file, end, pieces = new.parent / "traces" / "0.evt", 0, chunks(new, 0)
    assert len(pieces) == 5
    for count, chunk in enumerate(pieces[:-1], 1):
        file.write_bytes(b"".join(pieces[:count]))
        assert positions(chunk) == (end + 1, end := info(new, "--salvage")["events"])


def test_chunks_grow_to_hold_the_largest_record(fresh, rewrite):
    trace = Builder()
    trace.string("x" * 1024 * KIB)
    for arguments in (60_000, 1, 110_000):
        body = b"\0\3" + arguments.to_bytes(3, "little") + b"\4abcd" * arguments
        unknown, large = byte_writer.unknown_record(200), byte_writer.unknown_record(83, body)
        trace.location().extend([(1, unknown)]).call(1, 2, "a").extend([(3, large)]).call(4, 5, "a")
    old, new = byte_writer.write(trace, fresh(), chunk_size=16384 * KIB), fresh() / "traces.otf2"
    (warning,) = run("convert", old, "-o", new).warnings
    assert "newer format version, skipped: 3 " in warning
    assert chunk_sizes(new) == (1024 * KIB, 2048 * KIB)
    assert_same_trace(new, old)
    assert_same_files(snapshot(rewrite(old, "-j", 1).parent), snapshot(new.parent))


def test_an_event_that_no_chunk_holds_is_counted_by_kind(fresh):
    """Its arguments take one byte each before they are mapped, and five after."""
    trace, arguments = Builder(), 3_400_000
    huge = byte_writer.unknown_record(83, b"\0\3" + arguments.to_bytes(3, "little") + bytes(arguments))
    trace.location().call(1, 2, "a")
    trace.location().enter(1, "a").extend([(2, huge)]).leave(3, "a").mappings[Mapping.STRING] = [2**31]
    new = fresh() / "traces.otf2"
    result = run("convert", byte_writer.write(trace, fresh(), chunk_size=4096 * KIB), "-o", new)
    assert result.warnings == [
        "records that the output cannot hold, left out: 1 (first: location 1; by kind: 1 program_begin)"
    ]
    assert [record.kind for _, record in judge.read(new).streams[1].events] == ["enter", "leave"]


def test_a_property_whose_name_libotf2_refuses_is_left_out(fresh):
    trace, new = Builder(), fresh() / "traces.otf2"
    trace.properties = dict.fromkeys([b"plain", b"A::B::C", b"A::", b"A::b c"], b"1")
    (warning,) = run("convert", byte_writer.write(trace, fresh()), "-o", new).warnings
    assert "3 archive_property" in warning
    properties = [record.fields for record in judge.definitions(new) if record.kind == "archive_property"]
    assert properties == [{"name": b"A::B::C", "value": b"1"}]


def test_a_long_location_is_the_same_bytes_on_any_number_of_threads(fresh, rewrite):
    old, trace = long_traces.repeated(fresh(), locations=1, events=25_000)
    file = old.parent / "traces" / "0.evt"
    data = file.read_bytes()
    file.write_bytes(data[:-2].ljust(256 * KIB, b"\0") * 50 + data)
    new = rewrite(old, "-j", 1)
    assert info(new)["events"] == 51 * len(trace.streams[0].events)
    assert_same_files(snapshot(rewrite(old, "-j", 4).parent), snapshot(new.parent))


def test_many_locations_need_few_open_files(fresh, rewrite):
    old = long_traces.repeated(fresh(), locations=300, events=10)[0]
    assert_same_trace(rewrite(old, "-j", 4, open_files=24), old)


def clocks(anchor):
    return [tuple(record.fields.values())[:3] for record in judge.definitions(anchor) if "clock" in record.kind]


@pytest.mark.parametrize(
    ("resolution", "arguments", "expected"),
    [
        (1000, ["--clock-resolution", 77], [(77, 5, 0)]),
        (None, [], []),
        (None, ["--clock-resolution", 77], [(77, 0, 30)]),
    ],
)
def test_the_clock(fresh, rewrite, resolution, arguments, expected):
    trace = Builder(resolution, offset=5)
    trace.location().call(10, 30, "a")
    new = rewrite(trace.write(fresh()), *arguments)
    assert clocks(new) == expected
    assert otf2_print(new, "-Werror").stderr == ""


def test_a_window_opens_and_closes_calls_at_its_edges(fresh, rewrite):
    trace = Builder()
    trace.location().play("+main +a -a +b +c -c -b -main")
    trace.location().call(0, 5, "a")
    new = rewrite(trace.write(fresh()), "--from", "15ns", "--until", "35ns")
    found = judge.read(new)
    events = [(time, record.kind, record.fields["region"]) for time, record in found.streams[0].events]
    main, a, b = map(trace.region, ["main", "a", "b"])
    assert events == [
        (15, "enter", main),
        (15, "enter", a),
        (20, "leave", a),
        (30, "enter", b),
        (35, "leave", b),
        (35, "leave", main),
    ]
    assert [fields["number_of_events"] for fields in found.defined("location").values()] == [6, 0]


@pytest.mark.parametrize(
    ("arguments", "complete"),
    [
        (["--from", "2105ns", "--until", "3115ns"], b"false"),
        (["--from", "1h"], b"false"),
        (["--processes", "rank 1"], b"false"),
        (["--exclude-mpi"], b"true"),
    ],
)
def test_filters_give_a_smaller_valid_trace(fresh, rewrite, arguments, complete):
    trace = samples.application()
    trace.properties = {b"OTF2::MPI_COMMUNICATION_COMPLETE": b"true", b"MINE::SCAN_COMPLETE": b"true"}
    old = trace.write(fresh())
    new = rewrite(old, *arguments)
    assert otf2_print(new, "-Werror").stderr == ""
    assert run("print", new).stdout == run("print", old, *arguments).stdout != run("print", old).stdout
    assert "wrong number" not in run("check", new).text
    values = [record.fields["value"] for record in judge.definitions(new) if record.kind == "archive_property"]
    assert values[:2] == [complete, b"true"]
    assert values[2].startswith(b"the trace is a filtered copy: ")


def test_salvage_gives_a_sound_archive(fresh, rewrite):
    old = samples.application().write(fresh())
    file = old.parent / "traces" / "1.evt"
    file.write_bytes(file.read_bytes()[:200])
    new = rewrite(old, "--salvage")
    assert otf2_print(new, "-Werror").stderr == ""
    assert run("print", new).stdout == run("print", old, "--salvage").stdout
