"""Sound Pallas traces become the model's events and definitions."""

import itertools
import random

import pytest

from support import judge, needs, pallas_samples
from support.pallas_writer import NONE, Event, Loop, Trace, call, enter, expand, leave, pack, send
from support.paths import BUILD
from support.program import info, run
from support.tmill_commands import to_tmill
from support.tmill_sections import split

NESTED = call(0, Loop(3, [Loop(400, call(1)), call(2, Loop(2, [send(0), send(1)]))]), call(3))
COMM_LOCATIONS, COMM_GROUP, MPI = 4, 5, 4


def events(trace, *arguments, **options):
    """(time, location, the rest) of each line of `print`."""
    lines = (line.split(" ", 2) for line in run("print", trace, *arguments, **options).text.splitlines())
    return [(int(time.replace(".", "")), int(location), rest) for time, location, rest in lines]


def texts(trace, *arguments):
    return [text for _, _, text in events(trace, "--by-location", *arguments)]


def definitions(trace, kind):
    lines = run("print", trace, "--definitions").text.splitlines()
    return [line.split(" ", 1)[1] for line in lines if line.startswith(f"{kind} ")]


def raw(event):
    number = int.from_bytes(event.payload[:4], "little")
    send_text = f"mpi_send receiver={number} communicator=0 msg_tag=0 msg_length=0"
    return {2: f"enter region={number}", 3: f"leave region={number}", 4: send_text}[event.kind]


def rising(most_step, start=0):
    steps = random.Random(1)
    return itertools.accumulate((steps.randrange(most_step) for _ in itertools.count()), initial=start)


@pytest.mark.parametrize("abi", [19, 20, 21])
@pytest.mark.parametrize("compression", ["None", "ZSTD"])
@pytest.mark.parametrize("encoding", ["None", "Masking"])
def test_lossless_traces_give_every_event_and_time(tmp_path, abi, compression, encoding):
    trace = Trace(abi, compression, encoding).thread(NESTED, times=rising(5_000_000))
    expected = [(time, 0, raw(event)) for time, event in zip(trace.threads[0].times, expand(NESTED), strict=True)]
    assert events(trace.write(tmp_path), "--raw") == expected


@pytest.mark.parametrize("compression", ["Histogram", "ZSTD_Histogram"])
def test_histograms_give_each_time_its_bin_but_a_blocks_first_is_exact(tmp_path, compression):
    times = [5000, 5003, 5011, 5500, 7550, 9000, 9999, 9999, 9999]
    root = [Loop(5, [enter(0)]), Loop(2, [enter(1)]), Loop(2, [enter(2)])]
    trace = Trace(compression=compression, encoding="Masking").thread(root, times=times).write(tmp_path)
    assert [time for time, _, _ in events(trace)] == [5000, 5000, 5010, 5500, 7550, *times[5:]]


@pytest.mark.parametrize("count", [3, 16, 40])
def test_a_histogram_of_a_narrow_range_has_no_bounds_and_is_exact(tmp_path, count):
    times = [10**12 + 255 * i // (count - 1) for i in range(count)]
    trace = Trace(compression="Histogram").thread([Loop(count, [enter(0)])], times=times).write(tmp_path)
    assert [time for time, _, _ in events(trace)] == times


def test_zfp_is_within_a_few_nanoseconds_or_names_what_is_missing(tmp_path):
    trace = Trace(compression="ZFP").thread(NESTED, times=rising(5_000_000, 10**6))
    path = trace.write(tmp_path)
    cache = (BUILD / "CMakeCache.txt").read_text()
    if "TRACEMILL_ZFP:BOOL=OFF" in cache or "ZFP_INCLUDE-NOTFOUND" in cache:
        assert "needs libzfp" in run("print", path, status=1).stderr
        needs.missing("a build with libzfp")
    found = events(path, "--raw")
    assert [text for _, _, text in found] == list(map(raw, expand(NESTED)))
    assert max(abs(got[0] - time) for got, time in zip(found, trace.threads[0].times, strict=True)) <= 4


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"compression": "SZ"}, "compressed with SZ"),
        ({"encoding": "LeadingZeroes"}, "encoded with LeadingZeroes"),
        ({"abi": 18}, "Pallas ABI 18"),
        ({"abi": 22}, "Pallas ABI 22"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, settings, named):
    trace = Trace(**settings).thread(call(0)).write(tmp_path)
    (error,) = run("info", trace, "--salvage", status=1).errors
    assert error.startswith(f"{trace}: byte ") and named in error


