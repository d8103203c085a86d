"""Reading OTF 1: what its records become, the forms that its files take, and damage."""

import os
import subprocess
import zlib

import pytest

from support import judge, otf1
from support.otf1 import EVERY_RECORD
from support.paths import snapshot
from support.profiles import profile
from support.program import info, run
from support.tools import required

TWO = {"otf": "1:1|2:2", "0.def": 'DP1NM"a"|DP2NM"b"|DF1G0NM"f"|DF2G0NM"g"', "2.events": "1|*2|E1|9|*2|L"}


def events(trace, *flags, **options):
    return run("print", trace, "--by-location", *flags, **options).text


def packed(data):
    packer = zlib.compressobj()
    return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)


@pytest.fixture
def every(tmp_path):
    return otf1.write(tmp_path / "every", EVERY_RECORD)


def test_tables(every, convert):
    found = convert(every, "--with-ids")
    assert [warning.split(",")[0] for warning in found.result.warnings] == ["snapshots among the events"]
    assert found.rows("calls", "location group thread name start_time end_time") == [
        (1, "rank 0", "rank 0", "MPI_Bcast", 0x30, 0x40),
        (1, "rank 0", "rank 0", "main", 0x10, 0x100),
        (2, "rank 1", "rank 1", "MPI_Bcast", 0x30, 0x38),
        (2, "rank 1", "rank 1", "main", 0x10, 0x100),
        (3, "rank 0", "worker", "kernel", 0x10, 0x60),
        (10, "rank 0", "stream", "kernel", 0x61, 0x67),
    ]
    assert found.rows("messages", "location direction peer communicator tag bytes") == [
        (1, "send", 2, "reversed", 5, 64),
        (2, "recv", 1, "reversed", 5, 64),
        (2, "recv", 1, "reversed", 6, 8),
        (3, "send", 2, "reversed", 6, 8),
    ]
    assert [row[:3] + row[4:10] for row in found.rows("collectives")] == [
        (1, 0x30, 0x38, "blocking", "bcast", "reversed", 2, 0, 8),
        (1, 0x50, 0x58, "blocking", "barrier", "reversed", None, 0, 0),
        (1, 0x50, 0x60, "non_blocking", "allreduce", "reversed", None, 4, 4),
        (2, 0x30, 0x38, "blocking", "bcast", "reversed", 2, 8, 0),  # it ends with its call
    ]
    assert [row[:3] + row[4:9] for row in found.rows("transfers")] == [
        (1, 0x60, 0x68, "put", "devices", 10, 256, 0),
        (1, 0x60, 0x68, "get", "devices", 10, 0, 128),
        (2, 0x64, None, "put", "reversed", 1, 4, 0),
    ]
    assert sorted(found.rows("io", "start_time end_time operation file bytes"), key=str) == sorted(
        [
            (0x70, 0x70, "open", "data.bin", None),
            (0x70, 0x74, "write", "data.bin", 32),
            (0x80, 0x88, "read", "data.bin", 16),
            (0x90, 0x90, "seek", "data.bin", None),
            (0x90, 0x90, "close", "data.bin", None),
            (0x64, 0x66, "read", "data.bin", 8),
        ],
        key=str,
    )
    assert found.rows("metrics", "metric_name value_int value_real")[-3:] == [
        ("heat", None, 1.5),
        ("delta", -2, None),
        ("load", None, 2.5),
    ]


def test_as_otf2(every, tmp_path):
    result = run("convert", every, "-o", tmp_path / "t.otf2")
    assert result.warnings[0].endswith("5 otf1_definition, 9 otf1_snapshot, 7 otf1_statistic, 4 otf1_record)")
    text = otf1.tool("otf2-print", "-Werror", "-A", tmp_path / "t.otf2")
    for words in (
        'Receiver: 0 ("rank 1" <2>), Communicator: "reversed"',
        'Sender: 1 ("rank 0" <1>), Communicator: "reversed"',
        "Role: COLL_ONE2ALL, Paradigm: MPI",
        'File: "main.c"',
        "Type: ACCELERATOR_STREAM",
        "Length: 512",
        '("size" <5>; UINT64; 42)',
    ):
        assert words in text
    assert [record.fields["text"] for record in judge.read(tmp_path / "t.otf2").markers[1:]] == [b"look here"]


def test_a_sample_after_an_enter_belongs_to_the_caller(every, tmp_path):
    lines = [line.split(" ", 2)[2] for line in events(every).splitlines()]
    assert lines[2].startswith('metric metric=1 "cycles"=uint64:100')
    assert lines[3].startswith('enter region="main"<1> @"size"<7>=uint64:42 @"OTF1::source"')
    metrics = profile(every, tmp_path / "p").cube.values("cycles")
    assert sorted(value for value in metrics.values() if value) == [90, 110]


