"""The targets for the viewer. It talks only to the server that it starts."""

import http.client
import json
import math
import random
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from bench.context import THREADS, Bench
from bench.measure import OUTPUT, BenchError, Timing, seconds_of
from bench.report import Row, memory_row, speed_row

MOST_MS = 50
MOST_BYTES = 1_000_000
MOST_MIB = 512
MOST_REPORT_BYTES = 5_000_000

# A large screen.
WIDTH = 1920
ROWS = 60
EXPANDED = 4
TRACKS = 8

JUMPS = 60
PANS = 2


@dataclass
class Client:
    pid: int
    connection: http.client.HTTPConnection
    token: str

    def get(self, route: str, **query: object) -> bytes:
        self.connection.request("GET", f"/api/{route}?{urlencode(query)}&{self.token}")
        response = self.connection.getresponse()
        body = response.read()
        if response.status != http.HTTPStatus.OK:
            raise BenchError(f"{route} {query}: {body!r}")
        return body

    def when_ready(self, route: str) -> Any:
        while (answer := json.loads(self.get(route)))["state"] == "loading":
            time.sleep(0.02)
        if answer["error"]:
            raise BenchError(answer["error"])
        return answer

    def first_picture(self) -> Any:
        """Asks for what the page needs to draw the whole trace, and returns the info."""
        info = self.when_ready("info")
        self.get("rows")
        self.get("overview", width=WIDTH)
        self.get("timeline", width=WIDTH, rows=f"0-{min(ROWS, info['rows']) - 1}")
        return info

    def peak_mib(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


@contextmanager
def serving(bench: Bench, trace: Path, threads: int) -> Iterator[Client]:
    command = bench.tracemill("view", trace, threads, "--port", "0", "--no-open")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline().strip() if server.stdout else "")
            if not address.port:
                raise BenchError(f"{trace}: the viewer did not start")
            with closing(http.client.HTTPConnection("127.0.0.1", address.port)) as connection:
                yield Client(server.pid, connection, address.query)
        finally:
            server.terminate()


def time_to_picture(bench: Bench, trace: Path, threads: int) -> float:
    start = time.perf_counter()
    with serving(bench, trace, threads) as client:
        client.first_picture()
        return time.perf_counter() - start


def tour(info: Any) -> Iterator[tuple[str, str, dict[str, object]]]:
    """Jumps to zoom levels from the whole trace down to 10 µs, with a few pans at each: the label, route and query."""
    chance = random.Random(1)
    whole = info["end"] - info["start"]
    for jump in range(JUMPS):
        length = round(whole * (10_000 / whole) ** (jump * 37 % JUMPS / (JUMPS - 1)))
        start = info["start"] + chance.randint(0, whole - length)
        top = chance.randint(0, max(info["rows"] - ROWS, 0))
        rows = f"{top}-{min(top + ROWS, info['rows']) - 1}"
        for pan in range(1 + PANS):
            window: dict[str, object] = {"from": start + pan * length // 3, "until": start + pan * length // 3 + length}
            expand = f"{top}-{top + EXPANDED - 1}" if jump % 2 else ""
            yield "pan or zoom", "timeline", window | {"width": WIDTH, "rows": rows, "expand": expand}
            yield "arrows", "messages", window | {"rows": rows}
            yield "counter tracks", "counters", window | {"width": WIDTH, "rows": f"{top}-{top + TRACKS - 1}"}
        middle = start + length // 2
        yield "hover", "call", {"row": top, "time": middle}
        yield "function table and flame graph", "profile", window
        yield "matrix", "matrix", window
        yield "findings", "findings", window
        go = ("next", "previous", "longest")[jump % 3]
        yield "search", "search", {"text": ("MPI_Recv", "kernel")[jump % 2], "go": go, "time": middle}


def request_rows(client: Client, info: Any) -> Iterator[Row]:
    seconds: dict[str, list[float]] = {}
    largest: dict[str, int] = {}
    for label, route, query in tour(info):
        start = time.perf_counter()
        size = len(client.get(route, **query))
        seconds.setdefault(label, []).append(time.perf_counter() - start)
        largest[label] = max(largest.get(label, 0), size)
    for label, times in seconds.items():
        times.sort()
        median, high, worst = (1000 * times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.95, 1))
        yield Row(
            f"{label}, 95th percentile of {len(times)} requests",
            f"median {median:.1f} ms, worst {worst:.1f} ms, largest {largest[label] / 1e6:.2f} MB",
            f"{high:.1f} ms",
            f"under {MOST_MS} ms and 1 MB",
            high < MOST_MS and largest[label] < MOST_BYTES,
        )


def targets(name: str, bench: Bench) -> Iterator[Row]:
    """The first picture beside otf2-read, then a tour of requests, peak memory, and the report's size."""
    trace = bench.traces.synthetic(name)
    for threads, label in THREADS.items():
        rounds = [
            (seconds_of(bench.otf2_read(trace, threads)), time_to_picture(bench, trace, threads))
            for _ in range(1 + bench.meter.runs)
        ]
        read, ours = map(Timing, zip(*rounds[1:], strict=True))
        yield speed_row(f"first picture, {label}, over `otf2-read`", ours, read, least=1)
    with serving(bench, trace, 2) as client:
        info = client.first_picture()
        client.when_ready("findings")
        yield from request_rows(client, info)
        yield memory_row("the server after those, 2 threads", client.peak_mib(), MOST_MIB)
    (report,) = bench.meter.race(bench.tracemill("report", trace, 2, "-o", OUTPUT))
    size = report.bytes_written
    yield Row("`report`", f"{report.seconds:.1f} s", f"{size / 1e6:.2f} MB", "under 5 MB", size < MOST_REPORT_BYTES)


SECTIONS = {name: partial(targets, name) for name in ("long", "wide")}
