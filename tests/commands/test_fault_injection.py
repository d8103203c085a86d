"""Every command and output under a signal, a full disk, a closed pipe, a read-only folder and an input that changes."""

import itertools
import os
import re
import signal

import pytest

from support import chrome_traces, long_traces, pallas_writer, recording, samples, task_lists, tools
from support.enums import Mapping
from support.fault_injection import CHANGES, Scene, Step, changing, read_only, restore, spread
from support.paths import snapshot
from support.program import run

# The first column is the input. Each command runs in a folder of its own, where it writes.
COMMANDS = """
otf2    info {} --json
tmill   info {} --structure
otf2    print {}
otf2    print {} --definitions
otf2    check {}
otf2    profile {}
otf2    profile {} --json
tmill   profile {} --force --json --dot --folded --cube -o a/run
otf2    profile {} --force --tree --cube
otf2    analyze {}
otf2    analyze {} --force --json --cube -o a/run
tmill   diff {} {otf2}
otf2    diff {tmill} {} --force --json -o a/change
tmill   scaling {} {otf2}
otf2    scaling {tmill} {} --force --json -o a/scaling
otf2    report {} --force -o a/run.html
pallas  report {} --force -o a/run.html
otf2    config
otf2    convert {} --force --to parquet -o a/tables --with-matches
otf2    convert {} --force --to parquet -o a/tables --layout threads
tmill   convert {} --force --to csv -o a/tables
pallas  convert {} --force --to csv -o a/tables --layout threads
otf2    convert {} --force --to sqlite -o a/run.db
otf2    convert {} --force --to tmill -o a/run.tmill
parts   convert {} --force --to otf2 -o a/run.otf2
chrome  convert {} --force --to tmill -o a/run.tmill
otf2    convert {} --force --to otf -o a/run.otf
otf     convert {} --force --to otf -o a/run.otf --zlib-level 1
shared  convert {} --force --to vtf3 -o a/run.vtf
otf2    convert {} --force --to vtf3 -o a/run.vtf --binary
otf2    convert {} --force --to perfetto -o a/run.pftrace
otf2    convert {} --force --to perfetto -o a/run.json
otf2    convert {} --force --to nvprof -o a/run.nvprof
otf2    as FastOTF2Converter {} --outputDir=a
otf2    as FastOTF2Converter {} --format=PARQUET --sortCallgraph --log=NONE
otf2    as otf-profiler -i {} --json --dot --cube --datadump -o a/run
dump    as otf-profiler -i {} --dot -v 1
pallas  as pallas_print {}
pallas  as pallas_print -S {}
otf2    as pallas_print -f {}
tmill   as pallas_print -i 2 {}
otf     as otfmerge -n 1 -p -o a/run {}
otf     as otf2vtf -o a/run.vtf {}
otf2    as otf2sqlite --otf {} --db a/run.db --counter cycles
tasks   as prof.py {} -o a/run.nvprof
""".strip().splitlines()
INPUTS = ["otf2", "tmill", "parts", "pallas", "otf", "shared", "tasks"]
OWN_TESTS = {"record", "view"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs").resolve()
    trace = samples.application()
    trace.streams[1].mappings[Mapping.REGION] = {9: 0}
    otf2 = trace.write(folder / "otf2")
    run("convert", otf2, "-o", folder / "run.tmill")
    run("convert", otf2, "-o", folder / "otf/run.otf")
    run("as", "otfmerge", "-z", 1, "-o", folder / "shared/run", folder / "otf/run")
    run("as", "otf-profiler", "-i", otf2, "--datadump", "-o", folder / "dump")
    run(folder / "parts", 2, 10, "close", program=recording.build("tests/programs/record_load.c", folder))
    call = [pallas_writer.enter(0), pallas_writer.leave(0)]
    pallas = pallas_writer.Trace().regions("f").thread(call * 3).thread(call, id=1).write(folder / "pallas")
    names = {"tmill": "run.tmill", "parts": "parts", "otf": "otf/run.otf", "shared": "shared/run.otf"}
    names |= {"otf2": otf2, "pallas": pallas, "dump": "dump.json", "tasks": task_lists.write(folder / "tasks.csv")}
    names["chrome"] = chrome_traces.write(folder / "run.json", chrome_traces.EVERY_PHASE)
    return {"folder": folder} | {kind: folder / name for kind, name in names.items()}


def stage(row, inputs, place):
    kind, *words = row.split()
    return Scene([word.format(inputs[kind], **inputs) for word in words], inputs["folder"], place)


def interrupt(scene):
    """Up to the last read, a signal must stop the command. Later it may come too late, and then all is written."""
    reads, writes = scene.input_steps(), scene.of_kind("create", "write", "close", "rename")
    stops = itertools.cycle([signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP, signal.SIGXCPU])
    for step, stop in zip(reads[-1:] + spread(writes, 4), stops, strict=False):
        result = scene.run_with_signal(step, stop)
        if result.status == 0 and step.number > reads[-1].number:
            assert scene.is_whole(), step
        else:
            assert (result.status, scene.is_untouched()) == (-stop, True), step


def fill_the_disk(scene):
    assert scene.of_kind("close") or not scene.of_kind("rename"), "an error that only closing shows would be missed"
    for kind, count in [("create", 2), ("write", 3), ("close", 2), ("rename", 2)]:
        for step in spread(scene.of_kind(kind), count):
            result = scene.run_until_full(step)
            assert (result.status, scene.is_untouched()) == (1, True), step
            assert re.search("No space left|disk is full", result.stderr) or "--log=NONE" in scene.arguments, step


def cut_a_write_short(scene):
    """With no earlier output, not even a folder may be left."""
    largest = max(len(content or b"") for content in scene.whole.values())
    for room in largest // 2, largest - 1:
        assert (scene.run(file_size=room).status, scene.is_untouched()) == (1, True), room


def lose_standard_output(scene):
    if not scene.result.stdout:
        return
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert (scene.run(stdout=closed).status, scene.is_untouched()) == (-signal.SIGPIPE, True)
        result = scene.run(stdout=full)
    assert result.status == 1 and "standard output: cannot write" in result.stderr
    # What other tools print is only a log of the files that they write.
    assert scene.is_untouched() or (scene.arguments[0] == "as" and scene.is_whole())


def lose_the_log(scene):
    """Its reader goes away in the middle of the work."""
    if not scene.whole or scene.arguments[0] == "as":
        return
    result = scene.run_with_pause(scene.input_steps()[-1], lambda process: process.stderr.close(), "--log", "debug")
    assert scene.is_whole() if result.status == 0 else (result.status, scene.is_untouched()) == (-signal.SIGPIPE, True)


def forbid_writing(scene):
    """In all folders, and then only in the last that has a file, so that others are replaced before it."""
    scene.reset()
    folders = [scene.place, *(scene.place / name for name, content in scene.earlier.items() if content is None)]
    last = [(scene.place / name).parent for name, content in sorted(scene.earlier.items()) if content][-1:]
    for chosen in filter(None, [folders, last]):
        with read_only(chosen) as unprivileged:
            result = scene.run(before=unprivileged)
        assert (result.status, scene.is_untouched()) == (1 if scene.whole else 0, True), chosen
        assert not scene.whole or "Permission denied" in result.stderr or "--log=NONE" in scene.arguments


def change(scene, step, how):
    with changing(step.path, how) as act:
        result = scene.run_with_pause(step, act)
    if result.status == 0:  # an open file keeps its bytes when it loses its name
        assert how in ("replaced", "removed") and step.kind == "read", (step, how)
        assert scene.is_whole() and (scene.whole or result.stdout == scene.result.stdout), (step, how)
        return
    assert (result.status, scene.is_untouched()) == (1, True), (step, how)
    message = f"{step.path}: the file has {'been removed' if how == 'removed' else 'changed'} since"
    assert message in result.stderr or "--log=NONE" in scene.arguments, (step, how)
    assert scene.result.stdout.startswith(result.stdout) or scene.whole


def change_the_input(scene):
    assert scene.input_steps() or scene.arguments == ["config"], "no read of the trace was seen"
    for step, how in zip(spread(scene.input_steps(), len(CHANGES))[::-1], reversed(CHANGES), strict=False):
        change(scene, step, how)


@pytest.mark.parametrize("row", COMMANDS, ids=lambda row: " ".join(row.split()))
def test_output_is_whole_or_as_it_was(row, inputs, place):
    scene = stage(row, inputs, place).rehearse()
    if scene.whole:
        cut_a_write_short(scene)
        scene.run()
        scene.rehearse()
    for mishap in interrupt, fill_the_disk, lose_standard_output, lose_the_log, forbid_writing, change_the_input:
        mishap(scene)
    assert {path.name for path in place.parent.iterdir()} <= {"place", "steps", "stdout"}


def test_the_table_has_every_command_and_format():
    commands = set(re.findall(r"^  ((?:as )?\S+)", run("--help").text, re.MULTILINE))
    assert commands == {re.match(r"\S+ +((as )?\S+)", row)[1] for row in COMMANDS} | OWN_TESTS
    formats = re.search(r"--to FORMAT +([\w|]+)", run("convert", "--help").text)[1]
    assert set(formats.split("|")) == set(re.findall(r"--to (\w+)", "\n".join(COMMANDS)))


@pytest.mark.parametrize("kind", INPUTS)
def test_a_change_at_any_read_of_any_format_is_never_salvaged(kind, inputs, place):
    scene = stage(f"{kind} analyze {{}} --salvage", inputs, place).rehearse()
    assert scene.input_steps()
    for step, how in zip(scene.input_steps(), itertools.cycle(CHANGES)):
        change(scene, step, how)


@pytest.mark.parametrize(("locations", "events", "command"), [(40, 600, "print"), (2, 250_000, "analyze -j 3")])
def test_a_change_under_many_cursors_or_threads(tmp_path, place, locations, events, command):
    """Many cursors open their file again for each read, and threads share the slices of a long location."""
    anchor = long_traces.repeated(tmp_path.resolve() / "trace", locations, events)[0]
    scene = Scene([*command.split(), anchor], anchor.parent, place).rehearse()
    for how in "cut", "rewritten":
        with changing(anchor.parent / "traces/0.evt", how) as act:  # all locations have this one file
            result = scene.run_with_pause(scene.steps[len(scene.steps) * 2 // 3], act)
        assert result.status == 1 and re.search(r"/traces/\d+\.evt: the file has changed", result.errors[0])


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    return long_traces.repeated(tmp_path_factory.mktemp("long"), locations=200, events=50_000)[0]


@pytest.mark.parametrize("ending", "parquet csv db tmill otf2 otf vtf pftrace json nvprof".split())
def test_threads_stop_soon_in_a_long_job(long_trace, place, ending):
    scene = Scene(["convert", long_trace, "-o", f"run.{ending}", "-j", 2], long_trace.parent, place)
    result = scene.run(file_size=100_000)
    assert (result.status, scene.is_untouched()) == (1, True) and "too large" in result.errors[0]
    step = Step(300, "any", None)  # among the first events, after a look at each location
    result = scene.run_with_signal(step, signal.SIGINT)
    assert (result.status, scene.is_untouched()) == (-signal.SIGINT, True)
    assert len(scene.steps_taken()) < step.number + 100


def test_a_signal_stops_the_split_of_a_shared_stream(tmp_path, place):
    (tmp_path / "t.otf").write_text("1:1,2\n")
    (tmp_path / "t.1.events").write_text("1\n*1\nE1\nL\n*2\nE1\nL\n" * 50_000)
    scene = Scene(["convert", tmp_path / "t.otf", "-o", "run.tmill"], tmp_path.resolve(), place).rehearse()
    reads = [step for step in scene.of_kind("read") if step.path.name == "t.1.events"]
    result = scene.run_with_signal(reads[1], signal.SIGINT)
    assert (result.status, scene.is_untouched(), len(reads) > 10) == (-signal.SIGINT, True, True)
    assert [step for step in scene.steps_taken() if step in reads] == reads[:2]


def test_timings_come_after_the_tables_and_whole(inputs, place):
    scene = stage("otf2 as FastOTF2Converter {} --timings-csv=timings", inputs, place).rehearse()
    tables = {name: content for name, content in scene.whole.items() if not name.startswith("timings")}
    assert len(scene.whole) - len(tables) == 4
    assert scene.run_until_full(scene.of_kind("write")[-1]).status == 1
    assert snapshot(place) == tables


@pytest.mark.parametrize("earlier", [{}, {"out": None, "out/0.tmill-part": b"earlier"}])
def test_record_starts_no_program_that_it_cannot_record(place, earlier):
    """Otherwise it keeps all that it can, as the tests of the recorder show."""
    tools.required("eztrace")
    restore(place, earlier)
    with read_only([place, *place.iterdir()]) as unprivileged:
        scene = Scene(["record", "--force", "-o", "out", "-t", "memory", "--", "echo", "ran"], None, place)
        result = scene.run(before=unprivileged)
    assert (result.status, result.stdout, scene.is_untouched()) == (1, b"", True)
    assert result.errors == [f"{place.resolve()}/out: cannot write there: Permission denied"]


def test_view_leaves_no_copy_of_the_trace(inputs, place):
    """It converts this format in TMPDIR, as report does, whose steps up to there are the same."""
    rehearsal = stage("pallas report {} -o ../run.html", inputs, place).rehearse()
    scene = stage("pallas view {} --port 0 --no-open", inputs, place)
    scene.environment["TMPDIR"] = str(place)
    copied = next(step for step in rehearsal.of_kind("close") if step.path.name == "trace.tmill")
    for step in spread(rehearsal.steps[rehearsal.input_steps()[-1].number // 2 : copied.number], 4):
        assert (scene.run_with_signal(step, signal.SIGINT).status, scene.is_untouched()) == (-signal.SIGINT, True), step