@pytest.mark.parametrize("name", otf1.SAMPLES)
def test_a_sample_as_otf2(name, tmp_path):
    master = otf1.sample(name)
    kinds = info(master)["event_kinds"]
    records = sum(kinds.values()) - kinds.get("mpi_collective_end", 0) - kinds.get("io_operation_complete", 0)
    assert records == otf1.SAMPLES[name]
    run("convert", master, "-o", tmp_path / "t.otf2")
    judged = subprocess.run([required("otf2-print"), "--silent", "-Werror", tmp_path / "t.otf2"], capture_output=True)
    assert (judged.returncode, judged.stderr) == (0, b"")
    assert run("profile", tmp_path / "t.otf2").text == run("profile", master).text


def test_a_profile_agrees_with_otfprofile(tmp_path):
    master = otf1.sample("fd4-32")
    otf1.tool("otfprofile", "-i", otf1.unpacked(master, tmp_path / "plain"), "--notex", "--csv", "-o", tmp_path / "p")
    theirs = {}
    for row in (line.split(";") for line in (tmp_path / "p.csv").read_text().splitlines()):
        if row[0] == "FUNCTION" and row[3].isdigit():
            calls, seconds = theirs.get(row[2], (0, 0))
            theirs[row[2]] = calls + int(row[3]), seconds + float(row[4])
    ours = profile(master, tmp_path / "ours", forms=["--json"]).functions
    assert {name: row["calls"] for name, row in ours.items()} == {name: row[0] for name, row in theirs.items()}
    for name, row in ours.items():
        assert row["exclusive_ns"] / 1e9 == pytest.approx(theirs[name][1], rel=1e-4, abs=1e-6)


def test_the_long_form_and_compression_of_the_own_tools(tmp_path):
    files = dict(EVERY_RECORD)
    files["2.events"] = files["2.events"].replace("|TE1O10", "")  # otfmerge drops a snapshot among the events
    master = otf1.write(tmp_path / "short", files)
    otf1.tool("otfmerge", "--long", "--snaps", "--stats", "-n", 2, "-o", tmp_path / "long", master)
    assert "ENTER 1 SCL 5" in (tmp_path / "long.1.events").read_text()
    otf1.tool("otfcompress", tmp_path / "long.1.events", tmp_path / "long.0.def")
    assert not (tmp_path / "long.1.events").exists()
    assert events(tmp_path / "long.otf") == events(master)
    assert info(tmp_path / "long.otf")["definition_kinds"] == info(master)["definition_kinds"]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b" \t\n\n  "),
    ],
    ids=["crlf", "bom", "blanks"],
)
def test_files_as_people_save_them(every, tmp_path, change):
    saved = {name[2:]: change(data) for name, data in snapshot(every.parent).items()}
    saved["otf"], saved["0.def"] = saved["otf"].rstrip(), saved["0.def"].rstrip()
    assert events(otf1.write(tmp_path / "saved", saved)) == events(every)


@pytest.mark.parametrize("text", [b"1:1,2,3,4,5,6\r\n", "7:1,2,3,4,5,6"])
def test_a_master_with_six_processes_is_no_task_list(tmp_path, text):
    stream = "7" if isinstance(text, str) else "1"
    summary = info(otf1.write(tmp_path, {"otf": text, f"{stream}.events": "1|*1|E1|2|*1|L"}))
    assert (summary["format"], summary["locations"]) == ("otf", 6)


@pytest.mark.parametrize("form", ["events", "events.z"])
def test_the_longest_line(fresh, form):
    def trace(size):
        data = b"1\n*1\n" + b"E1".ljust(size) + b"\n2\n*1\nL\n"
        return otf1.write(fresh(), {"otf": "1:1", f"1.{form}": packed(data) if form.endswith("z") else data})

    assert info(trace(2**24))["calls"] == 1
    assert "line 3: the line is longer than 16 MiB" in run("info", trace(2**24 + 1), status=1).errors[0]


def test_streams_that_disagree_on_an_id(tmp_path, convert):
    files = {
        "otf": "1:1|2:2|3:3",
        "1.def": 'DFG1NM"A"|DF1G1NM"one"|DF2G1NM"shared"',
        "2.def": 'DFG1NM"A"|DF1G1NM"two"|DF2G1NM"shared"',
        **{f"{i}.events": f"1|*{i}|E1|E2|2|*{i}|L2|L1" for i in (1, 2, 3)},
    }
    master = otf1.write(tmp_path / "t", files)
    names = ["shared", "one", "shared", "two", "shared", "one"]
    assert convert(master).column("calls", "name") == names
    run("as", "otfmerge", "-o", tmp_path / "m", master)
    assert convert(tmp_path / "m.otf").column("calls", "name") == names
    assert sum("DefFunction:" in line for line in otf1.printed(tmp_path / "m.otf")["definitions"]) == 3


