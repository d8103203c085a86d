"""The table of matched messages."""

from collections import Counter

import pytest

from support import mpi
from support.databases import query
from support.expected_waits import Expected
from support.parallel_runs import RandomRun, Run, receive, send
from support.paths import snapshot
from support.program import run

COLUMNS = "sender receiver communicator tag bytes send_time receive_time late_sender late_receiver".split()


@pytest.fixture
def anchor(tmp_path):
    trace = Run(3)
    send(send(receive(trace.rank[0], 10, 90, 1, tag=4), 100, 150, 2, size=2**33), 160, 161, 1)
    send(trace.rank[1], 70, 80, 0, tag=4)
    receive(trace.rank[2], 130, 155, 0, size=2**33)
    return trace.save(tmp_path / "trace")


def test_rows(convert, anchor):
    output = convert(anchor, "--with-matches")
    assert output.table("matches").column_names == COLUMNS
    assert output.rows("matches") == [(1, 0, "world", 4, 8, 70, 90, 60, 0), (0, 2, "world", 0, 2**33, 100, 155, 0, 30)]


def test_sqlite(convert, anchor, tmp_path):
    run("convert", anchor, "-o", tmp_path / "out.db", "--with-matches")
    assert query(tmp_path / "out.db", "SELECT * FROM matches") == convert(anchor, "--with-matches").rows("matches")


def test_csv(convert, anchor):
    header, rows = convert(anchor, "--with-matches", to="csv").csv("matches")
    assert list(header) == COLUMNS
    assert rows[0] == ("1", "0", "world", "4", "8", "0.000000070", "0.000000090", "0.000000060", "0.000000000")


@pytest.mark.parametrize(
    ("flags", "senders"),
    [(["--processes", "rank 2"], [0]), (["--from", "80ns", "--until", "95ns"], [1]), (["--from", "1s"], [])],
)
def test_a_message_stays_if_either_end_is_selected(convert, anchor, flags, senders):
    assert convert(anchor, "--with-matches", *flags).column("matches", "sender") == senders


@pytest.mark.parametrize("seed", range(8))
def test_random_programs(convert, fresh, seed):
    trace = RandomRun(seed)
    expected, output = Expected(trace), convert(trace.save(fresh()), "--with-matches")
    assert Counter(output.rows("matches", "sender receiver tag bytes send_time receive_time")) == Counter(
        (sent.post.location, got.done.location, sent.channel[3], sent.size, sent.time, got.time)
        for sent, got in expected.messages
    )
    for state in ("late_sender", "late_receiver"):
        waits = [wait.end - wait.start for wait in expected.waits if wait.state == state]
        assert sum(output.column("matches", state)) == sum(waits)


def test_several_pages_and_any_threads(convert, fresh):
    trace, count = Run(2), 7000
    for tag in range(count):
        receive(trace.rank[0], 10 * tag, 10 * tag + 9, 1, tag=tag)
        send(trace.rank[1], 10 * tag + tag % 7, 10 * tag + 8, 0, tag=tag)
    anchor = trace.save(fresh())
    one, several = (convert(anchor, "--with-matches", "-j", threads) for threads in (1, 3))
    assert one.rows("matches", "tag late_sender") == [(tag, tag % 7) for tag in range(count)]
    assert snapshot(one.folder) == snapshot(several.folder)


def test_under_mpi(convert, anchor, place):
    mpi.mpirun(2, "convert", anchor, "--to", "parquet", "--with-matches", "-o", place)
    assert snapshot(place) == snapshot(convert(anchor, "--with-matches").folder)


def test_an_earlier_table_does_not_outlive_its_conversion(convert, anchor):
    folder = convert(anchor, "--with-matches").folder
    run("convert", anchor, "--to", "parquet", "-o", folder, "--force")
    assert not list(folder.glob("matches/*"))


@pytest.mark.parametrize("flags", ["--to tmill", "--to csv --layout threads"])
def test_other_outputs_refuse_it(anchor, place, flags):
    assert (
        "--with-matches"
        in run("convert", anchor, "-o", place / "out", "--with-matches", *flags.split(), status=2).stderr
    )
