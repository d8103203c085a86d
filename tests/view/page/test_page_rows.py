"""What the viewer's timeline shows: calls, stacks, search, the legend, arrows and counters."""

import colorsys

from support.page_samples import MARKUP, MS, WHOLE, mostly_idle, sensors


def hue(pixel):
    return 360 * colorsys.rgb_to_hls(*(value / 255 for value in pixel[:3]))[0]


def test_a_click_shows_the_stack_and_attributes(run):
    viewer = run()
    assert viewer.click(viewer.point(0, 6 * MS)).texts("#call .entry") == [
        "main 100 ms",
        "solve 8.00 ms",
        "dot 4.00 ms",
    ]
    assert "Source solver.c:42" in viewer.click("#call .entry >> text=solve").text("#call")
    assert viewer.texts("#call dl")[1] == "cells 4096"
    assert viewer.window == (0, 16 * MS)
    assert not viewer.press("Escape").text("#details")


def test_a_double_click_zooms_to_the_call(run):
    viewer = run()
    assert viewer.click(viewer.point(0, 50 * MS), count=2).window == (24 * MS, 88 * MS)
    assert "sender=1" in viewer.text("#call .event")


def test_a_row_expands_to_its_call_stack(run):
    viewer = run().click("#calls-0")
    assert [viewer.hover(viewer.point(0, 6 * MS, depth)).split()[0] for depth in (1, 2, 3)] == ["main", "solve", "dot"]
    assert viewer.hover(viewer.point(0, 30 * MS, 2)) == ""
    assert "expand" not in viewer.press("e").fields
    assert viewer.press("e").fields["expand"] == "0-3"


def test_a_process_folds_and_opens_for_a_match(run):
    viewer = run()
    assert viewer.texts(".label .name") == ["rank 0", "rank 1", "rank 2", "main", MARKUP]
    assert viewer.click("#heading-2").texts(".label .name") == ["rank 0", "rank 1", "rank 2"]
    assert viewer.search("help").press("Enter").text(".label.selected") == MARKUP


def test_search_steps_through_the_matches_and_finds_the_longest(run):
    viewer = run().press("/")
    viewer.page.keyboard.type("SOLV")
    assert viewer.settle().text("#search-status") == "4 calls"
    assert viewer.texts("#legend .entry:not(.kind) .name") == ["solve"]
    # A single pixel may lie on a letter of the call's name, depending on the font.
    around = [viewer.pixels(viewer.point(row, 15 * MS), 3) for row in (0, 1)]
    assert [min(pixel[3] for pixel in pixels) > 128 for pixels in around] == [False, True]

    def start():
        return viewer.texts("#call dd")[1]

    assert [viewer.press("Enter") and start() for _ in range(3)] == ["1.000000 ms", "2.000000 ms", "22.000000 ms"]
    assert viewer.press("Shift+Enter") and start() == "2.000000 ms"
    assert "Duration 24.0 ms Start 22.000000 ms" in viewer.click("#longest").text("#call")
    assert viewer.search("nothing").text("#search-status") == "No match"


def test_the_legend_hides_a_function_or_a_kind(run):
    viewer = run()
    assert viewer.click("#legend >> text=dot").hover(viewer.point(0, 6 * MS)).startswith("solve")
    assert viewer.click("#legend .kind >> text=MPI").hover(viewer.point(0, 50 * MS)).startswith("main")
    assert viewer.click("#show-all").hover(viewer.point(0, 50 * MS)).startswith("MPI_Recv")


def test_mpi_has_a_hue_of_its_own_in_both_themes(run):
    viewer = run(arrows="off")

    def colours():
        return [
            viewer.pixels(viewer.point(*at))[0] for at in [(0, 60 * MS), (1, 70.5 * MS), (1, 40 * MS), (3, 50 * MS)]
        ]

    light = receive, send, solve, other = colours()
    assert len(set(light)) == 4
    assert all(15 < hue(colour) < 21 for colour in (receive, send))
    assert all(170 < hue(colour) < 260 for colour in (solve, other))
    background = "body => getComputedStyle(body).backgroundColor"
    assert viewer.page.locator("body").evaluate(background) == "rgb(255, 255, 255)"
    assert viewer.press("t").page.locator("body").evaluate(background) == "rgb(20, 24, 31)"
    assert colours() == light


def test_a_bar_is_as_tall_as_its_row_is_busy(viewer, serve, tmp_path):
    viewer.open(serve(mostly_idle().write(tmp_path / "trace")), WHOLE, height=38)
    for row, time, height in [(0, 25 * MS, 8), (0, 75 * MS, 32), (1, 75 * MS, 32)]:
        column = viewer.pixels(viewer.point(row, time + MS), reach=17)[17::35]
        assert [alpha > 0 for *_, alpha in column].count(True) == height


def test_a_message_is_an_arrow_with_details(run):
    viewer = run(**{"from": 60 * MS, "until": 80 * MS})
    (x0, y0), (x1, y1) = viewer.point(1, 70 * MS), viewer.point(0, 72 * MS)
    middle = (x0 + x1) / 2, (y0 + y1) / 2
    assert viewer.text("#arrow-count") == "1 message"
    details = "Message of 2.00 KiB From rank 1 · main To rank 0 · main Sent 70.00 ms Took 2.00 ms"
    assert viewer.hover(middle).startswith(f"{details} Click or press O")
    with_arrow = viewer.pixels(middle, reach=2)
    assert viewer.click("#arrows").pixels(middle, reach=2) != with_arrow
    assert "Message" not in viewer.hover(middle)


def test_a_counter_gets_a_track(run):
    viewer = run().click("#counter-menu summary").click("#counter-list >> text=power").press("Escape")
    assert viewer.texts(".label.track .name") == ["power"]
    early, late = (viewer.point(0, time * MS, label="#track-0-0") for time in (15, 51))
    assert "Value 100 W" in viewer.hover(early)
    assert "Value 120 W" in viewer.hover(late)
    assert viewer.pixels((late[0], late[1] + 15))[0][3] > viewer.pixels((late[0], late[1] - 15))[0][3]


def test_markup_in_names_stays_text(run):
    viewer = run(panel="functions")
    assert viewer.hover(viewer.point(0, 90 * MS)).startswith(MARKUP)
    assert viewer.click(viewer.point(0, 90 * MS)).text("#call .title") == MARKUP
    for part in ("#legend", "#functions", "#labels", "#call dl"):
        assert MARKUP in viewer.text(part)
    assert MARKUP in viewer.click("#flame-tab").texts(".frame")
    assert viewer.page.locator("img").count() == 0
    assert viewer.page.title().endswith("Tracemill")


def test_another_trace_has_the_same_colours_and_keeps_its_clutter_back(run, serve, tmp_path):
    viewer = run()
    tick = viewer.pixels(viewer.point(2, 40 * MS))
    viewer.open(serve(sensors().write(tmp_path / "trace")), WHOLE)
    assert viewer.pixels(viewer.point(0, 40 * MS)) == tick
    assert viewer.texts(".label .name") == ["rank 0", "node", "fan", "heat"]
    assert viewer.text("#arrow-count") == "Zoom in for messages"
    assert viewer.press("w").text("#arrow-count") == "267 messages"
