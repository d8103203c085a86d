"""Sequences and loops: `info --structure`, the C API that walks them, and `pallas_print -S`."""

import random
import re
import struct
import subprocess
import zlib
from collections import defaultdict, namedtuple

import pytest

from support import byte_writer, judge, pairing, paths, samples
from support.builder import Builder
from support.enums import Type
from support.program import SANITIZED, info, run
from support.tmill_sections import blocks, spoiled

Item = namedtuple("Item", "location depth type iterations events kind region sequence count total min max last")
ALL_LEVELS = 10**9


def to_tmill(trace, *flags):
    run("convert", trace, "-o", trace.with_suffix(".tmill"), *flags)
    return trace.with_suffix(".tmill")


@pytest.fixture(params=["otf2", "tmill"])
def stored(request):
    """Gives an OTF2 archive in each format."""
    return to_tmill if request.param == "tmill" else lambda anchor: anchor


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    program = tmp_path_factory.mktemp("walk") / "walk"
    flags = ["-std=c11", "-Wall", "-Werror", *(["-fsanitize=address,undefined"] if SANITIZED else [])]
    flags += ["-I", paths.REPOSITORY / "include", "-L", paths.BUILD, f"-Wl,-rpath,{paths.BUILD}", "-ltracemill"]
    subprocess.run(["cc", paths.REPOSITORY / "tests/programs/walk.c", *flags, "-o", program], check=True)

    def walk(trace, depth=ALL_LEVELS, events=True, salvage=False, status=0):
        lines = run(trace, int(salvage), depth, int(events), program=program, status=status).text.splitlines()
        return [Item(*(int(word) if word.isdigit() else word for word in line.split("\t"))) for line in lines]

    return walk


def structure(trace, *flags):
    return info(trace, "--structure", *flags)


def summary(times):
    return len(times), sum(times), min(times), max(times)


def calls_in(found):
    """The count, total, least and greatest time of the calls to each region."""
    parts = defaultdict(list)
    for sequence in found["sequences"]:
        if sequence["is_call"]:
            parts[sequence["name"]].append([sequence[key] for key in ("count", "total_ns", "min_ns", "max_ns")])
    folds = (sum, sum, min, max)
    return {name: tuple(fold(row[i] for row in rows) for i, fold in enumerate(folds)) for name, rows in parts.items()}


def judged_calls(anchor):
    """The same from libotf2's events, for regions that are named r0, r1 and so on."""
    times = defaultdict(list)
    for stream in judge.read(anchor).streams.values():
        for call in pairing.pair(stream.events):
            times[f"r{call.region}"].append(call.end - call.start)
    return {name: summary(found) for name, found in times.items()}


def judged_events(anchor):
    def line(time, record):
        words = [*map(str, record.fields.values()), *(f"@{bits}" for _, _, bits in record.attributes)]
        return " ".join([str(time), record.kind, *words])

    streams = judge.read(anchor).streams
    return [(id, line(*event)) for id in sorted(streams) for event in streams[id].events]


def events_in(items):
    return [(item.location, item.last) for item in items if item.type == "event"]


def nested_loops():
    """Ten steps of three kernels and a wait, then an odd kernel."""
    trace = Builder()
    trace.location().play("+main " + ("+step " + "+kernel -kernel " * 3 + "-step +wait -wait ") * 10 + "-main")
    trace.streams[0].call(2000, 2100, "kernel")
    return trace


def random_program(seed, locations=3):
    """Loops within calls within loops, around messages whose values change."""
    rng, trace = random.Random(seed), Builder()
    regions = [trace.region(f"r{number}") for number in range(4)]

    def body(depth):
        steps = []
        for _ in range(rng.randrange(1, 4)):
            inner = body(depth - 1) if depth and rng.random() < 0.8 else ["send"] * rng.randrange(2)
            region = rng.choice(regions)
            steps += ([("enter", region), *inner, ("leave", region)] if rng.random() < 0.7 else inner) * rng.choice(
                [1, 1, 2, 5]
            )
        return steps

    shared = body(3)
    for _ in range(locations):
        timeline, time = trace.location(), 0
        for step in body(2) + shared * 2:
            time += rng.randrange(1000)
            load = [trace.attribute("load", Type.UINT64, time % 7)] if seed % 2 and step != ("leave", 0) else []
            if step == "send":
                timeline.add(time, "mpi_send", load, msg_length=rng.getrandbits(20))
            else:
                timeline.add(time, step[0], load, region=step[1])
    return trace


def sections(data):
    """The tag, start and end of each section of a .tmill."""
    start = 16
    while start < len(data):
        tag, size = struct.unpack_from("<4sQ", data, start)
        yield tag, start, start + 20 + size
        start += 20 + size


def section(tag, payload):
    header = struct.pack("<4sQI", tag, len(payload), zlib.crc32(payload))
    return header + struct.pack("<I", zlib.crc32(header)) + payload


