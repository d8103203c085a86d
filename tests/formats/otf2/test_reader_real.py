"""The OTF2 reader equals libotf2 on the public archives."""

import pytest

from support import judge, raw_text, real_traces
from support.compare import assert_reads_like_libotf2, assert_same
from support.program import info, run


@pytest.mark.parametrize("name", real_traces.COMPLETE)
def test_every_record_equals_libotf2(name):
    anchor = real_traces.anchor(name)
    definitions = judge.definitions(anchor)
    if name == "otf2-integrity-v1":
        # Its regions end after the canonical name, and libotf2 reads the last three fields from the record that
        # follows. Their old type is 1, a function of unknown paradigm.
        for record in definitions:
            if record.kind == "region":
                record.fields.update(region_role=1, paradigm=0, region_flags=0)
    assert_reads_like_libotf2(anchor, definitions=definitions)
    summary = info(anchor)
    assert (summary["locations"], summary["events"]) == real_traces.COMPLETE[name]


def test_what_is_left_of_the_incomplete_archive_equals_libotf2():
    anchor = real_traces.anchor(real_traces.INCOMPLETE)
    assert_reads_like_libotf2(anchor, "--salvage")


@pytest.mark.parametrize("name", ["ping-pong-otf2", "stencil4d-64", "jacobi-xeonphi-tasks", "simple-mi300-example-run"])
def test_merged_events_are_in_order_of_time_and_location(name):
    anchor = real_traces.anchor(name)
    merged = run("print", anchor, "--raw").stdout
    lines = raw_text.adopt_item_names(judge.event_text(anchor), merged).splitlines()
    assert_same(merged.splitlines(), sorted(lines, key=lambda line: int(line.split(b" ", 1)[0])))
