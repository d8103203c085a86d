"""Missing, cut and corrupt files are located errors, and --salvage reads what is sound."""

import re

import pytest

from support import byte_writer, expected, real_traces, samples
from support.builder import Builder
from support.compare import assert_same
from support.program import info, run

CHUNK = 256 * 1024


def overwrite(path, position, data):
    with open(path, "r+b") as file:
        file.seek(position)
        file.write(data)


def chunked(folder, chunks):
    """Location 0 has calls inside main that fill about this many chunks. Location 1 is short."""
    trace = Builder()
    timeline = trace.location().enter(0, "main")
    for time in range(10, 2500 * chunks, 10):
        timeline.enter(time, "work").add(time + 1, "thread_join").leave(time + 5, "work")
    timeline.leave(10**7, "main")
    trace.location().play("+main -main")
    return trace, byte_writer.write(trace, folder, appended=b"\0" * 1000)


@pytest.mark.parametrize("command", ["info", "print", "print --by-location", "convert -o out --to csv"])
def test_a_missing_event_file(tmp_path, command):
    anchor = samples.application().write(tmp_path)
    (tmp_path / "traces" / "0.evt").unlink()
    (error,) = run(*command.split(), anchor, cwd=tmp_path, status=1).errors
    assert re.search(r"0\.evt.*--salvage", error)
    assert not (tmp_path / "out").exists()
    assert any("0.evt" in warning for warning in run(*command.split(), anchor, "--salvage", cwd=tmp_path).warnings)


def test_missing_global_definitions(tmp_path):
    anchor = samples.application().write(tmp_path)
    (tmp_path / "traces.def").unlink()
    (error,) = run("info", anchor, status=1).errors
    assert "traces.def" in error


def test_damage_outside_the_selection_does_not_matter(tmp_path, convert):
    anchor = samples.application().write(tmp_path / "trace")
    (anchor.parent / "traces" / "0.evt").unlink()
    assert set(convert(anchor, "--processes", "rank 1").column("calls", "location")) == {1}


def test_the_error_names_the_byte(tmp_path):
    trace = Builder()
    trace.location().play("+a -a +a -a")
    anchor = byte_writer.write(trace, tmp_path)
    third_record = byte_writer.CHUNK_HEADER_SIZE + 2 * 11 + 9
    overwrite(tmp_path / "traces" / "0.evt", third_record + 1, b"\x09")
    (error,) = run("info", anchor, status=1).errors
    assert third_record <= int(re.search(r"0\.evt: byte (\d+): .*--salvage", error)[1]) <= third_record + 2
    assert info(anchor, "--salvage")["events"] == 2


@pytest.mark.parametrize(
    "size", [CHUNK, CHUNK + 10, CHUNK + 5000], ids=["between chunks", "in a header", "in a record"]
)
def test_a_cut_file_gives_the_calls_before_the_cut(tmp_path, convert, size):
    trace, anchor = chunked(tmp_path / "trace", chunks=3)
    events = anchor.parent / "traces" / "0.evt"
    events.write_bytes(events.read_bytes()[:size])
    assert "0.evt: byte " in convert(anchor, status=1).result.errors[0]
    del trace.streams[0].events[info(anchor, "--salvage")["events"] - 2 :]
    assert len(trace.streams[0].events) >= 3 * (size // 1050)
    assert_same(convert(anchor, "--salvage").rows("calls"), expected.calls(trace))


@pytest.mark.parametrize(("chunks", "lost"), [(4, [1]), (50, [0, 15, 16, 33])], ids=["one slice", "several slices"])
def test_salvage_goes_on_at_the_next_sound_chunk(tmp_path, convert, chunks, lost):
    trace, anchor = chunked(tmp_path / "trace", chunks)
    for chunk in lost:
        overwrite(anchor.parent / "traces" / "0.evt", chunk * CHUNK, b"\xee" * 100)
    errors = [convert(anchor, "-j", jobs, status=1).result.errors for jobs in (1, 4)]
    assert errors[0] == errors[1]
    assert f"0.evt: byte {lost[0] * CHUNK}: " in errors[0][0]

    one, four = (convert(anchor, "--salvage", "-j", jobs) for jobs in (1, 4))
    assert one.result.warnings
    assert one.result.warnings == four.result.warnings
    assert_same(four.rows("calls"), one.rows("calls"))
    found, whole = (
        {(row[0], row[5], row[6]) for row in rows if row[4] == "work"}
        for rows in (one.rows("calls"), expected.calls(trace))
    )
    assert len(whole - found) <= len(lost) * (CHUNK // 1000)
    assert len(found - whole) <= len(lost)
    assert max(found & whole) == max(whole)


def test_after_a_gap_a_leave_that_names_no_open_call_is_ignored(tmp_path, convert):
    trace = Builder()
    timeline = trace.location().enter(0, "main")
    for time in range(1, 750):
        timeline.enter(time, "lost") if time == 375 else timeline.add(time, "thread_join")
    timeline.leave(800, "lost").leave(900, "main")
    anchor = byte_writer.write(trace, tmp_path / "trace", appended=b"\0" * 1000)
    overwrite(anchor.parent / "traces" / "0.evt", CHUNK, b"\xee")
    assert convert(anchor, "--salvage").rows("calls", "name start_time end_time") == [("main", 0, 900)]


def test_the_incomplete_archive_converts_only_with_salvage(convert):
    anchor = real_traces.anchor(real_traces.INCOMPLETE)
    failed = convert(anchor, status=1)
    assert re.search(r"/0\.evt.*--salvage", failed.result.errors[0])
    assert not failed.folder.exists()
    salvaged = convert(anchor, "--salvage")
    assert salvaged.table("calls").num_rows == 199_425
    assert salvaged.result.warnings
    assert info(anchor, "--salvage")["events"] == 1_296_971
