"""I/O in profiles."""

import subprocess

from support import judge, tools
from support.builder import Builder
from support.call_tree import CallTree
from support.enums import IoMode
from support.paths import REPOSITORY
from support.profiles import assert_agrees, profile
from support.records import UNDEFINED64

READ_ONLY, WRITE_ONLY, READ_WRITE, EXECUTE_ONLY, SEARCH_ONLY = range(5)


def file(name, paradigms, modes, parent=None):
    return {"FileName": name, "IoParadigm": paradigms, "AccessModes": modes, "ParentFile": parent}


def totals(size, count, meta, transfer):
    return {"Bytes": size, "Count": count, "MetaOperationTime": meta, "TransferOperationTime": transfer}


def test_an_eztrace_recording(tmp_path):
    """EZTrace 2.0 names a file only in the handle, and refers to a file that it never defines."""
    subprocess.run(["cc", REPOSITORY / "tests/programs/file_io.c", "-o", tmp_path / "app"], check=True)
    subprocess.run([tools.required("eztrace"), "-t", "posixio", "./app"], cwd=tmp_path, capture_output=True, check=True)
    (anchor,) = tmp_path.glob("app_trace/*.otf2")
    trace, found = judge.read(anchor), profile(anchor, tmp_path)
    assert_agrees(found, CallTree(trace))

    (stream,) = trace.streams.values()
    signs = {"io_operation_begin": -1, "io_operation_complete": 1}
    ticks = sum(signs.get(record.kind, 0) * time for time, record in stream.events)
    ((paradigm, operations),) = found.json["IOOperations"].items()
    assert operations == totals(3570, 5, 0, ticks)
    assert found.json["Files"] == [file("data.bin", [paradigm], "RW"), file("log.txt", [paradigm], "W")]
    assert found.cube.by_path("met_io_bytes_read") == {"(all)/Working/read": 500}
    assert found.cube.by_path("met_io_bytes_written") == {"(all)/Working/write": 3000, "(all)/Working/fwrite": 70}
    for kind, names in {"posix": "open write read close", "iso_c": "fopen fwrite fclose"}.items():
        wanted = sum(found.functions[name]["exclusive_ns"] for name in names.split())
        assert found.summary["cpu_time_ns"]["io"][kind] == wanted > 0


def test_hdf5_over_posix(tmp_path):
    trace = Builder()
    posix, hdf5 = (trace.define("io_paradigm", identification=name, name=name) for name in ("POSIX", "HDF5"))
    data, part = (trace.define("io_regular_file", name=name) for name in ("out.h5", "out.h5.raw"))
    for rank in range(2):
        upper = trace.define("io_handle", name="hid", file=data, io_paradigm=hdf5)
        lower = trace.define("io_handle", name="fd", file=data, io_paradigm=posix, parent=upper)
        raw = trace.define("io_handle", name="fd", file=part, io_paradigm=posix, parent=upper)
        thread = trace.location(process=f"rank {rank}").enter(0, "main")
        thread.add(1, "io_create_handle", handle=upper, mode=WRITE_ONLY).enter(10, "H5Dwrite")
        thread.add(10, "io_operation_begin", handle=upper, mode=IoMode.WRITE, bytes_request=800, matching_id=1)
        thread.enter(20, "pwrite").add(20, "io_operation_begin", handle=lower, mode=IoMode.WRITE, matching_id=1)
        thread.add(50, "io_operation_complete", handle=lower, bytes_result=896, matching_id=1).leave(50, "pwrite")
        thread.enter(50, "pread").add(50, "io_operation_begin", handle=raw, mode=IoMode.READ, matching_id=2)
        thread.add(55, "io_operation_complete", handle=raw, bytes_result=16, matching_id=2).leave(55, "pread")
        thread.add(70, "io_operation_complete", handle=upper, bytes_result=800, matching_id=1).leave(70, "H5Dwrite")
        thread.enter(80, "fsync").add(80, "io_operation_begin", handle=lower, mode=IoMode.FLUSH, matching_id=3)
        thread.add(87, "io_operation_complete", handle=lower, bytes_result=UNDEFINED64, matching_id=3)
        thread.leave(87, "fsync").leave(100, "main")
    found = profile(trace, tmp_path)
    assert list(found.json["IOOperations"].items()) == [
        ("HDF5", totals(1600, 2, 0, 120)),
        ("POSIX", totals(1824, 6, 14, 70)),
    ]
    whole = file("out.h5", ["HDF5", "POSIX"], "W")
    assert found.json["Files"] == [whole, file("out.h5.raw", ["POSIX"], "R", whole)]
    assert found.cube.by_path("met_io_bytes_written") == {"main/H5Dwrite": 1600, "main/H5Dwrite/pwrite": 1792}
    assert found.cube.by_path("met_io_bytes_read") == {"main/H5Dwrite/pread": 32}
    assert sum(found.cube.by_path("met_io_operations").values()) == 8
    times = found.summary["cpu_time_ns"]["io"]
    assert (times["hdf5"], times["posix"], times["total"]) == (50, 84, 134)


def with_posix():
    trace = Builder()
    trace.define("io_paradigm", identification="POSIX", name="POSIX")
    return trace, trace.location()


def test_access_modes_come_from_creation_and_earlier_state(tmp_path):
    trace, thread = with_posix()
    for name, mode in [("all", EXECUTE_ONLY), ("all", READ_WRITE), ("all", SEARCH_ONLY), ("Input", READ_ONLY)]:
        thread.add(1, "io_create_handle", handle=trace.define("io_handle", name=name), mode=mode)
    trace.define("io_pre_created_handle_state", io_handle=trace.define("io_handle", name="stdout"), mode=WRITE_ONLY)
    trace.define("io_handle", name="unused")
    modes = [(entry["FileName"], entry["AccessModes"]) for entry in profile(trace, tmp_path).json["Files"]]
    assert modes == [("Input", "R"), ("all", "RSWX"), ("stdout", "W"), ("unused", "")]


def test_an_operation_counts_where_it_completes(tmp_path):
    trace, thread = with_posix()
    trace.define("io_handle", name="fd")
    thread.enter(0, "main").enter(0, "start")
    for id in range(3):
        thread.add(id, "io_operation_begin", mode=IoMode.READ, bytes_request=100, matching_id=id)
    thread.leave(5, "start").enter(5, "wait").add(6, "io_operation_cancelled", matching_id=0)
    thread.add(9, "io_operation_complete", bytes_result=60, matching_id=1).leave(9, "wait").leave(9, "main")
    found = profile(trace, tmp_path)
    assert found.json["IOOperations"] == {"POSIX": totals(60, 1, 0, 8)}
    assert found.cube.by_path("met_io_bytes_read") == {"main/wait": 60}


def test_a_ring_of_parents_ends(tmp_path):
    trace, _ = with_posix()
    trace.define("io_handle", name="a", parent=1)
    trace.define("io_handle", name="b", parent=0)
    entry, names = profile(trace, tmp_path).json["Files"][0], ""
    while entry:
        entry, names = entry["ParentFile"], names + entry["FileName"]
    assert names.startswith("ab")
    assert len(names) <= 33
