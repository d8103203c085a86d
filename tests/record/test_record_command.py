"""`tracemill record --tracer eztrace` gives what EZTrace's own OTF2 recording gives."""

import os
import signal
from collections import Counter
from itertools import dropwhile

import pytest

from support import mpi, raw_text, tools
from support.otf2_library import built, environment
from support.paths import snapshot
from support.program import PROGRAM, SANITIZED, finish, info, run, start

# Addresses, ids in order of first use, and counters that threads race for.
VARYING = {"matching_id", "sequence_count", "thread_team", "thread_contingent"}


@pytest.fixture
def app():
    tools.required("eztrace")
    return built("tests/programs/recorded.c", "-fopenmp")


@pytest.fixture
def runs():
    if SANITIZED:
        pytest.skip("EZTrace preloads its libraries ahead of the sanitizer's runtime")


@pytest.fixture
def mpi_app(runs):
    tools.required("eztrace")
    return built("tests/programs/recorded_mpi.c", compiler=tools.required("mpicc"))


def timelines(trace):
    """Each location's events without their times, with regions by name, in no order of locations.

    They start with the thread: before that, the pthread module records the locks of libotf2 itself.
    """
    records = raw_text.parse_definitions(run("print", trace, "--raw", "--definitions").stdout)
    strings = {fields["self"]: fields["string"] for kind, fields, _ in records if kind == "string"}
    regions = {fields["self"]: strings[fields["name"]] for kind, fields, _ in records if kind == "region"}

    def steady(record):
        fields = {key: value for key, value in record.fields.items() if key not in VARYING}
        return record.kind, regions[fields["region"]] if "region" in fields else str(fields), len(record.attributes)

    streams = raw_text.parse_events(run("print", trace, "--raw", "--by-location").stdout)
    begun = [dropwhile(lambda event: event[1].kind != "thread_begin", stream.events) for stream in streams.values()]
    found = Counter(tuple(steady(record) for _, record in events) for events in begun)
    assert () not in found
    return found


def record(folder, *arguments, **options):
    return run("record", "--tracer", "eztrace", "-o", "out", *arguments, cwd=folder, **options)


@pytest.mark.parametrize(
    ("module", "mode", "count", "kind", "events"),
    [
        ("pthread", "threads", 3000, "thread_begin", 4),
        ("openmp", "teams", 5, "thread_team_begin", 15),
        ("posixio", "writes", 5000, "io_operation_complete", 5000),
        ("memory", "writes", 1, "thread_begin", 1),
    ],
)
def test_the_same_events_as_eztrace_alone(tmp_path, runs, app, module, mode, count, kind, events):
    assert not record(tmp_path, "-t", module, "--", app, mode, count).errors
    assert os.listdir(tmp_path) == ["out"]
    assert [path.suffix for path in (tmp_path / "out").iterdir()] == [".tmill-part"]
    run("-t", module, app, mode, count, program="eztrace", cwd=tmp_path)
    assert info(tmp_path / "out")["event_kinds"][kind] == events
    assert timelines(tmp_path / "out") == timelines(tmp_path / "app_trace")


def test_mpi_gives_the_same_events_as_eztrace_alone(tmp_path, mpi_app):
    mpi.launch((3, PROGRAM, "record", "--tracer", "eztrace", "-o", "out", "-t", "mpi", "--", mpi_app), cwd=tmp_path)
    assert os.listdir(tmp_path) == ["out"]
    assert [path.suffix for path in (tmp_path / "out").iterdir()] == [".tmill-part"] * 3
    mpi.launch((3, "eztrace", "-t", "openmpi", mpi_app), cwd=tmp_path)
    assert info(tmp_path / "out")["event_kinds"]["mpi_send"] == 24
    assert timelines(tmp_path / "out") == timelines(tmp_path / "app_trace")
    next((tmp_path / "out").iterdir()).unlink()
    assert "1 of 3 processes have no file" in run("profile", tmp_path / "out", status=1).errors[0]
    assert info(tmp_path / "out", "--salvage")["event_kinds"]["mpi_send"] == 16


