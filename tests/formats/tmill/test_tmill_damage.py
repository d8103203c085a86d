"""Damage to a .tmill file is found and located, and --salvage keeps the rest."""

import random
import re

import pytest

from support import byte_writer, samples, tmill_reader, tmill_samples, tmill_writer
from support.builder import Builder
from support.compare import assert_same
from support.program import info, run
from support.tmill_commands import NONE, PRINT, SUMMARIES, assert_same_results, saved, to_tmill
from support.tmill_sections import (
    FILE_HEADER,
    TAIL,
    Cursor,
    Section,
    blocks,
    index_of,
    join,
    packed,
    split,
    spoiled,
    take_segments,
)

LIMITS = {"memory": 2**30, "file_size": 2**24}
READERS = ["print --raw", "info --json -j 1", "profile --folded -j 1", "print --raw --definitions"]


def attempt(file, command, **limits):
    """The command must succeed, or fail with the place of the damage."""
    result = run(*command.split(), file, status=None, cwd=file.parent, **limits)
    assert result.status in (0, 1), f"{command}: {result.stderr}"
    if result.status:
        assert re.search(r"traces\.tmill: ", result.stderr + result.stdout.decode(errors="replace")), result.stderr
    return result


@pytest.fixture
def small(fresh):
    """A file with each section that `convert` writes. Its layouts are cut down to those in use, to keep it short."""
    trace = Builder()
    trace.location().play("+a +b -b +b -b").add(50, "mpi_send", msg_length=9).leave(60, "a")
    data = to_tmill(byte_writer.write(trace, fresh()), fresh(), "--max-error", "1ns").read_bytes()
    content = tmill_reader.read(data)
    layouts = tmill_writer.layouts(
        {kind: content.event_layouts[kind] for _, kind, _, _ in content.events[0]},
        {kind: content.definition_layouts[kind]._replace(name="") for kind, _ in content.definitions},
    )
    return join([layouts, *split(data)[1:], Section(b"note", b"optional")])


def test_any_changed_byte_is_found(fresh, small):
    rng, folder = random.Random(1), fresh()
    sound = [attempt(saved(small, folder), command).stdout for command in READERS]
    for place in range(len(small)):
        changed = bytearray(small)
        changed[place] ^= 1 << rng.randrange(8)
        file, which = saved(changed, folder), place % len(READERS)
        assert attempt(file, "check -j 1").status == 1, place
        result = attempt(file, READERS[which])
        assert result.status == 1 or result.stdout == sound[which], place


def test_any_cut_is_found(fresh, small):
    folder = fresh()
    for size in range(len(small)):
        assert attempt(saved(small[:size], folder), "check -j 1" if size % 2 else "info").status == 1, size


def test_lost_and_added_bytes_are_found(fresh, small):
    for place in [0, FILE_HEADER, *(section.end for section in split(small)), len(small) - TAIL, len(small) - 1]:
        for changed in (small[:place] + small[place + 1 :], small[: place + 1] + b"\0" + small[place + 1 :]):
            assert attempt(saved(changed, fresh()), "check").status == 1, place


def test_check_reads_a_large_optional_section(fresh, small):
    data = join([*split(small), Section(b"bulk", bytes(2**21))])
    bulk = split(data)[-1]
    assert f"byte {bulk.offset}: " in run("check", saved(spoiled(data, [bulk]), fresh()), status=1).text


def parts(section):
    """The plain parts of a payload, each with the function that stores it."""
    cursor = Cursor(section.payload)
    if section.tag != b"BLCK":
        return [(cursor.packed(), packed)]
    take_segments(cursor)
    head = section.payload[: cursor.at]
    return [(head, bytes), (cursor.packed(), packed), (cursor.packed(), packed), (cursor.rest(), bytes)]


def mutated(rng, data):
    place = rng.randrange(len(data))
    huge = b"\xff" * rng.choice([2, 4, 9]) + b"\1"
    new = rng.choice([b"", b"\0", huge, bytes([data[place] ^ 1 << rng.randrange(8)]), bytes([rng.randrange(12)])])
    return data[:place] + new + data[place + 1 :]