def test_each_kind_has_its_record_and_lost_fields_are_undefined(tmp_path):
    trace, message = Trace(), 'communicator="UnknownCommunicator 2"<2> msg_tag=3 msg_length=1099511627776'
    no_task = "thread_team=none creating_thread=none generation_number=none"
    short, long = pack("IIIQ", 1, 2, 3, 2**40), pack("IIIQQ", 1, 2, 3, 2**40, 2**41)
    kinds = {
        Event(4, short): f"mpi_send receiver=1 {message}",
        Event(5, long): f"mpi_isend receiver=1 {message} request_id={2**41}",
        Event(6, pack("Q", 9)): "mpi_isend_complete request_id=9",
        Event(7, pack("Q", 9)): "mpi_irecv_request request_id=9",
        Event(8, short): f"mpi_recv sender=1 {message}",
        Event(9, long): f"mpi_irecv sender=1 {message} request_id={2**41}",
        Event(12): "mpi_collective_begin",
        Event(13, pack("IIIQQ", 11, NONE, NONE, 4, 5)): (
            "mpi_collective_end collective_op=allreduce communicator=none root=none size_sent=4 size_received=5"
        ),
        Event(14, pack("I", 4)): "omp_fork number_of_requested_threads=4",
        Event(15): "omp_join",
        Event(16, pack("I", 7)): "omp_acquire_lock lock_id=7 acquisition_order=none",
        Event(17, pack("I", 7)): "omp_release_lock lock_id=7 acquisition_order=none",
        Event(18, pack("Q", 8)): "omp_task_create task_id=8",
        Event(19, pack("Q", 8)): "omp_task_switch task_id=8",
        Event(20, pack("Q", 8)): "omp_task_complete task_id=8",
        Event(25, pack("I", 4)): "thread_fork model=unknown number_of_requested_threads=4",
        Event(26): "thread_join model=unknown",
        Event(27): "thread_team_begin thread_team=none",
        Event(28): "thread_team_end thread_team=none",
        Event(29, pack("I", 7)): "thread_acquire_lock model=unknown lock_id=7 acquisition_order=none",
        Event(30, pack("I", 7)): "thread_release_lock model=unknown lock_id=7 acquisition_order=none",
        Event(31): f"thread_task_create {no_task}",
        Event(32): f"thread_task_switch {no_task}",
        Event(33): f"thread_task_complete {no_task}",
        Event(35): "thread_begin thread_contingent=none sequence_count=none",
        Event(37): "thread_end thread_contingent=none sequence_count=none",
        Event(58, pack("I", trace.string("mark"))): 'generic name="mark"<1000>',
        Event(21, b"\1\xff"): "opaque pallas_kind=21 count=2 byte=1 byte=255",
        Event(4, b"\5"): "opaque pallas_kind=4 count=1 byte=5",
        Event(15, b"\5"): "opaque pallas_kind=15 count=1 byte=5",
        Event(5000): "opaque pallas_kind=5000 count=0",
    }
    assert texts(trace.thread(list(kinds)).write(tmp_path)) == list(kinds.values())


