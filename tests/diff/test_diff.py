"""`tracemill diff`: what is compared, the report, and the regression check."""

import json
from collections import Counter, defaultdict

import pytest

from support import byte_writer, pallas_samples, profile_samples, real_traces
from support.builder import Builder
from support.call_tree import CallTree
from support.paths import snapshot
from support.program import info, run
from support.tmill_commands import to_tmill

MS = 10**6


def diff(a, b, *arguments, **options):
    return json.loads(run("diff", a, b, "--json", *arguments, **options).stdout)


def functions(found):
    return {row["name"]: row for row in found["functions"]}


def paths(found):
    rows = found["call_paths"]

    def path(row):
        return (*(() if row["parent"] is None else path(rows[row["parent"]])), row["name"])

    return {path(row): row for row in rows}


@pytest.fixture
def write(fresh):
    return lambda trace: byte_writer.write(trace, fresh())


@pytest.fixture
def program(write):
    """A trace with a rank for each dict given, whose threads call each function once in main, for that many ticks."""

    def program(*ranks, threads=1, resolution=1000):
        trace = Builder(resolution=resolution)
        for rank, lengths in enumerate(ranks):
            for _ in range(threads):
                timeline, now = trace.location(process=f"rank {rank}").enter(0, "main"), 0
                for name, length in lengths.items():
                    timeline.call(now, now := now + length, name)
                timeline.leave(now, "main")
        return write(trace)

    return program


def expected(trace):
    """The numbers of each function and call path, by the documented rules."""
    tree, cells = CallTree(trace), defaultdict(lambda: defaultdict(Counter))
    for ids, by_location in tree.cells.items():
        path = tree.named(ids)
        for location, cell in by_location.items():
            for key, inclusive in (path, cell.inclusive), (path[-1], cell.inclusive * (path[-1] not in path[:-1])):
                cells[key][location].update(calls=cell.visits, exclusive=cell.exclusive, inclusive=inclusive)
    count = len({tree.names.group(location) for by_location in cells.values() for location in by_location})
    numbers = {}
    for key, by_location in cells.items():
        threads = defaultdict(list)
        for location, cell in by_location.items():
            threads[tree.names.group(location)].append(cell)
        numbers[key] = {"calls": sum(cell["calls"] for cell in by_location.values()), "processes": len(threads)}
        for kind in "exclusive", "inclusive":
            ticks, unit = [max(cell[kind] for cell in own) for own in threads.values()], count * tree.clock.resolution
            numbers[key][f"{kind}_mean_ns"] = (2 * sum(ticks) * 10**9 + unit) // (2 * unit)
            numbers[key][f"{kind}_max_ns"] = tree.nanoseconds(max(ticks))
    return numbers


@pytest.mark.parametrize("seed", range(4))
def test_random_untidy_runs_agree_with_a_naive_count_in_any_format(seed, write, fresh):
    traces = [profile_samples.cluster(seed + 10 * side, locations=3 + 2 * side, events=80) for side in range(2)]
    anchors = [write(trace) for trace in traces]
    found = diff(*anchors, "-j", 3)
    for side, trace, anchor in zip("ab", traces, anchors, strict=True):
        rows = functions(found) | paths(found)
        assert {key: row[side] for key, row in rows.items() if row[side]} == expected(trace)
        assert found["run_time"][f"{side}_ns"] == info(anchor)["duration_ns"]
    for rows in found["functions"], found["call_paths"]:
        sizes = [abs(row["change_ns"]) for row in rows]
        assert sizes == sorted(sizes, reverse=True)
    stored = diff(to_tmill(anchors[0], fresh()), anchors[1], "-j", 1)
    assert stored["a"]["format"] == "tmill"
    for result in stored, found:  # each warning starts with the path of its trace
        result["warnings"] = [line.partition(": ")[2] for line in result["warnings"]]
    assert stored | {"a": None} == found | {"a": None}


