"""Runs the program under Open MPI's launcher, on this machine alone."""

import functools
import os
import re

from . import needs, tools
from .program import HANG_SECONDS, PROGRAM, SANITIZED, run

MPI_PROGRAM = PROGRAM.with_name("tracemill-mpi")

_SHARE = re.compile(r"rank (\d+) of (\d+) reads (\d+) of (\d+) locations, (\d+) bytes:([ \d]*)$", re.MULTILINE)
_LAUNCHER_FLAGS = ["--oversubscribe", "--bind-to", "none", "--timeout", HANG_SECONDS - 10]
_SETTINGS = {
    "XDG_CACHE_HOME": str(PROGRAM.with_name("launch-cache")),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


@functools.cache
def endless_input():
    """For MPICH's launcher, which dies of SIGPIPE if it passes the end of its input to ranks that have just ended."""
    return os.pipe()[0]


def environment(**variables):
    """Open MPI leaks, so the sanitizer does not look for that."""
    leaks = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"} if SANITIZED else {}
    return os.environ | _SETTINGS | leaks | {name: str(value) for name, value in variables.items()}


def require_build():
    if not MPI_PROGRAM.exists():
        needs.missing(MPI_PROGRAM)


def launch(*jobs, status=0, variables=None, **options):
    """One launch of several jobs, each a number of ranks and then a command."""
    words = [word for ranks, *command in jobs for word in (":", "-np", ranks, *command)][1:]
    env = environment(**(variables or {}))
    return run(*_LAUNCHER_FLAGS, *words, program=tools.required("mpirun"), env=env, status=status, **options)


def mpirun(ranks, *arguments, **options):
    require_build()
    return launch((ranks, PROGRAM, *arguments), **options)


def shares(result, ranks, locations):
    """Each rank's location ids and their bytes, as `--log debug` shows them."""
    found = {}
    for *numbers, ids in _SHARE.findall(result.stderr):
        rank, size, count, total, size_in_bytes = map(int, numbers)
        assert (size, count, total) == (ranks, len(ids.split()), locations)
        assert rank not in found
        found[rank] = [int(id) for id in ids.split()], size_in_bytes
    assert sorted(found) == list(range(ranks))
    return [found[rank] for rank in range(ranks)]
