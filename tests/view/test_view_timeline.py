"""The viewer's answers about calls, beside ones worked out from the list of all calls."""

import random
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest

from support import byte_writer, pairing, samples
from support.builder import Builder
from support.model import Record
from support.program import run
from support.viewer import Server, edges, eighths, grouped, pixels, write_in_pieces

NAMES = ["MPI_Send", "MPI_Wait", "assemble", "fwrite", "solve", "update"]  # in order, so an id is also an index
KINDS = ["mpi", "mpi", "user", "io", "user", "user"]
ROWS = range(3)


class Calls:
    """One row's calls as columns, and the stretches in which each is innermost."""

    def __init__(self, events):
        self.last = max(time for time, _ in events)
        self.list = sorted(pairing.pair(events), key=lambda call: call.depth)
        self.unfinished = {call for call in self.list if call.end is None}
        children, self.paths, stretches = defaultdict(list), {None: ()}, []
        for call in self.list:
            call.end = self.last if call.end is None else call.end
            children[call.parent].append(call)
            self.paths[call] = (*self.paths[call.parent], call.region)
        for call in self.list:
            cuts = [call.start, *(time for child in children[call] for time in (child.start, child.end)), call.end]
            stretches += [(start, end, call.region) for start, end in grouped(cuts, 2) if start < end]
        self.stretches = np.array(sorted(stretches))
        self.columns = np.array([(call.start, call.end, call.region, call.depth) for call in self.list])

    def within(self, window):
        start, end = self.columns[:, 0], self.columns[:, 1]
        return [self.list[i] for i in np.flatnonzero((start < window[1]) & ((end > window[0]) | (start >= window[0])))]

    def lane(self, depth):
        return self.columns[self.columns[:, 3] == depth, :3] if depth else self.stretches


