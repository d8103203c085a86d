"""Programs of others that tests run."""

import shutil

import pytest


def required(name):
    """The program's path. The test is skipped without it."""
    return shutil.which(name) or pytest.skip(f"needs {name}")