def test_attributes_go_to_their_occurrence_with_their_type(tmp_path):
    trace = Trace().regions("f")
    types = {"n": 7, "x": 10, "s": 11, "where": 13}
    trace.main.attributes = {id: (trace.string(name), NONE, types[name]) for id, name in enumerate(types)}
    attributes = {
        2: [(0, pack("i", -2)), (1, pack("d", 0.5))],
        3: [(2, pack("I", trace.string("f"))), (3, pack("I", NONE))],
        2400: [(0, pack("H", 9)), (77, pack("Q", 1))],
    }
    found = texts(trace.thread([Loop(1300, call(0))], attributes=attributes).write(tmp_path))
    assert {position: text.split(" ", 2)[2] for position, text in enumerate(found) if "@" in text} == {
        2: '@"n"<0>=int32:-2 @"x"<1>=double:0.5',
        3: '@"s"<2>=string:"f"<1000> @"where"<3>=location:none',
        2400: '@"n"<0>=uint16:9 @"UnknownAttribute 77"<77>=uint64:1',
    }


def clashing():
    """Each archive has its own thread 0, and its own idea of string 0 and region 1."""
    trace = Trace().regions("shared")
    for archive, name in enumerate(["a", "b", "a"]):
        tables = trace.archive(archive)
        tables.strings, tables.regions, tables.attributes = {0: name}, {1: 0}, {0: (0, 0, 14)}
        root = call(0, call(1), Event(58, pack("I", 0)))
        trace.thread(root, archive=archive, own=True, attributes={0: [(0, pack("I", 1))]})
    return trace


def test_clashing_ids_are_made_distinct_and_equal_definitions_are_one(tmp_path):
    trace = clashing().write(tmp_path)
    found = events(trace, "--by-location")
    assert [location for _, location, _ in found] == [0] * 5 + [1] * 5 + [2] * 5
    assert [text for _, _, text in found if text.startswith("enter")] == [
        line
        for name, attribute, region in [("a", 0, 1), ("b", 1, 2), ("a", 0, 1)]
        for line in (
            f'enter region="shared"<0> @"{name}"<{attribute}>=region:"{name}"<{region}>',
            f'enter region="{name}"<{region}>',
        )
    ]
    assert [text.split('"')[1] for _, _, text in found if text.startswith("generic")] == ["a", "b", "a"]
    assert len(definitions(trace, "region")) == 3


def test_an_archives_definition_hides_the_main_files(tmp_path):
    trace = Trace().regions("outer").thread(call(0)).thread(call(0), id=1, archive=1)
    trace.archive(1).regions = {0: trace.string("inner")}
    assert texts(trace.write(tmp_path))[::2] == ['enter region="outer"<0>', 'enter region="inner"<1>']


def ring(listed):
    trace = Trace().regions("f")
    for id, archive in (31, 2), (30, 2), (20, 1), (10, 0):
        trace.thread(call(0, send(1, comm=0), send(0, comm=1)), id=id, archive=archive)
    name = trace.string("comm")
    trace.main.groups = {0: (name, COMM_GROUP, MPI, [2, 0]), 1: (name, COMM_GROUP, MPI, [0, 1, 2])}
    if listed:
        trace.main.groups[2] = (name, COMM_LOCATIONS, MPI, listed)
    trace.main.comms = {0: (name, 0, 1), 1: (name, 1, NONE), 2: (name, 1, 3), 3: (name, 1, 2)}
    return trace


@pytest.mark.parametrize(("listed", "peer"), [(None, 10), ([31, 20, 10], 31)])
def test_ranks_are_the_listed_locations_or_else_each_processs_first(convert, fresh, listed, peer):
    assert convert(ring(listed).write(fresh())).column("messages", "peer") == [peer] * 8


def test_parents_come_first_and_their_cycles_are_broken(tmp_path):
    found = [
        (line.split()[0], line.split()[3].rstrip(">")[-1]) for line in definitions(ring(None).write(tmp_path), "comm")
    ]
    assert found == [("self=1", "e"), ("self=0", "1"), ("self=3", "e"), ("self=2", "3")]


