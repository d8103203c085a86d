"""Files as a recorder or another release would write them."""

import pyarrow as pa
import pytest

from support import byte_writer, samples, tmill_reader, tmill_samples, tmill_writer
from support.builder import Builder
from support.enums import Mapping
from support.program import info, run
from support.tmill_commands import NONE, PRINT, SUMMARIES, TABLES, assert_same_results, saved, to_tmill, window
from support.tmill_reader import ITEM, TEXT, Layout
from support.tmill_sections import Section, blocks, join, packed, sized, split, spoiled, v

SAMPLE = tmill_samples.path("application")
PAIRING = 2  # the version of the rules that stored summaries and openings must follow
COMMANDS = [*PRINT, *SUMMARIES, TABLES, "check"]


@pytest.fixture
def content():
    return tmill_reader.read(SAMPLE.read_bytes())


@pytest.fixture
def sections():
    return split(SAMPLE.read_bytes())


def rewritten(content):
    return [
        tmill_writer.layouts(content.event_layouts, content.definition_layouts),
        tmill_writer.definitions(content.definition_layouts, content.definitions),
        *(tmill_writer.block(location, events) for location, events in content.events.items()),
    ]


def kind_of(layouts, name):
    return next(kind for kind, layout in layouts.items() if layout.name == name)


def test_definitions_may_come_late_and_locations_may_take_turns(fresh, content):
    layouts, *_ = rewritten(content)
    first, second = (
        tmill_writer.definitions(content.definition_layouts, part)
        for part in (content.definitions[:9], content.definitions[9:])
    )
    turns = [tmill_writer.block(id, content.events[id][at : at + 15]) for at in (0, 15, 30) for id in (1, 0)]
    file = saved(join([layouts, *turns[:3], first, *turns[3:], second]), fresh())
    assert_same_results(file, SAMPLE, fresh, COMMANDS)
    assert_same_results(file, SAMPLE, fresh, COMMANDS[:-1], *window(4200, 4600))


def test_mapping_tables_and_clock_offsets_may_come_last(fresh):
    trace = samples.every_record(draw=lambda rng, width: rng.randrange(6))
    local = split(to_tmill(byte_writer.write(trace, fresh()), fresh()).read_bytes())
    table, offsets = [3, 0, 70_000, 1], [(2000, -700), (4000, 300), (30_000, 301)]
    trace.streams[7].mappings, trace.streams[7].clock_offsets = dict.fromkeys(Mapping, table), offsets
    ids = [(space, *pair) for space in [*Mapping, 99] for pair in enumerate(table)]
    late = [tmill_writer.mappings(7, ids[:20], offsets[:1]), tmill_writer.mappings(7, ids[20:], offsets[1:])]
    file, old = saved(join(local + late), fresh()), byte_writer.write(trace, fresh())
    assert_same_results(file, old, fresh, COMMANDS)
    assert_same_results(to_tmill(file, fresh()), old, fresh, PRINT + SUMMARIES)


def test_a_window_maps_the_opening_and_the_times_of_the_index(fresh):
    mapping = tmill_writer.mappings(0, [(Mapping.REGION, 1, 2), (Mapping.REGION, 3, 0)], [(0, 1000), (100, 1100)])
    with_openings = to_tmill(tmill_samples.path("two-blocks"), fresh())
    data = join([*split(with_openings.read_bytes()), mapping])
    hollow, applied = saved(spoiled(data, blocks(data)[:1]), fresh()), fresh() / "traces.otf2"
    run("convert", saved(data, fresh()), "-o", applied)
    assert_same_results(hollow, applied, fresh, PRINT[:1], *window(1090, 1130), warnings=NONE)
    assert "1090 0 enter region=2\n" in run("print", hollow, "--raw", *window(1090, 1130)).text


def test_a_location_without_a_definition_keeps_its_events(fresh, content, sections):
    file = saved(join([*sections[:3], tmill_writer.block(77, content.events[0])]), fresh())
    assert (info(file)["locations"], info(file)["events"]) == (3, 81 + len(content.events[0]))


def test_an_unknown_optional_section_is_skipped(fresh, sections):
    file = saved(join([Section(b"nEW1", b""), *sections, Section(b"next", b"anything")]), fresh())
    assert_same_results(file, SAMPLE, fresh, COMMANDS)


@pytest.mark.parametrize("arguments", [[], ["--salvage"]])
def test_what_needs_a_newer_release_is_refused(fresh, sections, arguments):
    required, newer = join([*sections, Section(b"Next", b"")]), join(sections, version=2)
    for data, place in [(required, f"byte {sections[-1].end}: "), (newer, "version 2 ")]:
        (error,) = run("info", saved(data, fresh()), *arguments, status=1).errors
        assert place in error and "newer Tracemill" in error


def widened(layout, words):
    """The words with one more plain field, and one more in each item."""
    plain = len(layout.plain())
    width = len(layout.fields) - plain
    items = [word for at in range(plain, len(words), width or 1) for word in [*words[at : at + width], 98]]
    return [*words[:plain], 99, *items]


