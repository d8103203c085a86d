"""The ids and the attributes table of --with-ids."""

import random

from support import expected, samples
from support.builder import Builder
from support.compare import assert_same
from support.enums import Type
from support.model import double_bits, float_bits
from support.output import EVENT_TABLES


def names_by_id(tables):
    return dict(tables.rows("calls", "call_id name")) | {None: None}


def test_ids_are_unique_and_give_the_call_tree(convert):
    rng, trace = random.Random(1), Builder()
    regions = [trace.region(f"f{i}", id=10 * i) for i in range(9)]
    for _ in range(3):
        trace.location().extend(samples.random_calls(rng, regions, 400, untidiness=0.05))
    ids, parents, regions = zip(*convert(trace, "--with-ids").rows("calls", "call_id parent_id region"), strict=True)
    calls = [call for _, found in expected.calls_by_location(trace) for call, _ in found]
    id_of = dict(zip(calls, ids, strict=True)) | {None: None}
    assert len(set(ids)) == len(calls)
    assert_same(list(parents), [id_of[call.parent] for call in calls])
    assert_same(list(regions), [call.region for call in calls])


def test_ids_only_append_columns(convert):
    trace = samples.application()
    plain, with_ids = convert(trace), convert(trace, "--with-ids")
    for name in EVENT_TABLES:
        added = ["call_id", "parent_id", "region"] if name == "calls" else ["call_id"]
        assert with_ids.table(name).column_names == plain.table(name).column_names + added
        assert with_ids.table(name).drop_columns(added).equals(plain.table(name))


def test_events_belong_to_the_innermost_open_call(convert):
    tables = convert(samples.application(), "--with-ids")
    calls = {id: rest for id, *rest in tables.rows("calls", "call_id location name start_time end_time")}
    for name in EVENT_TABLES[1:]:
        time = "time" if name in ("metrics", "messages") else "start_time"
        rows = tables.rows(name, f"call_id location {time}")
        assert rows
        for id, location, ticks in rows:
            assert calls[id][:2] == [location, "MPI_Sendrecv" if name == "messages" else "solve"]
            assert calls[id][2] <= ticks <= calls[id][3]


def test_an_operation_belongs_to_the_call_where_it_began(convert):
    trace = Builder()
    timeline = trace.location().add(0, "mpi_send").enter(1, "start").add(2, "io_operation_begin").leave(3, "start")
    timeline.enter(4, "wait").add(5, "io_operation_complete").leave(6, "wait")
    tables = convert(trace, "--with-ids")
    assert [names_by_id(tables)[id] for id in tables.column("io", "call_id")] == ["start"]
    assert tables.column("messages", "call_id") == [None]


def test_events_in_an_excluded_call_belong_to_its_parent(convert):
    tables = convert(samples.application(), "--with-ids", "--exclude-mpi")
    assert {names_by_id(tables)[id] for id in tables.column("messages", "call_id")} == {"solve"}


def test_attributes_and_parameters_belong_to_their_calls(convert):
    trace = Builder()
    number = [trace.attribute("n", Type.UINT8, 1)]
    size, label = trace.define("parameter", name="size"), trace.define("parameter", name="label")
    timeline = trace.location(id=6).add(0, "thread_fork", number).enter(1, "outer").enter(2, "inner", number)
    timeline.add(3, "parameter_int", parameter=size, value=-4).add(4, "parameter_unsigned_int", parameter=size, value=4)
    timeline.add(5, "parameter_string", parameter=label, string="text").leave(6, "inner", number)
    timeline.add(7, "mpi_send", number).leave(8, "outer")
    tables = convert(trace, "--with-ids")
    assert [(*row, names_by_id(tables)[id]) for *row, id in tables.rows("attributes")] == [
        (6, 0, "thread_fork", "n", 1, None, None, None),
        (6, 2, "enter", "n", 1, None, None, "inner"),
        (6, 3, "parameter_int", "size", -4, None, None, "inner"),
        (6, 4, "parameter_unsigned_int", "size", 4, None, None, "inner"),
        (6, 5, "parameter_string", "label", None, None, "text", "inner"),
        (6, 6, "leave", "n", 1, None, None, "inner"),
        (6, 7, "mpi_send", "n", 1, None, None, "outer"),
    ]


def test_attribute_values_of_each_type(convert):
    trace = Builder()
    timeline = trace.location("the thread", "the process", id=2**40)
    cases = {
        Type.UINT8: (255, (255, None, None)),
        Type.UINT16: (2**16 - 1, (2**16 - 1, None, None)),
        Type.UINT32: (2**32 - 1, (2**32 - 1, None, None)),
        Type.UINT64: (2**63, (None, 2.0**63, None)),
        Type.INT8: (255, (-1, None, None)),
        Type.INT16: (2**15, (-(2**15), None, None)),
        Type.INT32: (2**32 - 2, (-2, None, None)),
        Type.INT64: (2**63, (-(2**63), None, None)),
        Type.FLOAT: (float_bits(-1.5), (None, -1.5, None)),
        Type.DOUBLE: (double_bits(0.1), (None, 0.1, None)),
        Type.STRING: (trace.string("words"), (None, None, "words")),
        Type.LOCATION: (timeline.id, (None, None, "the thread")),
        Type.LOCATION_GROUP: (trace.process("the process"), (None, None, "the process")),
        Type.REGION: (trace.region("the region"), (None, None, "the region")),
        Type.COMM: (trace.communicator("the communicator", []), (None, None, "the communicator")),
        Type.IO_FILE: (trace.define("io_directory", name="the folder"), (None, None, "the folder")),
    }
    timeline.enter(1, "work", [trace.attribute(type.name, type, bits) for type, (bits, _) in cases.items()])
    rows = convert(trace, "--with-ids").rows("attributes", "name value_int value_real value_text")
    assert rows == [(type.name, *values) for type, (_, values) in cases.items()]
