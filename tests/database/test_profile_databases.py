"""Reading the databases of Nsight Systems, rocprofv3 and nvprof, judged by plain SQL."""

import sqlite3
from contextlib import closing

import pytest

from support import databases
from support import profiler_files as files
from support.paths import snapshot
from support.profiler_files import KIND, global_id
from support.program import run

FORMATS = {"nsys": files.nsys, "rocpd": files.rocpd, "nvprof": files.nvprof}
CUPTI_COPIES = f"SELECT streamId, end - start, correlationId, bytes FROM {KIND}"


def plain_sql(path, sql):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("format", FORMATS)
def test_all_give_one_model_and_write_nothing(tmp_path, format):
    (folder := tmp_path / "in ?#%41").mkdir()
    path = files.database(folder / "any name", FORMATS[format]())
    databases.query(path, "PRAGMA journal_mode = WAL")
    before = snapshot(folder)
    query = files.tables(path, tmp_path)
    assert snapshot(folder) == before
    copy = "MEMORY_COPY_DEVICE_TO_HOST" if format == "rocpd" else "Memcpy DtoH (Device -> Pageable)"
    assert files.gpu_work(query, "kernel") == [(7, "scale(float*)", 8700, 5, None)]
    assert files.gpu_work(query, "data_transfer") == [(7, copy, 400, 6, 64)]
    launch = ("hip" if format == "rocpd" else "cuda") + "LaunchKernel"
    assert files.gpu_work(query, "wrapper") == [(1, launch, 100, 5, None)]
    places = query('SELECT "group", location_group_name, type FROM locations')
    assert places == [("Process 40", "Process 40", "cpu_thread"), ("Process 40", "GPU 0", "accelerator_stream")]


@pytest.mark.parametrize(
    ("format", "name"),
    [("nsys", name) for name in ("pipit-cloverleaf", "nsysai-h100-2gpu", "extrap-concurrent", "trixicuda")]
    + [("rocpd", "batched-gemm"), ("nvprof", "ksched-2080ti"), ("nvprof", "gpu-computing")],
)
def test_public_samples_equal_plain_sql(tmp_path, format, name):
    path = files.sample(format, name)
    query = files.tables(path, tmp_path)
    present = {table for (table,) in plain_sql(path, "SELECT name FROM sqlite_master")}

    def rows(select, *tables):
        return sorted(row for table in tables if KIND + table in present for row in plain_sql(path, select + table))

    kernels, copies = files.gpu_work(query, "kernel"), files.gpu_work(query, "data_transfer")
    if format == "rocpd":
        assert kernels == sorted(plain_sql(path, "SELECT stream_id, name, duration, stack_id, NULL FROM kernels"))
        host = plain_sql(path, "SELECT duration FROM regions")
    else:
        timed = f"SELECT streamId, end - start, correlationId FROM {KIND}"
        assert sorted((row[0], *row[2:4]) for row in kernels) == rows(timed, "KERNEL", "CONCURRENT_KERNEL")
        host = rows(f"SELECT end - start FROM {KIND}", "RUNTIME", "DRIVER")
        for table in {"OSRT_API", "NVTX_EVENTS"} & present:
            host += plain_sql(path, f"SELECT end - start FROM {table} WHERE end IS NOT NULL")
    if format == "nsys":
        names = plain_sql(path, f"SELECT value FROM {KIND}KERNEL JOIN StringIds ON id = demangledName")
        assert sorted((row[1],) for row in kernels) == sorted(names)
    assert kernels and sorted((row[0], *row[2:]) for row in copies) == rows(CUPTI_COPIES, "MEMCPY", "MEMSET")
    on_threads = "SELECT duration FROM calls JOIN locations USING (location) WHERE type = 'cpu_thread'"
    assert sorted(query(on_threads)) == sorted(host)
    assert query("SELECT name FROM regions WHERE name GLOB 'CUDA * function *' OR name GLOB '_Z*'") == []


def test_a_folder_of_ranks_matches_collectives_on_one_clock(tmp_path):
    (folder := tmp_path / "ranks").mkdir()
    for rank, name in enumerate(["b.sqlite", "a.sqlite"]):
        content = files.nsys(kernel="ncclDevKernel_AllReduce_Sum_f32_RING_LL", delay=5000 * rank)
        content["MPI_RANKS"] = ("globalTid rank", [(global_id(1), rank)])
        content["TARGET_INFO_SESSION_START_TIME"] = ("utcEpochNs", [(10**18 + 10 * rank,)])
        files.database(folder / name, content)
    (folder / "a.nsys-rep").write_text("NVIDIA Tegra Profiler Report")
    found = 'SELECT "group", operation, start_time FROM collectives JOIN locations USING (location) ORDER BY 1'
    assert files.tables(folder, tmp_path)(found) == [("Rank 0", "allreduce", 200), ("Rank 1", "allreduce", 5210)]
    (folder / "it's.nsys-rep").write_text("NVIDIA Tegra Profiler Report")
    assert f"nsys export --type sqlite '{folder}/it'\\''s.nsys-rep'" in run("info", folder, status=1).stderr


