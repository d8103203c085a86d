"""The page says what it covers, hides nothing in silence, and offers only what it can do."""

import pytest

from support import chrome_traces, needs, page_samples, program
from support.builder import Builder
from support.page_samples import MS, NEEDLE, WHOLE


@pytest.fixture(scope="module")
def crowded_address(serve, tmp_path_factory):
    return serve(page_samples.many_functions().write(tmp_path_factory.mktemp("crowded") / "trace"))


@pytest.fixture
def crowded(viewer, crowded_address):
    return lambda **fields: viewer.open(crowded_address, WHOLE, **fields)


@pytest.fixture
def far(viewer, far_address):
    return lambda **fields: viewer.open(far_address, WHOLE, **fields)


def test_estimated_enters_and_leaves_are_not_counted_as_events(viewer, serve):
    assert viewer.open(serve(needs.shared("cases", "samples"))).text("#trace-facts").endswith(" calls")


def test_a_short_match_is_marked_while_zoomed_out(run):
    viewer = run().search(" needle ")
    assert viewer.text("#search-status") == "1 call"

    def is_marked(time):
        return viewer.pixels((viewer.point(2, time)[0], viewer.box("#calls-2")["y"] + 1))[0] == (26, 33, 43, 255)

    assert [is_marked(time) for time in (NEEDLE[0], 30 * MS)] == [True, False]
    assert viewer.search("nothing").pixels(viewer.point(0, 60 * MS))[0][3] == 255


def test_the_banner_and_the_fading_follow_the_connection(run):
    viewer, held = run(panel="functions"), []
    viewer.page.route("**/api/*", lambda route: held.append(route))
    viewer.page.keyboard.press("w")
    viewer.page.get_by_text("The server is slow to answer").wait_for()
    assert viewer.evaluate("() => getComputedStyle(document.getElementById('functions')).opacity") == "0.35"
    for route in held:
        route.abort()
    viewer.page.get_by_text("The server does not answer").wait_for()
    viewer.page.unroute_all()
    viewer.page.locator("#problem").wait_for(state="hidden")
    assert "dot" not in viewer.settle().texts("#functions td:first-child")
    assert viewer.page.locator(".stale").count() == 0


def test_excluded_calls_keep_their_kind_and_the_filter_is_in_sight(viewer, serve, run_anchor):
    viewer.open(serve(run_anchor, "--exclude", "MPI_*"), WHOLE)
    assert viewer.text("#coverage") == 'This covers part of the trace: without the calls "MPI_*".'
    assert viewer.text("#scope") == "All that was read"
    assert viewer.hover(viewer.along("#overview", 0.5)).endswith("MPI 25.0%")
    assert viewer.texts("#legend .kind") == ["Application 86.1%", "MPI (excluded) 13.9%"]
    waiting, working = (viewer.pixels(viewer.point(0, time * MS))[0] for time in (60, 35))
    assert waiting == (226, 96, 43, 255)
    assert working[2] > working[0]


def test_the_efficiencies_name_their_window_and_damage_is_in_sight(viewer, tmp_path):
    trace = Builder()
    for rank in trace.ranks(range(3)):
        rank.call(0, 80 * MS, "MPI_Init").call(80 * MS, 90 * MS, "work").call(90 * MS, 100 * MS, "MPI_Finalize")
    anchor = trace.write(tmp_path / "trace")
    (anchor.parent / "traces" / "2.evt").unlink()
    program.run("report", anchor, "--salvage", "-o", report := tmp_path / "report.html")
    viewer.open(report.as_uri(), WHOLE)
    assert "--salvage" in viewer.text("#coverage")
    assert viewer.text(".measured") == "Efficiency between MPI_Init and MPI_Finalize (10.0 ms of 100 ms)"
    assert "what --salvage could not read is missing" in " ".join(viewer.texts(".cards > *")[:2])
    assert viewer.click(".measured .link").window == (80 * MS, 90 * MS)
    assert viewer.press("4").text("#matrix").startswith("No messages in what was read")


def test_a_selection_keeps_its_partners_and_their_numbers(viewer, serve, far_anchor):
    viewer.open(serve(far_anchor, "--processes", "P#77"), (0, 90 * MS), panel="matrix")
    assert viewer.texts("#matrix-pairs tr") == [
        "P#40 (not selected) P#77 1 8.00 MiB",
        "P#76 (not selected) P#77 1 8 B",
        "P#77 P#78 (not selected) 1 8 B",
    ]


def test_the_nearest_of_many_arrows_is_highlighted_and_leads_to_its_other_end(far):
    viewer = far(until=20 * MS, height=4, panel="")
    assert viewer.text("#arrow-count") == "134 messages"
    point = viewer.evaluate("() => document.getElementById('plot').getBoundingClientRect().toJSON()")
    x, y = point["x"] + point["width"] * 15.5 / 20, point["y"] + 4 * (61.5 + 0.5)
    faint = viewer.pixels((x, y), reach=2)
    assert "Message of 300 B" in viewer.hover((x, y)) and viewer.pixels((x, y), reach=2) != faint

    viewer = far(**{"from": 10 * MS, "until": 11 * MS})
    (x, upper), (_, lower) = viewer.point(1, 10.45 * MS), viewer.point(2, 10.45 * MS)
    assert [viewer.hover((x, (upper + lower) / 2 + off))[:16] for off in (-1, 1)] == [
        "Message of 100 B",
        "Message of 200 B",
    ]
    viewer = far(**{"from": 11.5 * MS, "until": 12.5 * MS})
    assert "to see the receive" in viewer.hover(viewer.point(3, 12 * MS))
    assert viewer.press("o").texts(".label.selected") == ["P#3 main sends", "P#120 main receives"]
    assert viewer.window == (18.5 * MS, 19.5 * MS)


