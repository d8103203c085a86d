"""The writing API: what is recorded is what is read, from a folder as from one file."""

import os
import random
import re
import shutil
import subprocess

import pytest

from support import paths, recording, tmill_reader, tools
from support.program import info, run
from support.recording import TWO_PROCESSES
from support.records import EVENTS
from support.tmill_sections import split

ARGUMENT, EXISTS = 6, 7


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return recording.build("tests/programs/record_script.c", tmp_path_factory.mktemp("programs"))


@pytest.fixture
def record(script, tmp_path):
    """Runs lines of record_script, separated by semicolons, into a folder. The failures must be those given."""

    def record(lines, name="run.tmill", failures=(), **variables):
        folder = tmp_path / name
        done = subprocess.run(
            [script, folder], input=lines.replace(";", "\n"), text=True, capture_output=True, env=os.environ | variables
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert len(done.stdout.splitlines()) == len(failures), done.stdout
        for line, (status, words) in zip(done.stdout.splitlines(), failures, strict=True):
            assert line.startswith(f"{status} ") and words in line
        return folder

    return record


def one_call(process, processes, name="a"):
    return f"process {process} {processes}; thread 0; define region name:{name}; event 5 enter 0; event 9 leave 0;"


def test_definitions_are_unified_by_content_and_ranks_mean_processes(record, convert):
    folder = record(TWO_PROCESSES)
    second = 2 << 32 | 1
    tables = convert(folder)
    assert tables.result.stderr == ""
    assert tables.rows("calls", "location group thread name start_time end_time") == [
        (0, "process 0", "thread 0", "a", 10, 30),
        (second, "process 1", "thread 2", "a", 0, 50),
    ]
    assert tables.rows("messages", "location peer") == [(0, second), (second, 0)]
    raw = run("print", folder, "--raw").text
    assert re.findall(r"communicator=(\d+).* attribute=(\d+) type=14 value=(\d+)", raw) == [
        ("0", "1", "1"),
        ("1", "1", "1"),
    ]
    assert re.findall(r"metric metric=(\d+)", raw) == ["1", "1"]
    kinds = [line.split()[0] for line in run("print", folder, "--definitions", "--raw").text.splitlines()]
    for kind in ("region", "attribute", "comm", "metric_member", "metric_class", "location", "location_group"):
        assert kinds.count(kind) == 2, kind


@pytest.mark.parametrize("name", ["joined.tmill", "joined.otf2"])
def test_convert_joins_a_folder(record, tmp_path, name):
    folder = record(TWO_PROCESSES)
    joined = tmp_path / "out" / name
    assert run("convert", folder, "-o", joined).stderr == ""
    for command in (["print"], ["profile"]):
        assert run(*command, joined).text == run(*command, folder).text
    assert run("check", joined).stderr == run("check", folder).stderr == ""
    if name.endswith(".otf2"):
        assert run("-A", joined, program=tools.required("otf2-print")).stderr == ""


def test_a_folder_opens_by_any_of_its_names_and_a_part_opens_alone(record, tmp_path):
    folder = record(TWO_PROCESSES)
    assert [info(path)["events"] for path in (folder, f"{folder}/", tmp_path)] == [8, 8, 8]
    assert info(folder / "1.tmill-part")["events"] == 4
    assert info(folder.rename(tmp_path / "renamed"))["events"] == 8


def test_every_kind_of_event_is_recorded(record):
    events = [("generic", [3]), ("opaque", [9, 2, 7, 8])]
    for kind, layout in EVENTS.items():
        values = []
        for number, field in enumerate(layout.fields, 1):
            values += [2, *range(4, 4 + 2 * len(field.items))] if field.items else [number]
        events.append((kind, values))
    lines = [f"event {time} {kind} {' '.join(map(str, values))}" for time, (kind, values) in enumerate(events)]
    named = "region group comm parameter rma_win interrupt_generator io_regular_file io_handle metric_member".split()
    kinds = [*(f"{kind} name:" for kind in named), "metric_class member=", "calling_context region="]
    defined = [f"define {kind}{number}" for kind in kinds for number in range(10)]
    printed = run("print", record(";".join(["process 0 1; thread 0", *defined, *lines])), "--raw").text.splitlines()
    # Joining keeps group 0 for the list of all ranks, so the others move up by one.
    printed = [re.sub(r"\bgroup=(\d+)", lambda found: f"group={int(found[1]) - 1}", line) for line in printed]
    assert [(line.split()[2], [int(value) for value in re.findall(r"=(\d+)", line)]) for line in printed] == events


def test_definitions_take_texts_lists_and_typed_values(record):
    folder = record(
        "process 0 1; define archive_property name:KEY value:yes; define location_property location=0 name:k value:v;"
        "define io_paradigm self=3 name:posix property:version type:string value:2.1; define region name:a;"
        "define group group_type:regions member=0 member=0; define io_handle name:h; define io_handle name:h; thread 0"
    )
    text = run("print", folder, "--definitions").text
    for pattern in (
        r'^archive_property name="KEY" value="yes"',
        r'^location_property .*"k".*"v"',
        r'^io_paradigm self=3.*"posix".*version.*"2.1"',
        r"^group .*count=2",
        r"^io_handle self=1",
    ):
        assert re.search(pattern, text, re.MULTILINE), text


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("event 1 nonsense", "no kind of event"),
        ("define attribute name:x; attach 0 4 1; event 1 mpi_send 1 2", "has 4 fields, not 2"),
        ("event 1 thread_join 256", "too large for model"),
        ("event 1 metric 0 2 4 1", "calls for 6 fields"),
        ("define nonsense", "no kind of definition"),
        ("define clock_properties", "no kind of definition"),
        ("define region colour=1", 'no field "colour"'),
        ("define region self=1", 'no field "self"'),
        ("define region paradigm:cobol", 'cannot be "cobol"'),
        ("define callpath region=5", "not defined"),
        ("define location name:gpu", 'needs the field "self"'),
        ("define io_paradigm self=0 property:version", "not whole"),
        ("define metric_class" + " member=4294967295" * 256, "too long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_and_the_recording_goes_on(record, line, words):
    folder = record(f"process 0 1; thread 0; {line}; event 2 omp_join", failures=[(ARGUMENT, words)])
    assert run("print", folder, "--raw").text == "2 0 omp_join\n"


def test_a_window_is_right_when_a_thread_is_opened_again_inside_a_call(record):
    start = "process 0 1; thread 0; define region name:a; define region name:b; event 0 enter 0;"
    folder = record(start + "thread 0; event 50 enter 1; event 60 leave 1; event 90 leave 0")
    run("convert", folder, "-o", folder.with_name("joined.tmill"))
    window = run("print", folder, "--from", "40ns").text
    assert window == run("print", folder.with_name("joined.tmill"), "--from", "40ns").text
    assert '"a"' in window


def test_a_second_run_cannot_record_the_same_process(record):
    folder = record(one_call(0, 1))
    before = paths.snapshot(folder)
    record(one_call(0, 1, "other"), failures=[(EXISTS, "recorded already")])
    record(one_call(1, 1), failures=[(ARGUMENT, "not below 1")])
    assert paths.snapshot(folder) == before


def test_files_of_different_runs_are_not_mixed(record):
    folder = record(one_call(0, 1) + one_call(1, 2))
    assert "differ in the number of processes" in run("info", folder, "--salvage", status=1).stderr
    shutil.copy(folder / "0.tmill-part", folder / "1.tmill-part")
    assert "hold the same location" in run("info", folder, status=1).stderr


@pytest.mark.parametrize("size", [None, 0, 100], ids=["absent", "empty", "cut"])
def test_a_lost_part_is_damage(record, convert, size):
    folder = record(one_call(0, 2, "lost") + one_call(1, 2, "kept"))
    if size is None:
        (folder / "0.tmill-part").unlink()
    else:
        os.truncate(folder / "0.tmill-part", size)
    assert ("process 0" if size is None else "0.tmill-part") in run("info", folder, status=1).stderr
    assert convert(folder, "--salvage").rows("calls", "location name") == [(1, "kept")]


def noisy_calls(process, processes, events):
    rng, time = random.Random(process), 0
    lines = [f"event {(time := time + rng.randrange(2**24))} {'leave' if i % 2 else 'enter'} 0" for i in range(events)]
    return f"process {process} {processes}; thread 0; define region name:a; {';'.join(lines)};"


def test_one_damaged_place_costs_a_recording_at_most_an_eighth(record):
    sizes = [47_998, 8002, 8000]
    folder = record("".join(noisy_calls(process, 3, events) for process, events in enumerate(sizes)))
    sound = run("print", folder, "--raw").stdout
    for process, least in [(0, 4096), (1, 1024)]:
        part = folder / f"{process}.tmill-part"
        data = part.read_bytes()
        (parity,) = (section for section in split(data) if section.tag == b"prty")
        assert len(data) <= 1.05 * parity.offset + 100
        assert (width := tmill_reader.parity_width(data, parity)) >= least
        places = [0, len(data) // 2, parity.offset - 9, len(data) - width]
        for damaged in [
            data[: len(data) * 99 // 100],
            *(data[:at] + bytes(width) + data[at + width :] for at in places),
        ]:
            part.write_bytes(damaged)
            assert run("print", folder, "--raw", "--salvage").stdout == sound
        part.write_bytes(data)
    assert [section.tag for section in split((folder / "2.tmill-part").read_bytes())][-1] == b"BLCK"


def test_output_never_replaces_the_parts(record):
    folder = record(TWO_PROCESSES)
    before = paths.snapshot(folder)
    for output in (folder, folder / "0.tmill-part"):
        assert "input" in run("convert", folder, "-o", output, "--to", "tmill", "--force", status=1).stderr
    run("convert", folder, "-o", f"{folder}.otf2", "--force", status=None)
    run("convert", folder / "0.tmill-part", "-o", folder, "--to", "tmill", "--force", status=None)
    assert before.items() <= paths.snapshot(folder).items()


def test_the_lossy_setting_applies(record):
    times = [1000 + 37 * i for i in range(50)]
    folder = record(
        "process 0 1; thread 0;" + ";".join(f"event {t} omp_join" for t in times), TRACEMILL_MAX_ERROR="100ns"
    )
    stored = [int(line.split()[0]) for line in run("print", folder, "--raw").text.splitlines()]
    assert max(abs(a - b) for a, b in zip(times, stored, strict=True)) <= 100
    assert len(set(stored)) <= 11
    assert info(folder)["max_error_ns"] == 100


def test_an_id_that_the_process_never_gave_is_reported_and_reads_as_undefined(record, convert):
    """Region 1 exists once the two processes are joined, and must not be taken for the one that was meant."""
    lines = (
        one_call(1, 2) + "event 10 enter 1; event 12 leave 1; process 0 2;" + one_call(0, 2) + "define region name:b"
    )
    folder = record(lines, failures=[(ARGUMENT, "an id that process 1 never gave (UnknownRegion 1)")])
    assert convert(folder).column("calls", "name") == ["a", "a", f"UnknownRegion {2**32 - 2}"]
