"""The transfers table."""

from support import byte_writer, real_traces
from support.builder import Builder
from support.model import Record
from support.program import info


def origin_and_windows():
    trace = Builder()
    origin, _ = trace.ranks([10, 20])
    comm = trace.communicator("reversed", [1, 0])
    return trace, origin, [trace.define("rma_win", name=name, comm=comm) for name in ("halo", "", "twin", "twin")]


def test_puts_gets_and_atomics(convert):
    trace, origin, (halo, *_) = origin_and_windows()
    origin.add(1, "rma_put", win=halo, remote=0, bytes=100, matching_id=1)
    origin.add(2, "rma_get", win=halo, remote=1, bytes=200, matching_id=2)
    origin.add(3, "rma_atomic", win=halo, remote=7, bytes_sent=8, bytes_received=4, matching_id=3)
    origin.add(4, "rma_op_test", win=halo, matching_id=1)
    origin.add(5, "rma_op_complete_blocking", win=halo, matching_id=2)
    origin.add(7, "rma_op_complete_remote", win=halo, matching_id=3)
    origin.add(9, "rma_op_complete_non_blocking", win=halo, matching_id=1)
    get, atomic, put = convert(trace).rows("transfers")
    assert get[:7] == (10, 2, 5, 3, "get", "halo", 10)
    assert atomic == (10, 3, 7, 4, "atomic", "halo", None, 8, 4)
    assert put[:7] == (10, 1, 9, 8, "put", "halo", 20)
    assert (put[7], put[8] or 0, get[7] or 0, get[8]) == (100, 0, 0, 200)


def test_a_transfer_ends_at_the_first_completion_of_its_window_and_id(convert):
    trace, origin, windows = origin_and_windows()
    for time, window in enumerate(windows):
        origin.add(time, "rma_put", win=window, matching_id=1)
    origin.add(10, "rma_op_complete_non_blocking", win=windows[2], matching_id=1)
    origin.add(11, "rma_op_complete_remote", win=windows[2], matching_id=1)
    origin.add(12, "rma_put", win=windows[2], matching_id=1)
    origin.add(13, "rma_op_complete_blocking", win=windows[2], matching_id=1)
    assert convert(trace).rows("transfers", "window start_time end_time") == [
        ("twin <2>", 2, 10),
        ("twin <2>", 12, 13),
        ("halo", 0, None),
        ("<1>", 1, None),
        ("twin <3>", 3, None),
    ]


def test_transfers_that_share_an_id_end_together(convert):
    trace, origin, _ = origin_and_windows()
    origin.add(1, "rma_put", matching_id=4).add(2, "rma_get", matching_id=4)
    origin.add(5, "rma_op_complete_blocking", matching_id=4)
    assert sorted(convert(trace).rows("transfers", "start_time end_time")) == [(1, 5), (2, 5)]


def test_too_many_operations_in_flight_are_written_without_an_end(tmp_path, convert):
    trace, origin, _ = origin_and_windows()
    origin.extend((i, Record("rma_put", {"win": 0, "remote": 0, "bytes": 1, "matching_id": i})) for i in range(66_000))
    tables = convert(byte_writer.write(trace, tmp_path / "trace"))
    assert sorted(tables.column("transfers", "start_time")) == list(range(66_000))
    assert set(tables.column("transfers", "end_time")) == {None}
    assert tables.result.warnings


def test_real_device_copies(convert):
    anchor = real_traces.anchor("jacobi-cuda-cpu050")
    tables, kinds = convert(anchor), info(anchor)["event_kinds"]
    operations = tables.column("transfers", "operation")
    assert (operations.count("put"), operations.count("get")) == (kinds.get("rma_put", 0), kinds["rma_get"])
    assert set(tables.column("transfers", "peer")) <= set(tables.column("locations", "location"))
    assert min(tables.column("transfers", "duration")) >= 0
