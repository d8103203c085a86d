"""Fixtures for every test."""

import gc
import itertools
import os
import signal

import pytest

pytest.register_assert_rewrite("support")

from support import needs, output, program, samples  # noqa: E402
from support.builder import Builder  # noqa: E402

# The judges make millions of small objects, which the usual threshold has the collector visit over and over.
gc.set_threshold(200_000, 50, 100)

# A script's background job ignores Ctrl-C. The program would inherit that, and each test that stops it would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # likewise under nohup; a handler is not inherited
    signal.signal(signal.SIGHUP, lambda number, frame: None)


def fail_forbidden_skip(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not needs.may_skip(reason):
            report.outcome, report.longrepr = "failed", f"CI allows no skip for this reason: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_forbidden_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_forbidden_skip((yield))


@pytest.fixture(scope="session", autouse=True)
def no_personal_settings(tmp_path_factory):
    """The settings of whoever runs the tests do not reach the program."""
    for name in list(os.environ):
        if name.startswith(("PALLAS_", "TRACEMILL_")) and name not in ("TRACEMILL_BUILD", "TRACEMILL_SANITIZED"):
            del os.environ[name]
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(autouse=True)
def no_leaks():
    yield
    program.end_residents()


@pytest.fixture
def fresh(tmp_path):
    """Gives a new path under the test's folder on each call."""
    numbers = itertools.count()
    return lambda: tmp_path / str(next(numbers))


@pytest.fixture
def anchor(tmp_path):
    """A small, sound archive. Modules that need another define their own."""
    return samples.application().write(tmp_path / "trace")


@pytest.fixture
def place(tmp_path):
    """An empty folder, where anything left over shows."""
    (tmp_path / "place").mkdir()
    return tmp_path / "place"


@pytest.fixture
def convert(fresh):
    """Converts an archive, or a Builder's trace as libotf2 writes it, into a new folder. Gives an output.Output."""

    def convert(trace, *arguments, **options):
        anchor = trace.write(fresh()) if isinstance(trace, Builder) else trace
        return output.convert(anchor, fresh(), *arguments, **options)

    return convert
