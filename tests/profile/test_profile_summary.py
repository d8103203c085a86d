"""The JSON's Summary, and its keys about the system and the job."""

import pytest

from support.builder import Builder
from support.enums import Paradigm, Type
from support.profile_samples import solver
from support.profiles import profile

PTHREAD, GASPI, UPC, SHMEM = 7, 11, 12, 13
FUNCTION, WRAPPER, LOOP, PARALLEL, CRITICAL, CRITICAL_BODY, BARRIER, IMPLICIT_BARRIER = 1, 2, 3, 5, 12, 13, 15, 16
TASK, TASK_WAIT, FILE_IO, ARTIFICIAL = 20, 22, 27, 31

KINDS = {
    "computation": [
        ("main", Paradigm.COMPILER, FUNCTION),
        ("read", Paradigm.COMPILER, FUNCTION),
        ("reader", Paradigm.USER, FUNCTION),
        ("H5", Paradigm.USER, FUNCTION),
        ("H5pack", Paradigm.USER, FUNCTION),
        ("MPIish", Paradigm.USER, FUNCTION),
        ("PARALLEL", Paradigm.MPI, ARTIFICIAL),
        ("kernel", Paradigm.CUDA, FUNCTION),
        ("!$omp parallel", Paradigm.OPENMP, PARALLEL),
        ("!$omp for", Paradigm.OPENMP, LOOP),
        ("!$omp task", Paradigm.OPENMP, TASK),
        ("!$omp critical sblock", Paradigm.OPENMP, CRITICAL_BODY),
    ],
    "communication.mpi": [("wait", Paradigm.MPI, FUNCTION)]
    + [(name, Paradigm.USER, FUNCTION) for name in ("MPI_Send", "PMPI_Recv", "mpi_send_")],
    "communication.openmp": [
        ("!$omp barrier", Paradigm.OPENMP, BARRIER),
        ("!$omp implicit barrier", Paradigm.OPENMP, IMPLICIT_BARRIER),
        ("!$omp critical", Paradigm.OPENMP, CRITICAL),
        ("!$omp taskwait", Paradigm.OPENMP, TASK_WAIT),
        ("omp_set_lock", Paradigm.OPENMP, WRAPPER),
    ],
    "communication.threads": [("join", PTHREAD, FUNCTION), ("pthread_mutex_lock", Paradigm.USER, FUNCTION)],
    "communication.other": [("shmem_put", SHMEM, WRAPPER), ("gaspi_wait", GASPI, WRAPPER), ("upc_get", UPC, WRAPPER)],
    "io.iso_c": [(name, Paradigm.USER, FUNCTION) for name in ("fopen", "fwrite", "fprintf", "fgets")],
    "io.posix": [(name, Paradigm.USER, FILE_IO) for name in ("open", "open64", "write", "pread", "lseek", "fsync")],
    "io.mpi_io": [("MPI_File_write_all", Paradigm.MPI, FILE_IO), ("MPI_File_open", Paradigm.USER, FUNCTION)],
    "io.netcdf": [(name, Paradigm.USER, FUNCTION) for name in ("nc_open", "ncmpi_put", "nf_close", "nf90_def_var")],
    "io.hdf5": [("H5Dwrite", Paradigm.USER, FUNCTION), ("H5Fopen", Paradigm.USER, FILE_IO)],
    "io.other": [("adios_write", Paradigm.USER, FILE_IO)],
}


def test_cpu_time_is_split_by_the_kind_of_function(tmp_path):
    """Each function takes its own power of two, so a wrong sum names the function."""
    trace, wanted, nanoseconds = Builder(), {"total": 0, "communication": {"total": 0}, "io": {"total": 0}}, 1
    timeline = trace.location()
    for kind, functions in KINDS.items():
        start = nanoseconds
        for name, paradigm, role in functions:
            timeline.call(nanoseconds, 2 * nanoseconds, trace.region(name, paradigm=paradigm, region_role=role))
            nanoseconds *= 2
        family, _, member = kind.partition(".")
        wanted["total"] += nanoseconds - start
        if member:
            wanted[family] |= {"total": wanted[family]["total"] + nanoseconds - start, member: nanoseconds - start}
        else:
            wanted[family] = nanoseconds - start
    found = profile(trace, tmp_path)
    labels = [{found.functions[name]["kind"] for name, *_ in functions} for functions in KINDS.values()]
    names = {"communication.other": "other_communication", "io.other": "other_io"}
    assert labels == [{names.get(kind, kind.split(".")[-1])} for kind in KINDS]
    assert found.summary["cpu_time_ns"] == wanted


