"""Comparisons that point at the first difference, and stay quick on long inputs."""

from itertools import zip_longest

from . import judge, raw_text
from .program import run


def assert_same(actual, expected):
    """For two lists, or two texts in bytes."""
    if actual == expected:
        return
    if isinstance(actual, bytes):
        actual, expected = actual.split(b"\n"), expected.split(b"\n")
    index, pair = next((i, pair) for i, pair in enumerate(zip_longest(actual, expected)) if pair[0] != pair[1])
    raise AssertionError(
        f"item {index} of {len(actual)} (expected {len(expected)}) differs:\n"
        f"  actual   {pair[0]!r:.1000}\n  expected {pair[1]!r:.1000}"
    )


def assert_same_files(actual, expected):
    """For two results of paths.snapshot."""
    assert sorted(actual) == sorted(expected), f"{sorted(actual)} in place of {sorted(expected)}"
    different = [name for name in actual if actual[name] != expected[name]]
    assert not different, f"these files differ: {different}"


def assert_reads_like_libotf2(anchor, *arguments, definitions=None):
    """Every definition, marker and event that the program prints equals what libotf2 gives."""
    printed = run("print", anchor, "--raw", "--definitions", *arguments).stdout
    assert_same(raw_text.parse_definitions(printed), definitions or judge.definitions(anchor))
    printed = run("print", anchor, "--raw", "--by-location", *arguments).stdout
    assert_same(printed, raw_text.adopt_item_names(judge.event_text(anchor), printed))
