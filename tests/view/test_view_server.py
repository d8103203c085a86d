"""The viewer's server: what it refuses, what it reads, and how it ends."""

import json
import os
import signal
import socket
import time

import pytest

from support import byte_writer, judge, long_traces, pairing, real_traces, samples
from support.builder import Builder
from support.model import Record
from support.paths import REPOSITORY
from support.program import HANG_SECONDS, finish, run
from support.same_calls import LANES, THREADS, write_otf1, write_otf2, write_pallas, write_tasks, write_tmill
from support.viewer import Server, pixels

ROUTES = "info rows timeline overview call search marks messages".split()
ROUTES += "launches counters profile matrix findings critical steps".split()
LONGEST = 2**62 - 1


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(byte_writer.write(samples.application(), tmp_path_factory.mktemp("view") / "trace")) as started:
        yield started
        assert started.get("info") == started.info  # it has gone on through everything


def test_the_page_is_built_in_and_needs_no_token(server):
    for path in (REPOSITORY / "src" / "view" / "page").iterdir():
        assert server.request(f"/{path.name}").body == path.read_bytes()
    page = server.request("/")
    assert (page.status, page.getheader("Content-Type")) == (200, "text/html; charset=utf-8")
    assert "default-src 'self'" in page.getheader("Content-Security-Policy")
    assert server.request("/main.js").getheader("Content-Type").startswith("text/javascript")


def test_it_listens_on_loopback_alone(server):
    with open("/proc/net/tcp") as table:
        listening = [line.split()[1] for line in table if line.split()[3] == "0A"]
    assert [place for place in listening if place.endswith(f":{server.port:04X}")] == [f"0100007F:{server.port:04X}"]


def test_all_trace_data_needs_the_token(server):
    token = server.token
    wrong = [
        "",
        "?token",
        "?token=",
        f"?token={token[:-1]}",
        f"?token={token}0",
        f"?token={'0' * 32}",
        f"?xtoken={token}",
    ]
    for target in (f"/api/{route}{query}" for route in [*ROUTES, "other"] for query in wrong):
        response = server.request(target)
        assert (response.status, list(json.loads(response.body))) == (403, ["error"])


def test_only_a_local_host_is_answered(server):
    for target in ("/", f"/api/info?token={server.token}"):
        for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "localhost:80@evil", ""):
            assert server.request(target, Host=host).status == 403
        for host in ("localhost", "LOCALHOST:9999", "127.0.0.1:1", "[::1]:8645"):
            assert server.request(target, Host=host).status == 200


def test_paths_cannot_leave_the_page(server):
    for target in (
        "/../CMakeLists.txt",
        "/page/../index.html",
        "/%2e%2e/index.html",
        "/index.html%00",
        "/api/../main.js",
    ):
        assert server.request(f"{target}?token={server.token}").status == 400
    for target in ("/server.c", "/etc/hostname", "//index.html", "/api/", "/api/info/"):
        assert server.request(f"{target}?token={server.token}").status == 404
    assert server.request(f"/api/info?token={server.token}", "POST").status == 405


ABSURD = {
    "timeline": "width=0 width=-1 width=8193 width=1e3 width=+5 width=%205 from=5&until=5 from=9&until=1 from=NaN "
    f"from=1.5 until={2**62} from=-{2**63} until={10**30} rows=2 rows=0-4294967295 rows=1-0 rows=0, rows=,0 rows=0- "
    "rows=-1 rows=0;1 expand=2 hide=3 width=5&width=6 colour=red =1 rows=0%00",
    "call": "row=0 time=5 row=2&time=5 row=0&time=5&depth=0 row=0&time=5&function=3 row=0&time=5&slack=-1",
    "search": "go=next text=a&function=0 text=a&go=sideways function=3 text=%00 path=0 path=99 path=1&text=a",
    "marks": "width=5 function=3 text=a&rows=2",
    "counters": "counters=2 switched=2",
    "matrix": "size=0 size=201 senders=2 receivers=0,1",
    "info": "width=5",
}


def test_absurd_parameters_are_refused(server):
    for route, queries in ABSURD.items():
        for query in queries.split():
            response = server.request(f"/api/{route}?{query}&token={server.token}")
            assert (query, response.status, list(json.loads(response.body))) == (query, 400, ["error"])


