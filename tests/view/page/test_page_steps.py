"""The strip below the axis shows the main loop's steps."""

import pytest

from support import program
from support.builder import Builder


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    """100 steps of 1 ms, but step 40 takes 21 ms."""
    trace = Builder()
    thread, time = trace.location(), 0
    for number in range(100):
        end = time + 1_000_000 * (21 if number == 40 else 1)
        thread.enter(time, "step").call(time, time + 400_000, "fill").call(time + 400_000, end, "solve")
        thread.leave(time := end, "step")
    return trace.write(tmp_path_factory.mktemp("steps") / "trace")


@pytest.mark.parametrize("form", ["server", "report"])
def test_an_outlier_is_marked_explained_and_zoomed_to(viewer, serve, anchor, tmp_path, form):
    if form == "report":
        program.run("report", anchor, "-o", tmp_path / "report.html")
    viewer.open((tmp_path / "report.html").as_uri() if form == "report" else serve(anchor))
    viewer.page.wait_for_selector("#steps")
    viewer.settle()
    viewer.hover(viewer.along("#steps", 10.5 / 120))
    assert viewer.text("#tooltip").startswith("Step 10") and "outlier" not in viewer.text("#tooltip")
    viewer.hover(slow := viewer.along("#steps", 50 / 120))
    assert "Step 40, an outlier" in viewer.text("#tooltip") and "solve on thread took 20.60 ms" in viewer.text(
        "#tooltip"
    )
    viewer.click(slow)
    assert viewer.text("#window-length").startswith("21")


def test_without_a_loop_there_is_no_strip(viewer, serve, tmp_path):
    trace = Builder()
    trace.location().play("+main +a -a +b -b -main")
    viewer.open(serve(trace.write(tmp_path)))
    assert viewer.page.is_hidden("#steps")