def test_appended_fields_are_dropped(fresh):
    old = tmill_samples.path("every-record")
    content = tmill_reader.read(old.read_bytes())
    content.definitions = [(k, widened(content.definition_layouts[k], words)) for k, words in content.definitions]
    for events in content.events.values():
        events[:] = [(time, k, widened(content.event_layouts[k], words), more) for time, k, words, more in events]
    for layout in [*content.event_layouts.values(), *content.definition_layouts.values()]:
        has_list = len(layout.plain()) < len(layout.fields)
        layout.fields.extend([(3, "later"), (ITEM | 3, "later_item")][: 1 + has_list])
    assert_same_results(saved(join(rewritten(content)), fresh()), old, fresh, PRINT)


def test_absent_fields_are_zero_or_undefined(fresh, content):
    send, archive = kind_of(content.event_layouts, "mpi_send"), kind_of(content.definition_layouts, "archive")
    del content.event_layouts[send].fields[1:], content.definition_layouts[archive].fields[1:]
    content.definitions, content.events = [(archive, [b"iron"])], {0: [(5, send, [7], [])]}
    text = tmill_samples.printed(saved(join(rewritten(content)), fresh())).decode()
    assert text.startswith('archive machine="iron" creator="" description="" trace_id=0\n')
    assert text.endswith("\n5 0 mpi_send receiver=7 communicator=4294967295 msg_tag=0 msg_length=0\n")


def test_unknown_kinds_are_skipped_and_counted(fresh, content):
    content.event_layouts[250] = Layout("future", [(3, "a"), (2, "count"), (ITEM | 3, "b")])
    content.definition_layouts[250] = Layout("future", [(TEXT, "a"), (3, "b")])
    content.definitions.insert(1, (250, [b"text", 5]))
    for place in (0, 9, 99):
        content.events[0].insert(place, (2000, 250, [1, 2, 3, 4], [0, 4, 5]))
    file = saved(join(rewritten(content)), fresh())
    assert_same_results(file, SAMPLE, fresh, PRINT + SUMMARIES, warnings=NONE)
    assert "newer format version, skipped: 4 " in run("check", file).text


def test_the_summaries_of_a_newer_release_do_not_count_unknown_events(fresh, content, sections):
    put = kind_of(content.event_layouts, "rma_put")
    content.event_layouts[250] = content.event_layouts[put]
    content.events[0].append((9000, 250, [0, 0, 0, 0], []))
    census = Section(b"cens", packed(sections[-2].plain + v(250, 1)))
    file = saved(join([*rewritten(content), census, sections[-1]]), fresh())
    assert any("skipped" in line for line in run("profile", file).warnings)
    assert info(file) == info(file, "--recount")
    assert info(file)["events"] == 81


def test_a_kind_with_other_widths_is_skipped(fresh, content, sections):
    content.event_layouts[kind_of(content.event_layouts, "rma_put")].fields[0] = (3, "win")
    file = saved(join(rewritten(content) + sections[-2:]), fresh())
    assert "rma_put" not in info(file)["event_kinds"]
    assert "skipped: 6 " in run("check", file).text


def test_a_kind_without_a_layout_is_damage(fresh, content):
    del content.event_layouts[kind_of(content.event_layouts, "rma_put")]
    assert "corrupt" in run("print", saved(join(rewritten(content)), fresh()), status=1).errors[0]


def test_summaries_of_other_pairing_rules_are_made_again(fresh, sections):
    *_, census, profile = split(to_tmill(samples.application(steps=1).write(fresh()), fresh()).read_bytes())
    stale = saved(join([*sections[:-2], census, profile]), fresh())
    assert info(stale)["events"] < info(SAMPLE)["events"]
    other = [Section(each.tag, packed(v(PAIRING + 1) + each.plain[1:])) for each in (census, profile)]
    assert_same_results(saved(join(sections[:-2] + other), fresh()), SAMPLE, fresh, SUMMARIES)


def test_a_summary_that_is_too_large_for_its_file_is_made_again(fresh, sections):
    def with_profile_of(size):
        plain = v(PAIRING) + b"\xff" * size
        squeezed = v(len(plain)) + sized(pa.compress(plain, "zstd", asbytes=True))
        return saved(join([*sections[:-1], Section(b"prof", squeezed)]), fresh())

    assert "summary that starts here is corrupt" in run("profile", with_profile_of(2**21), status=1).errors[0]
    assert_same_results(with_profile_of(2**23), SAMPLE, fresh, ["profile"])


def test_an_opening_of_other_pairing_rules_is_not_used(fresh):
    trace = Builder()
    trace.location().play("+main +a -a +b -b -main")
    old = to_tmill(trace.write(fresh()), fresh())
    events, head = tmill_reader.read(old.read_bytes()).events[0], split(old.read_bytes())[:2]
    misleading = v(1, trace.region("a") << 1)
    printed = []
    for rules in (PAIRING, PAIRING - 1):
        halves = [
            tmill_writer.block(0, events[:3], PAIRING, v(0)),
            tmill_writer.block(0, events[3:], rules, misleading),
        ]
        printed.append(run("print", saved(join(head + halves), fresh()), "--from", "35ns").text)
    assert printed[0] != printed[1] == run("print", old, "--from", "35ns").text
