"""tracemill check."""

import re

import pytest

from support import byte_writer, real_traces, samples
from support.builder import Builder
from support.byte_writer import unknown_record
from support.program import run

ODDITIES = {
    "never left": lambda timeline: timeline.play("+a"),
    "nothing open": lambda timeline: timeline.play("-a"),
    "misnamed leave": lambda timeline: timeline.play("+a -b"),
    "cut short": lambda timeline: timeline.play("+a +b -a"),
    "backwards": lambda timeline: timeline.call(9, 5, "a"),
    "undefined": lambda timeline: timeline.call(1, 2, 17),
    "unknown record": lambda timeline: timeline.extend([(1, unknown_record(200))]),
}


def lines_of(result, label):
    return re.findall(rf"^{label}: (.*)", result.text, re.MULTILINE)


def test_a_sound_trace_gets_only_a_verdict(tmp_path):
    trace = Builder()
    trace.location().play("+a -a")
    trace.definitions[0].fields["trace_length"] = 10
    result = run("check", trace.write(tmp_path))
    assert len(result.text.splitlines()) == 1
    assert lines_of(result, "note") == lines_of(result, "damaged") == []


@pytest.mark.parametrize("oddity", ODDITIES)
def test_each_kind_of_oddity_is_one_note(tmp_path, oddity):
    trace = Builder()
    trace.definitions[0].fields["trace_length"] = 100
    for _ in range(3):
        ODDITIES[oddity](trace.location())
    result = run("check", byte_writer.write(trace, tmp_path))
    assert len(lines_of(result, "note")) == 1
    assert lines_of(result, "damaged") == []


def test_every_damaged_place_is_listed(tmp_path):
    anchor = samples.application().write(tmp_path)
    for path in tmp_path.glob("traces/*.evt"):
        path.write_bytes(path.read_bytes()[:100])
    first, second = lines_of(run("check", anchor, status=1), "damaged")
    assert re.search(r"0\.evt: byte \d+: ", first)
    assert re.search(r"1\.evt: byte \d+: ", second)


@pytest.mark.parametrize("name", real_traces.COMPLETE)
def test_real_archives_are_not_damaged(name):
    result = run("check", real_traces.anchor(name))
    assert lines_of(result, "damaged") == []
    assert lines_of(result, "note") or name not in ("stencil4d-64", "otf2-integrity-v1")


def test_the_incomplete_archive_lacks_eight_files():
    damaged = lines_of(run("check", real_traces.anchor(real_traces.INCOMPLETE), status=1), "damaged")
    assert [re.search(r"(\d+)\.evt", line)[1] for line in damaged] == list("01234567")