def test_a_nested_loop_is_found_with_its_counts(stored, fresh):
    found = structure(stored(nested_loops().write(fresh())))
    keys = ("id", "name", "is_call", "events", "count", "total_ns", "min_ns", "mean_ns", "max_ns")
    assert [tuple(sequence[key] for key in keys) for sequence in found["sequences"]] == [
        (1, "main", True, 102, 1, 1010, 1010, 1010, 1010),
        (2, "loop body", False, 10, 10, 900, 90, 90, 90),
        (3, "step", True, 8, 10, 700, 70, 70, 70),
        (4, "kernel", True, 2, 31, 400, 10, 13, 100),
        (5, "wait", True, 2, 10, 100, 10, 10, 10),
    ]
    assert found["sequences"][2]["content"] == [
        {"event": "enter", "region": "step"},
        {"sequence": 4, "iterations": 3},
        {"event": "leave", "region": "step"},
    ]
    keys = ("body", "occurrences", "iterations", "min_iterations", "max_iterations", "time_ns", "time_is_exact")
    assert [tuple(loop[key] for key in keys) for loop in found["loops"]] == [
        ({"sequence": 2}, 1, 10, 10, 10, 900, True),
        ({"sequence": 4}, 10, 30, 3, 3, 400 * 30 // 31, False),
    ]


def test_the_text_names_what_it_shows(fresh):
    lines = [
        " ".join(line.split()) for line in run("info", nested_loops().write(fresh()), "--structure").text.split("\n")
    ]
    assert "1 1.01 us 1.01 us 1.01 us 1.01 us S1 main: 10 x S2" in lines
    assert lines[-3:] == ["1 10 900 ns S2 loop body: S3 step, S5 wait", "10 30 ~ 387 ns S4 kernel", ""]


def test_names_stay_text_and_short(stored, fresh):
    trace = stored(samples.awkward_names().write(fresh()))
    lines = run("info", trace, "--structure").text.split("\n")
    assert all(line.isprintable() and len(line) < 120 for line in lines)
    names = {samples.readable(sequence["name"]) for sequence in structure(trace)["sequences"]}
    assert names == set(map(samples.readable, samples.AWKWARD_NAMES))


def test_ticks_become_nanoseconds_and_a_step_back_takes_no_time(stored, fresh, walk):
    trace = Builder(resolution=1000)
    trace.location().call(1, 4, "f").call(9, 7, "f")
    path = stored(byte_writer.write(trace, fresh()))
    assert calls_in(structure(path)) == {"f": (2, 3_000_000, 0, 3_000_000)}
    assert [(item.total, item.last) for item in walk(path, 1)] == [(3_000_000, "7000000 leave 0")]


def test_calling_contexts_are_calls_to_their_regions(stored, fresh):
    trace = Builder()
    trace.region("other")
    context = trace.define("calling_context", region=trace.region("f"))
    timeline = trace.location().add(1, "calling_context_enter", calling_context=context)
    timeline.add(6, "calling_context_leave", calling_context=context)
    assert calls_in(structure(stored(trace.write(fresh())))) == {"f": (1, 5, 5, 5)}


def test_filters_apply(stored, fresh):
    trace = nested_loops()
    trace.location(process="other").call(1, 4, "wait")
    path = stored(trace.write(fresh()))
    assert calls_in(structure(path, "--processes", "other")) == {"wait": (1, 3, 3, 3)}
    assert calls_in(structure(path, "--exclude", "[mks]*")) == {"wait": (11, 103, 3, 10)}
    assert calls_in(structure(path, "--from", "2050ns")) == {"kernel": (1, 50, 50, 50)}
    warnings = run("info", path, "--structure", "--from", "1s").warnings
    late = structure(path, "--from", "1s")
    assert late.pop("coverage") == ["this covers part of the trace: from 1000000000 ns"]
    assert late == dict(schema_version=1, events=0, blocks=0, sequences=[], loops=[], warnings=warnings)
    assert "--recount" in run("info", path, "--structure", "--recount", status=2).errors[0]


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_agree_with_libotf2(seed, stored, fresh, walk):
    anchor = random_program(seed).write(fresh())
    path, events = stored(anchor), judged_events(anchor)
    found, items = structure(path), walk(path)
    assert calls_in(found) == judged_calls(anchor) and found["events"] == len(events)
    assert events_in(items) == events

    times, position, durations = [int(line.split()[0]) for _, line in events], 0, defaultdict(list)
    for item in items:
        if item.type == "sequence":
            durations[item.sequence].append(times[position + item.events - 1] - times[position])
        position += item.type == "event"
    assert all(item[8:12] == summary(durations[item.sequence]) for item in items if item.sequence)
    assert sum(sequence["total_ns"] for sequence in found["sequences"]) == sum(map(sum, durations.values()))
    loops = [item.iterations for item in items if item.type == "loop"]
    assert [sum(loop[key] for loop in found["loops"]) for key in ("occurrences", "iterations")] == [
        len(loops),
        sum(loops),
    ]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_skipping_an_item_passes_exactly_its_events(depth, stored, fresh, walk):
    anchor = random_program(depth).write(fresh())
    events, position = judged_events(anchor), 0
    for item in walk(stored(anchor), depth):
        if item.last:
            position += item.events
            assert (item.location, item.last) == events[position - 1]
    assert position == len(events)


def test_untidy_streams_of_several_blocks_give_every_event(stored, fresh, walk):
    trace = Builder()
    regions = [trace.region(f"r{number}") for number in range(50)]
    trace.location().extend(samples.random_calls(random.Random(1), regions, 130_000, untidiness=0.02))
    anchor = trace.write(fresh())
    path = stored(anchor)
    assert events_in(walk(path)) == judged_events(anchor) and structure(path)["blocks"] == 2


def test_equal_sequences_of_different_blocks_are_merged(stored, fresh):
    trace = Builder()
    trace.location().play("+f -f " * 70_000)
    found = structure(stored(trace.write(fresh())))
    assert [sequence["count"] for sequence in found["sequences"]] == [70_000]
    assert [(loop["occurrences"], loop["iterations"], loop["time_ns"]) for loop in found["loops"]] == [
        (2, 70_000, 700_000)
    ]


def test_a_depth_of_100000_with_no_repetition(stored, fresh, walk):
    trace = Builder()
    trace.location().play("+f " * 100_000 + "-f " * 100_000)
    path = stored(trace.write(fresh()))
    found, items = structure(path), walk(path)
    assert [int(last.split()[0]) for _, last in events_in(items)] == list(range(0, 2_000_000, 10))
    assert len(found["sequences"]) == max(item.depth for item in items) - 1 > 10_000
    assert run("info", path, "--structure").text.count("\n") < 32
    assert max(map(len, run("as", "pallas_print", "-S", path).text.splitlines())) < 200


def test_times_are_decoded_only_on_demand(fresh, walk):
    path = to_tmill(random_program(0).write(fresh()))
    found, items, data = structure(path), walk(path, events=False), path.read_bytes()
    ((start, end),) = [place for tag, *place in sections(data) if tag == b"BLCK"]
    payload = data[start + 20 : end]
    half = len(payload) // 2
    path.write_bytes(data[:start] + section(b"BLCK", payload[:-half] + b"\xff" * half) + data[end:])
    assert structure(path) == found and walk(path, events=False) == items
    assert walk(path, 1, status=4) == walk(path, 1, salvage=True, status=4) == items[:1]


def test_a_damaged_block_is_an_error_unless_salvaged(fresh):
    trace = Builder()
    trace.location().play("+f -f " * 70_000)
    path = to_tmill(trace.write(fresh()))
    first = blocks(path.read_bytes())[0]
    path.write_bytes(spoiled(path.read_bytes(), [first]))
    assert f"byte {first.offset}" in run("info", path, "--structure", status=1).errors[0]
    found = structure(path, "--salvage")
    assert found["blocks"] == 1 and calls_in(found)["f"][0] == found["events"] // 2


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("offsets", "time"), [([0], 10), ([2, 0, 0, 10, 20], 20)])
def test_mappings_and_clock_offsets_apply(shared, offsets, time, fresh):
    trace = Builder()
    trace.location().call(0, 10, "local")
    if shared:
        trace.location().call(0, 3, "local")
    region_space, mapped = 3, trace.region("global")
    path = to_tmill(trace.write(fresh()))
    data, mapping = path.read_bytes(), bytes([0, 1, region_space, 0, mapped, *offsets])
    index = next(start for tag, start, _ in sections(data) if tag == b"INDX")
    path.write_bytes(data[:index] + section(b"MAPS", bytes([len(mapping)] * 2) + mapping))
    others = {"local": (1, 3, 3, 3)} if shared else {}
    assert calls_in(structure(path, "--salvage")) == {"global": (1, time, time, time)} | others


