"""A real Slurm of one node, on the loopback of a network namespace of its own. Its daemons end with the namespace."""

import contextlib
import os
import subprocess
import time

from . import mpi, needs, tools
from .program import HANG_SECONDS, run

_SETTINGS = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
SlurmUser=root
StateSaveLocation={0}
SlurmdSpoolDir={0}
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=localhost NodeAddr=127.0.0.1 CPUs=64
PartitionName=all Nodes=ALL Default=YES
"""
# Slurm resolves no name unless the machine has an address besides 127.0.0.1.
_START = """ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost || exit
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N localhost >slurmd.log 2>&1 &
echo started
read -r end
"""


@contextlib.contextmanager
def cluster(folder):
    """Yields a function that runs srun with its arguments, in the folder `cwd`."""
    unshare = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if os.geteuid() or subprocess.run([*unshare, "true"], check=False).returncode:
        needs.not_applicable("Slurm needs root, and namespaces of its own")
    for name in ("slurmctld", "slurmd", "srun", "ip"):
        tools.required(name)
    (folder / "slurm.conf").write_text(_SETTINGS.format(folder))
    env = mpi.environment(SLURM_CONF=folder / "slurm.conf", XDG_CACHE_HOME=folder)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*unshare, "sh", "-c", _START], cwd=folder, env=env, **pipes) as holder:
        assert holder.stdout.readline() == b"started\n"
        namespaces = [f"--target={holder.pid}", "--net", "--uts"]

        def inside(*words, **options):
            return run(*namespaces, *words, program="nsenter", env=env, **options)

        deadline = time.monotonic() + HANG_SECONDS
        while "idle" not in inside("sinfo", status=None).text:
            assert time.monotonic() < deadline, (folder / "slurmd.log").read_text()
            time.sleep(0.1)
        yield lambda *words, **options: inside("srun", *words, **options)