def test_the_top_row_stays_while_the_height_changes_in_every_frame(far):
    viewer = far(top=60, height=40)
    viewer.evaluate("""async () => {
        for (const key of "[[[[]]]]") {
            dispatchEvent(new KeyboardEvent("keydown", {key, repeat: true}));
            await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        }
    }""")
    assert viewer.settle().fields["top"] == "60" and viewer.texts(".label .name")[0] == "P#60"


def test_a_report_offers_only_what_it_can_do_and_fits_a_phone(viewer, far_report):
    viewer.open(far_report, WHOLE, panel="matrix")
    offered = viewer.press("?").texts("#keys kbd")
    assert "C" in offered and not set("EMNPLO") & set(offered)
    box = viewer.press("Escape").box("#matrix-grid")
    assert "P#0 to P#1" in viewer.hover((box["x"] + 45, box["y"] + 19))
    assert viewer.evaluate("() => getComputedStyle(document.getElementById('matrix-grid')).cursor") != "pointer"
    size = viewer.page.viewport_size
    viewer.page.set_viewport_size({"width": 375, "height": 700})
    try:
        assert viewer.press("1").box(".finding .story")["width"] > 300 and viewer.box("#plot")["width"] > 230
        for font in ("Liberation Mono", ""):  # some machines have only a wide one
            viewer.evaluate("(font) => document.body.style.fontFamily = font", font)
            assert viewer.settle().evaluate("() => document.body.scrollWidth") <= 375
    finally:
        viewer.page.set_viewport_size(size)


def test_any_order_of_many_functions_starts_with_the_true_first(crowded):
    viewer = crowded(panel="functions").click("#functions th >> text=Calls")
    assert viewer.texts("#functions td:first-child")[:2] == ["idle", "often"]
    assert viewer.click("#functions .more").text("#functions .note").startswith("These are the first 500 of 6,009")


def test_the_flame_graph_leads_to_a_call_on_its_path(crowded):
    viewer = crowded(panel="flame").click(".frame >> text=read").click(".frame >> text=copy").click("#flame .link")
    assert viewer.texts("#call .entry") == ["read 10.0 ms", "copy 4.00 ms"]


def test_long_names_show_where_they_differ(crowded):
    legible = """() => [...document.querySelectorAll("#legend .split")].map((name) => [...name.children].map(
        (part) => part.textContent.slice(0, Math.floor(part.clientWidth / 9))).slice(1).join(" "))"""
    assert len(set(crowded(search="solver").evaluate(legible))) == 4


def test_a_counter_comes_into_sight_shows_its_samples_and_switches_to_its_other_form(crowded):
    viewer = crowded().click("#counter-menu summary").click("#counter-list >> text=energy")

    def at(track, time):
        return viewer.hover(viewer.point(None, time * MS, label=track))

    assert at("#track-1-0", 10).endswith("Rate 100 J/s Nearest sample 1,000,000 J Recorded at 0 ns")
    assert at("#track-1-0", 60).endswith("Rate 400 J/s Nearest sample 1,000,005 J Recorded at 50.000000 ms")
    viewer.click("#track-1-0 button")
    assert "Value 1.00M J" in at("#track-1-0", 60)
    viewer.click("#counter-menu summary").click("#counter-list >> text=heat")
    assert viewer.box("#track-41-1")["bottom"] <= viewer.box("#plot")["bottom"] + 1
    assert "Value 300 K" in at("#track-41-1", 30)
    viewer.click("#track-41-1 button")
    assert "Rate 100 K/s" in at("#track-41-1", 30)


def test_a_line_goes_from_a_launch_to_its_kernel(viewer, serve, tmp_path):
    events = [
        chrome_traces.call("step", 0, 100_000, cat="cpu_op"),
        chrome_traces.call("cudaLaunchKernel", 10_000, 5000, cat="cuda_runtime", args={"correlation": 7}),
        chrome_traces.call(
            "gemm", 50_000, 30_000, 0, 7, cat="kernel", args={"correlation": 7, "device": 0, "stream": 7}
        ),
    ]
    viewer.open(serve(chrome_traces.write(tmp_path / "trace.json", {"schemaVersion": 1, "traceEvents": events})), WHOLE)
    (x0, y0), (x1, y1) = viewer.point(0, 10 * MS), viewer.point(1, 50 * MS)
    middle = (x0 + x1) / 2, (y0 + y1) / 2
    assert viewer.text("#launch-count") == "1 launch"
    assert "is idle" in (idle := viewer.texts(".finding")[0]) and idle.startswith("70.0 ms")
    assert "Next: " in idle
    assert viewer.texts(".devices td")[1:] == ["30.0%", "0.0%", "0.0%", "70.0%"]
    assert viewer.hover(middle).startswith("Launch From") and "Started after 40.0 ms" in viewer.text("#tooltip")
    assert viewer.click(middle).texts(".label .role") == ["launches", "runs"]