@pytest.mark.parametrize("late_rank", [0, 1])
def test_ranks_that_start_at_different_times(tmp_path, mpi_app, late_rank):
    def launch(*flags, **options):
        command = [PROGRAM, "record", "--tracer", "eztrace", "-o", "out", *flags, "--", mpi_app]
        jobs = [(1, *command), (1, "sh", "-c", 'sleep 0.3; exec "$@"', "sh", *command)]
        return mpi.launch(*(jobs if late_rank else jobs[::-1]), cwd=tmp_path, **options)

    launch()
    before = snapshot(tmp_path)
    assert "--force" in launch(status=1).errors[0]
    assert snapshot(tmp_path) == before
    launch("--force")
    assert len(os.listdir(tmp_path / "out")) == 2
    assert snapshot(tmp_path) != before
    assert info(tmp_path / "out")["event_kinds"]["mpi_recv"] == 16


def test_arguments_and_the_exit_status_pass(tmp_path, runs, app):
    assert record(tmp_path, "--", app, "exits", 7, "-o", "two words", status=7).text == "-o\ntwo words\n"
    assert info(tmp_path / "out")["events"] > 0


def test_a_signal_reaches_the_program(tmp_path, runs, app):
    process = start("record", "--tracer", "eztrace", "-o", tmp_path / "out", "--", app, "waits", 30)
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(signal.SIGUSR1)
    finish(process, -signal.SIGUSR1)


def test_a_killed_run_is_salvaged(tmp_path, runs, app):
    record(tmp_path, "-t", "posixio", "--", app, "killed", 200_000, status=-signal.SIGKILL)
    assert "--salvage" in run("info", tmp_path / "out", status=1).errors[0]
    assert info(tmp_path / "out", "--salvage")["event_kinds"]["io_operation_complete"] > 100_000


def test_events_whose_definitions_never_came_get_placeholders(tmp_path):
    program = built("tests/programs/otf2_calls.c", "-lotf2")
    run(tmp_path, "killed", program=program, env=environment(preload=True), status=-signal.SIGKILL)
    assert "UnknownRegion" in run("profile", tmp_path / "run.tmill", "--salvage").text


def test_force_removes_nothing_but_a_recording(tmp_path, app):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/thesis.tex").write_text("mine")
    (tmp_path / "out/0.tmill-part").write_text("earlier")
    before = snapshot(tmp_path)
    assert "thesis.tex" in record(tmp_path, "--force", "--", app, "exits", 0, status=1).errors[0]
    assert snapshot(tmp_path) == before


def test_what_is_missing_is_named(tmp_path, app):
    assert "apt-get install eztrace" in record(tmp_path, app, env=os.environ | {"PATH": tmp_path}, status=1).errors[0]
    assert "no such program" in record(tmp_path, "./absent", status=127).errors[0]
    assert "not linked with an MPI" in record(tmp_path, "-t", "mpi", app, status=2).stderr
    assert "-o OUT" in run("record", app, status=2).stderr
    assert not os.listdir(tmp_path)


def test_a_slip_is_refused_before_the_run_and_the_earlier_recording_stays(tmp_path, app):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/0.tmill-part").write_text("earlier")
    (tmp_path / "settings").write_text("max_eror = 1us")
    before = snapshot(tmp_path)
    misspelt = os.environ | {"TRACEMILL_CONFIG": "settings"}
    assert "there are max-error, " in record(tmp_path, "--force", app, env=misspelt, status=1).errors[0]
    assert 'no module "posixo"' in record(tmp_path, "--force", "-t", "memory,posixo", app, status=2).errors[0]
    assert "put it first" in record(tmp_path, "--force", "--", "mpirun", "-n", 2, app, status=2).errors[0]
    assert "not executable" in record(tmp_path, "--force", "./settings", status=127).errors[0]
    assert snapshot(tmp_path) == before
