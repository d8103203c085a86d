"""Small files as Nsight Systems, rocprofv3, nvprof and Perfetto's SDK write them, and what the program reads in one."""

import sqlite3
import struct
import subprocess
from contextlib import closing

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as proto

from . import databases, needs
from .paths import cached_folder
from .program import run

KIND = "CUPTI_ACTIVITY_KIND_"
UUID = "_01_ab"
PID = 40
WORK = "start end deviceId streamId correlationId"


def sample(folder, name):
    """The one file of a public sample, which must not be changed."""
    packed = needs.shared("traces", folder, f"{name}.tar.xz")
    unpacked = cached_folder(name, lambda draft: subprocess.run(["tar", "-xf", packed, "-C", draft], check=True))
    (found,) = (unpacked / name).iterdir()
    return found


def tables(trace, folder, *flags):
    """Converts the trace, and gives a function that queries its tables."""
    out = folder / "tables.out" / "t.sqlite"
    out.parent.mkdir(exist_ok=True)
    run("convert", trace, "-o", out, "--with-ids", "--force", *flags)
    return lambda sql, *parameters: databases.query(out, sql, *parameters)


def gpu_work(query, role):
    """(stream, name, duration, correlation id, bytes) of each kernel or copy."""
    rows = query(
        """SELECT c.thread, c.name, duration, max(iif(a.name = 'correlation_id', value_int, NULL)),
                  max(iif(a.name = 'bytes', value_int, NULL))
           FROM calls c LEFT JOIN attributes a ON a.location = c.location AND a.call_id = c.call_id
           WHERE c.name IN (SELECT name FROM regions WHERE role = ?) GROUP BY c.location, c.call_id""",
        role,
    )
    return sorted((int(thread.split()[1]), *rest) for thread, *rest in rows)


def database(path, content):
    """`content` has the names of the columns and the rows for each table. The pages are small, for the fuzzer."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA page_size = 512")
        for table, (names, rows) in content.items():
            columns = names.split()
            connection.execute(f"CREATE TABLE {table}({','.join(columns)})")
            connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", rows)
    return path


def _flat(threads):
    return [(id, name, 1000 * start, 1000 * end) for id, calls in enumerate(threads, 1) for name, start, end in calls]


def global_id(thread=0, process=PID):
    return 1 << 48 | process << 24 | thread


def nsys(threads=(), kernel="scale(float*)", delay=0):
    """These threads' calls as NVTX ranges. Without any, a launch with its kernel, and a copy."""
    names = ["cudaLaunchKernel_v7000", kernel]
    content = {"StringIds": ("id value", list(enumerate(names)))}
    if threads:
        ranges = [(start, end, 59, name, global_id(id)) for id, name, start, end in _flat(threads)]
        return content | {"NVTX_EVENTS": ("start end eventType text globalTid", ranges)}
    return content | {
        KIND + "RUNTIME": ("start end globalTid correlationId nameId", [(100, 200 + delay, global_id(1), 5, 0)]),
        KIND + "KERNEL": (WORK + " globalPid demangledName", [(300 + delay, 9000, 0, 7, 5, global_id(), 1)]),
        KIND + "MEMCPY": (
            WORK + " globalPid bytes copyKind srcKind dstKind",
            [(9100, 9500, 0, 7, 6, global_id(), 64, 2, 2, 0)],
        ),
    }


def object_id(thread):
    return struct.pack("<IQ", PID, thread)


def nvprof(threads=()):
    """The same for nvprof."""
    calls = _flat(threads)
    names = ["", "_Z5scalePf", *sorted({name for _, name, _, _ in calls})]
    content = {"StringTable": ("_id_ value", list(enumerate(names)))}
    if threads:
        starts = [(2, a, n, object_id(id), names.index(name), 0) for n, (id, name, a, _) in enumerate(calls)]
        ends = [(4, b, n, object_id(id), 0, 0) for n, (id, _, _, b) in enumerate(calls)]
        return content | {KIND + "MARKER": ("flags timestamp id objectId name domain", starts + ends[::-1])}
    return content | {
        KIND + "RUNTIME": ("start end processId threadId cbid correlationId", [(100, 200, PID, 1, 211, 5)]),
        KIND + "CONCURRENT_KERNEL": (WORK + " name", [(300, 9000, 0, 7, 5, 1)]),
        KIND + "MEMCPY": (WORK + " bytes copyKind srcKind dstKind", [(9100, 9500, 0, 7, 6, 64, 2, 3, 1)]),
    }


