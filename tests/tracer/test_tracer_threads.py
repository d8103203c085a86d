"""OpenMP, pthreads, POSIX I/O and instrumented functions."""

import os
import sys
from collections import Counter, defaultdict

import pytest

from support import tools
from support.otf2_library import built
from support.program import finish, run
from support.tmill_sections import split
from support.tracing import Recording, analysis, launch, program, recorded

COMPILERS = ["gcc", "clang"]
ENVIRONMENT = os.environ | {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"}


def compiled(source, compiler, *flags):
    tag = f"-DBY_{compiler}_{len(flags)}"
    return built(f"tests/tracer/programs/{source}", "-g", *flags, tag, compiler=tools.required(compiler))


def record(folder, *command, flags=(), **variables):
    """Returns what the program printed, once `check` and otf2-print have accepted the recording."""
    words = recorded(*command, flags=flags)
    result = run(*words[1:], cwd=folder, env=ENVIRONMENT | variables)
    assert not result.stderr
    judge(folder)
    return result.text


def judge(folder):
    for part in (folder / "run.tmill").glob("*.tmill-part"):  # release 0.1.0 must refuse what it would misread
        assert b"TRCD" in [section.tag for section in split(part.read_bytes())]
    assert "is sound" in run("check", folder / "run.tmill").text
    run("convert", folder / "run.tmill", "-o", folder / "otf2/run.otf2")
    run("--warnings-as-errors", folder / "otf2/run.otf2", program=tools.required("otf2-print"))


def first_finding(folder):
    return analysis(folder / "run.tmill")["findings"][0]


def all_of(recording, kind):
    return [event.fields for location in recording.events for event in recording.of_kind(kind, location)]


def calls(folder):
    recording = Recording(folder / "run.tmill")
    return sum((recording.paths("calling_context_enter", location) for location in recording.events), Counter())


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_late_thread_and_its_function_are_named(tmp_path, compiler):
    record(tmp_path, compiled("threads.c", compiler, "-fopenmp"), "imbalance")
    finding = first_finding(tmp_path)
    assert "OMP thread 1 is late, in planted" in finding["text"]
    assert finding["call_path"][:3] == ["app", "main", "imbalance"]
    assert finding["function"].startswith("!$omp implicit barrier @threads.c:")
    kinds = Counter(event.kind for events in Recording(tmp_path / "run.tmill").events.values() for event in events)
    assert [kinds[f"thread_{kind}"] for kind in ("fork", "join", "team_begin", "team_end")] == [4, 4, 12, 12]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_holder_of_a_critical_section_is_named(tmp_path, compiler):
    record(tmp_path, compiled("threads.c", compiler, "-fopenmp"), "critical")
    finding = next(f for f in analysis(tmp_path / "run.tmill")["findings"] if f["state"] == "lock_contention")
    assert finding["function"].startswith("!$omp critical @threads.c:")
    assert finding["cause"]["function"] == "planted"


def test_fortran_with_its_locks_and_files(tmp_path):
    app = compiled("threads.F90", "gfortran", "-fopenmp", "-fno-inline", f"-J{tmp_path}")
    record(tmp_path, app, flags=["-t", "posixio"])
    assert "OMP thread 1 is late, in work::planted" in first_finding(tmp_path)["text"]
    recording = Recording(tmp_path / "run.tmill")
    assert len(all_of(recording, "thread_acquire_lock")) == 12
    assert [fields["bytes_result"] for fields in all_of(recording, "io_operation_complete")] == [8]


@pytest.mark.parametrize("variant", ["gcc", "clang", "gcc cancelling", "gcc with all modules"])
def test_every_construct_gives_its_usual_result_and_whole_records(tmp_path, variant):
    app = compiled("constructs.c", variant.split()[0], "-fopenmp")
    variables = {"OMP_CANCELLATION": str("cancelling" in variant)}
    flags = ["-t", "pthread,posixio,ompt"] if "all" in variant else []
    assert record(tmp_path, app, flags=flags, **variables) == run(program=app, env=ENVIRONMENT | variables).text
    recording = Recording(tmp_path / "run.tmill")
    created, completed = (
        sorted(tuple(fields.values()) for fields in all_of(recording, f"thread_task_{kind}"))
        for kind in ("create", "complete")
    )
    assert created == completed
    assert len(set(created)) == len(created) >= 176 + 9 + 2 + 3

    orders = defaultdict(list)
    for fields in all_of(recording, "thread_acquire_lock"):
        orders[fields["model"], fields["lock_id"]].append(fields["acquisition_order"])
    assert all(sorted(found) == list(range(1, len(found) + 1)) for found in orders.values())
    assert sorted(len(found) for (model, _), found in orders.items() if model == 3) == [9, 30, 30, 100]
    assert len(all_of(recording, "thread_release_lock")) == sum(map(len, orders.values()))

    # Each thread of a team is a member of its communicator, and each member takes part equally often.
    comms = recording.defined("comm")
    sizes = {
        group.fields["self"]: len(group.fields["members"]) for group in recording.definitions if group.kind == "group"
    }
    for comm in {fields["thread_team"] for fields in all_of(recording, "thread_team_begin")}:
        visits = [
            [event.fields["thread_team"] for event in recording.of_kind(f"thread_team_{edge}", location)].count(comm)
            for location in recording.events
            for edge in ("begin", "end")
        ]
        assert len(set(visits) - {0}) == 1
        assert len(visits) - visits.count(0) == 2 * sizes[comms[comm]["group"]]


def test_a_gcc_program_on_llvms_runtime_is_recorded_once(tmp_path):
    record(tmp_path, compiled("threads.c", "gcc", "-fopenmp"), "imbalance", LD_PRELOAD="libomp.so.5")
    recording = Recording(tmp_path / "run.tmill")
    assert [len(all_of(recording, f"thread_{kind}")) for kind in ("fork", "team_begin", "team_end")] == [4, 12, 12]
    assert "OMP thread 1 is late, in planted" in first_finding(tmp_path)["text"]


def test_libraries_that_are_loaded_later_keep_their_own_runtimes(tmp_path):
    source = tmp_path / "sum.c"
    source.write_text(
        "#include <omp.h>\nint sum(void) { int s = 0;\n#pragma omp parallel num_threads(3) reduction(+: s)\n"
        "s += omp_get_thread_num();\nreturn s; }\n"
    )
    original = run("-print-file-name=libgomp.so.1", program="gcc").text.strip()
    with open(original, "rb") as runtime:
        (tmp_path / "libgomp.so.2").write_bytes(runtime.read().replace(b"libgomp.so.1", b"libgomp.so.2"))
    for name, library in ("a.so", original), ("b.so", tmp_path / "libgomp.so.2"):
        run("-fopenmp", "-fPIC", "-c", source, "-o", tmp_path / "sum.o", program="gcc")
        run("-shared", tmp_path / "sum.o", library, f"-Wl,-rpath,{tmp_path}", "-o", tmp_path / name, program="gcc")
    script = "import ctypes; print([ctypes.CDLL(name).sum() for name in ('./a.so', './b.so', './a.so')])"
    assert record(tmp_path, sys.executable, "-c", script) == "[3, 3, 3]\n"
    assert len(all_of(Recording(tmp_path / "run.tmill"), "thread_team_end")) == 9


@pytest.mark.parametrize(("implementation", "flags"), [("openmpi", ["-t", "mpi,pthread,posixio"]), ("mpich", [])])
def test_a_hybrid_program(tmp_path, implementation, flags):
    app = program("hybrid.c", implementation, "-fopenmp")
    finish(launch(implementation, tmp_path, (2, *recorded(app, flags=flags)), OMP_WAIT_POLICY="passive"))
    judge(tmp_path)
    assert len(Recording(tmp_path / "run.tmill").events) == 6  # none of MPI's own threads
    finding = next(f for f in analysis(tmp_path / "run.tmill")["findings"] if "barrier" in f["function"])
    assert "OMP thread 1 of rank" in finding["text"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_pthreads_are_recorded_on_request(tmp_path, compiler):
    app = compiled("threads.c", compiler, "-fopenmp")
    record(tmp_path, app, "join", flags=["-t", "pthread"])
    assert "waiting in pthread_" in first_finding(tmp_path)["text"]
    assert "Pthread 1 is late, in planted" in first_finding(tmp_path)["text"]
    recording = Recording(tmp_path / "run.tmill")
    for kind in "create", "begin", "end", "wait":  # the second thread is cancelled while it waits
        assert sorted(fields["sequence_count"] for fields in all_of(recording, f"thread_{kind}")) == [1, 2]


def test_files(tmp_path):
    app = compiled("files.c", "gcc")
    assert record(tmp_path, app, flags=["-t", "posixio"]) == run(program=app, cwd=tmp_path).text
    assert (tmp_path / "plain.dat").stat().st_mode & 0o700 == 0o600
    recording = Recording(tmp_path / "run.tmill")
    names = {id: recording.strings[fields["name"]] for id, fields in recording.defined("io_handle").items()}
    moved = [(names[f["handle"]], f["bytes_result"]) for f in all_of(recording, "io_operation_complete")]
    plain, stream = (str(tmp_path.resolve() / name) for name in ("plain.dat", "stream.dat"))
    assert moved == [(plain, 1000), (plain, 30), (plain, 100), (plain, 0), (stream, 300)]
    assert [fields["offset_result"] for fields in all_of(recording, "io_seek")] == [930]
    assert len(all_of(recording, "io_duplicate_handle")) == 1


@pytest.mark.parametrize("compiler", COMPILERS)
def test_instrumented_functions_are_calls_until_they_prove_tiny(tmp_path, compiler):
    assert record(tmp_path, compiled("instrumented.c", compiler, "-finstrument-functions")) == "2999997\n"
    found = calls(tmp_path)
    assert 1000 <= found.pop(("app", "main", "tiny")) < 100_000
    descents = [("app", "main", *["descend"] * depth) for depth in (1, 2, 3)]
    assert found == Counter(
        [("app",), ("app", "main"), ("app", "main", "jump"), *descents, *((*path, "nap") for path in descents)]
    )
    recording = Recording(tmp_path / "run.tmill")
    assert [recording.strings[fields["string"]] for fields in all_of(recording, "parameter_string")] == ["tiny"]
