"""The io table."""

from support.builder import Builder
from support.enums import IoMode


def with_handles():
    """Handle 0 is on the file data.bin, and handle 1 has no file."""
    trace = Builder()
    posix = trace.define("io_paradigm", identification="POSIX", name="POSIX")
    trace.define("io_handle", name="fd", file=trace.define("io_regular_file", name="data.bin"), io_paradigm=posix)
    trace.define("io_handle", name="stdout", io_paradigm=posix)
    return trace, trace.location(id=4)


def test_operations_end_at_their_completion(convert):
    trace, thread = with_handles()
    thread.add(1, "io_operation_begin", handle=0, mode=IoMode.READ, bytes_request=100, matching_id=1)
    thread.add(2, "io_operation_begin", handle=1, mode=IoMode.WRITE, bytes_request=30, matching_id=1)
    thread.add(3, "io_operation_issued", handle=0, matching_id=1).add(4, "io_operation_test", handle=0, matching_id=1)
    thread.add(5, "io_operation_complete", handle=1, bytes_result=30, matching_id=1)
    thread.add(9, "io_operation_complete", handle=0, bytes_result=64, matching_id=1)
    thread.add(10, "io_operation_begin", handle=0, mode=IoMode.FLUSH, bytes_request=7, matching_id=2)
    thread.add(11, "io_operation_begin", handle=0, mode=IoMode.WRITE, bytes_request=5, matching_id=1)
    thread.add(12, "io_operation_cancelled", handle=0, matching_id=1)
    assert convert(trace).rows("io") == [
        (4, 2, 5, 3, "write", "POSIX", "stdout", 1, 30, 30, None),
        (4, 1, 9, 8, "read", "POSIX", "data.bin", 0, 100, 64, None),
        (4, 11, 12, 1, "write", "POSIX", "data.bin", 0, 5, None, None),
        (4, 10, None, None, "flush", "POSIX", "data.bin", 0, 7, None, None),
    ]


def test_a_completion_without_a_begin_starts_where_it_ends(convert):
    trace, thread = with_handles()
    thread.add(5, "io_operation_complete", handle=0, bytes_result=30)
    columns = "start_time end_time duration file bytes_requested bytes"
    assert convert(trace).rows("io", columns) == [(5, 5, 0, "data.bin", None, 30)]


def test_operations_without_a_duration(convert):
    trace, thread = with_handles()
    thread.add(0, "io_create_handle").add(1, "io_duplicate_handle")
    thread.add(2, "io_seek", offset_request=-10, whence=2, offset_result=2**40)
    thread.add(3, "io_change_status_flags").add(4, "io_acquire_lock").add(5, "io_try_lock").add(6, "io_release_lock")
    thread.add(7, "io_destroy_handle").add(8, "io_delete_file", file=0)
    names = ["open", "duplicate", "seek", "change_flags", "lock", "try_lock", "unlock", "close", "delete"]
    assert convert(trace).rows("io") == [
        (4, time, time, 0, name, "POSIX", "data.bin", None if name == "delete" else 0, None, None, offset)
        for time, name in enumerate(names)
        for offset in [2**40 if name == "seek" else None]
    ]


def test_an_undefined_handle_keeps_its_id(convert):
    trace, thread = with_handles()
    thread.add(1, "io_destroy_handle", handle=99)
    assert convert(trace).rows("io", "operation handle") == [("close", 99)]
