"""Fixtures for every test."""

import itertools

import pytest

pytest.register_assert_rewrite("support")

from support import output  # noqa: E402
from support.builder import Builder  # noqa: E402


@pytest.fixture
def fresh(tmp_path):
    """Gives a new path under the test's folder on each call."""
    numbers = itertools.count()
    return lambda: tmp_path / str(next(numbers))


@pytest.fixture
def convert(fresh):
    """Converts an archive, or a Builder's trace as libotf2 writes it, into a new folder. Gives an output.Output."""

    def convert(trace, *arguments, **options):
        anchor = trace.write(fresh()) if isinstance(trace, Builder) else trace
        return output.convert(anchor, fresh(), *arguments, **options)

    return convert
