"""Past each limit of docs/limits.md comes a refusal that names it, in bounded memory. At the limit, all is read."""

import random
import struct
import zlib

import pyarrow as pa
import pytest

from support import byte_writer, otf1, pallas_writer, tmill_reader, tmill_samples, tmill_writer
from support.builder import Builder
from support.program import SANITIZED, info, run
from support.tmill_commands import saved
from support.tmill_sections import Section, Segment, join, packed, segment_list, sized, v

MIB = 2**20
STORED = tmill_reader.read(tmill_samples.path("application").read_bytes())
KINDS = {layout.name: kind for kind, layout in STORED.definition_layouts.items()}
(ENTER,) = (kind for kind, layout in STORED.event_layouts.items() if layout.name == "enter")


def refusal(trace, *arguments, command="info", memory=128 * MIB):
    (error,) = run(command, trace, "-j", 1, *arguments, status=1, memory=memory).errors
    assert str(trace.parent) in error
    return error


def squeezed(data):
    return v(len(data)) + sized(pa.compress(data, "zstd", asbytes=True))


def definitions(numbers, texts=b""):
    return Section(b"DEFS", squeezed(sized(numbers) + texts))


def tmill(folder, *sections):
    return saved(join(list(sections)), folder)


def loop(events, claimed=None):
    """A block in which one enter repeats, with no time between."""
    structure = v(1, ENTER, 1, 0, 1) + v(0) + v(1, 1, events) + v(0) + sized(b"")
    rest = packed(structure) + packed(b"\0\0") + sized(b"") + sized(struct.pack("<I", 2**16) * 4)
    return Section(b"BLCK", segment_list([Segment(0, claimed or events, 0, 0, 0)]) + rest)


def test_locations_in_tmill(tmp_path):
    location = v(KINDS["location"]) + bytes(5)
    trace = tmill(tmp_path, definitions(location * (2**22 + 1)))
    assert "more than 4194304 locations" in refusal(trace, "--salvage", memory=512 * MIB)


def test_locations_in_otf1(tmp_path):
    master = "1:1|2:" + "2," * 2**22
    assert "more than 4194304 locations" in refusal(otf1.write(tmp_path, {"otf": master}))


def test_call_depth(tmp_path):
    assert run("check", tmill(tmp_path, loop(2**21), loop(2**21)), "-j", 1, memory=512 * MIB).status == 0
    trace = tmill(tmp_path, loop(2**21), loop(2**21), loop(2))
    (error,) = run("check", trace, "-j", 1, status=1, memory=512 * MIB).errors
    assert "more than 4194304 calls open at once" in error


def test_call_depth_in_otf1(tmp_path):
    enters = deflated(b"1\n*1\n" + b"E1\n" * 2**18, 400)
    trace = otf1.write(tmp_path, {"otf": "1:1", "0.def": "DTR1", "1.events.z": enters})
    assert "more than 4194304 calls open at once" in refusal(trace, memory=768 * MIB)


def with_string(format, folder, size):
    if format == "tmill":
        return tmill(folder, definitions(v(KINDS["string"], 0), b"x" * size + b"\0"))
    return pallas_writer.Trace().regions("x" * size).thread(pallas_writer.call(0)).write(folder)


@pytest.mark.parametrize("format", ["tmill", "pallas"])
def test_string_length(fresh, format):
    info(with_string(format, fresh(), 16 * MIB), "-j", 1, memory=256 * MIB)
    assert "a string is longer than 16 MiB" in refusal(with_string(format, fresh(), 16 * MIB + 1), "--salvage")


def test_list_length_in_tmill(tmp_path):
    group = v(KINDS["group"]) + bytes(len(STORED.definition_layouts[KINDS["group"]].plain()))
    trace = tmill(tmp_path, definitions(group + v(2**24 + 1) + bytes(2**24 + 1)))
    assert "more than 16777216 items" in refusal(trace)


def test_list_length_in_pallas(tmp_path):
    trace = pallas_writer.Trace().write(tmp_path)
    with trace.open("r+b") as file:
        file.seek(33 + 3 * 8)
        file.write(struct.pack("<Q5I", 1, 0, 0, 0, 0, 2**24 + 1))
        file.truncate(65 * MIB)
    assert "more than 16777216 items" in refusal(trace)


def test_record_length_in_otf2(tmp_path):
    trace = Builder()
    trace.location().call(1, 2, "f")
    assert "between 256 KiB and 16 MiB" in refusal(byte_writer.write(trace, tmp_path, chunk_size=16 * MIB + 1))


