"""Traces written by Pallas itself, in the folder `shared` beside the repository."""

import gzip

from . import needs

NAMES = ["mpi-ring-zstd", "pthread-uncompressed", "records-abi19-masking-zstd", "calls-zstd-histogram"]


def folder(name):
    return needs.shared("traces/pallas", name)


def printed(name, flag=""):
    """The lines that Pallas's own pallas_print gave."""
    return gzip.decompress((folder(name) / f"pallas_print{flag}.txt.gz").read_bytes()).decode().splitlines()
