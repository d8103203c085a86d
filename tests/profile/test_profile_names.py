"""A name in a trace stays text in every output."""

import re

import pytest

from support import dot, samples
from support.builder import Builder
from support.expected_profile import frame
from support.profile_samples import counter
from support.profiles import profile
from support.program import run
from support.samples import readable

HOSTILE = [
    *samples.AWKWARD_NAMES,
    b'x"]; 99 [label="injected',
    b"{a|<port>b}",
    b"ends with\\",
    b"\\N \\G \\l \\n",
    b"</name><name>&amp; &#65; ]]> <!--",
    b"a;b 12",
    b"%s%n",
    b"\x1b[2J\x1b]0;title\x07\x7f\x01",
    "c1\u009b2J".encode(),
    "not\uffffxml".encode(),
]
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufffd\uffff]")


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    """Each name as that of a function, its file, a thread, a process, a node, a counter and an I/O handle."""
    trace = Builder()
    for index, name in enumerate(HOSTILE):
        node = trace.define("system_tree_node", name=name, class_name=name)
        timeline = trace.location(name, trace.process(name, system_tree_parent=node))
        metric, region = counter(trace, name, unit=name), trace.region(name, source_file=name, paradigm=index)
        trace.define("paradigm", paradigm=index, name=name)
        trace.define("io_handle", name=name, io_paradigm=trace.define("io_paradigm", identification=name, name=name))
        timeline.sample(0, metric, 0).enter(0, region).sample(1, metric, 1).leave(1000 - index, region)
    return trace.write(tmp_path_factory.mktemp("trace"))


@pytest.fixture(scope="module")
def found(anchor, tmp_path_factory):
    return profile(anchor, tmp_path_factory.mktemp("profile"))


def assert_shown(shown, names=HOSTILE):
    """Each name is as it was, but for a short stand-in for each character that cannot be printed."""
    for text, name in zip(shown, names, strict=True):
        assert re.fullmatch(".{0,12}".join(map(re.escape, UNPRINTABLE.split(readable(name)))), text, re.DOTALL)


def test_json(found):
    names = list(map(readable, HOSTILE))
    assert [readable(row["name"]) for row in found.summary["functions"]] == names
    files = [entry["FileName"] for entry in found.json["Files"]]
    for listed in (found.json["HardwareCounters"][::2], found.json["Functions"], files):
        assert sorted(map(readable, listed)) == sorted(names)


def test_folded_stacks(found):
    assert [len(stack) for stack in found.folded] == [1] * len(HOSTILE)
    assert_shown([name for (name,) in found.folded], [name.replace(b";", b":") for name in HOSTILE])
    assert found.folded[(frame("two\nlines"),)] == 1000 - HOSTILE.index(b"two\nlines")


def test_cube(found):
    visits = found.cube.values("visits")
    for names in zip(*((path[-1], process, thread) for path, process, thread in visits), strict=True):
        assert_shown(names)
    assert len(visits) == len(HOSTILE)


def test_graphviz(found):
    texts, edges = dot.drawn(found.bytes("dot"))
    assert (list(texts), edges) == (list(range(len(HOSTILE))), set())
    assert {(len(lines), lines[1]) for lines in texts.values()} == {(13, "invocations: 1")}
    assert_shown([lines[0].strip() for lines in texts.values()], [name.strip() for name in HOSTILE])


@pytest.mark.parametrize("options", [[], ["--tree"]], ids=["functions", "tree"])
def test_the_terminal_gets_no_control_characters(anchor, options):
    text = run("profile", anchor, "--top", 100, *options).text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
    assert re.search(r"two.+lines", text)
    assert "%s%n" in text
    assert "größe_関数_🚀" in text