def deflated(piece, count):
    """The piece many times over. A full flush makes each compress to the same bytes."""
    packer = zlib.compressobj()
    first, second = (packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + second * (count - 1)


def test_line_length_in_otf1_however_far_it_expands(tmp_path):
    trace = otf1.write(tmp_path, {"otf": "1:1", "0.def": "DTR1", "1.events.z": deflated(b"a" * MIB, 4096)})
    assert "the line is longer than 16 MiB" in refusal(trace)


def test_line_length_in_a_task_list(tmp_path):
    with (tmp_path / "tasks.csv").open("wb") as file:
        file.write(b"a,b,0,1,0,2\n" + b"x" * 2 * MIB)
        file.truncate(2**32)
    assert "the line is longer than 1 MiB" in refusal(tmp_path / "tasks.csv")


def test_size_of_settings(tmp_path):
    (tmp_path / "config").write_bytes(b"#" * MIB)
    (error,) = run("config", "--config", tmp_path / "config", status=1, memory=128 * MIB).errors
    assert "1 MiB is too large" in error


def test_the_greatest_ids_take_no_memory(fresh):
    last = 2**32 - 2
    trace = Builder()
    trace.location(id=2**64 - 2).call(1, 2, trace.define("region", last, name="f"))
    text = {
        "otf": f"{last:x}:{last:x}",
        "0.def": f'DF{last:x}G0NM"f"',
        f"{last:x}.events": f"1|*{last:x}|E{last:x}|2|L",
    }
    pallas = pallas_writer.Trace().thread(pallas_writer.call(last), id=last, archive=last)
    pallas.main.regions[last] = pallas.string("f")
    (tasks := fresh().with_suffix(".csv")).write_text(f"f,g,{2**63 - 1},1,{-(2**63) + 1},2\n")
    for source in byte_writer.write(trace, fresh()), otf1.write(fresh(), text), pallas.write(fresh()), tasks:
        run("convert", source, "-o", (copy := fresh() / "t.tmill"), "-j", 1, memory=128 * MIB)
        for each in source, copy:
            assert "f " in run("profile", each, "--folded", "-j", 1, memory=128 * MIB).text


def test_an_id_past_32_bits_in_otf1(tmp_path):
    trace = otf1.write(tmp_path, {"otf": "1:1", "0.def": "DTR1", "1.events": "1|*1|E100000000"})
    assert "32 bits" in refusal(trace)


def test_loops_in_tmill(fresh):
    assert "more than 2097152 events" in refusal(tmill(fresh(), loop(2**40)))
    assert "block that starts here is corrupt" in refusal(tmill(fresh(), loop(2**40, claimed=9)))


def test_loops_in_pallas_end_with_their_times(tmp_path):
    trace = pallas_writer.Trace().regions("f").thread([pallas_writer.Loop(777, pallas_writer.call(0))]).write(tmp_path)
    grammar = tmp_path / "archive_0" / "thread_0" / "thread.pallas"
    before, _, after = grammar.read_bytes().rpartition(struct.pack("<IQ", 777, 1))
    grammar.write_bytes(before + struct.pack("<IQ", 2**32 - 1, 1) + after)
    assert "an event that has no time left" in refusal(trace)


def test_a_zstd_block_in_pallas(tmp_path):
    trace = pallas_writer.Trace(compression="ZSTD").regions("f").thread(pallas_writer.call(0)).write(tmp_path)
    frame = zeros(128 * MIB)
    (tmp_path / "archive_0" / "thread_0" / "event_durations.dat").write_bytes(struct.pack("<Q", len(frame)) + frame)
    assert "a block of times is corrupt" in refusal(trace)


def zeros(size):
    """A zstd frame of run-length blocks, 128 KiB each."""
    blocks = [struct.pack("<I", 2**17 << 3 | 2 | last) for last in [0] * (size // 2**17 - 1) + [1]]
    return b"\x28\xb5\x2f\xfd\x80\x38" + struct.pack("<I", size) + b"".join(blocks)


def test_a_zstd_section_in_tmill(tmp_path):
    trace = tmill(tmp_path, Section(b"DEFS", v(2**30) + sized(zeros(2**30))))
    assert "expands past 64 MiB plus 1024 times its size" in refusal(trace)


def test_definitions_that_expand_in_tmill(tmp_path):
    strings = definitions(v(KINDS["string"], 0) * 8, (b"x" * MIB + b"\0") * 8)
    assert "expand past 256 MiB" in refusal(tmill(tmp_path, *[strings] * 60), "--salvage", memory=768 * MIB)


def test_snapshots_that_expand_in_otf1(tmp_path):
    snapshots = deflated(b"1\n*1\n" + b'TC""\n' * 2**18, 40)
    trace = otf1.write(tmp_path, {"otf": "1:1", "0.def": "DTR1", "1.events": "1|*1|E1", "1.snaps.z": snapshots})
    assert "expand past 256 MiB" in refusal(trace, memory=768 * MIB)


def test_a_long_name_that_very_many_definitions_use(fresh):
    trace = Builder()
    name = trace.string("x" * 100_000)
    for _ in range(2000):
        trace.define("region", name=name, canonical_name=name, source_file=name, description=name)
    assert "expand past 256 MiB" in refusal(byte_writer.write(trace, fresh()))


def test_mappings_that_expand_in_tmill(tmp_path):
    tables = [tmill_writer.mappings(id, [(space, 2**16 - 1, 0) for space in range(12)]) for id in range(2000)]
    assert "expand past 256 MiB" in refusal(tmill(tmp_path, *tables), memory=768 * MIB)


@pytest.mark.skipif(SANITIZED, reason="it fills a gigabyte, and the memory cap needs the plain build")
def test_scattered_locations_that_expand_in_tmill(tmp_path):
    """Thousands of locations share one long shape in each block, and each has a copy once the block is separated."""
    blocks, sharers, attributes, numbers = 17, 4000, 2400, random.Random(1)
    shape = v(ENTER, 1, attributes, 1) + b"".join(v(1, 5, 1 + numbers.getrandbits(63)) for _ in range(attributes))
    structure = v(1) + shape + v(0) + (v(1, 0, 0) + sized(b"")) * sharers
    rest = squeezed(structure) + packed(b"") + sized(b"") + sized(struct.pack("<I", 2**16) * 4)
    lists = ([Segment(first + blocks * i, 1, 0, 0, 0) for i in range(sharers)] for first in range(blocks))
    trace = tmill(tmp_path, *(Section(b"BLCK", segment_list(segments) + rest) for segments in lists))
    assert "scattered locations take more than 256 MiB" in refusal(trace, memory=1536 * MIB)


def test_a_corrupt_block_is_decoded_once_for_all_its_locations(tmp_path):
    block = Section(b"BLCK", segment_list([Segment(id, 1, 0, 0, 0) for id in range(30_000)]))
    assert info(tmill(tmp_path, block), "--salvage", "-j", 1)["events"] == 0
