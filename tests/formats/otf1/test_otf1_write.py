"""Writing OTF 1, and `tracemill as otfmerge`."""

import re

import pytest

from support import byte_writer, otf1, real_traces, samples
from support.builder import Builder
from support.enums import Type
from support.otf1 import EVERY_RECORD
from support.paths import snapshot
from support.program import info, run


@pytest.fixture
def every(tmp_path):
    return otf1.write(tmp_path / "every", EVERY_RECORD)


def merge(*arguments, **options):
    return run("as", "otfmerge", *arguments, **options)


@pytest.mark.parametrize("resolution", ["DTR3e8|", ""])
@pytest.mark.parametrize("between", ["t.tmill", "t.otf2"])
def test_a_corrected_clock_outlasts_another_format(fresh, resolution, between):
    trace = otf1.write(fresh(), {"otf": "1:1", "0.def": f'{resolution}DP1NM"a"|DF1G0NM"f"', "1.events": "9|*1|E1"})
    run("convert", trace, "-o", (stored := fresh() / between), "--clock-resolution", 10)
    run("convert", stored, "-o", (back := fresh() / "t.otf"))
    assert run("print", back).text.startswith("0.900000000 ")


def test_a_copy_has_the_same_bytes(every, place):
    every.with_suffix(".thumb").write_bytes(b"a preview")
    every.with_name("t.2.def").write_text('DF1G1NM"local"\n')
    assert run("convert", every, "-o", place / "t.otf").stderr == ""
    assert snapshot(place) == snapshot(every.parent)


@pytest.mark.parametrize("flags", [["--long-form"], ["--zlib-level", 9]])
def test_other_forms(every, place, fresh, flags):
    run("convert", every, "-o", place / "t.otf", *flags)
    assert (place / "t.1.events.z").exists() or "\nENTER 1 SCL 5\n" in (place / "t.1.events").read_text()
    assert otf1.printed(place / "t.otf") == otf1.printed(every)
    back = fresh()
    run("convert", otf1.unpacked(place / "t.otf", fresh()), "-o", back / "t.otf")
    assert snapshot(back) == snapshot(every.parent)


def test_tmill_keeps_what_only_otf1_has(every, tmp_path):
    (warning,) = run("convert", every, "-o", tmp_path / "t.tmill").warnings
    assert warning.startswith("snapshots among the events")
    assert run("print", tmp_path / "t.tmill").text == run("print", every).text
    assert run("convert", tmp_path / "t.tmill", "-o", tmp_path / "t.otf").stderr == ""
    before, after = otf1.printed(every), otf1.printed(tmp_path / "t.otf")
    for section in ("definitions", "markers", "snapshots", "statistics"):
        assert after[section] == before[section] != []
    lines = [line for _, line in otf1.by_process(tmp_path / "t.otf")[1]]
    assert lines[:5] == ["PB", "K8YbV0102ffL3", "K7Y8V2a", "E1X5", "CNT1V64"]
    assert {"S2L40T5C40X5", "COPB4H1C40RT2S0R8", "COPB5H3C40RT0S0R0", '#"a comment"', "F2H9OP6B0D0"} <= set(lines)
    assert ("10", "CNT2V3fc00000") in otf1.by_process(tmp_path / "t.otf")[2]


def test_filters(every, place):
    run("convert", every, "-o", place / "t.otf", "--processes", "rank 1", "--until", "47ns", "--metrics", "heat")
    assert otf1.by_process(place / "t.otf") == {
        2: [("10", "E1"), ("10", "CNT2V3fc00000"), ("28", "R1L40T5C40"), ("2f", "L1")]
    }
    definitions = otf1.printed(place / "t.otf")["definitions"]
    (note,) = (line for line in definitions if "the trace is a filtered copy: until 47 ns" in line)
    assert [line for line in definitions if line != note] == otf1.printed(every)["definitions"]


