"""The command, its JSON, the C API and Python give the same warnings."""

import json
import subprocess
import warnings

import pytest

from support import package, paths, samples
from support.program import SANITIZED, run

REPORTS = ["info", "profile", "analyze"]
FLAGS = ["--salvage", "--metrics", "absent"]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """A lossy trace and a damaged one, each by the start of the warning that it earns."""
    lossy = tmp_path_factory.mktemp("lossy") / "run.tmill"
    damaged = samples.application().write(tmp_path_factory.mktemp("damaged"))
    run("convert", damaged, "-o", lossy, "--max-error", "1us")
    events = damaged.with_suffix("") / "1.evt"
    events.write_bytes(events.read_bytes()[:300])
    return {"the trace is lossy": lossy, "salvaged: ": damaged}


@pytest.fixture(scope="module")
def c_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("program") / "job_warnings"
    flags = ["-std=c11", "-Wall", "-Werror", *["-fsanitize=address,undefined"] * SANITIZED]
    flags += [f"-I{paths.REPOSITORY}/include", f"-L{paths.BUILD}", f"-Wl,-rpath,{paths.BUILD}", "-ltracemill"]
    subprocess.run(["cc", paths.REPOSITORY / "tests/programs/job_warnings.c", *flags, "-o", program], check=True)
    return program


def python_warnings(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        work()
    return [str(warning.message) for warning in caught]


def test_an_analysis_names_each_kind_of_loss(traces):
    for start, trace in traces.items():
        found = run("analyze", trace, *FLAGS).warnings
        assert found[0].startswith('no metric matches "absent"') and found[1].startswith(start)


def test_a_report_page_says_that_its_trace_is_lossy(traces, place):
    (warning, *_) = run("report", traces["the trace is lossy"], "-o", place / "report.html").warnings
    assert warning == "the trace is lossy: each time may be off by 1000 ns"
    assert warning in (place / "report.html").read_text()


@pytest.mark.parametrize("command", ["info", "info --structure", "analyze", "diff"])
def test_json_lists_them_even_when_the_log_is_off(traces, command):
    for operands in [traces.values()] if command == "diff" else [[trace] for trace in traces.values()]:
        words = [*command.split(), *operands, *FLAGS]
        listed = json.loads(run(*words, "--json", "--log", "none").stdout)["warnings"]
        assert sorted(listed) == sorted(run(*words).warnings) != []


@pytest.mark.parametrize("command", REPORTS)
def test_the_c_api_gives_the_commands(traces, c_program, command):
    for trace in traces.values():
        lines = run(command, trace, "metric=absent", program=c_program).text.splitlines()
        assert lines == run(command, trace, *FLAGS).warnings != []


@pytest.mark.parametrize("command", REPORTS)
def test_python_gives_the_commands(traces, command):
    for trace in traces.values():
        method = getattr(package.load().open_trace(trace, salvage=True), command)
        assert python_warnings(lambda method=method: method(metrics="absent")) == run(command, trace, *FLAGS).warnings


def test_a_diff_in_python_gives_the_commands(traces):
    a, b = (package.load().open_trace(trace, salvage=True) for trace in traces.values())
    found = python_warnings(lambda: a.diff(b, metrics="absent"))
    assert found == json.loads(run("diff", *traces.values(), *FLAGS, "--json").stdout)["warnings"]
    assert sum("the trace is lossy" in line for line in found) == 1
