"""Ranks that share one job under Open MPI."""

import shutil
from pathlib import Path

import pytest

from support import byte_writer, long_traces, mpi, opened_files, real_traces
from support.compare import assert_same_files
from support.mpi import mpirun
from support.paths import snapshot
from support.profile_samples import cluster, solver
from support.profiles import ALL_FORMS
from support.program import run

LOCATIONS = 7
JOBS = {
    "profile": ["profile", *ALL_FORMS],
    "tables": ["convert", "--to", "parquet", "--with-ids"],
    "threads": ["convert", "--to", "csv", "--layout", "threads"],
}
each_job = pytest.mark.parametrize("job", JOBS)


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    return byte_writer.write(cluster(1, LOCATIONS), tmp_path_factory.mktemp("trace"))


@pytest.fixture(scope="module")
def long_anchor(tmp_path_factory):
    """Enough for three parts in each table."""
    return long_traces.repeated(tmp_path_factory.mktemp("long"), locations=120, events=50_000)[0]


def event_file(anchor, location):
    return anchor.parent / "traces" / f"{location}.evt"


def assert_like_one_process(fresh, arguments, launches):
    """For each number of ranks and of threads. Gives the result and the files of the one process."""
    (folder := fresh()).mkdir()
    alone = run(*arguments, "-j", 1, cwd=folder)
    files = snapshot(folder)
    for ranks, threads in launches:
        (folder := fresh()).mkdir()
        shared = mpirun(ranks, *arguments, "-j", threads, cwd=folder)
        assert (shared.stdout, shared.warnings) == (alone.stdout, alone.warnings)
        assert_same_files(snapshot(folder), files)
    return alone, files


@each_job
def test_the_same_bytes_and_warnings_for_any_ranks_and_threads(fresh, anchor, job):
    alone, files = assert_like_one_process(fresh, [*JOBS[job], anchor, "-o", "out"], [(1, 2), (2, 3), (5, 1)])
    assert files
    assert len(alone.warnings) >= 3


@each_job
def test_more_ranks_than_locations(fresh, job):
    _, files = assert_like_one_process(fresh, [*JOBS[job], solver().write(fresh()), "-o", "out"], [(5, 2)])
    assert files


@pytest.mark.parametrize(
    "options", ["", "--json --from 300us --until 2ms --exclude nosuch --exclude f?"], ids=["terminal", "filters"]
)
def test_stdout_is_written_once(fresh, anchor, options):
    alone, _ = assert_like_one_process(fresh, ["profile", anchor, *options.split()], [(3, 1)])
    assert alone.stdout


def test_a_real_archive(fresh):
    arguments = [*JOBS["profile"], real_traces.anchor("jacobi-cuda-cpu050"), "-o", "out"]
    assert len(assert_like_one_process(fresh, arguments, [(5, 2)])[1]) == 4


def test_tables_of_several_parts(fresh, long_anchor):
    """Most calls are excluded to keep the output small. The parts follow from the input."""
    arguments = ["convert", long_anchor, "--to", "parquet", "--with-ids", "--exclude", "function ???", "-o", "out"]
    _, files = assert_like_one_process(fresh, arguments, [(2, 2), (5, 1)])
    assert sum(name.startswith("out/calls/") for name in files) >= 3


def test_locations_are_shared_out_by_size(anchor):
    shares = mpi.shares(mpirun(3, "profile", anchor, "--log", "debug"), 3, LOCATIONS)
    sizes = {int(path.stem): path.stat().st_size for path in anchor.parent.glob("traces/*.evt")}
    assert sorted(id for ids, _ in shares for id in ids) == sorted(sizes)
    loads = [load for _, load in shares]
    assert loads == [sum(map(sizes.get, ids)) for ids, _ in shares]
    assert max(loads) - min(loads) <= max(sizes.values())


@each_job
def test_each_rank_reads_only_its_share(tmp_path, anchor, long_anchor, job):
    anchor, locations = (long_anchor, 120) if job == "tables" else (anchor, LOCATIONS)
    arguments = [*JOBS[job], anchor, "--exclude", "f*", "-j", 1, "--log", "debug", "-o"]
    with opened_files.counting(anchor.parent / "traces") as alone:
        run(*arguments, tmp_path / "alone")
    with opened_files.counting(anchor.parent / "traces") as shared:
        shares = [ids for ids, _ in mpi.shares(mpirun(3, *arguments, tmp_path / "shared"), 3, locations)]
    names = [f"{id}.evt" for ids in shares for id in ids]
    assert all(shares)
    assert len(names) == len(set(names)) == locations
    assert {name: shared[name] for name in names} == {name: alone[name] or "opened" for name in names}


@each_job
def test_a_failure_on_one_rank_gives_one_message_and_no_output(fresh, anchor, long_anchor, job):
    source, locations = (long_anchor, 120) if job == "tables" else (anchor, LOCATIONS)
    damaged = (
        shutil.copytree(source.parent, fresh(), copy_function=lambda old, new: Path(new).symlink_to(old)) / source.name
    )
    arguments = [*JOBS[job], damaged, "--exclude", "f*", "-o"]
    ids, _ = mpi.shares(mpirun(3, *arguments, fresh(), "--log", "debug"), 3, locations)[2]
    victim = event_file(damaged, ids[-1])
    size = victim.stat().st_size
    victim.unlink()
    victim.write_bytes(b"\xee" * size)
    (place := fresh()).mkdir()
    result = mpirun(3, *arguments, place / "out", status=1)
    (error,) = result.errors
    assert f"/{victim.name}" in error
    assert (result.stdout, snapshot(place)) == (b"", {})


def test_salvage_states_the_loss_of_all_ranks_once(fresh, anchor):
    damaged = shutil.copytree(anchor.parent, fresh()) / anchor.name
    for victim in damaged.parent.glob("traces/[137]*.evt"):
        victim.write_bytes(victim.read_bytes()[:5000])
    alone, _ = assert_like_one_process(fresh, ["profile", damaged, "--json", "--salvage"], [(3, 1)])
    assert any(".evt" in warning for warning in alone.warnings)


@pytest.mark.parametrize("job", ["profile", "tables"])
def test_earlier_output_is_replaced_only_with_force(tmp_path, anchor, job):
    arguments = [*JOBS[job], anchor, "-o", tmp_path / "out"]
    run(*arguments)
    before = snapshot(tmp_path)
    (error,) = mpirun(2, *arguments, status=1).errors
    assert "--force" in error
    mpirun(2, *arguments, "--force")
    assert_same_files(snapshot(tmp_path), before)


@pytest.mark.parametrize(("arguments", "status"), [(["nosuch.otf2"], 1), (["nosuch.otf2", "--top", "x"], 2)])
def test_a_mistake_that_all_ranks_see_is_told_once(tmp_path, arguments, status):
    assert len(mpirun(3, "profile", *arguments, cwd=tmp_path, status=status).errors) == 1