def ask_at_the_limits(server):
    origin = int(server.info["origin"])
    least, most = -LONGEST - origin, LONGEST - origin
    for window in [(least, most), (least, least + 1), (most - 1, most), None]:
        for route in ("timeline", "overview", "counters"):
            assert server.get(route, window, width=300)["width"] in (1, 300)
        for route in ("messages", "launches", "matrix", "findings", "critical", "steps"):
            server.when_ready(route, window)
        assert server.get("marks", window, text="a")["exact"]
        assert server.get("counters", window, switched=1, width=300)["width"] in (1, 300)
        assert server.get("profile", window)["exact"]
    for moment in (least, most) if server.names else ():
        assert server.get("call", row=0, time=moment, function=0, slack=LONGEST)["row"] == 0
        assert all(server.get("search", function=0, go=go, time=moment)["match"] for go in ("next", "previous"))


def test_the_widest_and_farthest_windows_are_answered(server):
    ask_at_the_limits(server)


@pytest.mark.parametrize("make", [samples.every_record, samples.extreme_values, Builder])
def test_odd_and_empty_traces_are_answered(make, tmp_path):
    anchor = byte_writer.write(make(), tmp_path / "trace")
    with Server(anchor) as server:
        ask_at_the_limits(server)
    run("report", anchor, "-o", tmp_path / "report.html")


def test_what_is_not_http_does_not_stop_it(server):
    for text in (b"\0\xff\r\n\r\n", b"GET\r\n\r\n", b"GET / HTTP/1.0\r\n\r\n", b"GET /" + b"a" * 300_000, b"GET / HT"):
        with socket.create_connection(("127.0.0.1", server.port), HANG_SECONDS) as connection:
            try:
                connection.sendall(text)
                connection.shutdown(socket.SHUT_WR)
                assert b" 200 " not in connection.recv(100)
            except ConnectionError:
                pass  # which is a refusal too
        assert server.get("info")["state"] == "ready"


def test_a_port_in_use_and_a_missing_trace_are_errors(server, anchor):
    assert f"port {server.port}" in run("view", anchor, "--no-open", "--port", server.port, status=1).errors[0]
    assert run("view", anchor.with_name("absent.otf2"), "--no-open", "--port", 0, status=1).stdout == b""
    run("view", anchor, "--no-open", "--port", 65536, status=2)


@pytest.mark.parametrize("write", [write_otf2, write_tmill, write_pallas, write_otf1, write_tasks])
def test_every_format_shows_its_calls_and_leaves_no_file(write, tmp_path, place):
    (tmp_path / "trace").mkdir()
    with Server(write(tmp_path / "trace"), env=os.environ | {"TMPDIR": str(place)}) as server:
        assert len(list(place.glob("*/*.tmill"))) == (write in (write_pallas, write_otf1))
        shown = [sorted(call[1:] for call in server.calls(row)) for row in range(server.info["rows"])]
        origin = server.info["start"] - 50_000
        expected = [
            sorted((origin + 1000 * start, origin + 1000 * end, name) for name, start, end in calls)
            for calls in (LANES if write is write_tasks else THREADS)
        ]
        assert sorted(shown) == sorted(expected)
        longest = max(range(len(shown)), key=lambda row: max(end for _, end, _ in shown[row]))
        (lane,) = server.get("timeline", rows=longest, width=1)["rows"][0]["lanes"]
        assert [server.names[function] for function in pixels(lane)] == ["main"]
        assert server.rows["process"] == sorted(server.rows["process"])
    assert f"ssh -L {server.port}:127.0.0.1:{server.port} " in server.result.text
    assert not list(place.iterdir())


def test_filters_apply(anchor):
    with Server(anchor, "--processes", "rank 1", "--exclude", "solve", "--from", "3us", "--until", "3.5us") as server:
        assert server.rows["processes"] == ["rank 1"]
        assert server.calls(0) == [(1, 3000, 3500, "main"), (2, 3101, 3201, "MPI_Sendrecv")]
        assert server.when_ready("findings")["error"] is None


