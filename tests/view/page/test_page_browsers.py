"""The main things that people do with the page, in Chromium and in Firefox.

A browser is costly to start, so each has one test, and only one worker of a parallel run starts Firefox.
"""

import pytest

from support.page_samples import MARKUP, MS, WHOLE


def rows_in_sight(viewer):
    return viewer.texts("#labels > *")


def look_at_calls(viewer):
    assert viewer.hover(viewer.point(0, 90 * MS)).startswith(MARKUP)
    assert viewer.pixels(viewer.point(0, 60 * MS))[0] == (226, 96, 43, 255)
    assert viewer.click(viewer.point(0, 6 * MS)).texts("#call .entry .name") == ["main", "solve", "dot"]
    assert viewer.evaluate("() => document.images.length") == 0


def move_and_go_back(viewer):
    zoomed = viewer.wheel(viewer.point(1, 20 * MS), -240).window
    assert zoomed == pytest.approx((10 * MS, 60 * MS), abs=0.3 * MS)
    moved = viewer.drag(viewer.point(1, 50 * MS), viewer.point(1, 30 * MS)).window
    assert moved == pytest.approx((30 * MS, 80 * MS), abs=0.5 * MS)
    assert viewer.press("2").text("#functions")
    assert viewer.back().window == moved and not viewer.text("#functions")
    assert viewer.back().window == zoomed
    assert viewer.back().window == WHOLE and viewer.text("#window-length") == "100 ms"


def follow_the_finding(viewer):
    assert viewer.text(".fix").startswith("Fix this first work on rank 0 causes 100.0% of the waiting")
    assert "Causes: 100.0% work on rank 0" in viewer.text(".finding")
    assert viewer.click(".finding .worst").window == WHOLE
    assert rows_in_sight(viewer) == ["P#0 main late", "Show 128 rows between", "P#129 main waits"]
    assert viewer.hover(viewer.point(129, 50 * MS)).startswith("MPI_Barrier")
    assert viewer.hover(viewer.point(0, 50 * MS)).startswith("work")
    assert rows_in_sight(viewer.click(".label.gap"))[1] == "P#1 main"


def see_the_critical_path(viewer):
    def is_critical(row, time):
        x, band = viewer.point(row, time)[0], viewer.box(f"#calls-{row}")
        return viewer.pixels((x, band["bottom"] - 3))[0] == (10, 107, 45, 255)

    assert not is_critical(0, 50 * MS)
    viewer.press("c")
    assert [is_critical(row, time * MS) for row in (0, 1) for time in (50, 95)] == [True, False, False, True]
    viewer.press("c")


def find_the_heaviest_pair(viewer):
    assert viewer.press("4").texts("#matrix-pairs tr")[0] == "P#40 P#77 1 8.00 MiB"
    assert viewer.click("#matrix-pairs td").texts(".label.selected") == ["P#40 main sends", "P#77 main receives"]


def search_for_a_rank(viewer):
    assert viewer.search("Rank 12 ").text("#search-status") == "1 row"
    assert viewer.texts(".label.selected") == ["P#12 main match"]


@pytest.mark.parametrize("browser_fixture", ["viewer", "firefox"], ids=["chromium", "firefox"])
def test_the_main_paths(browser_fixture, request, run_address, far_address, far_report):
    viewer = request.getfixturevalue(browser_fixture)
    look_at_calls(viewer.open(run_address, WHOLE, theme="light"))
    move_and_go_back(viewer)
    for address in (far_address, far_report):
        follow_the_finding(viewer.open(address, WHOLE, theme="light"))
        see_the_critical_path(viewer)
        find_the_heaviest_pair(viewer)
        search_for_a_rank(viewer)
