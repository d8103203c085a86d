"""Mishaps on some of the ranks that share a job. None may hang the launch or leave a file behind."""

import signal

import pytest

from support import byte_writer, mpi
from support.fault_injection import read_only
from support.otf2_library import built
from support.paths import snapshot
from support.profile_samples import cluster
from support.program import PROGRAM

JOBS = {"profile": ["profile", "--json", "--cube"], "convert": ["convert", "--to", "csv", "--layout", "threads"]}


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    return byte_writer.write(cluster(1, 4), tmp_path_factory.mktemp("trace"))


def failure(job, anchor, place, first, second, **variables):
    """The one message of two ranks, each started through its own words."""
    mpi.require_build()
    command = [PROGRAM, *JOBS[job], anchor, "-j", 1, "-o", place / "out"]
    result = mpi.launch((1, *first, *command), (1, *second, *command), status=None, variables=variables)
    assert result.status != 0 and snapshot(place) == {}
    (error,) = result.errors
    return error


def meeting(**mishap):
    """The words that start a rank with tests/programs/fault_injection.c."""
    library = built("tests/programs/fault_injection.c", "-shared", "-fPIC")
    sanitizer = mpi.environment().get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    settings = (f"FAULT_{name.upper()}={value}" for name, value in mishap.items())
    return ["env", f"LD_PRELOAD={library}", f"ASAN_OPTIONS={sanitizer}", "FAULT_LOG=/dev/null", *settings]


def while_reading(anchor, number):
    return meeting(only=f"read {anchor.parent}/traces/", at=0, signal=int(number))


@pytest.mark.parametrize(("job", "rank"), [("profile", 0), ("convert", 1)])
def test_a_full_disk(anchor, place, job, rank):
    ranks = [meeting(only=f"write {place}", full=0) if i == rank else [] for i in range(2)]
    assert "No space left" in failure(job, anchor, place, *ranks)


def test_a_read_only_folder(anchor, place):
    with read_only([place]) as words:
        assert "Permission denied" in failure("convert", anchor, place, words, words)


@pytest.mark.parametrize("job", JOBS)
def test_a_signal_to_one_rank(anchor, place, job):
    assert failure(job, anchor, place, [], while_reading(anchor, signal.SIGTERM)) == "interrupted"


def test_a_rank_that_is_killed(anchor, place):
    """The launcher then treats the others as it does after Ctrl-C, with its usual second before it kills them."""
    killed = while_reading(anchor, signal.SIGKILL)
    assert failure("profile", anchor, place, [], killed, OMPI_MCA_odls_base_sigkill_timeout=1) == "interrupted"