@pytest.mark.parametrize(
    ("name", "tag"),
    [("application", tag) for tag in (b"LAYS", b"DEFS", b"MAPS", b"BLCK", b"cens", b"prof", b"INDX")]
    + [("every-step", b"BLCK"), ("application-lossy", b"BLCK")],
)
def test_wrong_bytes_under_right_checksums_give_a_result_or_a_located_error(fresh, name, tag):
    rng, folder, statuses = random.Random(1), fresh(), set()
    sample = tmill_samples.path(name)
    if tag in (b"cens", b"prof"):  # the sample's own follow older rules of pairing, and are not read
        sample = to_tmill(sample, folder.with_name("current"))
    sections = split(sample.read_bytes())
    if tag == b"MAPS":
        sections.append(tmill_writer.mappings(0, [(3, 0, 1), (6, 0, 9)], [(0, 5), (3000, -5), (9000, 0)]))
    commands = {b"cens": ["info"], b"prof": ["profile", "profile --json --dot --cube --force -o out"]}.get(tag) or [
        "check",
        "print --salvage",
        "profile --from 2500ns",
        "convert --to csv --with-ids --force -o out",
        "convert --force -o out.tmill",
    ]
    for round in range(60):
        changed, index = list(sections), index_of(sections)
        if tag == b"INDX":
            index = mutated(rng, index)
        else:
            place = [section.tag for section in sections].index(tag)
            pieces = parts(sections[place])
            which = rng.randrange(len(pieces))
            stored = [store(mutated(rng, data) if i == which else data) for i, (data, store) in enumerate(pieces)]
            changed[place] = Section(tag, b"".join(stored))
            index = index_of(changed, like=sections)
        file = saved(join(changed, index=index), folder)
        statuses.add(attempt(file, commands[round % len(commands)], **LIMITS).status)
    assert 1 in statuses


@pytest.fixture
def pieces(fresh):
    """A file of two locations in three blocks each, and the lines that each block prints."""
    file = to_tmill(samples.application(steps=6).write(fresh()), fresh())
    content, lines = tmill_reader.read(file.read_bytes()), iter(run(*PRINT[0].split(), file).text.splitlines())
    runs = [(id, events[at : at + 27]) for id, events in content.events.items() for at in (0, 27, 54)]
    data = join(split(file.read_bytes())[:2] + [tmill_writer.block(*each) for each in runs])
    return data, [[next(lines) for _ in events] for _, events in runs]


def salvaged(data, folder):
    file = saved(data, folder)
    (error,) = run("print", file, status=1).errors
    assert re.search(r"traces\.tmill: byte \d+: ", error)
    result = run(*PRINT[0].split(), file, "--salvage")
    assert any("traces.tmill: byte " in warning for warning in result.warnings)
    return result.text.splitlines()


def test_a_killed_writer_leaves_every_whole_block(fresh, pieces):
    data, lines = pieces
    for count, block in enumerate(blocks(data)):
        for size, whole in [(block.offset + 7, count), (block.end - 1, count), (block.end, count + 1)]:
            assert_same(salvaged(data[:size], fresh()), sum(lines[:whole], []))


@pytest.mark.parametrize("index", ["with its index", "without"])
@pytest.mark.parametrize("part", ["header", "payload"])
def test_salvage_loses_only_the_damaged_blocks(fresh, pieces, part, index):
    data, lines = pieces
    found = blocks(data)
    for lost in ([0], [1, 2], [1, 5]):
        changed = bytearray(data if index == "with its index" else data[: found[-1].end])
        for number in lost:
            changed[found[number].offset + (5 if part == "header" else 40)] ^= 0x10
        assert_same(salvaged(changed, fresh()), sum((own for i, own in enumerate(lines) if i not in lost), []))


@pytest.mark.parametrize("lost", [b"LAYS", b"cens", b"prof", b"INDX", b"TAIL", b"\x89TMI"])
def test_salvage_loses_nothing_with_what_can_be_made_again(fresh, lost):
    file = tmill_samples.path("application")
    data = bytearray(file.read_bytes())
    data[data.index(lost) + (12 if lost.startswith(b"\x89") else 22)] ^= 1
    damaged = saved(data, fresh())
    assert "damaged: " in run("check", damaged, status=1).text
    sections = [*split(file.read_bytes()), Section(b"note", b"optional")]
    unharmed = saved(spoiled(join(sections), split(join(sections))[-1:]), fresh())  # its results say "damaged" too
    assert_same_results(damaged, unharmed, fresh, PRINT + SUMMARIES, "--salvage", warnings=NONE)


def test_salvage_without_definitions_keeps_the_events(fresh):
    file = tmill_samples.path("application")
    data = file.read_bytes()
    assert salvaged(spoiled(data, split(data)[1:2]), fresh()) == run(*PRINT[0].split(), file).text.splitlines()


def test_salvage_counts_what_is_left_and_can_write_a_sound_file(fresh):
    data = tmill_samples.path("two-blocks").read_bytes()
    first, second = blocks(data)
    damaged = saved(spoiled(data, [first]), fresh())
    result = run("info", damaged, "--salvage")
    assert any(f"{first.segments[0].events} events of location 0 are lost" in line for line in result.warnings)
    assert info(damaged, "--salvage")["events"] == second.segments[0].events
    assert f"sound: {second.segments[0].events} events" in run("check", to_tmill(damaged, fresh(), "--salvage")).text
