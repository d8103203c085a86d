"""Moving through a trace in the viewer: the wheel, drags, keys, undo and the address."""

import pytest

from support.page_samples import MS, NEEDLE, WHOLE


def near(start, end):
    """A window in milliseconds, to within two pixels of the whole run."""
    return pytest.approx((start * MS, end * MS), abs=0.3 * MS)


def test_zooming_finds_one_short_call_among_thousands(run):
    viewer = run()
    middle = sum(NEEDLE) // 2
    for _ in range(3):
        viewer.wheel(viewer.point(2, middle), -1100)
    start, end = viewer.window
    assert start < NEEDLE[0] < NEEDLE[1] < end < start + 10_000
    times = "Duration 750 ns Start 50.004100 ms End 50.004850 ms"
    assert viewer.hover(viewer.point(2, middle)) == f"needle rank 2 · main {times}"
    assert times in viewer.click(viewer.point(2, middle)).text("#call")


def test_the_wheel_zooms_at_the_pointer_and_pans_sideways(run):
    viewer = run()
    point = viewer.point(1, 20 * MS)
    assert viewer.wheel(point, -240).window == near(10, 60)
    assert viewer.text("#window-length") == "50.0 ms"
    assert viewer.wheel(point, 0, right=viewer.box("#plot")["width"] / 5).window == near(20, 70)
    assert viewer.wheel(point, 2000).window == WHOLE


def test_a_drag_pans_and_is_one_step_to_undo(run):
    viewer = run(until=50 * MS)
    assert viewer.drag(viewer.point(1, 40 * MS), viewer.point(1, 10 * MS)).window == near(30, 80)
    assert "call" not in viewer.fields
    assert viewer.click("#undo").window == (0, 50 * MS)
    assert viewer.click("#redo").window == near(30, 80)
    assert viewer.page.is_disabled("#redo")


def test_a_drag_on_the_axis_zooms(run):
    viewer = run()
    assert viewer.drag(viewer.along("#axis", 0.7), viewer.along("#axis", 0.3)).window == near(30, 70)


def test_the_overview_chooses_moves_and_resizes_the_window(run):
    viewer = run()
    strip = {at: viewer.along("#overview", at / 100) for at in range(0, 100, 10)}
    assert viewer.hover(strip[50]).endswith("MPI 25.0%")
    assert viewer.drag(strip[10], strip[30]).window == near(10, 30)
    assert viewer.drag(strip[20], strip[50]).window == near(40, 60)
    assert viewer.drag(strip[60], strip[80]).window == near(40, 80)
    assert viewer.click(strip[30]).window == near(10, 50)


def test_keys_zoom_pan_and_undo(run):
    viewer = run(**{"from": 20 * MS, "until": 80 * MS})
    assert viewer.press("w").window == (30 * MS, 70 * MS)
    assert viewer.press("d", "ArrowRight", "a").window == (38 * MS, 78 * MS)
    assert viewer.press("s").window == (28 * MS, 88 * MS)
    assert viewer.press("0").window == WHOLE
    assert viewer.press("z", "Control+z").window == (38 * MS, 78 * MS)
    assert viewer.press("y").window == (28 * MS, 88 * MS)
    assert "Zoom to a box" in viewer.press("?").text("#help")


def test_the_address_restores_the_view(run):
    viewer = run()
    viewer.click("#calls-0").click("#legend >> text=tick").search("sol").press("Enter")
    viewer.click("#flame-tab").click("#theme")

    def seen():
        return viewer.fields, viewer.text("#app"), viewer.page.locator("#plot").evaluate("plot => plot.toDataURL()")

    before = seen()
    assert {"expand", "hide", "search", "call", "panel", "theme"} <= before[0].keys()
    viewer.page.reload()
    viewer.settle()
    assert seen() == before


def test_nonsense_in_the_address_gives_the_whole_run(run):
    nonsense = {"from": "x", "until": "-1e999", "top": "NaN", "height": "-3", "call": "99,1,1,0,5", "panel": "toString"}
    viewer = run(expand="7-99999999999", hide="a,-", **nonsense)
    assert viewer.window == WHOLE
    assert not viewer.text("#problem") and not viewer.text("#details")
    assert viewer.text("#window-length") == "100 ms"