def times_by_pixel(spans, cuts):
    """For each function, its time in each pixel."""
    times = np.zeros((len(NAMES), len(cuts) - 1))
    for function in range(len(NAMES)):
        own = spans[spans[:, 2] == function]
        sums = np.cumsum(own[:, 1] - own[:, 0])
        if len(own):
            so_far = np.column_stack([sums - own[:, 1] + own[:, 0], sums]).ravel()
            times[function] = np.diff(np.interp(cuts, own[:, :2].ravel(), so_far))
    return times


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A tidy row and an untidy one, each of a dozen chunks, and a short one. Time runs backwards here and there."""
    rng, trace = random.Random(1), Builder()
    regions = [trace.region(name) for name in NAMES]
    rows = [samples.random_calls(rng, regions, *shape) for shape in [(12_000,), (12_000, 0.02), (40, 0, 5_000_000)]]
    rows[1] = [(time - 5000 * (i % 50 == 49 and time > 5000), record) for i, (time, record) in enumerate(rows[1])]
    for events in rows:
        trace.location().extend(events)
    anchor = write_in_pieces(trace, tmp_path_factory.mktemp("view"), 12_000)
    return anchor, [Calls(events) for events in rows]


@pytest.fixture(scope="module")
def truth(written):
    return written[1]


@pytest.fixture(scope="module", params=["otf2", "tmill"])
def server(request, written):
    path = written[0]
    if request.param == "tmill":
        run("convert", path, "-o", path := path.with_name("copy.tmill"))
    with Server(path, "-j", 2) as started:
        assert started.names == NAMES
        yield started


def windows(server, lengths, each=3):
    rng = random.Random(2)
    for length in lengths:
        for _ in range(each):
            start = rng.randrange(server.info["start"] - length // 3, server.info["end"] - length // 2)
            yield start, start + length


def test_info_counts_the_calls_and_their_time(server, truth):
    assert (server.info["start"], server.info["end"]) == (
        min(c.columns[:, 0].min() for c in truth),
        max(c.last for c in truth),
    )
    assert server.info["calls"] == sum(len(calls.list) for calls in truth)
    assert server.rows["depth"] == [calls.columns[:, 3].max() for calls in truth]
    whole = sum(times_by_pixel(calls.stretches, [0, 10**10])[:, 0] for calls in truth)
    assert [(f["kind"], f["time"]) for f in server.info["functions"]] == list(zip(KINDS, whole, strict=True))
    assert any("cut short" in warning for warning in server.info["warnings"])


def test_zoomed_in_every_call_is_exact(server, truth):
    tiles = pairwise(range(0, server.info["end"] + 30_000_000, 30_000_000))
    for window in [*tiles, *windows(server, [1, 500, 200_000])]:
        for row in ROWS:
            expected = [(c.depth, c.start, c.end, NAMES[c.region]) for c in truth[row].within(window)]
            assert server.calls(row, window) == expected
            (lane,) = server.get("timeline", window, rows=row, width=8192)["rows"][0]["lanes"]
            clipped = truth[row].stretches.copy()
            clipped[:, :2] = clipped[:, :2].clip(*window)
            shown = [list(span) for span in grouped(lane["spans"], 3) if span[0] < span[1]]
            assert shown == clipped[clipped[:, 0] < clipped[:, 1]].tolist()


@pytest.mark.parametrize("depth", [0, 1])
def test_each_pixel_shows_what_dominated_it(server, truth, depth):
    """Exactly where calls are read again; from summaries, up to the bins across a pixel's edges."""
    for length, width, exact in [(130e6, 20, 0), (130e6, 200, 0), (40e6, 50, 0), (130e6, 4000, 1), (3e6, 100, 1)]:
        for window in windows(server, [int(length)], 2):
            answer = server.get("timeline", window, rows="0-1", expand="0-1" if depth else "", width=width)
            for row in answer["rows"]:
                if "spans" in row["lanes"][0]:
                    continue
                shown, spans = np.array(pixels(row["lanes"][0])), truth[row["row"]].lane(depth)
                times = times_by_pixel(spans, edges(answer))
                best, own = times.max(axis=0), np.where(shown >= 0, times[shown, range(width)], 0)
                assert np.all(shown[best > 0] >= 0)
                if exact:
                    assert np.all(shown[best == 0] == -1)
                    assert np.sum(own != best) <= 1 + width // 32  # those that rare long calls may take
                assert own.sum() >= 0.8 * best.sum()
                nearby = np.pad(times, ((0, 0), (1, 1)), constant_values=1)
                assert all(nearby[function, x : x + 3].any() for x, function in enumerate(shown) if function >= 0)


def test_the_lanes_of_a_pixel_are_a_stack_that_exists(server, truth):
    for width in (30, 3000):
        (row,) = server.get("timeline", rows=0, expand=0, width=width)["rows"]
        assert len(row["lanes"]) == server.rows["depth"][0]
        stacks = {tuple(f for f in stack if f >= 0) for stack in zip(*map(pixels, row["lanes"]), strict=True)}
        assert len(stacks) > 10
        assert stacks <= set(truth[0].paths.values())


def test_the_overview_has_the_share_of_each_kind(server, truth):
    answer = server.get("overview", width=16)
    times = sum(times_by_pixel(calls.stretches, edges(answer)) for calls in truth) / np.diff(edges(answer))
    assert answer["kinds"].keys() == set(KINDS)
    for kind, shares in answer["kinds"].items():
        assert shares == pytest.approx(1000 * times[np.array(KINDS) == kind].sum(axis=0) / len(truth), abs=5)


def test_the_stack_at_a_point(server, truth):
    rng = random.Random(3)
    for _ in range(60):
        row, depth = rng.choice(ROWS), rng.choice([2, 1000])
        time = rng.choice([rng.choice(truth[row].list).start, rng.randrange(server.info["end"]), truth[row].last - 1])
        expected = [
            {"function": c.region, "depth": c.depth, "start": c.start, "end": c.end}
            | {"unfinished": c in truth[row].unfinished}
            for c in truth[row].within((time, time + 1))
            if c.end > time and c.depth <= depth
        ]
        assert server.get("call", row=row, time=time, depth=depth)["stack"] == expected