@pytest.mark.parametrize("flags", [("--metrics", "power"), ("--from", "1ns")])
def test_a_trace_that_is_copied_keeps_its_warnings(flags, tmp_path):
    trace = Builder()
    timeline = trace.location().sample(0, trace.metric("power"), 1).leave(5, "stray").enter(10, "open")
    timeline.extend([(20, Record("enter", {"region": 99})), (15, Record("leave", {"region": 99}))])
    anchor = byte_writer.write(trace, tmp_path / "trace")
    expected = run("profile", anchor, *flags).warnings
    with Server(anchor, *flags) as server:
        assert (len(expected), server.info["warnings"]) == (4, expected)
    assert server.result.warnings == expected


def test_ids_and_times_beyond_javascript_stay_exact(tmp_path):
    trace = Builder()
    trace.location(id=2**64 - 2).call(2**61 + 1, 2**61 + 4, "late")
    with Server(byte_writer.write(trace, tmp_path)) as server:
        assert (server.rows["id"], server.info["origin"]) == ([str(2**64 - 2)], str(2**61 + 1))
        assert server.calls(0, (0, 9)) == [(1, 0, 3, "late")]


@pytest.mark.parametrize("depth", [100, 65_537])
def test_deep_stacks(depth, tmp_path):
    trace = Builder()
    timeline = trace.location().enter(0, "f")
    timeline.extend([(time, timeline.events[0][1]) for time in range(1, depth)])
    anchor = byte_writer.write(trace, tmp_path)
    if depth > 65_536:
        assert "more than 65536 calls open" in run("report", anchor, "-o", tmp_path / "out", status=1).errors[0]
        return
    with Server(anchor) as server:
        assert server.calls(0) == [(start + 1, start, 99, "f") for start in range(64)]
        assert [pixels(lane) for lane in server.get("timeline", expand=0, width=1)["rows"][0]["lanes"]] == [[0]] * 64
        assert [call["unfinished"] for call in server.get("call", row=0, time=98)["stack"]] == [True] * 99


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_it_loads_leaves_no_file(number, tmp_path, place):
    anchor, _ = long_traces.repeated(tmp_path / "trace", locations=3000, events=10_000)
    server = Server(anchor, "--from", "1us", "-j", 1, env=os.environ | {"TMPDIR": str(place)})
    while not (info := server.get("info"))["progress"]:
        time.sleep(0.002)
    assert (info["state"], len(list(place.iterdir()))) == ("loading", 1)
    server.get("timeline", status=503)
    server.stop(number, status=-number)
    assert not list(place.iterdir())


def test_damage_is_told_to_the_page_and_the_terminal(anchor):
    events = anchor.with_suffix("") / "1.evt"
    events.write_bytes(events.read_bytes()[:300])
    server = Server(anchor)
    info = server.when_done("info")
    assert (info["state"], "1.evt" in info["error"]) == ("failed", True)
    server.connection.close()
    assert "--salvage" in finish(server.process, status=1).errors[0]
    with Server(anchor, "--salvage") as server:
        assert "1.evt" in server.info["warnings"][0]
        assert len(server.calls(0)) == 7 > len(server.calls(1)) > 0


def test_a_trace_that_changes_under_it_is_an_error(tmp_path):
    anchor = byte_writer.write(samples.application(), tmp_path / "trace")
    byte_writer.write(samples.application(offset=0, steps=4), tmp_path / "other")
    with Server(anchor) as server:
        server.when_ready("findings")
        (tmp_path / "other" / "traces" / "1.evt").replace(tmp_path / "trace" / "traces" / "1.evt")
        assert "1.evt" in server.get("timeline", rows=1, status=500)["error"]
        assert len(server.calls(0)) == 7


@pytest.mark.parametrize("name", ["jacobi-xeonphi-tasks", "mpi-tags-casita"])
def test_real_traces_have_the_calls_that_libotf2_reads(name):
    anchor = real_traces.anchor(name)
    trace = judge.read(anchor, kinds=("enter", "leave"))
    with Server(anchor) as server:
        for row, id in enumerate(server.rows["id"]):
            calls = pairing.pair(trace.streams[int(id)].events) if int(id) in trace.streams else []
            strings, regions = trace.defined("string"), trace.defined("region")
            expected = [(call.depth, strings[regions[call.region]["name"]]["string"].decode()) for call in calls]
            window = (server.info["start"], server.info["end"] + 1)
            assert [(depth, name) for depth, _, _, name in server.calls(row, window)] == sorted(
                expected, key=lambda call: call[0]
            )
