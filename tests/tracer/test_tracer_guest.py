"""The tracer never changes what the program does."""

import os
import signal

import pytest

from support.otf2_library import built
from support.paths import BUILD
from support.program import info, run
from support.tracing import Recording


@pytest.fixture
def guest():
    return built("tests/tracer/programs/guest.c", "-pthread")


def record(folder, *command, **options):
    return run("record", "-o", "run.tmill", "--", *command, cwd=folder, **options)


@pytest.mark.parametrize(
    ("mode", "status", "output"),
    [
        ("signals", -signal.SIGTERM, "default 1\nhandled 2\n"),
        ("sleeps", 4, "interrupted 0\n"),
        ("descriptors", 4, "next 3\n"),
        ("forks", 4, "child 5\n"),
        ("overflows", -signal.SIGSEGV, ""),
        ("pthread_exit", 0, ""),
    ],
)
def test_the_program_does_the_same_and_its_trace_is_whole(tmp_path, guest, mode, status, output):
    result = record(tmp_path, guest, mode, status=status)
    assert (result.text, result.stderr) == (output, "")
    assert os.listdir(tmp_path / "run.tmill") == ["0.tmill-part"]
    (path, count), *_ = Recording(tmp_path / "run.tmill").paths("calling_context_sample", 0).most_common()
    assert path == ("app", "main", "compute") and count >= 5


def test_a_full_disk_stops_only_the_recording(tmp_path, guest):
    result = record(tmp_path, guest, "sleeps", status=4, file_size=1000)
    assert result.text == "interrupted 0\n" and "runs on unrecorded" in result.stderr


def test_the_programs_of_a_script_that_matter_are_its_processes(tmp_path, guest):
    record(tmp_path, "sh", "-c", f"ls; {guest} forks; {guest} forks; true")
    assert Recording(tmp_path / "run.tmill").names("location_group") == {"app": 2}


def test_a_program_that_does_next_to_nothing_has_a_trace(tmp_path):
    assert record(tmp_path, "echo", "-o", "two words").text == "-o two words\n"
    assert info(tmp_path / "run.tmill")["event_kinds"]["program_end"] == 1


def test_a_static_program_is_refused(tmp_path):
    result = record(tmp_path, built("tests/tracer/programs/guest.c", "-static"), "forks", status=1)
    assert "linked statically" in result.errors[0] and not result.stdout and not os.listdir(tmp_path)


def test_a_module_of_eztraces_alone_is_no_module_of_ours(tmp_path):
    result = run("record", "-o", "out", "--tracer", "tracemill", "-t", "mpi,memory", "true", cwd=tmp_path, status=2)
    assert 'no module "memory"' in result.errors[0]


def test_no_heavy_library_comes_along():
    loaded = run(*(BUILD / "tracer").glob("*.so"), program="ldd").text
    assert "libzstd" in loaded
    assert [name for name in ("libsqlite", "libjansson", "libcsv", "libsimdjson", "libmpi.") if name in loaded] == []