@pytest.mark.parametrize("name", ["every", "ping-pong-otf2-papi", "mpi-custom-communicator", "sstmacro-nonblocking"])
def test_otf2_keeps_its_tables(name, every, tmp_path, convert):
    anchor = tmp_path / "t.otf2" if name == "every" else real_traces.anchor(name)
    if name == "every":
        run("convert", every, "-o", anchor)
    run("convert", anchor, "-o", tmp_path / "t.otf")
    before, after = convert(anchor), convert(tmp_path / "t.otf")
    for table, columns in {
        "calls": "group depth name start_time end_time",
        "metrics": "group metric_name time value_int value_real",
        "messages": "time direction tag bytes",
        "collectives": "start_time end_time operation bytes_sent bytes_received",
        "transfers": "start_time end_time operation bytes_sent bytes_received",
        "io": "start_time end_time operation file bytes",
    }.items():
        assert after.rows(table, columns) == before.rows(table, columns)
    for table in ("messages", "collectives"):  # a communicator without a name is shown by its id
        names = [
            f"<{int(name[1:-1]) + 1}>" if name.startswith("<") else name
            for name in before.column(table, "communicator")
        ]
        assert after.column(table, "communicator") == names
    ids = dict(zip(*(side.column("locations", "location") for side in (before, after)), strict=True))
    assert after.column("messages", "peer") == [ids[peer] for peer in before.column("messages", "peer")]
    assert after.column("collectives", "root") == [ids.get(root) for root in before.column("collectives", "root")]
    judged = otf1.printed(tmp_path / "t.otf")["events"]
    assert len(judged) == sum(
        not line.startswith(("K", "TE")) for lines in otf1.by_process(tmp_path / "t.otf").values() for _, line in lines
    )
    assert sum(" Enter: " in line for line in judged) == info(anchor)["calls"]


def test_every_record_of_otf2_is_written_or_counted(tmp_path):
    anchor = samples.every_record().write(tmp_path / "trace")
    result = run("convert", anchor, "-o", tmp_path / "t.otf")
    (warning,) = (line for line in result.warnings if "the output cannot hold" in line)
    assert re.search(r"by kind: \d+ buffer_flush, .*, \.\.\.\)$", warning)
    assert "The trace is sound" in run("check", tmp_path / "t.otf").text


def test_a_location_without_events_does_not_hide_the_others(tmp_path):
    trace = Builder()
    trace.location("idle")
    trace.location("busy").call(1, 2, "work")
    run("convert", trace.write(tmp_path / "trace"), "-o", tmp_path / "t.otf")
    merge("-n", 0, "-o", tmp_path / "m", tmp_path / "t")
    assert [len(otf1.printed(tmp_path / name)["events"]) for name in ("t.otf", "m.otf")] == [2, 2]


def test_plain_probes_do_not_crowd_out_an_operation_in_flight(tmp_path):
    trace = Builder()
    timeline = trace.location().add(1, "io_operation_begin").add(2, "mpi_probe", message_id=-1)
    timeline.extend(timeline.events[-1:] * 2**16).add(3, "io_operation_complete", bytes_result=8)
    run("convert", byte_writer.write(trace, tmp_path / "trace"), "-o", tmp_path / "t.otf")
    assert [line[:2] for _, line in otf1.by_process(tmp_path / "t.otf")[1]] == ["FA", "FF"]


def test_text_stays_text(tmp_path):
    trace = Builder()
    note = trace.attribute("note", Type.STRING, trace.string("x" * 150))
    trace.location().enter(1, 'a "b"\nDTR5', [note]).leave(2, 'a "b"\nDTR5')
    run("convert", trace.write(tmp_path / "trace"), "-o", tmp_path / "t.otf")
    assert any('"a  b  DTR5"' in line for line in otf1.printed(tmp_path / "t.otf")["definitions"])
    assert [line for _, line in otf1.by_process(tmp_path / "t.otf")[1]][:2] == [
        f"K1YbV{'78' * 100}L97",
        f"K1YbV{'78' * 50}00L33",
    ]


def test_the_same_bytes_with_any_threads(tmp_path):
    anchor = samples.application(steps=300).write(tmp_path / "trace")
    for threads in (1, 3):
        run("convert", anchor, "-o", tmp_path / str(threads) / "t.otf", "-j", threads, "--zlib-level", 1)
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "3")
    assert info(tmp_path / "1")["calls"] == info(anchor)["calls"]


def test_output_is_whole_and_spares_the_input(every, anchor, place):
    run("convert", every, "-o", place / "t.otf")
    (place / "t.notes").write_text("mine")
    assert "--force" in run("convert", anchor, "-o", place / "t.otf", status=1).errors[0]
    merge("-z", 1, "-o", place / "t", every)
    assert set(snapshot(place)) == {"t.notes", "t.otf", "t.0.def.z", "t.0.marker.z", "t.1.events.z"}
    before = snapshot(every.parent)
    assert "this is the input" in merge("-o", every, every, status=1).errors[0]
    for name in before:  # as otfshrink makes them
        (place / name.replace("t.", "link.", 1)).symlink_to(every.with_name(name))
    (place / "link.otf").unlink()
    (place / "link.otf").write_text("1:1,3\n2:2\nb:a\n")
    assert "part of the input" in merge("-o", every, place / "link", status=1).errors[0]
    assert snapshot(every.parent) == before


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-n 0 -l -stats",
        "-n 3 --long --snaps -f 1",
        "-n 2 -z 6 --stats -snaps -rb 10 -wb 10",
        "-n 99 -z 0",
    ],
)
@pytest.mark.parametrize("name", ["every", "hello", "hello-nodefs", "philosophers", "handwritten"])
def test_a_merge_has_the_same_records(name, flags, every, place, fresh):
    master = every if name == "every" else otf1.sample(name)
    merge(*flags.split(), master.with_suffix(""), cwd=place)
    before, after = otf1.printed(master), otf1.printed(otf1.unpacked(place / "out.otf", fresh()))
    for section, flag in (("snapshots", "-snaps"), ("statistics", "-stats")):
        before[section] = before[section] if flag in flags else []
    before["definitions"] = sorted(line.replace("stream 1,", "stream 0,") for line in before["definitions"])
    assert after == before
    assert len(after["events"]) == otf1.SAMPLES.get(name, len(before["events"])) > 0