def test_names_are_matched_across_clocks_and_ids(program):
    a = program({"solve": 400, "pack": 100, "old": 30, "io": 5})
    b = program({"io": 5000, "new": 20_000, "pack": 50_000, "solve": 500_000}, resolution=10**6)
    found = diff(a, b)
    assert [(row["name"], row["status"], row["change_ns"], row["change_percent"]) for row in found["functions"]] == [
        ("solve", "slower", 100 * MS, 25),
        ("pack", "faster", -50 * MS, -50),
        ("old", "vanished", -30 * MS, -100),
        ("new", "appeared", 20 * MS, None),
        ("io", "same", 0, 0),
        ("main", "same", 0, None),
    ]
    assert (found["schema_version"], found["check"], found["run_time"]["change_ns"]) == (1, None, 40 * MS)
    assert [" ".join(line.split()) for line in run("diff", a, b, "--top", 3).text.splitlines()[1:11]] == [
        f"B: {b}, 5 calls on 1 location of 1 process",
        "Run time: 535.00 ms -> 575.00 ms (+40.00 ms, +7.5%). Below: exclusive time and calls, per process.",
        "Only in A: old",
        "Only in B: new",
        "",
        "Change Mean A Mean B Max A Max B Calls A Calls B Function",
        "+100.00 ms +25.0% 400.00 ms 500.00 ms 400.00 ms 500.00 ms 1 1 solve",
        "-50.00 ms -50.0% 100.00 ms 50.00 ms 100.00 ms 50.00 ms 1 1 pack",
        "-30.00 ms gone 30.00 ms - 30.00 ms - 1 0 old",
        "... and 1 more; --top N shows N",
    ]


def test_regions_of_one_name_are_one_function_even_inside_each_other(write):
    trace = Builder()
    one, other = (trace.define("region", name="init", source_file=file) for file in ("a.c", "b.c"))
    trace.location().enter(0, one).call(10, 30, other).leave(50, one).call(50, 57, other)
    anchor = write(trace)
    found = diff(anchor, anchor)
    assert [(row["b"]["calls"], row["b"]["inclusive_max_ns"]) for row in found["functions"]] == [(3, 57)]
    assert {path: row["a"]["exclusive_max_ns"] for path, row in paths(found).items()} == {
        ("init",): 37,
        ("init", "init"): 20,
    }


def test_more_ranks_or_threads_compare_per_process(program):
    four = program(*[{"solve": 400}] * 4)
    assert "Function times and calls are the same." in run("diff", four, program(*[{"solve": 400}] * 16)).text
    for spread in program(*[{"solve": 100}] * 16), program(*[{"solve": 100}] * 4, threads=4):
        assert functions(diff(four, spread))["solve"]["change_percent"] == -75
    uneven = run("diff", four, program({"solve": 700}, *[{"solve": 300}] * 3)).text
    assert "0 ns +0.0% 400.00 ms 400.00 ms 400.00 ms 700.00 ms 1 1 main > solve" in " ".join(uneven.split())


@pytest.mark.parametrize(
    ("before", "after", "options", "run_time", "names"),
    [
        ({"f": 1000 * MS}, {"f": 1100 * MS}, "10", False, []),
        ({"f": 1000 * MS}, {"f": 1100 * MS + 1}, "10%", True, ["f"]),
        ({"f": 1000 * MS}, {"f": 500 * MS}, "0", False, []),
        ({"f": 2000}, {"f": 4000}, "10", False, []),
        ({"f": 2000}, {"f": 4000}, "10 --noise 1us", True, ["f"]),
        ({"f": 990 * MS, "g": 10 * MS}, {"f": 990 * MS, "g": 20 * MS}, "10", False, []),
        ({"f": 990 * MS, "g": 10 * MS}, {"f": 900 * MS, "g": 21 * MS}, "10", False, ["g"]),
        ({"f": 990 * MS, "g": 10 * MS}, {"f": 900 * MS, "g": 21 * MS}, "10 --noise 50ms", False, []),
        ({"f": 1000 * MS}, {"f": 1000 * MS, "g": 9 * MS}, "0.5", True, []),
        ({"f": 1000 * MS}, {"f": 1000 * MS, "g": 11 * MS}, "200", False, ["g"]),
    ],
)
def test_the_rule_of_the_check(program, before, after, options, run_time, names):
    a, b = (program(lengths, resolution=10**9) for lengths in (before, after))
    failed = run_time or bool(names)
    result = run("diff", a, b, "--json", "--fail-above", *options.split(), status=int(failed))
    check = json.loads(result.stdout)["check"]
    assert (check["passed"], check["run_time_regressed"], check["regressed_functions"]) == (not failed, run_time, names)
    assert len(result.errors) == run_time + len(names)


