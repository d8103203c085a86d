"""The viewer's page with more rows than fit the screen."""

import pytest

from support.page_samples import MS, WHOLE, many_rows


@pytest.fixture(scope="module")
def ring_address(serve, tmp_path_factory):
    return serve(many_rows(300).write(tmp_path_factory.mktemp("ring") / "trace"))


@pytest.fixture
def ring(viewer, ring_address):
    """Opens 300 ranks with the fields given in the address."""
    return lambda **fields: viewer.open(ring_address, WHOLE, **fields)


def test_a_box_zooms_to_its_times_and_rows(ring):
    viewer = ring()
    assert viewer.drag(viewer.point(5, 20 * MS), viewer.point(12, 60 * MS), shift=True).window == pytest.approx(
        (20 * MS, 60 * MS), abs=0.3 * MS
    )
    assert viewer.texts(".label .name")[:8] == [f"rank {rank}" for rank in range(5, 13)]
    assert len(viewer.texts(".label")) <= 9


def test_only_the_rows_in_sight_exist_and_scrolling_reaches_the_last(ring):
    viewer = ring()
    shown = viewer.texts(".label .name")
    assert shown[0] == "rank 0" and len(shown) < 30
    assert viewer.wheel(viewer.along("#labels", 0.5), 2000).texts(".label .name")[0] == "rank 100"
    assert viewer.window == WHOLE
    assert viewer.press("End").hover(viewer.point(299, 40 * MS)).startswith("last rank 299")
    at_once = "(...all) => all.forEach((key) => document.body.dispatchEvent(new KeyboardEvent('keydown', key)))"
    viewer.evaluate(at_once, *({"key": key, "bubbles": True} for key in ("Home", "]")))
    height = viewer.settle().box("#calls-0")["height"]
    assert height > viewer.press("[").box("#calls-0")["height"]


def test_a_block_of_the_matrix_opens_and_a_pair_shows_its_rows(ring):
    viewer = ring(panel="matrix")
    box = viewer.box("#matrix-grid")
    side = min(box["width"] - 44, box["height"] - 18) / 100
    viewer.click((box["x"] + 44 + 30.5 * side, box["y"] + 18 + 30.5 * side))
    assert viewer.texts("#matrix-pairs tr") == ["rank 90 rank 91 1 8 B", "rank 91 rank 92 1 8 B"]
    assert viewer.click("#matrix-pairs td").texts(".label.selected .name") == ["rank 90", "rank 91"]
    assert viewer.click("#matrix-back").texts("#matrix-pairs tr")[0] == "rank 0 rank 1 1 8 B"
