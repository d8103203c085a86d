"""The call tree as DOT."""

import json
from xml.etree import ElementTree

import pytest

from support import byte_writer, dot, real_traces
from support.builder import Builder
from support.call_tree import CallTree
from support.profile_samples import cluster, solver
from support.profiles import profile
from support.program import run


@pytest.mark.parametrize("only", [None, 74])
def test_every_node_has_the_numbers_of_its_call_path(tmp_path, only):
    trace = cluster(3, locations=3, events=150)
    tree = CallTree(trace)
    ids = {path: id for id, path in enumerate(sorted(tree.cells))}
    cells = {path: [cell for at, cell in tree.cells[path].items() if only in (None, at)] for path in ids}
    cells = {path: found for path, found in cells.items() if found}
    nodes = profile(byte_writer.write(trace, tmp_path / "trace"), tmp_path, *(["--rank", 1] if only else [])).dot
    assert list(nodes) == [ids[path] for path in cells]
    for node, (path, found) in zip(nodes.values(), cells.items(), strict=True):
        assert (node.name, node.parent) == (tree.named(path)[-1], ids.get(path[:-1]))
        assert node.visits == sum(cell.visits for cell in found)
        for kind in ("inclusive", "exclusive"):
            times = [getattr(cell, kind) / tree.clock.resolution for cell in found]
            wanted = [min(times), max(times), sum(times), sum(times) / len(times)]
            assert list(map(dot.seconds, getattr(node, kind))) == pytest.approx(wanted, rel=6e-4, abs=6e-10)


@pytest.mark.parametrize(
    ("options", "order", "full"),
    [
        ("", [0, 1, 2, 3, 4, 5], {0, 1, 2, 3, 4, 5}),
        ("--filter 0", [0, 1, 2, 3, 4, 5], {0, 1, 2, 3, 4, 5}),
        ("--filter 100", [0, 1, 2, 3, 4, 5], {0, 1, 2, 3, 4, 5}),
        ("--filter 0.6", [0, 1, 2, 3, 4, 5], {0, 1, 2, 3, 5}),
        ("--filter 4.9", [0, 1, 2, 3], {0, 2, 3}),
        ("--filter 5", [0, 1, 2, 3], {2, 3}),
        ("--filter 99", [], set()),
        ("--top 1", [2, 0, 1], {2}),
        ("--top 5", [2, 3, 0, 1, 5, 4], {0, 1, 2, 3, 5}),
        ("--top 99", [2, 3, 0, 1, 5, 4], {0, 1, 2, 3, 4, 5}),
        ("--top 2 --filter 50", [2, 0, 1], {2}),
        ("--rank 1", [0, 1, 2, 3], {0, 1, 2, 3}),
        ("--rank 1 --top 1", [3, 0, 1], {3}),
        ("--rank 1 --filter 45", [0, 1, 3], {3}),
    ],
)
def test_selections_keep_ids_and_ancestors(tmp_path, options, order, full):
    nodes = profile(solver(), tmp_path, *options.split()).dot
    assert list(nodes) == order
    assert {id for id, node in nodes.items() if node.visits} == full
    assert {node.parent for node in nodes.values()} <= {None, *nodes}


def test_colours_run_from_the_lightest_to_the_heaviest(tmp_path):
    assert [node.colour for node in profile(solver(), tmp_path).dot.values()] == [9, 9, 1, 5, 9, 9]


def test_times_take_the_largest_unit_that_fits(tmp_path):
    trace = Builder()
    times = {0: "0.000µs", 7: "0.007µs", 1000: "1.000µs", 999_000: "999.000µs", 10**6: "1.000ms", 10**13: "10000.000s"}
    for ticks in times:
        trace.location().call(0, ticks, str(ticks))
    assert [node.exclusive[2] for node in profile(trace, tmp_path).dot.values()] == list(times.values())


@pytest.mark.parametrize("name", ["ping-pong-otf2", "simple-mi300-example-run", "jacobi-xeonphi-tasks"])
def test_graphviz_draws_real_archives(name):
    anchor = real_traces.anchor(name)
    source = run("profile", anchor, "--dot").stdout
    nodes, (texts, edges) = dot.parse(source.decode()), dot.drawn(source)
    assert len(nodes) == json.loads(run("profile", anchor, "--json").stdout)["TotalFunctions"]
    assert {id: lines[:2] for id, lines in texts.items()} == {
        id: [node.name, f"invocations: {node.visits}"] for id, node in nodes.items()
    }
    assert edges == {(node.parent, id) for id, node in nodes.items() if node.parent is not None}
    picture = ElementTree.fromstring(dot.render(source, "svg"))
    assert len(picture.findall(".//*[@class='node']")) == len(nodes)