def test_the_layout_of_the_summary(tmp_path):
    found = profile(solver(), tmp_path)
    keys = ["schema_version", "cpu_time_ns", "wall_time_ns", "distinct_functions", "functions", "counters"]
    assert (list(found.json)[-1], list(found.summary), found.summary["schema_version"]) == ("Summary", keys, 1)
    assert found.summary["functions"][1] == {
        "name": "MPI_Wait",
        "paradigm": "UNKNOWN",
        "kind": "mpi",
        "calls": 2,
        "inclusive_ns": 290_000_000,
        "exclusive_ns": 290_000_000,
        "min_ns": 50_000_000,
        "max_ns": 240_000_000,
        "locations": 2,
        "counters": {},
    }


def test_recursion_is_counted_once_in_a_function_and_not_folded_in_the_tree(tmp_path):
    trace = Builder()
    trace.location().play("+f +g +f -f -g -f +g +f -f -g")
    found = profile(trace, tmp_path)
    columns = ("calls", "inclusive_ns", "exclusive_ns", "min_ns", "max_ns")
    assert [found.functions["f"][column] for column in columns] == [3, 60, 40, 10, 50]
    assert (found.json["TotalFunctions"], found.summary["distinct_functions"]) == (5, 2)


def test_wall_times_merge_the_busy_intervals(tmp_path):
    trace = Builder()
    trace.location().enter(0, "a").call(10, 20, "inner").leave(100, "a").call(100, 110, "a").call(500, 600, "a")
    trace.location().call(90, 130, "b").call(550, 550, "b").call(1000, 1001, "b")
    trace.location().call(95, 105, "c")
    assert profile(trace, tmp_path).summary["wall_time_ns"] == {"one_thread_active": 211, "several_threads_active": 20}


@pytest.mark.parametrize(
    ("properties", "job"),
    [
        ({b"SLURM::JOB_ID": b"4711"}, 4711),
        ({b"A::JOB_NAME": b"12", b"PBS::JOBID": b"99"}, 99),
        ({b"A::JOB_ID": b"none"}, 0),
        ({b"A::USER_ID": b"1000"}, 0),
    ],
)
def test_the_job_id_of_the_archive(tmp_path, properties, job):
    trace = solver()
    trace.properties = properties
    assert profile(trace, tmp_path).json["JobId"] == job


@pytest.mark.parametrize("kind", ["system_tree_node_property", "location_group_property", "location_property"])
@pytest.mark.parametrize("value_type", [Type.STRING, Type.UINT64], ids=["text", "number"])
def test_the_job_id_of_a_definition(tmp_path, kind, value_type):
    trace = solver()
    trace.define("system_tree_node", name="n0", class_name="node")
    trace.define(kind, name="SLURM_JOB_ID", type=value_type, value="4711" if value_type == Type.STRING else 4711)
    assert profile(trace, tmp_path).json["JobId"] == 4711


def test_nodes_processes_and_threads_are_counted(tmp_path):
    trace = Builder()
    machine = trace.define("system_tree_node", id=40, name="big", class_name="machine")
    for id, kind in [(7, "node"), (3, "node"), (90, "nodecard")]:
        node = trace.define("system_tree_node", id=id, name=f"n{id}", class_name=kind, parent=machine)
        process = trace.process(f"rank {id}", system_tree_parent=node)
        trace.location("main", process).call(0, 1, "f")
        trace.location("", process).call(0, 1, "f")
    found = profile(trace, tmp_path).json
    assert (found["NodeCount"], found["ProcessCount"], found["ThreadCount"]) == (3, 3, 6)
