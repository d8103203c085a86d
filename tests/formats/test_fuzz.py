"""Replays the fuzz targets' seeds through every job, and the inputs that once broke something."""

import subprocess

import pytest

from support import fuzz_seeds
from support.paths import BUILD, REPOSITORY
from support.program import run

CASES = REPOSITORY / "fuzz" / "cases"


def replay(target, *arguments):
    """The program aborts when a promise is broken. Gives what it said about each run."""
    result = run(target, *arguments, program=BUILD / "fuzz-replay", stdout=subprocess.DEVNULL)
    return [said.split("\n", 1) for said in result.stderr.split("fuzz: ")[1:]]


@pytest.mark.parametrize("target", fuzz_seeds.TARGETS)
def test_each_seed_is_sound_and_goes_through_every_job(tmp_path, target):
    seeds = fuzz_seeds.write(target, tmp_path)
    runs = replay(target, "--every-job", *seeds)
    assert len(runs) > len(seeds)
    assert [(name, said) for name, said in runs if name.endswith(", job 1") and "error:" in said] == []


@pytest.mark.parametrize("target", sorted(folder.name for folder in CASES.iterdir()))
def test_earlier_findings(target):
    cases = sorted((CASES / target).iterdir())
    assert len(replay(target, *cases)) == len(cases)
