"""Reading Perfetto's protobuf, judged by its trace processor."""

import gzip
import zlib
from collections import defaultdict
from itertools import pairwise

import pytest

from support import profiler_files as files
from support import same_calls, trace_processor
from support.program import info, run

FLOWS = "SELECT time, value_int, name FROM attributes WHERE name IN ('flow_step', 'flow_end') ORDER BY time"


def relative(rows, origin):
    return sorted((time - origin, *rest) for time, *rest in rows)


def assert_agrees(path, folder):
    query = files.tables(path, folder)
    with trace_processor.load(path) as processor:
        slices = processor.query("select ts, dur, name, depth + 1 from slice")
        counters = processor.query("select ts, name, value from counter c join counter_track t on t.id = c.track_id")
        flows = processor.query("select a.ts, b.ts from flow, slice a, slice b where a.id=slice_out and b.id=slice_in")
    # rocprofv3 names a kernel by its descriptor, and we leave that ending out.
    slices = [(a, b, name.removesuffix(".kd").removesuffix(" [clone .kd]"), depth) for a, b, name, depth in slices]
    origin = min(row[0] for row in slices + counters)
    calls = query("SELECT start_time, duration, name, depth FROM calls")
    ours = sorted(row for row in calls if row[1])
    assert ours == [row for row in relative(slices, origin) if row[1]]
    assert sorted(query("SELECT time, metric_name, coalesce(value_int, value_real) FROM metrics")) == relative(
        counters, origin
    )
    points = defaultdict(list)
    for time, id, _ in query(FLOWS):
        points[id].append(time)
    assert sorted(pair for times in points.values() for pair in pairwise(times)) == sorted(
        (start - origin, end - origin) for start, end in flows
    )
    # Perfetto's instants are slices without a duration. Ours are generic events, as are the points of flows.
    instants = sum(" generic " in line.lower() for line in run("print", path).stdout.decode().splitlines())
    return len(slices), len(calls), instants - sum(map(len, points.values())), len(counters), len(flows)


def test_each_feature(tmp_path):
    (path := tmp_path / "no ending").write_bytes(files.perfetto_features())
    assert assert_agrees(path, tmp_path) == (6, 4, 1, 3, 3)  # The instant "done" is two points of flows.
    query = files.tables(path, tmp_path)
    assert set(query('SELECT "group", thread FROM calls')) == {("app", "thread 1"), ("app", "queue")}
    arguments = "SELECT name, coalesce(value_int, value_real, value_text) FROM attributes WHERE record = 'enter'"
    assert dict(query(arguments)) == {"n": -3, "a.b[0]": "x", "a.b[1]": 0.5}


@pytest.mark.parametrize(
    ("name", "slices", "counters", "flows"), [("rocprofv3-csc", 867, 62, 76), ("atrium", 20371, 0, 0)]
)
def test_public_samples(tmp_path, name, slices, counters, flows):
    theirs, calls, instants, *rest = assert_agrees(files.sample("perfetto", name), tmp_path)
    assert (theirs, calls + instants, *rest) == (slices, slices, counters, flows)


def test_rocprofv3_gives_the_model_of_gpus(tmp_path):
    query = files.tables(files.sample("perfetto", "rocprofv3-csc"), tmp_path)
    for role, count, total in [("kernel", 64, 7_540_118_525), ("data_transfer", 12, 63_498_327)]:
        work = files.gpu_work(query, role)
        assert (len(work), sum(row[2] for row in work)) == (count, total)
        assert all(row[3] for row in work)


def test_legacy_events(tmp_path):
    def legacy(delta, phase, **more):
        fields = {"timestamp_delta_us": delta, "name": "old", "categories": ["c"]}
        return {"track_event": fields | {"legacy_event": {"phase": ord(phase), **more}}}

    thread = {"sequence_flags": 1, "thread_descriptor": {"pid": 1, "tid": 2, "reference_timestamp_us": 100}}
    content = files.packets(thread, legacy(1, "B"), legacy(2, "X", duration_us=3), legacy(9, "E"))
    (path := tmp_path / "t.pftrace").write_bytes(content)
    calls = files.tables(path, tmp_path)("SELECT thread, start_time, duration, depth FROM calls")
    assert sorted(calls) == [("Thread 2", 0, 11_000, 1), ("Thread 2", 2000, 3000, 2)]


@pytest.mark.parametrize("name", ["out.pftrace", "out.nvprof"])
def test_our_own_output_reads_back(tmp_path, name):
    calls = 'SELECT "group", thread, name, depth, start_time, duration FROM calls ORDER BY 1, 2, 5, 4'
    original = same_calls.write_otf2(tmp_path / "otf2")
    run("convert", original, "-o", tmp_path / name)
    wanted = files.tables(original, tmp_path)(calls)
    origin = min(row[4] for row in wanted)
    assert files.tables(tmp_path / name, tmp_path)(calls) == [(*row[:4], row[4] - origin, row[5]) for row in wanted]


def test_compressed_files_and_packets(tmp_path):
    plain = files.perfetto_features()
    forms = {"a.pftrace": plain, "b.pftrace.gz": gzip.compress(plain)}
    forms["c.pftrace"] = files.packets({"compressed_packets": zlib.compress(plain)})
    for name, content in forms.items():
        (tmp_path / name).write_bytes(content)
    assert len({run("print", tmp_path / name).stdout for name in forms}) == 1


def test_what_is_not_read_is_counted(tmp_path):
    lost = files.event(5, "INSTANT", name_iid=1) | {"previous_packet_dropped": 1, "sequence_flags": 2}
    (path := tmp_path / "t.pftrace").write_bytes(files.perfetto_features() + files.packets({"sys_stats": {}}, lost))
    (warning,) = run("info", path).warnings
    assert "not read" in warning and " 2" in warning and "field 7 of TracePacket" in warning


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (b"\x0a\x09\x40", "the file ends inside this packet"),
        (b"\x0a\x03\x5a\x01\x0f", "not valid protobuf"),
        (b"\0\0\0", "a packet should start here"),
        (b"\x0a\xff\xff\xff\xff\x0f", "longer than 64 MiB"),
        (b"\x0a\x05\x92\x03\x02\x78\x9c", "the compressed packets are damaged"),
    ],
)
def test_damage_is_placed_and_salvaged(tmp_path, tail, cause):
    sound = files.perfetto_features()
    (tmp_path / "sound.pftrace").write_bytes(sound)
    (path := tmp_path / "t.pftrace").write_bytes(sound + tail)
    said = run("info", path, status=1).stderr
    assert f"t.pftrace: byte {len(sound)}: " in said and cause in said
    assert info(path, "--salvage")["events"] == info(tmp_path / "sound.pftrace")["events"]
