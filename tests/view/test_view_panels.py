"""The viewer's messages, matrix, findings, counters and details, and its answers on many rows."""

import json
import os
import random
import re
from collections import Counter
from itertools import pairwise

import pytest

from support import byte_writer, page_samples, samples
from support.builder import Builder
from support.enums import Type
from support.model import double_bits
from support.program import run
from support.viewer import Server, edges, grouped, pixels, write_in_pieces

RANKS, STEPS = 5, 500
ABSOLUTE_POINT, RELATIVE_LAST, DECIMAL = 17, 34, 1


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """Each rank waits for the one before it. Gives the anchor, the messages and the waits."""
    rng, trace = random.Random(1), Builder()
    ranks, messages, waits = trace.ranks(range(RANKS)), [], []
    world = trace.communicator("world", range(RANKS))
    for step in range(STEPS):
        sends = [10_000 * step + 100 + rng.randrange(5000) for _ in ranks]
        for rank, timeline in enumerate(ranks):
            left, own = (rank - 1) % RANKS, sends[rank]
            got = max(own, sends[left]) + 100
            timeline.call(10_000 * step, own, "work").enter(own, "MPI_Send")
            timeline.add(own + 1, "mpi_send", receiver=(rank + 1) % RANKS, communicator=world, msg_length=rank + step)
            timeline.leave(own + 2, "MPI_Send").enter(own + 3, "MPI_Recv")
            timeline.add(got, "mpi_recv", sender=left, communicator=world, msg_length=left + step)
            timeline.leave(got + 1, "MPI_Recv")
            messages.append((left, sends[left] + 1, rank, got, left + step))
            waits += [(rank, own + 3, sends[left])] * (sends[left] > own + 3)
    ranks[0].add(10_000 * STEPS, "mpi_send", receiver=3, communicator=world, msg_length=77)  # nobody receives it
    return byte_writer.write(trace, tmp_path_factory.mktemp("ring") / "trace"), messages, waits


@pytest.fixture(scope="module")
def server(ring):
    with Server(ring[0]) as started:
        yield started


def test_arrows_are_the_matched_messages_in_the_window(server, ring):
    for window, rows in [((123_456, 234_567), [0, 1, 2, 3, 4]), ((2_003_000, 2_103_000), [2]), ((-9, -1), [1])]:
        answer = server.when_ready("messages", window, rows=",".join(map(str, rows)))
        expected = [m for m in ring[1] if m[1] <= window[1] and m[3] >= window[0] and {m[0], m[2]} & set(rows)]
        assert (answer["total"], sorted(grouped(answer["messages"], 5))) == (len(expected), sorted(expected))
    sample = server.get("messages")
    assert (sample["total"], len(set(grouped(sample["messages"], 5)) & set(ring[1]))) == (RANKS * STEPS, 2000)


