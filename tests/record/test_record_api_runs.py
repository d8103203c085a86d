"""The writing API in running programs: the examples, threads, crashes, full disks and forks."""

import hashlib
import json
import signal
import subprocess
import time
from collections import Counter

import pytest

from support import mpi, paths, recording, tools
from support.fault_injection import Scene
from support.program import SANITIZED, info, run
from support.tmill_sections import Section, blocks

CALLS = 150_000
BLOCK = 112 << 10  # events

# What is compiled for ThreadSanitizer, and the headers of that. The rest comes from the build.
WRITER_SOURCES = """api/writer* record/*.[ch] base/* model/* formats/tmill/codec/* formats/tmill/container/*
    formats/tmill/unify.*"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    return recording.build("tests/programs/record_load.c", tmp_path_factory.mktemp("programs"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "new" / "run.tmill"


def assert_calls(tables, counts):
    """The locations hold these many of record_load's calls, with the right names and times."""
    table = tables.table("calls").sort_by([("location", "ascending"), ("start_time", "ascending")])
    numbers = [i for count in counts for i in range(-1, count)]
    assert table["name"].to_pylist() == ["main" if i < 0 else f"f{i // 1000}" for i in numbers]
    assert table["start_time"].to_pylist() == [0 if i < 0 else 1000 + 10 * i for i in numbers]


def test_threads_record_side_by_side(load, folder, convert):
    assert run(folder, 3, CALLS, "close", program=load).text == "closed: 0\n"
    tables = convert(folder)
    assert tables.result.stderr == ""
    assert tables.column("locations", "location") == [0, 1 << 32, 2 << 32]
    assert_calls(tables, [CALLS] * 3)


def test_a_window_starts_from_the_stack_that_opens_a_block(load, folder, convert):
    run(folder, 1, CALLS, "close", program=load)
    part = folder / "0.tmill-part"
    data = bytearray(part.read_bytes())
    data[data.index(b"BLCK") + 30] ^= 1  # so the first block cannot have been read
    part.write_bytes(data)
    tables = convert(folder, "--from", "1400990ns", "--until", "1401006ns")
    assert sorted(tables.rows("calls", "depth name")) == [(1, "main"), (2, "f139"), (2, "f140")]