def test_the_check_says_what_regressed(program):
    a = program({"solve": 400})
    assert run("diff", a, program({"solve": 500, "log": 50}), "--fail-above", 10, status=1).errors == [
        "the run time regressed by more than 10%: 400.00 ms -> 550.00 ms (+150.00 ms, +37.5%)",
        "function solve regressed by more than 10%: 400.00 ms -> 500.00 ms (+100.00 ms, +25.0%)",
        "new function log regressed by more than 10%: 0 ns -> 50.00 ms (+50.00 ms)",
    ]
    assert run("diff", a, a, "--fail-above", 10).text.endswith("No regression above 10%.\n")
    many = run("diff", a, program({f"f{i}": 100 for i in range(30)}), "--fail-above", 10, status=1)
    assert many.errors[10:] == ["and 21 more, which --json lists"]
    assert len(many.text.splitlines()) <= 24


def test_one_rank_s_own_work_does_not_regress_on_fewer_ranks(program):
    def job(ranks, length):
        return program({"write": length}, *[{"solve": 400}] * (ranks - 1))

    assert diff(job(8, 200), job(2, 200), "--fail-above", 10)["check"]["passed"]
    assert diff(job(8, 200), job(2, 300), "--fail-above", 10, status=1)["check"]["regressed_functions"] == ["write"]


def test_time_outside_calls_counts_in_the_run_time(write):
    traces = [Builder(resolution=1000) for _ in range(2)]
    for trace, gap in zip(traces, (100, 200), strict=True):
        trace.location().call(0, 1, "MPI_Init").call(gap, gap + 1, "MPI_Finalize")
    (error,) = run("diff", *map(write, traces), "--fail-above", 10, status=1).errors
    assert error.startswith("the run time regressed")


def test_filters_apply_to_both(program, fresh):
    a = to_tmill(program({"solve": 400, "MPI_Wait": 50}, {"solve": 9}), fresh())
    b = program({"solve": 300, "MPI_Wait": 500}, {"solve": 9})
    found = diff(a, b, "--exclude-mpi", "--processes", "rank 0", "--from", "100ms", "--until", "420ms")
    assert {name: row["change_ns"] for name, row in functions(found).items()} == {"solve": -100 * MS, "main": 100 * MS}
    assert (found["run_time"]["a_ns"], found["run_time"]["b_ns"], found["b"]["processes"]) == (320 * MS, 320 * MS, 1)
    assert "There are no calls to compare." in run("diff", a, b, "--processes", "nosuch").text
    (error,) = run("diff", a, b, "--processes", "nosuch", "--fail-above", 5, status=1).errors
    assert error == f"{a}: there are no calls to check for regressions"


def test_warnings_name_their_trace_and_are_those_of_a_profile(program, write, fresh):
    tidy, untidy = program({"solve": 1}), write(profile_samples.cluster(1, locations=2, events=200))
    for trace in untidy, to_tmill(untidy, fresh()):
        warnings = [f"{trace}: {line}" for line in run("profile", trace).warnings]
        assert any("backwards" in line for line in warnings)
        assert run("diff", tidy, trace).warnings == run("diff", trace, tidy).warnings == warnings
    (warning,) = run("diff", tidy, program({"pack": 1}), "--exclude", "pack").warnings
    assert warning.startswith(f'{tidy}: no region matches "pack"')


