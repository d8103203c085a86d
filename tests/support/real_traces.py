"""The public archives in the folder `shared` beside the repository."""

import subprocess

from . import needs
from .paths import cached_folder

# The numbers of locations and of events that otf2-print lists.
COMPLETE = {
    "roco2-power9-metrics": (236, 1_375_503),
    "ping-pong-otf2": (2, 120),
    "ping-pong-otf2-papi": (2, 204),
    "simple-mi300-example-run": (32, 72_670),
    "lo2s-firestarter": (326, 597_519),
    "partdiff-16x1": (16, 440_714),
    "jacobi-cuda-cpu050": (10, 300_816),
    "cloverleaf-openacc": (6, 137_954),
    "jacobi-xeonphi-tasks": (4, 11_770),
    "mpi-tags-casita": (10, 1_577),
    "ompt-nested": (10, 172),
    "sstmacro-nonblocking": (10, 22_180),
    "stencil4d-64": (64, 8_644),
    "mpi-custom-communicator": (4, 140),
    "mpi-thread-multiple": (7, 248),
    "thousand-functions": (1, 2_004),
    "skylake-power-papi": (2, 9_179),
    "vis4-one-region": (1, 20_000),
    "otf2-integrity-v1": (4, 480_000),
}
INCOMPLETE = "hpl-frontier-incomplete"


def anchor(name):
    """The anchor file of an archive, which is unpacked once and must not be changed."""
    packed = needs.shared("traces/otf2", f"{name}.tar.xz")
    folder = cached_folder(name, lambda draft: subprocess.run(["tar", "-xf", packed, "-C", draft], check=True))
    (found,) = (folder / name).glob("*.otf2")
    return found
