"""The viewer's page when there is no timeline to show, and as a report on disk."""

from support import program
from support.builder import Builder
from support.page_samples import MARKUP, MS, WHOLE


def test_the_report_works_from_disk(viewer, run_anchor, tmp_path):
    report = tmp_path / "report.html"
    program.run("report", run_anchor, "-o", report)
    requests = []
    viewer.page.route("http*://**", lambda route: (requests.append(route.request.url), route.abort()))
    viewer.open(report.as_uri(), WHOLE)
    assert viewer.hover(viewer.point(0, 90 * MS)).startswith(MARKUP)
    assert viewer.hover(viewer.along("#overview", 0.5)).endswith("MPI 25.0%")
    assert viewer.click(".finding").window == (25 * MS, 85 * MS)
    assert viewer.hover(viewer.point(0, 50 * MS)).startswith("MPI_Recv")
    assert "solve 19.7% 65.0 ms 69.0 ms 4 17.3 ms" in viewer.press("2").texts("#functions tr")
    assert MARKUP in viewer.press("3").texts(".frame")
    assert viewer.press("4").texts("#matrix-pairs tr") == ["rank 1 rank 0 2 4.00 KiB"]
    assert viewer.page.locator("img").count() == 0
    assert viewer.page.title().endswith("Tracemill")
    assert not requests and not viewer.text("#problem")


def test_progress_shows_until_the_trace_is_read(viewer, run_address):
    loading = {"state": "loading", "progress": 0.42, "name": "big.otf2"}
    viewer.page.route("**/api/info?*", lambda route: route.fulfill(json=loading))
    viewer.page.goto(f"{run_address}&loading")
    viewer.page.get_by_text("42%").wait_for()
    assert viewer.text("#notice") == "Reading big.otf2 42%"
    viewer.page.unroute_all(behavior="wait")
    assert viewer.settle().text("#trace-facts").startswith("100 ms · 4 locations")


def test_a_trace_that_cannot_be_read_gives_the_reason(viewer, run_address):
    failed = {"state": "failed", "error": f"0.evt: byte 7: {MARKUP}"}
    viewer.page.route("**/api/info?*", lambda route: route.fulfill(json=failed))
    assert viewer.open(f"{run_address}&failed").text("#notice") == f"The trace cannot be shown {failed['error']}"


def test_an_address_without_the_token_says_what_to_do(viewer, run_address):
    assert "with its token" in viewer.open(run_address.partition("?")[0]).text("#notice")


def test_a_trace_without_calls_says_so(viewer, serve, tmp_path):
    trace = Builder()
    trace.location()
    assert "has 0 events, but no calls" in viewer.open(serve(trace.write(tmp_path / "trace"))).text("#notice")


def test_a_lost_connection_is_reported_and_can_be_retried(run):
    viewer = run(panel="functions")
    viewer.page.route("**/api/*", lambda route: route.abort())
    assert "The server does not answer" in viewer.press("w").text("#problem")
    assert "dot" in viewer.texts("#functions td:first-child")
    viewer.page.unroute_all()
    assert not viewer.click("#retry").text("#problem")
    assert "dot" not in viewer.texts("#functions td:first-child")