def test_output_is_whole_and_replaces_only_with_force(program, place):
    a, b = program({"solve": 400}), program({"solve": 500}, {"solve": 500})
    to_file = ["diff", a, b, "--json", "-o", place / "change"]
    assert run(*to_file, "--fail-above", 10, status=1).stdout == b""
    before = snapshot(place)
    assert json.loads(before["change.json"])["check"]["passed"] is False
    assert "--force" in run(*to_file, status=1).errors[0]
    (b.parent / "traces" / "1.evt").write_bytes(b"\3\x42")
    (error,) = run(*to_file, "--force", status=1).errors
    assert str(b.parent) in error
    assert snapshot(place) == before
    assert run(*to_file, "--force", "--salvage").warnings[0].startswith(f"{b}: salvaged: ")
    assert json.loads((place / "change.json").read_bytes())["b"]["processes"] == 1


def test_an_input_is_never_replaced_and_a_missing_one_is_named(anchor, place):
    stored = to_tmill(anchor, place).rename(place / "run.json")
    before = snapshot(place)
    for pair in (anchor, stored), (stored, anchor):
        assert "run.json" in run("diff", *pair, "--json", "-o", place / "run", "--force", status=1).errors[0]
    assert snapshot(place) == before
    assert "nosuch" in run("diff", anchor, place / "nosuch", status=1).errors[0]


@pytest.mark.parametrize(
    "options",
    ["--fail-above x", "--fail-above -1", "--fail-above nan", "--noise 1ms", "--top 0", "-o x", "-o x/ --json"]
    + ["--noise 5 --fail-above 1", "--noise -1s --fail-above 1"],
)
def test_wrong_usage(options):
    assert options.split()[0] in run("diff", "a", "b", *options.split(), status=2).errors[0]


def test_names_stay_text(program):
    a, b = program({"f": 1}), program({b'\x1b[2J"\xff': 100})
    result = run("diff", a, b, "--fail-above", 1, status=1)
    assert "\x1b" not in result.text + result.stderr
    assert 'main > \\x1b[2J"\\xff' in result.text
    assert diff(a, b)["functions"][0]["name"] == '\x1b[2J"\ufffd'


def test_output_grows_with_a_deep_tree_and_no_faster(write):
    depth, anchors = 4000, []
    for step in 1, 2:
        trace = Builder()
        trace.location().play("+f " * depth + "-f " * depth, step=step)
        anchors.append(write(trace))
    assert len(run("diff", *anchors, "--top", depth).stdout) < 200 * depth
    output = run("diff", *anchors, "--json").stdout
    assert len(json.loads(output)["call_paths"]) == depth
    assert len(output) < 1000 * depth


def test_real_runs_of_one_program_agree_with_their_profiles():
    anchors = [real_traces.anchor(name) for name in ("ping-pong-otf2", "ping-pong-otf2-papi")]
    rows = functions(diff(*anchors))
    for side, anchor in zip("ab", anchors, strict=True):
        for row in json.loads(run("profile", anchor, "--json").stdout)["Summary"]["functions"]:
            assert rows[row["name"]][side]["calls"] == row["calls"]
            assert rows[row["name"]][side]["exclusive_mean_ns"] == pytest.approx(row["exclusive_ns"] / 2, abs=1)


def test_a_real_trace_does_not_differ_from_its_conversion(fresh):
    original = pallas_samples.folder("mpi-ring-zstd")
    found = diff(original, to_tmill(original, fresh()), "--fail-above", 0, "--noise", "0ns")
    assert {row["status"] for row in found["functions"] + found["call_paths"]} == {"same"}
    assert found["run_time"]["change_ns"] == 0