def test_messages_outside_their_group(tmp_path, convert):
    files = TWO | {"1.def": 'DPG5M1,NM"lone"', "1.events": "1|*1|S2L1T0C0|S2L2T0C5|S9L3T0C5"}
    found = convert(otf1.write(tmp_path / "t", files))
    assert found.rows("messages", "peer communicator") == [(2, "All processes")] * 2 + [(None, "All processes")]


def test_parents_in_a_cycle(tmp_path, convert):
    found = convert(otf1.write(tmp_path / "t", TWO | {"0.def": "DP1PT2|DP2PT1", "1.events": "0|*1"}))
    assert found.column("locations", "group") == ["Process 1"] * 2


@pytest.mark.parametrize("depth", [1, 300])
def test_a_leave_without_a_function_after_calls_that_were_cut_short(tmp_path, convert, depth):
    """main calls x, x calls a, and a is left before the calls of b inside it."""
    lines = ["E1", "E2", "E3", *["E4"] * depth, "L3", *["L4"] * depth, "L", "L"]
    files = {
        "otf": "1:1",
        "0.def": 'DTR3b9aca00|DF1G0NM"main"|DF2G0NM"x"|DF3G0NM"a"|DF4G0NM"b"',
        "1.events": "|".join(f"{time:x}|*1|{line}" for time, line in enumerate(lines)),
    }
    calls = convert(otf1.write(tmp_path, files)).rows("calls", "name end_time")
    assert calls[depth:] == [("a", depth + 3), ("x", len(lines) - 2), ("main", len(lines) - 1)]


def test_times_of_every_length(tmp_path):
    times = [int("fedcba9876543210"[:digits], 16) for digits in range(1, 17)]
    master = otf1.write(tmp_path, {"otf": "1:1", "1.events": "|".join(f"{time:x}|*1|E1" for time in times) + "|N" * 9})
    assert [int(line.split()[0]) for line in events(master, "--raw").splitlines()][:16] == times
    run("convert", master, "-o", tmp_path / "copy.otf")
    assert (tmp_path / "copy.1.events").read_bytes() == (tmp_path / "t.1.events").read_bytes()


def test_ten_thousand_processes_in_one_stream(tmp_path):
    ids = [f"{i:x}" for i in range(1, 10_001)]
    steps = (f"{time:x}|" + "|".join(f"*{id}|{'L' if time % 2 else 'E1'}" for id in ids) for time in range(4))
    master = otf1.write(tmp_path / "t", {"otf": "1:" + ",".join(ids), "1.events": "|".join(steps)})
    assert info(master, open_files=32)["calls"] == 20_000
    assert len(run("print", master, open_files=32).text.splitlines()) == 40_000
    absent = os.environ | {"TMPDIR": str(tmp_path / "absent")}
    assert "scratch file in TMPDIR" in run("info", master, status=1, env=absent).errors[0]


def test_long_streams_cross_every_boundary(tmp_path, convert):
    """Batches, windows and the spills of a split stream end anywhere among these records."""
    count = 30_000
    step = "{0:x}|*{1}|E1|CNT1V{0:x}|FA1|{2:x}|*{1}|FF1MI1H1OP2B4|COP1C0RT0S0R0D5|L"
    lines = "|".join(step.format(4 * i + 2 * own, own + 1, 4 * i + 2 * own + 1) for i in range(count) for own in (0, 1))
    master = otf1.write(tmp_path / "t", {"otf": "1:1,2", "1.events.z": packed(f"{lines}|".replace("|", "\n").encode())})
    found = convert(master, "--with-ids")
    for table in ("calls", "io"):
        assert found.column(table, "duration") == [1000] * 2 * count
    assert found.column("collectives", "call_id") == found.column("calls", "call_id")
    kinds = [line.split()[2] for line in events(master, "--until", "0.01s").splitlines()]
    assert all(kinds[i - 1] == "metric" for i, kind in enumerate(kinds) if kind == "enter")