@pytest.mark.parametrize("name", ["fd4-32", "wrf-16"])
def test_merging_a_large_sample(name, place, fresh):
    """The original reads what we wrote, and parts it again into the bytes that it makes of the input."""
    master = otf1.sample(name)
    merge("-n", 3, "-z", 1, master, cwd=place)
    parted = []
    for path in (master, place / "out.otf"):
        folder = fresh()
        otf1.tool("otfmerge", "-n", 0, "-o", folder / "parted", otf1.unpacked(path, folder))
        parted.append({file.name: file.read_bytes() for file in folder.glob("parted.*.events")})
    assert parted[0] == parted[1]
    assert sum(len(re.findall(rb"\n[A-Z]", data)) for data in parted[1].values()) == otf1.SAMPLES[name]


def test_streams_are_those_of_the_original(every, tmp_path):
    for count in (0, 1, 3):
        otf1.tool("otfmerge", "-n", count, "-o", tmp_path / "theirs", every)
        merge("-n", count, "-o", tmp_path / "ours.otf", every)
        assert (tmp_path / "ours.otf").read_text() == (tmp_path / "theirs.otf").read_text()


def test_what_otfaux_adds_is_merged(tmp_path, place):
    master = otf1.write(tmp_path / "t", {"otf": "1:1", "0.def": 'DP1NM"p"|DFG1NM"g"|DF1G1NM"f"'})
    master.with_name("t.1.events").write_text("".join(f"{i:x}\n*1\n{'EL'[i % 2]}1\n" for i in range(2, 100)))
    otf1.tool("otfaux", "--all", master)
    merge("--snaps", "--stats", master, cwd=place)
    before = otf1.printed(master)
    assert before["snapshots"] != [] != before["statistics"]
    assert otf1.printed(place / "out.otf") == before


def test_many_streams_need_few_files(tmp_path, place):
    count = 1100
    files = {f"{i:x}.events": f"{i % 7}|*{i:x}|E1|9|*{i:x}|L" for i in range(1, count + 1)}
    master = otf1.write(tmp_path / "t", files | {"otf": "|".join(f"{i:x}:{i:x}" for i in range(1, count + 1))})
    merge("-n", 0, "-z", 1, "-o", tmp_path / "packed", master, open_files=16)
    merge(tmp_path / "packed", cwd=place, open_files=16)
    assert otf1.by_process(place / "out.otf") == otf1.by_process(master)
    assert len(run("print", tmp_path / "packed.otf", open_files=16).text.splitlines()) == 2 * count


def test_a_merge_never_writes_time_backwards(tmp_path, place):
    master = otf1.write(tmp_path / "t", {"otf": "1:1", "1.events": "5|*1|E1|3|*1|L"})
    assert "runs backwards" in merge(master, cwd=place).warnings[0]
    assert (place / "out.1.events").read_text() == "5\n*1\nE1\nL\n"


def test_the_other_flags(every, place):
    assert merge("-V").text == otf1.tool("otfmerge", "-V")
    assert merge().text == merge("-h").text == merge("--help").text != ""
    assert merge("absent", "-p", "-i", every, cwd=place).text.endswith("\r 100.00 % done\n")
    merge("-i", "absent", every, cwd=place)
    before = snapshot(place)
    for flags in ("-n -1", "-f 0", "-z 12", "-rb x", "--what", "absent"):
        assert merge(every, *flags.split(), cwd=place, status=1).errors
    assert merge("-n", 2, status=1).errors == ["name the input trace"]
    every.with_name("t.2.events").write_text("1\n*2\nwhat\n")
    assert "--salvage" in merge(every, cwd=place, status=1).errors[0]
    assert snapshot(place) == before
    assert "salvaged" in merge(every, "--salvage", cwd=place).warnings[0]
