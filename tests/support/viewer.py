"""Starts `tracemill view`, and talks to that server alone."""

import http.client
import json
import re
import signal
import time
from urllib.parse import urlencode

from . import byte_writer, program
from .model import Trace

CHUNK = 256 * 1024


class Server:
    """As a context, it is stopped by Ctrl-C at the end, and must then exit with 0."""

    def __init__(self, trace, *arguments, **options):
        self.process = program.start("view", trace, "--port", 0, "--no-open", *arguments, bufsize=0, **options)
        line = self.process.stdout.readline().decode()
        address = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=([0-9a-f]{32})\n", line)
        assert address, program.finish(self.process, status=None)
        self.port, self.token = int(address[1]), address[2]
        self.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=program.HANG_SECONDS)

    def __enter__(self):
        try:
            self.info, self.rows = self.when_ready("info"), self.get("rows")
        except BaseException:
            self.stop(status=None)
            raise
        self.names = [function["name"] for function in self.info["functions"]]
        return self

    def __exit__(self, *exception):
        self.result = self.stop()

    def stop(self, number=signal.SIGINT, status=0):
        self.connection.close()
        self.process.send_signal(number)
        return program.finish(self.process, status)

    def request(self, target, method="GET", **headers):
        """The response, with its `body` read."""
        self.connection.request(method, target, headers=headers)
        response = self.connection.getresponse()
        response.body = response.read()
        return response

    def get(self, route, window=None, status=200, **query):
        query |= dict(zip(("from", "until"), window or (), strict=False)) | {"token": self.token}
        response = self.request(f"/api/{route}?{urlencode(query)}")
        assert response.status == status, response.body
        assert route in ("info", "rows") or len(response.body) < 1_000_000
        return json.loads(response.body)

    def when_done(self, route, *window, **query):
        deadline = time.monotonic() + program.HANG_SECONDS
        while (answer := self.get(route, *window, **query))["state"] == "loading" and time.monotonic() < deadline:
            time.sleep(0.005)
        return answer

    def when_ready(self, route, *window, **query):
        answer = self.when_done(route, *window, **query)
        assert answer["state"] == "ready", answer
        return answer

    def calls(self, row, window=None):
        """The (depth, start, end, name) of a row's calls, which must be few enough to be exact."""
        (shown,) = self.get("timeline", window, rows=row, expand=row, width=8192)["rows"]
        return [
            (depth, start, end, self.names[function])
            for depth, lane in enumerate(shown["lanes"], 1)
            for start, end, function in grouped(lane["spans"], 3)
        ]


def write_in_pieces(trace, folder, size):
    """An archive whose chunks hold only `size` bytes each, so that few events make many pieces."""
    byte_writer.write(trace, folder / "packed", chunk_size=size)
    anchor = byte_writer.write(Trace(trace.definitions), folder / "trace", chunk_size=CHUNK)
    for path in (folder / "packed" / "traces").glob("*.evt"):
        packed = path.read_bytes()
        with open(folder / "trace" / "traces" / path.name, "wb") as spread:
            for number, start in enumerate(range(0, len(packed), size)):
                spread.seek(number * CHUNK)
                spread.write(packed[start : start + size])
    return anchor


def grouped(flat, size):
    return list(zip(*[iter(flat)] * size, strict=True))


def pixels(lane):
    return [function for function, length in grouped(lane["runs"], 2) for _ in range(length)]


def eighths(row, width):
    """How busy each pixel is."""
    return (pixels({"runs": row["busy"]}) + [8] * width)[:width]


def edges(answer):
    """Where each pixel starts, and where the last ends."""
    length = answer["until"] - answer["from"]
    return [answer["from"] + x * length // answer["width"] for x in range(answer["width"] + 1)]