def test_the_function_table_and_flame_graph_of_a_window(server, truth):
    call = truth[0].list[3000]
    for window in [(0, 10**10), (call.start, call.end + 10**6), *windows(server, [100, 10**6, 4 * 10**7], 2)]:
        counts, inclusive, exclusive = Counter(), Counter(), Counter()
        for calls in truth[:2]:
            for call in calls.within(window):
                time, path = min(call.end, window[1]) - max(call.start, window[0]), calls.paths[call]
                counts[call.region] += 1
                inclusive[path] += time
                exclusive[path] += time
                exclusive[path[:-1]] -= time
        answer = server.get("profile", window, rows="0,1")
        assert (answer["exact"], answer["total"]) == (True, -exclusive.pop((), 0))
        assert {f["function"]: (f["calls"], f["inclusive"], f["exclusive"]) for f in answer["functions"]} == {
            function: (
                count,
                sum(time for path, time in inclusive.items() if path[-1] == function and function not in path[:-1]),
                sum(time for path, time in exclusive.items() if path[-1] == function),
            )
            for function, count in counts.items()
        }
        flame = [(len(path), path[-1], time, exclusive[path]) for path, time in sorted(inclusive.items()) if time]
        assert len(flame) <= 8000
        assert grouped(answer["flame"], 4) == flame


def test_search_goes_through_the_matches_in_order(server, truth):
    calls = [(c.start, row, c.depth, c.end) for row in ROWS for c in truth[row].list if c.region in (0, 1)]
    places = sorted({call[:3] for call in calls})
    for at in [0, len(places) - 1, *random.Random(4).sample(range(len(places)), 25)]:
        for go, step in (("next", 1), ("previous", -1)):
            answer = server.get(
                "search", text="mpi_", go=go, **dict(zip(("time", "row", "depth"), places[at], strict=True))
            )
            found = tuple(answer["match"][key] for key in ("start", "row", "depth", "end"))
            assert (answer["count"], found[:3]) == (len(calls), places[(at + step) % len(places)])
            assert found in calls
    for function in range(len(NAMES)):
        match = server.get("search", function=function, go="longest")["match"]
        longest = max(c.end - c.start for row in truth for c in row.list if c.region == function)
        assert (match["function"], match["end"] - match["start"]) == (function, longest)
    assert server.get("search", text="absent") == {"count": 0, "match": None}


def test_answers_do_not_depend_on_the_threads(written):
    def answers(threads):
        with Server(written[0], "-j", threads) as server:
            return [server.get(route) for route in ("overview", "profile")], server.get("timeline", width=99, expand=1)

    assert answers(1) == answers(3)


def test_a_rare_long_call_never_disappears(tmp_path):
    """It is a five-hundredth of the run, among calls of another function that fill every pixel."""
    trace = Builder()
    enter, leave = (Record(kind, {"region": trace.region("usual")}) for kind in ("enter", "leave"))
    timeline = trace.location().enter(0, "main")
    for start in range(0, 1_000_000, 100):
        if start == 612_300:
            timeline.call(start, start + 2000, "rare")
        elif not 612_300 < start < 614_300:
            timeline.extend([(start, enter), (start + 99, leave)])
    timeline.leave(1_000_000, "main")
    with Server(write_in_pieces(trace, tmp_path, 50_000)) as server:
        rare, usual, main = (server.names.index(name) for name in ("rare", "usual", "main"))
        for width in (1, 2, 7, 50, 251, 499, 700, 1000, 3000, 8192):
            for expand in ("", 0):
                answer = server.get("timeline", width=width, expand=expand)
                shown, cuts = pixels(answer["rows"][0]["lanes"][-1]), edges(answer)
                places = [x for x, function in enumerate(shown) if function == rare]
                assert cuts[places[0]] <= 613_300 <= cuts[places[-1] + 1]
                assert len(places) <= 2 + width // 500
                assert shown.count(usual) == width - len(places)
            hovered = server.get("call", row=0, time=cuts[places[0]], function=rare, slack=cuts[1])
            assert [(call["start"], call["end"]) for call in hovered["stack"]] == [(0, 1_000_000), (612_300, 614_300)]
        assert set(pixels(server.get("timeline", width=50, hide=rare)["rows"][0]["lanes"][0])) <= {usual, main}
        assert set(pixels(server.get("timeline", width=50, hide=usual)["rows"][0]["lanes"][0])) == {rare, main}
        hidden = server.get("timeline", (612_000, 615_000), hide=usual)["rows"][0]["lanes"][0]["spans"]
        assert grouped(hidden, 3) == [(612_000, 612_300, main), (612_300, 614_300, rare), (614_300, 615_000, main)]
        assert [call["function"] for call in server.get("call", row=0, time=50, hide=usual)["stack"]] == [main]