def test_the_matrix_sums_the_sends_in_the_window(server, ring):
    sent = [*ring[1], (0, 10_000 * STEPS, 3, None, 77)]
    for window, size, step, first in [((0, 10**7), 128, 1, 0), ((55_555, 999_999), 2, 3, 0), ((0, 10**6), 9, 1, 2)]:
        counts, sizes = Counter(), Counter()
        for sender, time, receiver, _, length in sent:
            if window[0] <= time <= window[1] and sender >= first:
                counts[(sender - first) // step, receiver // step] += 1
                sizes[(sender - first) // step, receiver // step] += length
        answer = server.when_ready("matrix", window, size=size, senders=f"{first}-4")
        assert (answer["step"], answer["senders"], answer["receivers"]) == (step, [first, 4], [0, 4])
        assert grouped(answer["cells"], 4) == [(*cell, counts[cell], sizes[cell]) for cell in sorted(counts)]


def test_findings_are_those_of_analyze_with_the_worst_wait_of_the_window(server, ring):
    (analyzed,) = json.loads(run("analyze", ring[0], "--json").stdout)["findings"]
    for window in [(0, 10**7), (1_002_500, 1_503_000), (-9, -1)]:
        (finding,) = server.when_ready("findings", window)["findings"]
        inside = {wait: time for wait in ring[2] if (time := min(wait[2], window[1]) - max(wait[1], window[0])) > 0}
        lengths = inside or {wait: wait[2] - wait[1] for wait in ring[2]}
        assert (finding["text"], finding["time"]) == (analyzed["text"], analyzed["total_ns"])
        assert (finding["state"], server.names[finding["function"]]) == ("Late sender", "MPI_Recv")
        assert finding["window"] == {"time": sum(inside.values()), "count": len(inside)}
        assert lengths[tuple(finding["worst"].values())] == max(lengths.values())


def test_findings_and_arrows_keep_recorded_times_where_the_analysis_shifts_clocks(tmp_path):
    trace = Builder()
    trace.region("EZTrace finalize")
    sender, receiver = trace.ranks([0, 1])
    world = trace.communicator("world", [0, 1])
    sender.call(8000, 9000, "assemble")
    sender.enter(9000, "MPI_Send").add(9001, "mpi_send", receiver=1, communicator=world).leave(9002, "MPI_Send")
    receiver.enter(100, "MPI_Recv").add(900, "mpi_recv", sender=0, communicator=world).leave(901, "MPI_Recv")
    anchor = byte_writer.write(trace, tmp_path)
    assert json.loads(run("analyze", anchor, "--json").stdout)["matching"]["largest_clock_shift_ns"] == 8101
    with Server(anchor) as server:
        assert server.when_ready("findings")["findings"][0]["worst"] == {"row": 1, "start": 100, "end": 899}
        assert server.get("messages")["messages"] == [0, 9001, 1, 900, 0]


def test_counters_have_the_extremes_of_each_pixel(tmp_path):
    rng, trace = random.Random(2), Builder()
    trace.metric("never sampled")
    power = trace.metric("power", unit="W", metric_mode=ABSOLUTE_POINT, base=DECIMAL, exponent=-3)
    cycles, written = trace.metric("cycles"), trace.metric("written", metric_mode=RELATIVE_LAST)
    timeline, times = trace.location(), sorted(rng.sample(range(10**6), 1500))
    values = [[rng.randrange(1000) for _ in times] for _ in range(3)]
    values[0][700] = 99_999
    total = 2**60
    for time, watts, more, last in zip(times, *values, strict=True):
        timeline.sample(time, power, watts).sample(time, cycles, total := total + more).sample(time, written, last)
    spans = [[(a, b, value / 1000) for (a, b), value in zip(pairwise([*times, times[-1] + 1]), values[0], strict=True)]]
    spans += [
        [(a, b, v * 1e9 / (b - a)) for (a, b), v in zip(pairwise(times), own[1:], strict=True)] for own in values[1:]
    ]
    with Server(write_in_pieces(trace, tmp_path, 16_000)) as server:
        described = [("power", "W", False), ("cycles", "", True), ("written", "", True)]
        assert [tuple(counter.values()) for counter in server.info["counters"]] == described
        assert server.rows["counters"] == [[0, 1, 2]]
        for window, width, blur in [
            ((0, 10**6), 5, 1),
            ((-50_000, 10**6), 60, 1),
            ((-9000, 500_000), 150, 0),
            ((400_000, 400_900), 30, 0),
        ]:
            answer = server.get("counters", window, width=width)
            for track, own in zip(answer["tracks"], spans, strict=True):
                everything = [value for _, _, value in own]
                assert (track["low"], track["high"]) == pytest.approx((min(everything), max(everything)), rel=1e-6)
                for (start, end), least, most in zip(pairwise(edges(answer)), track["min"], track["max"], strict=True):
                    slack = blur * (end - start)
                    inside, near = ([v for a, b, v in own if a < end + s and b > start - s] for s in (0, slack))
                    if not inside:
                        assert least is most is None
                        continue
                    assert min(near) * 0.999999 <= least <= min(inside) * 1.000001
                    assert max(inside) * 0.999999 <= most <= max(near) * 1.000001
        assert [track["counter"] for track in server.get("counters", counters="1-2")["tracks"]] == [1, 2]


def test_a_call_has_its_source_attributes_and_events(tmp_path):
    trace = Builder()
    trace.region("solve", source_file="solver.c", begin_line_number=12)
    label, huge = (
        trace.attribute("label", Type.STRING, trace.string("<b>")),
        trace.attribute("id", Type.UINT64, 2**64 - 2),
    )
    timeline = trace.location().call(5, 5, "solve").enter(5, "solve", [label, huge])
    timeline.add(6, "parameter_int", parameter=trace.define("parameter", name="n"), value=-3)
    timeline.add(7, "thread_fork", number_of_requested_threads=4)
    timeline.enter(8, "inner").add(9, "thread_join").leave(10, "inner", [huge]).play("+a -a " * 300, start=20)
    timeline.leave(9000, "solve", [trace.attribute("load", Type.DOUBLE, double_bits(0.25))])
    with Server(write_in_pieces(trace, tmp_path, 2000)) as server:
        call = server.get("call", row=0, time=3000, depth=1)
        assert (call["file"], call["line"]) == ("solver.c", 12)
        attributes = [("label", "<b>"), ("id", str(2**64 - 2)), ("n", "-3"), ("load", "0.25")]
        assert [tuple(attribute.values()) for attribute in call["attributes"]] == attributes
        assert [(event["time"], event["text"].split()[0]) for event in call["events"]] == [(7, "thread_fork")]
        nothing = {"row": 0, "stack": [], "file": None, "line": None, "attributes": [], "events": []}
        assert server.get("call", row=0, time=9000) == nothing


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """2,500 processes that share one event file, in which the function changes all the time."""
    folder, trace = tmp_path_factory.mktemp("wide") / "trace", Builder()
    first = trace.location("thread", "process 0")
    for i in range(600):
        first.call(10**12 + 100 * i, 10**12 + 100 * i + 90, f"function {i % 300}")
    for id in range(1, 2500):
        trace.location("thread", f"process {id}").definition["number_of_events"] = len(first.events)
    trace.streams = {0: first}
    anchor = byte_writer.write(trace, folder)
    for id in range(1, 2500):
        os.link(folder / "traces" / "0.evt", folder / "traces" / f"{id}.evt")
    return anchor


def test_answers_on_many_rows_stay_small(wide):
    with Server(wide, open_files=64) as server:
        answer = server.get("timeline", rows="1000-1511", width=8192)
        assert 100 < answer["width"] < 8192
        assert [row["row"] for row in answer["rows"]] == list(range(1000, 1512))
        assert {len(pixels(row["lanes"][0])) for row in answer["rows"]} == {answer["width"]}
        assert "512 rows" in server.get("timeline", status=400)["error"]
        estimate = server.get("profile", (10**12 + 1000, 10**12 + 2000))
        assert (estimate["exact"], len(estimate["functions"])) == (False, 10)
        assert estimate["total"] == pytest.approx(2500 * 900, rel=0.001)
        assert (server.get("profile")["exact"], server.get("profile")["total"]) == (True, 2500 * 600 * 90)
        assert server.when_ready("matrix")["step"] == 20


def report(trace, path, *arguments):
    run("report", trace, "-o", path, *arguments)
    assert path.stat().st_size < 5_000_000
    page = path.read_text()
    return page, json.loads(re.search(r'<script type="application/json" id="report-data">(.*?)</script>', page)[1])


def test_a_report_has_the_answers_for_the_whole_trace(server, ring, tmp_path):
    page, data = report(ring[0], tmp_path / "new" / "report.html")
    assert not re.search(r"""<(script|link|img)[^>]* (src|href)=["'](?!data:)""", page)
    assert data["matrix"] == server.when_ready("matrix")
    assert data["overview"] == server.get("overview", width=data["overview"]["width"])
    assert data["rows"] == server.rows | {"omitted": 0}
    names = [function["name"] for function in data["info"]["functions"]]
    assert [
        f | {"function": server.names.index(names[f["function"]])} for f in data["profile"]["functions"]
    ] == server.get("profile")["functions"]
    assert data["findings"]["findings"][0]["worst"] == server.when_ready("findings")["findings"][0]["worst"]
    assert [
        {names[f] for f in pixels(row["lanes"][0]) if f >= 0} >= {"work", "MPI_Recv"}
        for row in data["timeline"]["rows"]
    ] == [True] * RANKS
    assert report(ring[0], tmp_path / "again.html", "-j", 1)[0] == page


def test_a_report_of_many_rows_lists_a_sample(wide, tmp_path):
    _, data = report(wide, tmp_path / "report.html")
    assert (len(data["rows"]["id"]), data["rows"]["omitted"]) == (2001, 499)  # with the critical path's row
    assert [row["row"] for row in data["timeline"]["rows"]] == list(range(2001))
    assert data["profile"]["total"] == 2500 * 600 * 90


def test_a_report_of_many_rows_has_those_that_its_panels_point_to(tmp_path):
    _, data = report(
        byte_writer.write(page_samples.far_apart(4100, late=1235), tmp_path / "trace"), tmp_path / "r.html"
    )
    (finding,), pair = data["findings"]["findings"], data["matrix"]["pairs"]["size"][0]
    rows = [finding["worst"]["row"], finding["late_row"], finding["causes"][0]["row"], pair["receiver"]["row"]]
    assert [data["rows"]["id"][row] for row in rows] == ["4099", "1235", "1235", "77"]
    assert data["rows"]["omitted"] > 2000


def test_names_stay_text_in_a_report_however_many_and_long(tmp_path):
    hostile, trace = "</script><!--<img onerror=alert(1) src=x>", Builder()
    timeline = trace.location(hostile, hostile).call(0, 10**5, hostile)
    for i, name in enumerate([*samples.AWKWARD_NAMES, *(f"{i}" + "<é" * 500 for i in range(2000))]):
        timeline.call(10**5 + 100 * i, 10**5 + 100 * i + 100, name)
    page, data = report(byte_writer.write(trace, tmp_path / "trace"), tmp_path / "report.html")
    names = [samples.readable(function["name"]) for function in data["info"]["functions"]]
    assert "<img onerror" not in page
    assert (data["rows"]["name"], data["rows"]["processes"], names[0]) == ([hostile], [hostile], hostile)
    assert set(map(samples.readable, samples.AWKWARD_NAMES[:-1])) < set(names)
    assert re.fullmatch("1000(<é){20,}<?…", next(name for name in names if name.startswith("1000")))


def test_a_report_replaces_only_with_force_and_never_the_trace(anchor, tmp_path):
    (path := tmp_path / "report.html").write_text("mine")
    assert "--force" in run("report", anchor, "-o", path, status=1).errors[0]
    run("report", anchor, "-o", path, "--force", file_size=10_000, status=1)
    assert path.read_text() == "mine"
    for part in (anchor, anchor.with_suffix(".def")):
        assert "never replaced" in run("report", anchor, "-o", part, "--force", status=1).errors[0]
    run("report", anchor, status=2)
    assert run("report", anchor, "-o", path, "--force").warnings == ["calls never left: 1 (first: location 1)"]
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["report.html", "trace"]
