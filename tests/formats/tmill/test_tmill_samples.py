"""The files of version 1 still open whole, and docs/format.md is enough to read them."""

import functools
from collections import Counter

import pytest

from support import byte_writer, raw_text, tmill_reader, tmill_samples, tmill_traces
from support.compare import assert_same
from support.enums import Mapping
from support.program import info, run
from support.records import LEGACY_FIELDS, UNDEFINED
from support.tmill_columns import STEPS
from support.tmill_commands import SUMMARIES, assert_same_results, saved, to_tmill
from support.tmill_sections import without_summaries

every_sample = pytest.mark.parametrize("name", tmill_samples.RECIPES)


@functools.cache
def decoded(name):
    return tmill_reader.read(tmill_samples.path(name).read_bytes())


def flat(record):
    words = []
    for value in record.fields.values():
        if isinstance(value, list):
            words += [len(value), *(word for item in value for word in (item if isinstance(item, tuple) else [item]))]
        else:
            words.append(value)
    return record.kind, words


def assert_holds(content, text):
    definitions, events = text.split(b"\n\n")
    layouts = content.definition_layouts
    found = [
        (layouts[kind].name, [word for name, word in layouts[kind].named(words) if name not in LEGACY_FIELDS])
        for kind, words in content.definitions
    ]
    assert_same(found, [flat(record) for record in raw_text.parse_definitions(definitions + b"\n")])
    lines = []
    for location, own in sorted(content.events.items()):
        for time, kind, words, attributes in own:
            layout = content.event_layouts[kind]
            pairs = layout.named(words) + [(("attribute", "type", "value")[i % 3], w) for i, w in enumerate(attributes)]
            lines.append(f"{time} {location} {layout.name}{''.join(f' {name}={word}' for name, word in pairs)}\n")
    assert_same("".join(lines).encode(), events)


@every_sample
def test_a_sample_opens_whole(fresh, name):
    file = tmill_samples.path(name)
    assert_same(tmill_samples.printed(file), tmill_samples.expected(name))
    assert "The trace is sound" in run("check", file).text
    assert_same_results(file, saved(without_summaries(file.read_bytes()), fresh()), fresh, SUMMARIES)


@pytest.mark.parametrize("name", [tmill_samples.FROM_OTF1, tmill_samples.RECORDED, tmill_samples.TRACED])
def test_a_sample_of_other_origin_opens_whole(name):
    assert_same(tmill_samples.printed(tmill_samples.path(name)), tmill_samples.expected(name))
    assert "The trace is sound" in run("check", tmill_samples.path(name)).text


@every_sample
def test_the_page_is_enough_to_read_a_sample(name):
    content = decoded(name)
    assert_holds(content, tmill_samples.expected(name))
    events = [event for own in content.events.values() for event in own]
    assert content.census["kinds"] == Counter(kind for _, kind, _, _ in events)
    assert (content.census["first"], content.census["last"]) == (min(events)[0], max(events)[0])
    assert content.max_error_ns == info(tmill_samples.path(name))["max_error_ns"] == (20 if "lossy" in name else 0)


@pytest.mark.parametrize("seed", range(6))
def test_the_page_is_enough_to_read_what_is_written_today(fresh, seed):
    anchor = byte_writer.write(tmill_traces.random_trace(seed), fresh())
    assert_holds(tmill_reader.read(to_tmill(anchor, fresh()).read_bytes()), tmill_samples.printed(anchor))


def test_the_samples_take_every_step():
    assert decoded("every-step").steps == set(STEPS)


def test_the_opening_of_a_block():
    first, (_, before, calls, cut) = decoded("two-blocks").openings
    sampled, main, _, cut_short, work = range(5)
    assert first == (0, 0, [], {})
    assert calls == [("region", main), ("context", sampled)] + [("region", work)] * ((before - 5) % 2)
    assert cut == {cut_short: 1}
    window = run("print", tmill_samples.path("two-blocks"), "--raw", "--from", "55ns").text.splitlines()
    assert [line.split()[2] for line in window] == ["enter", "calling_context_enter", "calling_context_leave", "leave"]


def test_the_stored_profile():
    profile = decoded("application").profile
    main, solve, sendrecv = (0,), (0, 1), (0, 1, 2)
    assert profile["visits"][0] == {
        main: (1, 1300, 4000, 4000, 4000),
        solve: (3, 2400, 2700, 900, 900),
        sendrecv: (3, 300, 300, 100, 100),
    }
    assert [profile["measures"][1][sendrecv, measure] for measure in range(4)] == [3, 3, 192, 192]
    assert (profile["pairing"], profile["notes"]) == (1, {6: 1})
    assert (profile["io"], profile["wall_times"]) == ({0: (6, 48, 300, 0)}, (1, 100, 3900))
    assert (Mapping.CALLING_CONTEXT, UNDEFINED) in decoded("every-record").profile["undefined"]