def tree(trace, *flags):
    return run("as", "pallas_print", "-S", *flags, trace).text.splitlines()


def test_pallas_print_draws_the_tree_and_folds_it(stored, fresh):
    trace = Builder()
    trace.location("t").play("+main +f -f +f -f -main")
    path = stored(trace.write(fresh()))
    assert tree(path, "-t") == [
        "--- Thread 0(t) ---",
        "S2                 main",
        "├─E0               Enter 0 (main)",
        "├┬L4               2 iterations",
        "│├┬S1              f",
        "││├─E1             Enter 1 (f)",
        "││╰─E2             Leave 1 (f)",
        "│╰┬S1              f",
        "│ ├─E1             Enter 1 (f)",
        "│ ╰─E2             Leave 1 (f)",
        "╰─E3               Leave 0 (main)",
    ]
    assert [line.split() for line in tree(path, "-l", "-d")[3:]] == [
        ["├─L4", "0.000000010", "0.000000030", "2", "iterations"],
        ["╰─E3", "0.000000050", "Leave", "0", "(main)"],
    ]
    assert [line.split() for line in tree(path, "-s")[1:]] == [["S2", "0.000000000", "main"]]


def test_the_events_in_pallas_prints_tree_are_those_of_the_thread(stored, fresh):
    path = stored(samples.application().write(fresh()))
    events = [found[1] for line in tree(path, "--thread", 1) if (found := re.match(r"\W*E\d+ +(.*)", line))]
    assert events == [line.strip() for line in run("as", "pallas_print", "--thread", 1, path).text.splitlines()[1:]]
