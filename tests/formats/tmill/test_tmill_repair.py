"""From 64,000 events up, one damaged place costs at most an eighth of them. Mostly the parity makes it cost none."""

import random
import re

import pytest

from support import byte_writer, tmill_reader, tmill_samples
from support.builder import Builder
from support.program import info, run
from support.tmill_commands import saved, to_tmill
from support.tmill_sections import SECTION_HEADER, blocks, split, spoiled

EVENTS = 64_000


def stored(folder, events, jitter):
    rng, trace = random.Random(1), Builder()
    for _ in range(4):
        timeline, time = trace.location(), 0
        for _ in range(events // 8):
            timeline.enter(time := time + 1 + rng.randrange(jitter), "work")
            timeline.leave(time := time + 1 + rng.randrange(jitter), "work")
    return to_tmill(byte_writer.write(trace, folder / "otf2"), folder).read_bytes()


@pytest.fixture(scope="module", params=[16, 2**16], ids=["small", "large"])
def protected(request, tmp_path_factory):
    """A file of one block, and the length of the damage that it survives."""
    data = stored(tmp_path_factory.mktemp("repair"), EVENTS, request.param)
    assert len(blocks(data)) == 1
    return data, tmill_reader.parity_width(data, parity_of(data))


def parity_of(data):
    (section,) = (section for section in split(data) if section.tag == b"prty")
    return section


def salvaged_copy(data, folder):
    copy = to_tmill(saved(data, folder / "in"), folder, "--salvage", "--force", "-j", 1)
    return [section.payload for section in blocks(copy.read_bytes())]


def assert_nothing_lost(damaged, sound, folder, place):
    assert run("check", saved(damaged, folder / "in"), "-j", 1, status=1).text.endswith(f" {EVENTS} sound events.\n")
    assert salvaged_copy(damaged, folder) == [section.payload for section in blocks(sound)], place


def test_the_parity_is_as_specified_and_small(protected):
    data, sector = protected
    assert min(4096, parity_of(data).offset // 20 - 150) <= sector <= 4096
    assert len(data) <= 1.05 * (len(data) - SECTION_HEADER - len(parity_of(data).payload))


def test_a_flipped_bit_in_any_section_costs_nothing(protected, fresh):
    data, rng, folder = protected[0], random.Random(1), fresh()
    places = [0, 9, len(data) - 40, len(data) - 1]
    for section in split(data):
        places += [section.offset + 5, rng.randrange(section.offset + SECTION_HEADER, section.end), section.end - 1]
    for place in places:
        damaged = bytearray(data)
        damaged[place] ^= 1 << rng.randrange(8)
        assert_nothing_lost(damaged, data, folder, place)


def test_a_damaged_sector_costs_nothing_wherever_it_starts(protected, fresh):
    (data, sector), rng, folder = protected, random.Random(2), fresh()
    parity = parity_of(data)
    edges = [parity.offset - 1, parity.offset - sector // 2, parity.offset - sector - 1, parity.end - sector // 2]
    for number, place in enumerate([0, 100, sector, 3 * sector + 77, *edges, len(data) - sector]):
        size = min(sector, len(data) - place)
        damaged = data[:place] + (rng.randbytes(size) if number % 2 else bytes(size)) + data[place + size :]
        assert_nothing_lost(damaged, data, folder, place)


@pytest.mark.parametrize("damaged", [False, True])
def test_the_frozen_sample_opens_and_is_repaired(fresh, damaged):
    data = tmill_samples.path(tmill_samples.PARITY).read_bytes()
    assert tmill_reader.parity_width(data, parity_of(data))
    if damaged:
        place = blocks(data)[0].end - 9
        data = data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]
    file = saved(data, fresh())
    run("check", file, status=int(damaged))
    lines = run("print", file, "--raw", *["--salvage"] * damaged).text.splitlines()
    assert lines == [f"{time} 0 {kind} region=0" for time, kind in tmill_samples.parity_events()]


def test_losing_the_last_hundredth_costs_nothing(protected, fresh):
    data = protected[0]
    assert_nothing_lost(data[: len(data) * 99 // 100], data, fresh(), "the end")


def test_the_file_is_padded_to_keep_a_large_block_from_the_end(fresh):
    data = stored(fresh(), 2 * EVENTS, 2**40)
    assert split(data)[-1].tag == b"pads"
    assert len(data) - parity_of(data).offset < len(data) / 99
    assert info(saved(data[: len(data) * 99 // 100], fresh()), "--salvage")["events"] == 2 * EVENTS


def test_a_repair_is_said_and_needs_salvage(protected, fresh):
    data = protected[0]
    damaged = saved(spoiled(data, blocks(data), repairable=True), fresh())
    assert "can be repaired; --salvage" in run("info", damaged, "--recount", status=1).errors[0]
    (warning,) = run("info", damaged, "--salvage").warnings
    assert re.search(rf"byte {blocks(data)[0].end - 1}: .* repairs that with no loss", warning)


def test_damage_past_repair_is_never_taken_for_events(protected, fresh):
    data, sector = protected
    place = blocks(data)[0].offset + 2 * sector
    damaged = saved(data[:place] + bytes(3 * sector) + data[place + 3 * sector :], fresh())
    assert "none of its events can be read" in run("check", damaged, status=1).text


def test_a_file_of_fewer_events_has_no_parity(fresh):
    assert b"prty" not in [section.tag for section in split(stored(fresh(), EVENTS - 8, 16))]