@pytest.mark.parametrize(
    ("name", "content", "message", "left"),
    [
        ("1.events", None, "t.1.events: byte 0: the file is missing", 2),
        ("1.events", b"", "t.1.events: byte 0: the file is empty", 2),
        ("1.events", b"1\r*1\rE1\r", "line 1: lines end in a carriage return alone", 2),
        ("1.def", b"DP7\rDP8\r", "line 1: lines end in a carriage return alone", 2),
        ("1.events", b"1\n*1\nE1\n2\n*1\nE", "byte 13: line 6: the last line has no line end", 3),
        ("1.events", "1|*1|E1|2|*1|Q7|E2|3|*1|L", "byte 13: line 6: not a record of OTF 1", 4),
        ("1.events", "1|*1|E1|2F|*1|E2|3|*1|L", "line 4: a time is a lower-case hexadecimal", 4),
        ("1.events", "1|*1|E1|2|*2|E2|3|*1|L", "line 5: not a process that the master file lists", 4),
        ("1.events", "1|*1|E100000000", "line 3: ENTER needs a lower-case hexadecimal number of up to 32", 2),
        ("1.events", "1|*1|S2L4T1", "line 3: SEND needs C and", 2),
        ("1.events", "E1", "line 1: a record before the lines that give its time", 2),
        ("1.events", b"1\n*1\nE1\n\0\0\0\n", "line 4: zero bytes", 3),
        ("1.events.z", packed(b"1\n*1\nE1\n")[:-2], "the compressed data is cut short", 3),
        ("1.events.z", packed(b"1\n*1\nE1\n") + b"\xff" * 9, "the compressed data is corrupt", 3),
        ("1.def", 'DP7NM"open', "t.1.def: byte 0: line 1: DEFPROCESS needs NM and text in double quotes", 2),
        ("1.def", "DTR1|DTR2", "line 2: a second timer resolution differs", 2),
        ("otf", "1:1|2:2|3;3", "t.otf: byte 8: line 3: an OTF 1 master file has lines like", 2),
        ("otf", "1:1|2:2,1", "line 2: a process is listed twice", 2),
    ],
)
def test_damage(tmp_path, name, content, message, left):
    files = (
        TWO
        | ({} if name.startswith("1.events") else {"1.events": "0|*1"})
        | ({name: content} if content is not None else {})
    )
    master = otf1.write(tmp_path, files)
    (error,) = run("info", master, status=1).errors
    assert message in error
    assert "--salvage" in error
    assert message in run("check", master, status=1).text
    assert info(master, "--salvage")["events"] == left


def test_an_empty_master_beside_events(tmp_path):
    assert "lists no stream" in run("info", otf1.write(tmp_path, TWO | {"otf": b""}), status=1).errors[0]


def test_a_master_that_is_cut_at_the_end_of_a_line(tmp_path):
    master = otf1.write(tmp_path, EVERY_RECORD | {"otf": "1:1,3"})
    assert "no stream for 2 of the defined processes, first for process 2" in run("info", master, status=1).errors[0]
    assert info(master, "--salvage")["calls"] == 3
    for stream in "2b":
        master.with_name(f"t.{stream}.events").unlink()
    assert run("info", master).warnings[0].endswith("and so no events: 2 (first: process 2)")


def test_snapshots_are_not_events(tmp_path):
    master = otf1.write(tmp_path, {"otf": "1:1", "1.events": "0|*1|E1|a|*1|K7Y8V2a|TE1O0|14|*1|TE1O0|64|*1|L"})
    assert info(master)["event_kinds"] == {"enter": 1, "leave": 1}
    assert "@" not in events(master)
    assert run("info", master).warnings[0].endswith("skipped: 2 (first: location 1, tick 10)")


def test_salvage_gives_no_record_to_the_wrong_process(tmp_path):
    master = otf1.write(tmp_path, {"otf": "1:1,2", "1.events": "1|*1|E1|2|*?|E2|3|E3|4|*2|E4"})
    assert [line.split()[1] + line[-2] for line in events(master, "--salvage").splitlines()] == ["11", "24"]


def test_no_cut_or_changed_byte_does_harm(every):
    for name in ("t.0.def", "t.1.events"):
        path = every.with_name(name)
        whole = path.read_bytes()
        for at in range(len(whole)):
            for data in (whole[:at], whole[:at] + b"0" + whole[at + 1 :]):
                path.write_bytes(data)
                run("convert", every, "--salvage", "--force", "--from", "0s", "-o", every.with_name("out.otf"))
        path.write_bytes(whole)


def test_info_lists_the_processes(every):
    assert (
        'Processes by id\n         1 - 3  "rank 0","rank 1",...\n            10  "stream"\n' in run("info", every).text
    )
    summary = info(every)
    assert (summary["format"], summary["format_version"], summary["creator"]) == ("otf", "1.12.5", "a tracer")
    assert summary["process_list"][2:] == [{"id": 3, "name": "worker"}, {"id": 10, "name": "stream"}]
    assert '"rank 0","rank 1",...' in otf1.tool("otfshrink", "-p", every.with_suffix(""))


def test_otf_profiler_takes_it(every, tmp_path):
    result = run("as", "otf-profiler", "-i", every, "--json", "--dot", "-v", 1, "-o", tmp_path / "run")
    assert result.text.startswith("OTF: read definitions\nOTF: read events\n")
    assert "MPI_Bcast" in (tmp_path / "run.dot").read_text()
