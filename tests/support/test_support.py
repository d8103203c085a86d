"""The writers, the judge and the reference pairing agree with each other, without the program."""

import functools

import pytest

from support import byte_writer, judge, libotf2_api, libotf2_writer, pairing, samples
from support.builder import Builder
from support.compare import assert_same
from support.model import Record
from support.records import ADDED_IN_3_2, DEFINITIONS, EVENTS, LEGACY_FIELDS

WRITERS = {
    "libotf2": libotf2_writer.write,
    "bytes": byte_writer.write,
    "big-endian": functools.partial(byte_writer.write, order="big"),
    "appended": functools.partial(byte_writer.write, appended=b"\7" * 250, appended_to_definitions=b"\7\7"),
}


def without_legacy_fields(record):
    return Record(record.kind, {name: value for name, value in record.fields.items() if name not in LEGACY_FIELDS})


def test_the_layouts_name_every_record_of_libotf2():
    assert set(EVENTS) - ADDED_IN_3_2 == set(libotf2_api.callbacks("Evt"))
    assert set(DEFINITIONS) == set(libotf2_api.callbacks("GlobalDef"))


@pytest.mark.parametrize("writer", WRITERS)
def test_libotf2_reads_back_what_was_written(tmp_path, writer):
    trace = samples.every_record()
    found = judge.read(WRITERS[writer](trace, tmp_path))
    assert_same(found.definitions, [without_legacy_fields(record) for record in trace.definitions])
    assert_same(found.markers, trace.markers)
    for location, stream in trace.streams.items():
        assert_same(found.streams[location].events, stream.events)


def test_the_reference_pairing_follows_each_rule():
    trace = Builder()
    timeline = trace.location().play("-x +a +b +c -a -c +d -b -x +e +f", step=1)
    a, b, c, d, e, f = map(trace.region, "abcdef")
    calls = [(call.region, call.depth, call.start, call.end) for call in pairing.pair(timeline.events)]
    assert calls == [(c, 3, 3, 4), (b, 2, 2, 4), (a, 1, 1, 4), (d, 1, 6, 8), (e, 1, 9, None), (f, 2, 10, None)]
