"""What `profile` shows a person."""

import re

import pytest

from support.builder import Builder
from support.profile_samples import solver
from support.program import run

BY_WEIGHT = ["kernel", "MPI_Wait", "main", "solve", "fwrite", "report"]


@pytest.fixture
def anchor(tmp_path):
    return solver().write(tmp_path / "trace")


def rows(anchor, *options, names=BY_WEIGHT):
    """The line of each function, in order."""
    lines = run("profile", anchor, *options).text.splitlines()
    return {word: line for line in lines for word in line.split()[-1:] if word in names}


def numbers(line):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", line.replace(",", ""))]


def test_functions_by_falling_time_with_calls_time_and_share(anchor):
    found = rows(anchor)
    assert list(found) == BY_WEIGHT
    assert {3, 600, 60} <= set(numbers(found["kernel"]))
    assert {2, 290, 29} <= set(numbers(found["MPI_Wait"]))


def test_the_spread_over_locations(anchor):
    assert {200, 400} <= set(numbers(rows(anchor)["kernel"]))


def test_the_split_into_computation_communication_and_io(anchor):
    text = run("profile", anchor).text
    for kind, share in [("computation", "69.5"), ("communication", "29.0"), ("I/O", "1.5")]:
        assert re.search(rf"{kind}.*\b{share} ?%", text, re.IGNORECASE)


def test_the_tree_indents_each_level(anchor):
    found = rows(anchor, "--tree")
    assert list(found) == ["main", "solve", "kernel", "MPI_Wait", "report", "fwrite"]
    columns = [line.rindex(name) for name, line in found.items()]
    assert [sorted(set(columns)).index(column) for column in columns] == [0, 1, 2, 2, 1, 2]
    assert 930 in numbers(found["solve"])


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("--top 2", "kernel MPI_Wait"),
        ("--filter 5", "kernel MPI_Wait"),
        ("--filter 4.5", "kernel MPI_Wait main"),
        ("--rank 1", "MPI_Wait kernel main solve"),
        ("--rank 1 --filter 45", "MPI_Wait"),
        ("--tree --top 1", "main solve kernel"),
        ("--tree --filter 5", "main solve kernel MPI_Wait"),
        ("--tree --rank 1 --top 1", "main solve MPI_Wait"),
    ],
)
def test_selections(anchor, options, shown):
    assert list(rows(anchor, *options.split())) == shown.split()


def test_twenty_functions_by_default_and_the_whole_tree(tmp_path):
    trace, names = Builder(), [f"f{index}" for index in range(30)]
    for index, name in enumerate(names):
        trace.location().call(0, 100 - index, name)
    anchor = trace.write(tmp_path)
    assert list(rows(anchor, names=names)) == names[:20]
    assert list(rows(anchor, "--tree", names=names)) == names


@pytest.mark.parametrize("options", [[], ["--tree"]], ids=["functions", "tree"])
@pytest.mark.parametrize("script", ["", "+f -f"], ids=["no calls", "no time"])
def test_nothing_is_divided_by_zero(tmp_path, script, options):
    trace = Builder()
    trace.location().play(script, step=0)
    text = run("profile", trace.write(tmp_path), *options).text
    assert text.strip()
    assert not re.search(r"\b(nan|inf)\b", text)
