"""`tracemill profile` against the files that otf-profiler 2.0.0 wrote."""

import re

import pytest

from support import needs, real_traces
from support.compare import assert_same
from support.program import run

# The suffix of the reference files: -nm where the original needs that flag to get past the counters.
TRACES = {"ping-pong-otf2": "", "ping-pong-otf2-papi": "-nm", "simple-mi300-example-run": "-nm"}
SELECTIONS = {"result": [], "top3": ["--top", 3], "filter10": ["--filter", 10]}


def reference(trace, stem, extension):
    return needs.shared("expected/otf-profiler", trace, f"{stem}{TRACES[trace]}.{extension}").read_text()


def ours(trace, *arguments):
    return run("profile", f"{trace}/traces.otf2", *arguments, cwd=real_traces.anchor(trace).parents[1]).text


def with_units(dot):
    """The original leaves out the unit of a time below a microsecond."""
    return re.sub(r"(: 0\.\d{3})\\l", r"\1µs\\l", dot)


@pytest.mark.parametrize("trace", TRACES)
def test_json_has_the_same_bytes_up_to_the_summary(trace):
    before, summary, _ = ours(trace, "--json").partition(',\n    "Summary": {\n')
    if TRACES[trace]:
        before = re.sub(r'("HardwareCounters": \[)[^]]*', r"\1", before)
    assert summary
    assert_same(f"{before}\n}}\n".encode(), reference(trace, "result", "json").encode())


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("trace", TRACES)
def test_dot_has_the_same_bytes(trace, selection):
    wanted = with_units(reference(trace, selection, "dot"))
    assert_same(ours(trace, "--dot", *SELECTIONS[selection]).encode(), wanted.encode())


def test_dot_of_one_rank_has_the_same_bytes_but_for_the_mean():
    """The original divides one location's sum by the number of all."""
    wanted = re.sub(r"(sum: (.*)\n\\   avg: ).*", r"\1\2", reference("ping-pong-otf2", "rank1", "dot"))
    assert_same(ours("ping-pong-otf2", "--dot", "--rank", 1).encode(), with_units(wanted).encode())
