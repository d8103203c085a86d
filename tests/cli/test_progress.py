"""Progress appears on a terminal, and only there."""

import os
import pty
import re
import select
import signal

from support import long_traces
from support.program import HANG_SECONDS, finish, start


def read_until(descriptor, pattern):
    shown = b""
    while not re.search(pattern, shown) and select.select([descriptor], [], [], HANG_SECONDS)[0]:
        shown += os.read(descriptor, 4096)
    return shown


def test_progress_needs_a_terminal(tmp_path):
    """The run with a pipe starts first, and lasts until the run with a terminal has shown its progress twice."""
    command = ["convert", long_traces.endless(tmp_path / "trace"), "--to", "parquet", "-j", 1, "-o"]
    ours, terminal = pty.openpty()
    processes = [
        start(*command, tmp_path / "piped"),
        start(*command, tmp_path / "watched", stderr=terminal, env=os.environ | {"TERM": "xterm"}),
    ]
    os.close(terminal)
    try:
        shown = read_until(ours, rb"(?s)\d%.*\d%")
    finally:
        for process in processes:
            process.send_signal(signal.SIGINT)
        piped, watched = (finish(process, status=None) for process in processes)
        os.close(ours)
    assert b"\r" in shown
    assert shown.count(b"%") >= 2
    assert not re.search(r"[%\r\x1b]", piped.stderr)
    assert piped.stdout == watched.stdout == b""
