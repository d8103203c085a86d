"""How the plain program behaves under a launcher, with and without the MPI program beside it."""

import shutil
import subprocess

import pytest

from support import mpi, samples, tools
from support.compare import assert_same_files
from support.paths import snapshot
from support.profile_samples import solver
from support.program import PROGRAM, run

LAUNCHERS = {
    "open-mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    "mpich": ("PMI_RANK", "PMI_SIZE"),
    "srun": ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    "flux": ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    "pals": ("PALS_RANKID", "PALS_LOCAL_SIZE"),
    "pmix": ("PMIX_RANK", "UNUSED"),
}
JOBS = {"profile": ["profile", "--json", "--cube"], "convert": ["convert", "--to", "csv"]}


@pytest.fixture
def anchor(tmp_path):
    return solver().write(tmp_path / "trace")


@pytest.fixture(scope="module")
def lone_program(tmp_path_factory):
    return shutil.copy(PROGRAM, tmp_path_factory.mktemp("bin"))


def files_of(folder, runner, *arguments, **options):
    folder.mkdir()
    return runner(*arguments, cwd=folder, **options), snapshot(folder)


def assert_rank_0_works_alone(fresh, arguments, launcher, program):
    _, wanted = files_of(fresh(), run, *arguments)
    for rank in range(3):
        env = mpi.environment(**dict(zip(LAUNCHERS[launcher], (rank, 3), strict=True)))
        result, files = files_of(fresh(), run, *arguments, program=program, env=env)
        assert_same_files(files, {} if rank else wanted)
        assert (result.stdout, len(result.warnings)) == (b"", 0 if rank else 1)


def libraries(program):
    return subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout


def test_only_the_mpi_program_links_mpi():
    assert "libmpi" not in libraries(PROGRAM)
    mpi.require_build()
    assert "libmpi" in libraries(mpi.MPI_PROGRAM)


@pytest.mark.parametrize("job", JOBS)
def test_without_the_mpi_program_rank_0_does_all_and_says_so(fresh, anchor, lone_program, job):
    arguments = [*JOBS[job], anchor, "-o", "out"]
    result, files = files_of(fresh(), mpi.launch, (3, lone_program, *arguments))
    assert_same_files(files, files_of(fresh(), run, *arguments)[1])
    (warning,) = result.warnings
    assert "tracemill-mpi" in warning


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_without_the_mpi_program_other_ranks_write_nothing(fresh, anchor, lone_program, launcher, job):
    assert_rank_0_works_alone(fresh, [*JOBS[job], anchor, "-o", "out"], launcher, lone_program)


def test_under_the_launcher_of_another_mpi_other_ranks_write_nothing(fresh, anchor):
    mpi.require_build()
    assert_rank_0_works_alone(fresh, [*JOBS["profile"], anchor, "-o", "out"], "mpich", PROGRAM)


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_PROCID": 0, "SLURM_NTASKS": 8},
        {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1},
        {"PMI_RANK": "x", "PMI_SIZE": ""},
        {"PMI_RANK": 2, "PMI_SIZE": 3, "TRACEMILL_MPI": 0},
    ],
    ids=["batch script", "one task", "nonsense", "turned off"],
)
def test_what_is_not_a_launch_of_several_ranks(anchor, variables):
    result = run("profile", anchor, "--json", env=mpi.environment(**variables))
    assert (result.stdout, result.stderr) == (run("profile", anchor, "--json").stdout, "")


def test_with_mpi_turned_off_only_some_ranks_need_to_run_the_program(anchor):
    result = mpi.launch((1, "true"), (1, PROGRAM, "profile", anchor, "--json"), variables={"TRACEMILL_MPI": 0})
    assert result.stdout == run("profile", anchor, "--json").stdout


def test_ranks_with_different_arguments_are_separate_jobs(fresh, anchor):
    mpi.require_build()
    other = samples.application().write(fresh())
    jobs = [
        ["profile", anchor, "--json", "-o", "a"],
        ["profile", other, "--json", "-o", "b"],
        ["convert", other, "--to", "csv", "-o", "c"],
    ]
    wanted = {name: content for job in jobs for name, content in files_of(fresh(), run, *job)[1].items()}
    _, files = files_of(fresh(), mpi.launch, *((1, PROGRAM, *job) for job in jobs))
    assert_same_files(files, wanted)


def test_the_mpi_program_works_without_a_launcher(anchor):
    mpi.require_build()
    result = run("profile", anchor, "--json", program=mpi.MPI_PROGRAM, env=mpi.environment())
    assert result.stdout == run("profile", anchor, "--json").stdout


def mpich(*words, **options):
    options |= {"env": mpi.environment(), "stdin": mpi.endless_input()}
    return run(*words, program=tools.required("mpirun.mpich"), **options)


@pytest.mark.parametrize("flags", [[], ["-pmi-port"]], ids=["PMI_RANK", "PMI_ID"])
def test_under_the_launcher_of_mpich_one_rank_works(anchor, flags):
    result = mpich(*flags, "-np", 3, PROGRAM, "profile", anchor, "--json")
    assert (result.stdout, len(result.warnings)) == (run("profile", anchor, "--json").stdout, 1)


def test_without_the_mpi_program_ranks_do_their_own_jobs(anchor, lone_program, place):
    mpi.launch(*((1, lone_program, "profile", anchor, "--json", "-o", name) for name in "ab"), cwd=place)
    assert snapshot(place) == dict.fromkeys(["a.json", "b.json"], run("profile", anchor, "--json").stdout)


def test_a_command_that_does_not_share_gives_one_result(anchor, place):
    assert mpi.mpirun(3, "analyze", anchor, "--json").stdout == run("analyze", anchor, "--json").stdout
    mpich("-np", 3, PROGRAM, "report", anchor, "-o", "page.html", cwd=place)
    assert list(snapshot(place)) == ["page.html"]


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("{0} -o a && test -s a.json && {0} -o b", "a b"),
        ("{0} -o a --force && {0} -o a --force", "a"),
        ("if [ $R = 1 ]; then {0} -o a; fi; true", "a"),
        ("[ $R = 1 ] || exec {0} -o a", "a"),
        ("{0} | cat >$R.json", "0 1"),
    ],
    ids=["twice", "the same twice", "on one rank", "in place of one rank's shell", "into each rank's pipe"],
)
def test_a_launched_script(anchor, place, script, names):
    script = "R=$OMPI_COMM_WORLD_RANK; " + script.format(f"{PROGRAM} profile {anchor} --json")
    mpi.launch((2, "bash", "-c", script), cwd=place)
    assert snapshot(place) == {f"{name}.json": run("profile", anchor, "--json").stdout for name in names.split()}


def test_a_failure_reaches_the_script_of_every_rank(place):
    result = mpi.launch((2, "sh", "-c", f"{PROGRAM} info absent.otf2; echo $?"), cwd=place)
    assert (result.text.split(), len(result.errors)) == (["1", "1"], 1)