def test_a_pixel_says_how_much_of_it_is_idle(tmp_path):
    """Each quarter of the run is busier than the one before; from bins, from steps, and beside exact calls."""
    trace = Builder()
    enter, leave = (Record(kind, {"region": trace.region("kernel")}) for kind in ("enter", "leave"))
    timeline = trace.location()
    for start in range(0, 400_000, 200):
        timeline.extend([(start, enter), (start + [1, 50, 125, 200][start // 100_000], leave)])
    with Server(write_in_pieces(trace, tmp_path, 10_000)) as server:
        for width, expand in [(8, ""), (8, 0), (400, ""), (400, 0)]:
            (row,) = server.get("timeline", width=width, expand=expand)["rows"]
            assert pixels(row["lanes"][0]) == [0] * width
            assert eighths(row, width)[width // 8 :: width // 4] == [1, 2, 5, 8]
        (row,) = server.get("timeline", (100_000, 100_400), width=5)["rows"]
        assert (len(row["lanes"][0]["spans"]), eighths(row, 5)[0]) == (6, 5)
        assert server.get("timeline", (300_000, 400_000), width=50)["rows"][0]["busy"] == []


def test_a_tmill_of_several_blocks_is_entered_in_the_middle(tmp_path):
    trace = Builder()
    enter, leave = (Record(kind, {"region": trace.region("step")}) for kind in ("enter", "leave"))
    timeline = trace.location().enter(0, "main")
    timeline.extend(event for start in range(10, 600_010, 10) for event in ((start, enter), (start + 7, leave)))
    run("convert", byte_writer.write(trace, tmp_path / "trace"), "-o", tmp_path / "long.tmill")
    with Server(tmp_path / "long.tmill") as server:
        shown = [call for start in range(0, 630_000, 30_000) for call in server.calls(0, (start, start + 30_000))]
        assert set(shown) == {(1, 0, 600_007, "main")} | {(2, t, t + 7, "step") for t in range(10, 600_010, 10)}


def test_the_time_of_an_excluded_call_keeps_its_kind_in_the_bars(tmp_path):
    trace = Builder()
    thread = trace.location().enter(0, "main").call(100, 300, "MPI_Wait").call(300, 400, "helper").enter(500, "solve")
    thread.call(600, 700, "fwrite").leave(800, "solve").leave(1000, "main")
    anchor = byte_writer.write(trace, tmp_path / "trace")
    with Server(anchor, "--exclude-mpi", "--exclude=helper", "--exclude=fwrite") as viewer:
        assert viewer.calls(0) == [(1, 0, 1000, "main"), (2, 500, 800, "solve")]
        collapsed, expanded = (viewer.get("timeline", width=10, **query)["rows"][0] for query in ({}, {"expand": 0}))
    assert collapsed["excluded"] == {"mpi": [1, 2, 0], "io": [6, 1, 0]}
    assert expanded["excluded"] == {"mpi": [1, 2, 0], "io": [6, 1, 1]}
