"""Traces written by Pallas itself, in the folder `shared` beside the repository. Without it their tests skip."""

import gzip

import pytest

from .paths import SHARED

NAMES = ["mpi-ring-zstd", "pthread-uncompressed", "records-abi19-masking-zstd", "calls-zstd-histogram"]


def folder(name):
    found = SHARED / "traces" / "pallas" / name
    return found if found.exists() else pytest.skip(f"needs {found}")


def printed(name, flag=""):
    """The lines that Pallas's own pallas_print gave."""
    return gzip.decompress((folder(name) / f"pallas_print{flag}.txt.gz").read_bytes()).decode().splitlines()