def rocpd(threads=(), suffix=UUID):
    """The same for rocprofv3."""
    calls = _flat(threads)
    names = ["hipLaunchKernel", "HIP_RUNTIME_API", "MEMORY_COPY_DEVICE_TO_HOST", "roctxThreadRangeA", "MARKER_CORE"]
    events = [(0, 1, 5, "{}"), (1, 1, 6, "{}")]
    events += [(n, 4, n + 5, f'{{"message": "{name}"}}') for n, (_, name, _, _) in enumerate(calls, 2)]
    regions = [(a, b, 1, id, 3, n) for n, (id, _, a, b) in enumerate(calls, 2)] or [(100, 200, 1, 1, 0, 0)]
    kernels = [] if threads else [(300, 9000, 1, 0, 1, 2, 7)]
    copies = [] if threads else [(9100, 9500, 1, 1, 2, 2, 1, 7, 64)]
    content = {
        "string": ("id string", list(enumerate(names))),
        "event": ("id category_id stack_id extdata", events),
        "info_process": ("id pid", [(1, PID)]),
        "info_thread": ("id tid", [(id, id) for id in (1, 2, 3)]),
        "info_agent": ("id type type_index", [(1, "CPU", 3), (2, "GPU", 0)]),
        "info_kernel_symbol": ("id kernel_name display_name", [(1, "_Z5scalePf.kd", "scale(float*)")]),
        "region": ("start end pid tid name_id event_id", regions),
        "kernel_dispatch": ("start end pid event_id kernel_id agent_id stream_id", kernels),
        "memory_copy": ("start end pid event_id name_id src_agent_id dst_agent_id stream_id size", copies),
    }
    return {f"rocpd_{table}{suffix}": rest for table, rest in content.items()}


def packets(*contents):
    """Each is the fields of a TracePacket, which is on sequence 1 unless it says otherwise."""
    return proto.Trace(packet=[{"trusted_packet_sequence_id": 1} | each for each in contents]).SerializeToString()


def thread_track(id):
    return {"track_descriptor": {"uuid": id, "thread": {"pid": PID, "tid": id, "thread_name": f"thread {id}"}}}


def event(time, type, **fields):
    return {"timestamp": time, "track_event": {"type": f"TYPE_{type}", **fields}}


def perfetto_features():
    """Interning, defaults, three clocks, counters, flows, and a track that is described after its events."""
    clocks = [
        {"clock_id": 6, "timestamp": 1_000_000},
        {"clock_id": 3, "timestamp": 400_000},
        {"clock_id": 64, "timestamp": 50, "is_incremental": True, "unit_multiplier_ns": 1000},
    ]
    names = {"event_names": [{"iid": 1, "name": "solve"}], "debug_annotation_names": [{"iid": 1, "name": "n"}]}
    defaults = {"timestamp_clock_id": 64, "track_event_defaults": {"track_uuid": 1, "extra_counter_track_uuids": [8]}}
    arguments = [
        {"name_iid": 1, "int_value": -3},
        {"name": "a", "dict_entries": [{"name": "b", "array_values": [{"string_value": "x"}, {"double_value": 0.5}]}]},
    ]
    work = {"uuid": 8, "parent_uuid": 1, "name": "work", "counter": {"is_incremental": True, "unit_multiplier": 10}}
    other = {"trusted_packet_sequence_id": 2}
    return packets(
        {"sequence_flags": 1, "clock_snapshot": {"clocks": clocks}, "trace_packet_defaults": defaults},
        {"track_descriptor": {"uuid": 5, "process": {"pid": PID, "process_name": "app"}}},
        thread_track(1),
        {"track_descriptor": work},
        {"track_descriptor": {"uuid": 9, "parent_uuid": 5, "name": "power", "counter": {}}},
        {"track_descriptor": {"uuid": 7, "parent_uuid": 5, "name": "queue"}},
        event(1, "SLICE_BEGIN", name_iid=1, debug_annotations=arguments, flow_ids=[11], extra_counter_values=[2])
        | {"interned_data": names, "sequence_flags": 2},
        event(2, "SLICE_BEGIN", name="inner", categories=["io"], flow_ids=[12]),
        event(3, "SLICE_END", extra_counter_values=[3]),
        event(1, "COUNTER", track_uuid=9, double_counter_value=2.5),
        event(4, "SLICE_END"),
        event(420_000, "SLICE_BEGIN", name="late", track_uuid=7, flow_ids=[11]) | other | {"timestamp_clock_id": 3},
        event(1_030_000, "SLICE_END", track_uuid=7) | other,
        event(1_040_000, "INSTANT", name="done", track_uuid=2, terminating_flow_ids=[11, 12]) | other,
        event(1_050_000, "INSTANT", name="tick", track_uuid=2) | other,
        thread_track(2),
        {"sequence_flags": 1, "interned_data": {"event_names": [{"iid": 1, "name": "again"}]}},
        event(1_060_000, "SLICE_BEGIN", name_iid=1, track_uuid=1),
        event(1_070_000, "SLICE_END", track_uuid=1),
    )
