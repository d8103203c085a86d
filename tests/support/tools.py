"""Programs of others that tests run."""

import shutil

from . import needs


def required(name):
    """The program's path. The test cannot run without it."""
    return shutil.which(name) or needs.missing(name)
