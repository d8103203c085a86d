"""The OTF2 reader on archives that today's libotf2 does not write: other machines', older and newer ones."""

import pytest

from support import byte_writer, samples
from support.builder import Builder
from support.byte_writer import unknown_record
from support.compare import assert_reads_like_libotf2, assert_same_files
from support.enums import Mapping
from support.paths import snapshot
from support.program import info, run


@pytest.mark.parametrize("order", ["little", "big"])
def test_every_record_in_either_byte_order(tmp_path, order):
    trace = samples.every_record()
    trace.streams[0].mappings = {Mapping.REGION: [70_000, 300], Mapping.LOCATION: {0: 2**40 + 5, 255: 2**20}}
    trace.streams[7].clock_offsets = [(1000, -300), (70_000, 4000)]
    assert_reads_like_libotf2(byte_writer.write(trace, tmp_path, order=order))


def test_big_endian_chunks_give_the_same_tables(fresh, convert):
    trace = samples.application(steps=1500, offset=1000)
    little, big = (byte_writer.write(trace, fresh(), order=order) for order in ("little", "big"))
    assert_reads_like_libotf2(big)
    assert_same_files(snapshot(convert(big, "--with-ids").folder), snapshot(convert(little, "--with-ids").folder))


@pytest.mark.parametrize("extra", [b"\5", b"\0\2\xff" * 100], ids=["short", "long"])
def test_fields_that_a_newer_writer_appends_are_skipped(tmp_path, extra):
    trace = samples.every_record()
    trace.streams[0].mappings = {Mapping.REGION: [5, 6]}
    trace.streams[0].clock_offsets = [(0, 1), (5000, 100)]
    assert_reads_like_libotf2(byte_writer.write(trace, tmp_path, appended=extra, appended_to_definitions=extra))


def test_unknown_records_are_skipped_and_counted(tmp_path, convert):
    trace = Builder()
    trace.definitions += [unknown_record(200, b"\1\2\3"), unknown_record(99, b"\0" * 300)]
    timeline = trace.location().enter(10, "work")
    timeline.extend((20, unknown_record(100 + size % 150, b"\x0c" * size)) for size in range(0, 370, 10))
    timeline.leave(30, "work")
    anchor = byte_writer.write(trace, tmp_path / "trace")
    assert_reads_like_libotf2(anchor)
    tables = convert(anchor)
    assert tables.rows("calls", "name start_time end_time") == [("work", 10, 30)]
    assert sum("37" in warning or "39" in warning for warning in tables.result.warnings) == 1


def test_attributes_of_an_unknown_record_do_not_pass_to_the_next(tmp_path):
    trace = Builder()
    trace.location().extend([(1, unknown_record(150)._replace(attributes=((0, 1, 9),)))]).enter(1, "work")
    assert run("print", byte_writer.write(trace, tmp_path), "--raw").text == "1 0 enter region=0\n"


def test_short_definitions_of_otf2_1_0(tmp_path):
    trace = samples.every_record()
    for region_type in range(38):
        trace.define("region", name=f"old {region_type}", description="text", region_type=region_type)
    for group_type in range(9):
        trace.define("group", name=f"old {group_type}", group_type_pre12=group_type, members=[0, 7])
    for kind in ("system_tree_node_property", "location_group_property", "location_property"):
        trace.define(kind, name="key", string_value="old value")
    assert_reads_like_libotf2(byte_writer.write(trace, tmp_path, short_definitions=True, version=(1, 0, 0)))


def test_old_group_types_resolve_ranks(tmp_path, convert):
    trace = Builder()
    sender = trace.location(id=10)
    trace.location(id=20)
    trace.define("group", group_type_pre12=6, members=[20, 10])
    world = trace.define("comm", name="world", group=trace.define("group", group_type_pre12=4, members=[0, 1]))
    sender.add(5, "mpi_send", receiver=0, communicator=world)
    anchor = byte_writer.write(trace, tmp_path / "trace", short_definitions=True, version=(1, 0, 0))
    assert convert(anchor).rows("messages", "location peer") == [(10, 20)]


@pytest.mark.parametrize("anchor_format", [1, 2, 3, 4])
def test_each_anchor_format(tmp_path, anchor_format):
    trace = samples.application(creator=b"test", properties={b"A::B": b"c"})
    anchor = byte_writer.write(trace, tmp_path, anchor_format=anchor_format, version=(1, 2, 3))
    assert_reads_like_libotf2(anchor)
    assert info(anchor)["format_version"] == "1.2.3"


def test_times_that_run_backwards_are_printed_as_stored(tmp_path):
    trace = Builder()
    trace.location().call(100, 50, "a").call(2**63, 0, "b")
    assert_reads_like_libotf2(byte_writer.write(trace, tmp_path))


@pytest.mark.parametrize(("cause", "options"), [("sion", {"substrate": 2}), ("zlib", {"compression": 2})])
def test_sion_and_zlib_archives_are_refused_by_name(tmp_path, cause, options):
    byte_writer.write(samples.application(), tmp_path, **options)
    (error,) = run("info", "traces.otf2", status=1, cwd=tmp_path).errors
    assert cause in error.replace(str(tmp_path), "").lower()
