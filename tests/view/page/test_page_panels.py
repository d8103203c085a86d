"""The panels under the viewer's timeline."""

import pytest

from support.page_samples import MS
from support.parallel_runs import Run, receive, send


def test_a_finding_leads_to_its_worst_wait(run):
    viewer = run()
    finding = viewer.texts(".finding")[0]
    assert finding.startswith("40.0 ms") and "MPI_Recv" in finding and "2 waits · worst 30.0 ms on rank 0" in finding
    assert viewer.click(".finding").window == (25 * MS, 85 * MS)
    assert viewer.text("#call").startswith("MPI_Recv rank 0 · main Duration 32.0 ms Start 40.000000 ms")
    assert viewer.text(".finding .share") == "30.0 ms" and "1 wait in this window" in viewer.text(".finding")


def test_a_finding_outside_any_call_leads_there_too(viewer, serve, run_anchor):
    viewer.open(serve(run_anchor, "--exclude", "MPI_*", "--exclude", "main"), (MS, 100 * MS))
    assert viewer.click(".finding").window == (25 * MS, 85 * MS)


def test_a_larger_loss_than_waiting_comes_before_the_findings(viewer, serve, tmp_path):
    trace = Run(2)
    receive(trace.rank[0].call(0, 9900, "MPI_Init"), 9900, 10000, 1)
    send(trace.rank[1].call(0, 9900, "MPI_Init").call(9900, 9920, "assemble"), 9920, 10000, 0)
    viewer.open(serve(trace.save(tmp_path)))
    assert viewer.texts(".fix") == [
        "Starting and ending MPI takes 99% of the run. Of the rest, 10% is waiting.",
        "The largest loss is not waiting but the transfer of data: 80% of the time after MPI_Init.",
        "Fix this first assemble on rank 1 causes 100.0% of the waiting, 20 ns",
    ]


def test_the_function_table_follows_the_window_sorts_and_jumps(run):
    viewer = run(panel="functions")
    assert "solve 19.7% 65.0 ms 69.0 ms 4 17.3 ms" in viewer.texts("#functions tr")
    assert viewer.click("#functions th >> text=Calls").texts("#functions td:first-child")[0] == "tick"
    viewer.click("#functions td >> text=dot")
    assert viewer.window == (2 * MS, 10 * MS)
    assert viewer.text("#call .title") == "dot"
    assert sorted(viewer.texts("#functions td:first-child")) == ["dot", "main", "solve", "tick"]


def test_the_flame_graph_widens_a_frame_and_jumps(run):
    viewer = run().press("3")

    def share(name):
        return viewer.box(f".frame >> text={name}")["width"] / viewer.box(".frames")["width"]

    assert round(share("solve") * 330) == 69
    assert viewer.hover(viewer.along(".frame >> text=solve", 0.5)).startswith("solve Inclusive 69.0 ms")
    assert viewer.click(".frame >> text=solve").texts(".frame")[1:] == ["main", "solve", "dot"]
    assert round(share("dot") * 69) == 4
    assert "Duration 24.0 ms" in viewer.click("#flame .link").text("#call")
    assert "tick" in viewer.click(".frame >> text=All rows").texts(".frame")


def test_the_matrix_counts_the_messages_of_the_window(run):
    viewer = run(panel="matrix")
    assert viewer.texts("#matrix-pairs tr") == ["rank 1 rank 0 2 4.00 KiB"]
    cell = viewer.along("#matrix-grid", 0.3)
    assert viewer.hover(cell) == "2 messages, 4.00 KiB From rank 1 To rank 0"
    assert viewer.click("#by-messages").text("#matrix-most") == "2"
    assert viewer.press("w", "w", "a").texts("#matrix-pairs tr") == ["rank 1 rank 0 1 2.00 KiB"]
    assert viewer.press("w").text("#matrix") == "No messages in this window"


def test_the_panels_can_be_resized_and_closed(run):
    viewer = run()
    height = viewer.box("#plot")["height"]
    x, y = viewer.along("#splitter", 0.5)
    assert 45 < height - viewer.drag((x, y), (x, y - 50)).box("#plot")["height"] < 55
    assert viewer.drag(viewer.along("#splitter", 0.5), (x, y)).box("#plot")["height"] == pytest.approx(height, abs=2)
    assert viewer.click("#findings-tab").box("#plot")["height"] > height + 150