@pytest.mark.skipif(SANITIZED, reason="the plain build runs it")
def test_threads_have_no_race(folder):
    root = paths.REPOSITORY
    matches = [list((root / "src").glob(pattern)) for pattern in WRITER_SOURCES.split()]
    assert all(matches)
    files = sorted(file for match in matches for file in match)
    files.append(root / "tests/programs/record_load.c")

    def fill(cache):
        flags = ["-fsanitize=thread", "-g1", "-D_GNU_SOURCE", f"-I{root}/include", f"-I{root}/src"]
        flags += ['-DTMILL_VERSION=""', "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
        sources = [file for file in files if file.suffix == ".c"]
        layers = ["-Wl,--start-group", *sorted((paths.BUILD / "layers").glob("*.a")), "-Wl,--end-group"]
        libraries = [*layers, "-lzstd", "-lz", "-lunistring", "-lm", "-pthread"]
        subprocess.run(["cc", *flags, *sources, *libraries, "-o", cache / "load"], check=True)

    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
    program = paths.cached_folder(f"record-tsan-{digest}", fill) / "load"
    # ThreadSanitizer cannot cope with the widest randomisation of addresses.
    fixed = ["setarch", "-R"] if subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0 else []
    first, *rest = [*fixed, program, folder, 4, 70_000, "close"]
    assert run(*rest, program=first).text == "closed: 0\n"
    assert info(folder)["events"] == 4 * (2 * 70_000 + 2)


def test_finished_blocks_survive_a_kill(load, folder, convert):
    run(folder, 2, CALLS, "kill", program=load, status=-signal.SIGKILL)
    assert "writer did not finish" in run("info", folder, status=1).stderr
    assert_calls(convert(folder, "--salvage"), [BLOCK, CALLS])  # the second thread was closed


@pytest.mark.parametrize("fate", ["hang", "flush"])
def test_a_kill_loses_nothing_after_a_second_or_a_flush(load, folder, convert, fate):
    run(folder, 2, CALLS, fate, program=load, status=-signal.SIGKILL)
    assert_calls(convert(folder, "--salvage"), [CALLS, CALLS])


def test_a_part_that_is_still_growing_is_salvaged_as_it_was_opened(load, folder, tmp_path):
    run(folder, 1, CALLS // 2, "close", program=load)
    (part,), place = folder.resolve().iterdir(), tmp_path / "place"
    whole = part.read_bytes()
    first, second = blocks(whole)
    part.write_bytes(whole[: second.offset + 30])
    place.mkdir()
    scene = Scene(["info", folder.resolve(), "--json", "--salvage"], part.parent, place).rehearse()
    assert json.loads(scene.result.stdout)["events"] == BLOCK

    for step in scene.input_steps():
        part.write_bytes(whole[: second.offset + 30])
        result = scene.run_with_pause(step, lambda _: part.write_bytes(whole))
        assert (result.status, result.stdout) == (0, scene.result.stdout), step

    part.write_bytes(whole[: second.offset])
    other = whole[: first.offset] + Section(b"BLCK", first.payload[:-1] + b"?").encoded()
    result = scene.run_with_pause(scene.rehearse().input_steps()[-1], lambda _: part.write_bytes(other))
    assert result.status == 1 and "the file has changed" in result.errors[0]


def test_a_full_disk_stops_the_recording_with_one_message_and_not_the_program(load, folder, fresh, convert):
    whole = fresh()
    run(whole, 1, CALLS, "close", program=load)
    limit = (whole / "0.tmill-part").read_bytes().rindex(b"BLCK") - 1
    result = run(folder, 1, 2 * CALLS, "close", program=load, file_size=limit)
    assert result.text == "stopped: cannot write: File too large\nclosed: 1\n"
    assert_calls(convert(folder, "--salvage"), [BLOCK])


def test_threads_share_one_message_about_a_full_disk(load, folder):
    result = run(folder, 4, 4 * CALLS, "close", program=load, file_size=4096)
    assert result.text == "stopped: cannot write: File too large\nclosed: 1\n"


def test_a_forked_child_leaves_the_file_alone(load, folder, fresh):
    alone = fresh()
    run(alone, 1, CALLS, "close", program=load)
    assert run(folder, 1, CALLS, "fork", program=load).text == "closed: 0\n"
    assert paths.snapshot(folder) == paths.snapshot(alone)


def test_a_descriptor_that_the_program_took_over_is_not_written_to(load, folder, tmp_path):
    result = run(folder, 1, 10, "steal", program=load, cwd=tmp_path)
    assert result.text == "stopped: cannot write: the program has closed the file\nclosed: 1\n"
    assert (tmp_path / "own").read_bytes() == b""


def test_the_example_with_threads(folder, tmp_path):
    program = recording.build("examples/write/threads.c", tmp_path, "-std=c11", "-pedantic")
    before = time.time_ns()
    run(folder, program=program)
    times = [int(line.split()[0]) for line in run("print", folder, "--raw").text.splitlines()]
    assert before <= times[0] <= times[-1] <= time.time_ns()
    printed = run("print", folder)
    assert printed.stderr == ""
    for words, count in {"omp_task_create": 100, "omp_task_complete": 100, '"solve"': 200, '"size"': 100}.items():
        assert printed.text.count(words) == count
    assert "0.25" in printed.text and '"all done"' in printed.text.splitlines()[-1]


def test_the_example_in_cpp(folder, tmp_path, convert):
    program = recording.build("examples/write/scopes.cpp", tmp_path, "-std=c++11", compiler=tools.required("c++"))
    assert run(folder, program=program).text == "55\n"
    calls = convert(folder).rows("calls", "depth name")
    assert (len(calls), max(calls)) == (177, (10, "fibonacci"))
    assert "recorded already" in run(folder, program=program, status=1).stderr


def test_the_example_with_mpi(folder, tmp_path, convert):
    mpi.launch((3, recording.build("examples/write/ring.c", tmp_path, compiler=tools.required("mpicc")), folder))
    tables = convert(folder)
    assert tables.result.stderr == ""
    assert Counter(tables.rows("messages", "location direction peer")) == {
        (rank, direction, (rank + step) % 3): 10 for rank in range(3) for direction, step in (("send", 1), ("recv", -1))
    }
    assert tables.rows("collectives", "operation communicator") == [("barrier", "MPI_COMM_WORLD")] * 3