def test_a_group_of_groups_is_a_node_and_needs_no_archive(tmp_path):
    trace = Trace().thread(call(0))
    trace.main.processes = {0: (trace.string("p0"), 9), 9: (trace.string("host"), NONE)}
    assert 'system_tree_parent="host"<1>' in definitions(trace.write(tmp_path), "location_group")[0]


def test_a_copy_of_lossy_times_says_so_in_a_section_that_no_reader_may_skip(fresh):
    copy = to_tmill(Trace(19, "Histogram").thread(call(0)).write(fresh()), fresh())
    assert b"UNBD" in [section.tag for section in split(copy.read_bytes())]
    assert "by no known bound" in run("profile", copy).stderr


def test_metadata_and_settings_describe_the_archive(tmp_path):
    trace = Trace(19, "Histogram").thread(call(0)).thread([], id=1)
    trace.main.metadata = {"run id": "7", "Run-Id": "8"}
    trace.archive(0).metadata = {"host": "n1"}
    path = trace.write(tmp_path)
    assert definitions(path, "archive_property") == [
        'name="PALLAS::RUN_ID" value="7"',
        'name="PALLAS::RUN_ID_2" value="8"',
        'name="PALLAS::ARCHIVE_0::HOST" value="n1"',
    ]
    assert "compression Histogram (lossy)" in definitions(path, "archive")[0]
    assert "timer_resolution=1000000000 global_offset=0 trace_length=20 " in definitions(path, "clock_properties")[0]
    about = info(tmp_path)
    assert [about[key] for key in ("format", "format_version", "locations", "events")] == ["pallas", "19", 2, 2]
    assert about["bytes"] == sum(file.stat().st_size for file in tmp_path.glob("*/thread_*/*"))


def test_the_main_file_is_known_by_content_and_a_part_is_not_taken_for_it(tmp_path):
    renamed = Trace().thread(call(0)).write(tmp_path).rename(tmp_path / "run")
    assert info("run", cwd=tmp_path)["events"] == info(renamed)["events"] == 2
    assert "a part of a Pallas trace" in run("info", tmp_path / "archive_0", status=1).stderr


def test_many_threads_merge_with_few_open_files(tmp_path):
    trace, busy = Trace(compression="ZSTD"), [Loop(1100, call(0, call(1)))]
    trace.thread(busy, attributes={position: [(0, pack("Q", position))] for position in range(0, 4400, 3)})
    for id in range(1, 60):
        trace.thread([Loop(70, [enter(0), leave(0)])], id=id, archive=id % 3, times=itertools.count(id, 10))
    path = trace.write(tmp_path)
    by_location = events(path, "--raw", "--by-location")
    assert len(by_location) == 4400 + 59 * 140
    assert events(path, "--raw", open_files=16) == sorted(by_location, key=lambda event: event[:2])


@pytest.mark.parametrize("name", ["clashing", "ring", *pallas_samples.NAMES[:3]])
def test_libotf2_reads_the_same_events_after_conversion(tmp_path, name):
    made = {"clashing": clashing(), "ring": ring(None)}
    trace = made[name].write(tmp_path / "in") if name in made else pallas_samples.folder(name)
    run("convert", trace, "-o", tmp_path / "out.otf2")
    lines = run("print", trace, "--raw", "--by-location").stdout.splitlines()
    assert judge.event_text(tmp_path / "out.otf2").splitlines() == [line for line in lines if b" generic " not in line]
    assert judge.definitions(tmp_path / "out.otf2")


def test_a_real_ring_resolves_its_peers(convert):
    rows = convert(pallas_samples.folder("mpi-ring-zstd")).rows("messages", "location direction peer")
    a, b, c = 0, 715827882, 1431655764
    assert {(location, peer) for location, direction, peer in rows if direction == "send"} == {(a, b), (b, c), (c, a)}


def test_a_real_traces_attributes_are_all_there():
    assert sum("@" in text for text in texts(pallas_samples.folder("pthread-uncompressed"))) == 1228
