"""Counts how often any process opens the files of a folder."""

import ctypes
import os
import struct
from collections import Counter
from contextlib import contextmanager

_OPEN, _CLOSE = 0x20, 0x18
_EVENT = struct.Struct("iIII")


@contextmanager
def counting(folder):
    """Yields a Counter by file name, which is filled at the end.

    inotify merges equal events in a row, so closes are watched too. Opens that overlap may still count as one.
    """
    libc, opens = ctypes.CDLL(None), Counter()
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb") as events:
        assert libc.inotify_add_watch(events.fileno(), os.fsencode(folder), _OPEN | _CLOSE) >= 0
        yield opens
        data, position = events.read() or b"", 0
    while position < len(data):
        _, mask, _, length = _EVENT.unpack_from(data, position)
        position += _EVENT.size + length
        if mask & _OPEN:
            opens[data[position - length : position].rstrip(b"\0").decode()] += 1
