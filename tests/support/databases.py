"""Reads SQLite files, nvprof profiles among them."""

import sqlite3
import struct
from contextlib import closing
from typing import NamedTuple


def query(path, sql, *parameters):
    assert path.exists()
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, parameters).fetchall()


class Range(NamedTuple):
    name: str
    group: str
    thread: int
    start: int
    end_thread: int
    end: int
    rank: int = 0
    colour: int | None = None


def ranges(path):
    """A profile's ranges, by id."""
    rows = query(
        path,
        """SELECT n.value, d.value, a.objectId, a.timestamp, b.objectId, b.timestamp, c.color, a.id
        FROM CUPTI_ACTIVITY_KIND_MARKER a
        JOIN CUPTI_ACTIVITY_KIND_MARKER b ON b._id_ = a._id_ + 1 AND b.id = a.id AND b.flags = 4
        JOIN StringTable n ON n._id_ = a.name JOIN StringTable d ON d._id_ = a.domain
        LEFT JOIN CUPTI_ACTIVITY_KIND_MARKER_DATA c ON c.id = a.id
        WHERE a.flags = 2 ORDER BY a._id_""",
    )
    assert query(path, "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_MARKER") == [(2 * len(rows),)]
    assert [row[-1] for row in rows] == list(range(1, len(rows) + 1))
    found = []
    for name, group, first, start, last, end, colour, _ in rows:
        (rank, thread), (end_rank, end_thread) = struct.unpack("<Iq", first), struct.unpack("<Iq", last)
        assert rank == end_rank
        found.append(Range(name, group, thread, start, end_thread, end, rank, colour))
    return found


def object_names(path):
    """(kind, rank, thread, name) for each process or thread that a profile names."""
    sql = "SELECT objectKind, objectId, value FROM CUPTI_ACTIVITY_KIND_NAME n JOIN StringTable s ON s._id_ = name"
    return [(kind, *struct.unpack("<Iq", id), name) for kind, id, name in query(path, f"{sql} ORDER BY n._id_")]
