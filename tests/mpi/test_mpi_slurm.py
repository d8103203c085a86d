"""The program under a real srun."""

import os
import pty

import pytest

from support import mpi, slurm
from support.profile_samples import solver
from support.program import PROGRAM, run


@pytest.fixture(scope="module")
def srun(tmp_path_factory):
    with slurm.cluster(tmp_path_factory.mktemp("slurm")) as srun:
        yield srun


def test_every_way_to_launch(srun, tmp_path):
    """One test, so that one cluster serves all the cases however the tests are spread over processes."""
    mpi.require_build()
    anchor = solver().write(tmp_path / "trace")
    profile = [PROGRAM, "profile", anchor, "--json"]
    wanted, line = run(*profile[1:]).stdout, " ".join(map(str, profile))

    shared = srun("--mpi=pmix", "-n2", *profile, "--log", "debug")
    assert shared.stdout == wanted and "rank 1 of 2 reads" in shared.stderr

    for kind in ("none", "pmi2"):
        alone = srun(f"--mpi={kind}", "-n2", *profile)
        assert alone.stdout == wanted and ["alone" in warning for warning in alone.warnings] == [True]

    assert srun("-n2", PROGRAM, "analyze", anchor, "--json").stdout == run("analyze", anchor, "--json").stdout

    script = f"{line} -o a && test -s a.json && {line} -o b$SLURM_PROCID"
    srun("--mpi=pmix", "-n2", "bash", "-c", script, cwd=tmp_path)

    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{line} -o typed; exit\n".encode())
    # Not with --mpi=pmix: with that and --pty, Slurm 22.05 often fails to start any command.
    srun("-n2", "--pty", "bash", "--norc", "-i", stdin=terminal, stdout=terminal, cwd=tmp_path)
    screen = os.read(keyboard, 1 << 16).decode()
    os.close(keyboard)
    os.close(terminal)
    assert "warning" not in screen and (tmp_path / "typed.json").exists(), screen
    assert {(tmp_path / f"{name}.json").read_bytes() for name in ("a", "b0", "b1", "typed")} == {wanted}