def test_nvtx_of_pytorch_and_mpi_calls(tmp_path):
    content = files.nsys([[("aten::mm, seq = 4, op_id = 7, sizes = [[2]]", 1, 2), ("aten::mm, op_id = 8", 3, 4)]])
    content["StringIds"][1].append((2, "MPI_Waitall"))
    content["MPI_START_WAIT_EVENTS"] = ("start end globalTid textId", [(5000, 6000, global_id(1), 2)] * 3)
    content["GPU_METRICS"] = ("timestamp", [(1,), (2,)])
    path = files.database(tmp_path / "t.sqlite", content)
    query = files.tables(path, tmp_path)
    assert query("SELECT name FROM calls ORDER BY start_time") == [("aten::mm",), ("aten::mm",), ("MPI_Waitall",)]
    values = query("SELECT name, coalesce(value_int, value_text) FROM attributes")
    assert set(values) == {("seq", 4), ("op_id", 7), ("arguments", "sizes = [[2]]"), ("op_id", 8)}
    assert "rows of GPU_METRICS" in run("info", path).stderr


def test_a_merged_rocpd_has_several_sets_of_tables(tmp_path):
    path = files.database(tmp_path / "t.db", files.rocpd() | files.rocpd(suffix="_02"))
    assert len(files.gpu_work(files.tables(path, tmp_path), "kernel")) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (f"UPDATE {KIND}KERNEL SET start = 'soon'", f"table {KIND}KERNEL, row 1: its start is not a whole number"),
        ("DELETE FROM StringIds WHERE id = 1", f"table {KIND}KERNEL, row 1: its name is missing"),
        (f"ALTER TABLE {KIND}KERNEL DROP COLUMN streamId", f"table {KIND}KERNEL: no such column: t.streamId"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_salvaged(tmp_path, change, cause):
    path = files.database(tmp_path / "t.sqlite", files.nsys())
    databases.query(path, change)
    assert f"t.sqlite: {cause}" in run("info", path, status=1).stderr
    assert files.tables(path, tmp_path, "--salvage")("SELECT count(*) FROM calls") == [(2,)]


@pytest.mark.parametrize("cut", [False, True])
def test_salvage_goes_on_after_a_damaged_page(tmp_path, cut):
    path = files.database(tmp_path / "t.sqlite", files.nsys([[(f"call {n}", n, n + 1) for n in range(400)]]))
    data = path.read_bytes()
    page = data.index(b"call 200") // 512 * 512
    path.write_bytes(data[:page] if cut else data[:page] + bytes(512) + data[page + 512 :])
    assert ("the file is cut short" if cut else "table NVTX_EVENTS, after row") in run("info", path, status=1).stderr
    names = {name for (name,) in files.tables(path, tmp_path, "--salvage")("SELECT name FROM calls")}
    assert {"call 0", "call 170"} < names and "call 200" not in names
    assert cut or {"call 230", "call 399"} < names


def test_views_never_run(tmp_path):
    path = files.database(tmp_path / "t.db", files.rocpd())
    view = f"SELECT 1 AS id, {files.PID} AS pid"
    databases.query(path, f"DROP TABLE rocpd_info_process{files.UUID}")
    databases.query(path, f"CREATE VIEW rocpd_info_process{files.UUID} AS {view}")
    assert "access to view" in run("info", path, status=1).stderr


def test_files_that_are_no_whole_profile(tmp_path):
    other = files.database(tmp_path / "other", {"t": ("a", [])})
    assert "not a profile of Nsight Systems, rocprofv3 or nvprof" in run("info", other, status=1).stderr
    (tmp_path / "empty.nvprof").touch()
    assert "the file is empty" in run("info", tmp_path / "empty.nvprof", status=1).stderr
    path = files.database(tmp_path / "t.sqlite", files.nsys())
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript(f"PRAGMA journal_mode = WAL; DELETE FROM {KIND}MEMCPY")
        assert "changes are in the -wal file" in run("info", path, status=1).stderr
