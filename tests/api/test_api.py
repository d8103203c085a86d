"""The installed library: its package files, its exported symbols, and what its cursors give."""

import os
import re
import shlex
import subprocess

import pytest

from support import paths
from support.builder import Builder

EXAMPLE = paths.REPOSITORY / "examples/read"
BUNDLED = paths.REPOSITORY / "examples/imbalance/trace"
EXPORTS = paths.REPOSITORY / "cmake/tracemill.map"
SANITIZE = ["-fsanitize=address,undefined"] if os.environ.get("TRACEMILL_SANITIZED") else []


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since it was made."""
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", paths.BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def compile_with_pkg_config(prefix, source, program):
    (package,) = prefix.glob("**/tracemill.pc")
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", package))
    output_of(
        "cc",
        "-std=c11",
        "-Wall",
        "-Werror",
        *SANITIZE,
        source,
        *flags,
        f"-Wl,-rpath,{package.parents[1]}",
        "-o",
        program,
    )
    return program


@pytest.fixture(scope="module")
def dump(prefix):
    return compile_with_pkg_config(prefix, paths.REPOSITORY / "tests/programs/dump.c", prefix / "dump")


def test_the_example_builds_with_pkg_config_and_cmake_and_agrees_with_the_tables(prefix, tmp_path, convert):
    first = compile_with_pkg_config(prefix, EXAMPLE / "longest-call.c", tmp_path / "first")
    output_of(
        "cmake", "-S", EXAMPLE, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(SANITIZE)}"
    )
    output_of("cmake", "--build", tmp_path)
    tables = convert(BUNDLED)
    sent = sum(size for direction, size in tables.rows("messages", "direction bytes") if direction == "send")
    expected = [f"{sent} bytes sent"]
    calls = tables.rows("calls", "location group thread name exclusive")
    for location in sorted({call[0] for call in calls}):
        _, group, thread, name, time = max((call for call in calls if call[0] == location), key=lambda call: call[4])
        expected.append(f"{group}, {thread}: {name}, {time} ns")
    assert output_of(first, BUNDLED).splitlines() == expected
    assert output_of(tmp_path / "longest-call", BUNDLED).splitlines() == expected


def test_exactly_the_declared_functions_are_exported_each_with_its_release(prefix):
    headers = "".join(header.read_text() for header in prefix.glob("include/tracemill/*.h"))
    declared = set(re.findall(r"TMILL_API[^;(]*\b(tmill_\w+)\(", headers))
    listed = {
        f"{name}@@{release}"
        for release, block in re.findall(r"(TRACEMILL_[\d.]+) {(.*?)}", EXPORTS.read_text(), re.DOTALL)
        for name in re.findall(r"(\w+);", block)
    }
    assert {symbol.split("@")[0] for symbol in listed} == declared, f"{EXPORTS} lists the functions of the headers"
    (library,) = prefix.glob("**/libtracemill.so")
    symbols = [line.split() for line in output_of("nm", "-D", "--defined-only", library).splitlines()]
    assert {name for _, kind, name in symbols if kind != "A"} == listed


def test_a_program_asks_for_the_library_by_its_version(dump):
    headers = output_of("objdump", "--private-headers", dump)
    assert re.search(r"required from libtracemill\.so\.0:\n.* TRACEMILL_0\.1\n", headers)


def test_the_installed_link_acts_as_the_tool_and_finds_the_bundled_trace(prefix, tmp_path):
    output_of(prefix / "libexec/tracemill/FastOTF2Converter", cwd=tmp_path)
    assert len(list(tmp_path.glob("P#*_callgraph.csv"))) == 4


def untidy_trace(folder):
    trace = Builder()
    first, second = trace.location(), trace.location()
    first.enter(1, "main").call(3, 7, "inner").enter(8, "open").add(12, "program_end", exit_status=-2)
    second.add(2, "measurement_on_off", measurement_mode=2)
    return trace.write(folder)


def test_cursors_give_events_calls_and_warnings(dump, fresh):
    assert output_of(dump, untidy_trace(fresh()), "0").splitlines() == [
        "1 0 enter region=0:main",
        "2 1 measurement_on_off measurement_mode=2:off",
        "3 0 enter region=1:inner",
        "7 0 leave region=1:inner",
        "8 0 enter region=2:open",
        "12 0 program_end exit_status=-2",
        "call 0 2 inner 3 7 4 left",
        "call 0 1 main 1 12 3 open",
        "call 0 2 open 8 12 4 open",
        "warning: calls never left: 2 (first: location 0)",
    ]


def test_damage_is_an_error_with_file_and_offset_unless_salvaged(dump, fresh):
    anchor = untidy_trace(fresh())
    events = anchor.parent / anchor.stem / "0.evt"
    events.write_bytes(events.read_bytes()[:31])
    failed = subprocess.run([dump, anchor, "0"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.split(": ")[:2]) == (4, [str(events), "29"])
    salvaged = output_of(dump, anchor, "1").splitlines()
    assert salvaged[0] == "1 0 enter region=0:main"
    assert any(line.startswith(f"warning: {events}: byte 29") for line in salvaged)
