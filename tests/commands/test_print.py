"""tracemill print, with names resolved."""

import random
import re

from support import samples
from support.builder import Builder
from support.compare import assert_same
from support.enums import Collective, Type
from support.model import double_bits
from support.program import run
from support.records import DEFINITIONS, EVENTS


def printed(trace, folder, *arguments):
    return run("print", trace.write(folder), *arguments).text.split("\n")[:-1]


def test_the_documented_lines(tmp_path):
    trace = Builder(offset=1000)
    first, _ = trace.ranks([0, 1])
    world = trace.define("comm", 1, name="MPI_COMM_WORLD", group=trace.mpi_group([0, 1]))
    first.enter(347_055, trace.region("MPI_Init", id=148))
    first.add(193_673_585, "mpi_send", receiver=1, communicator=world, msg_tag=10, msg_length=16384)
    assert printed(trace, tmp_path) == [
        '0.000346055 0 enter region="MPI_Init"<148>',
        '0.193672585 0 mpi_send receiver=1 (location 1) communicator="MPI_COMM_WORLD"<1> msg_tag=10 msg_length=16384',
    ]


def test_text_is_escaped(tmp_path):
    trace = Builder()
    trace.location().enter(0, b'a "b" \\ \n\t\x01 \xff' + "ü🚀".encode())
    (line,) = printed(trace, tmp_path)
    assert line.lower() == r'0.000000000 0 enter region="a \"b\" \\ \x0a\x09\x01 \xffü🚀"<0>'


def test_values_are_shown_by_their_type(tmp_path):
    trace = Builder(offset=10)
    attributes = [trace.attribute("load", Type.DOUBLE, double_bits(0.25)), trace.attribute("step", Type.INT8, 253)]
    timeline = trace.location().enter(5, 17, attributes).sample(6, trace.metric("a", "b"), -12, 1.5)
    timeline.add(7, "mpi_collective_end", collective_op=Collective.ALLREDUCE).add(8, "program_end", exit_status=-9)
    enter, metric, collective, end = printed(trace, tmp_path)
    assert re.fullmatch(r"-0\.000000005 0 enter region=.*17.* @.*load.*0\.25.*step.*-3", enter)
    assert re.search(r"-12\b.*1\.5", metric)
    assert "collective_op=allreduce" in collective
    assert end.endswith("exit_status=-9")


def test_every_field_of_every_event_is_shown(tmp_path):
    trace = samples.every_record()
    records = [record for id in sorted(trace.streams) for _, record in trace.streams[id].events]
    for line, record in zip(printed(trace, tmp_path, "--by-location"), records, strict=True):
        assert line.split()[2] == record.kind
        assert all(f" {field.name}=" in line for field in EVENTS[record.kind].fields if not field.items), line
        assert (" @" in line) == bool(record.attributes)


def test_every_definition_and_marker_is_shown_in_stored_order(tmp_path):
    trace = samples.every_record()
    lines = printed(trace, tmp_path, "--definitions")
    kinds = ["archive", *["archive_property"] * 2, *(record.kind for record in trace.definitions + trace.markers)]
    assert_same([line.split()[0] for line in lines], kinds)
    for line, record in zip(lines[3:], trace.definitions, strict=False):
        assert all(f" {field.name}=" in line for field in DEFINITIONS[record.kind].current_fields if not field.items)


def test_events_merge_by_time_and_then_location(tmp_path):
    rng, trace = random.Random(1), Builder()
    regions = [trace.region(f"f{i}") for i in range(9)]
    for id in (2**40, 3, 10, 0, 77):
        events = samples.random_calls(rng, regions, rng.choice([0, 900, 3000]))
        trace.location(id=id).extend((time // 50_000, record) for time, record in events)
    anchor = trace.write(tmp_path)
    by_location = run("print", anchor, "--by-location").text.splitlines()
    locations = [int(line.split()[1]) for line in by_location]
    assert locations == sorted(locations)
    assert len(locations) == sum(len(stream.events) for stream in trace.streams.values())
    for jobs in (1, 3):
        merged = run("print", anchor, "-j", jobs).text.splitlines()
        assert_same(merged, sorted(by_location, key=lambda line: float(line.split()[0])))
