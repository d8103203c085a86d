"""`tracemill as otf-profiler`: its flags, and the original's bugs that it does not have."""

import json
import re

import pytest

from support import dot, real_traces
from support.builder import Builder
from support.compare import assert_same
from support.cube import Cube
from support.paths import SHARED, snapshot
from support.profile_samples import counter, solver
from support.program import PROGRAM, run


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    return solver().write(tmp_path_factory.mktemp("solver") / "trace")


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def profiler(out, fresh):
    """Runs in the folder `out`."""

    def profiler(trace, *arguments, **options):
        path = trace.write(fresh()) if isinstance(trace, Builder) else trace
        return run("as", "otf-profiler", "-i", path, *arguments, cwd=out, **options)

    return profiler


def load(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ("--json", "result.json"),
        ("--dot", "result.dot"),
        ("--cube", "result.cubex"),
        ("--datadump", "result.json"),
        ("--json -t 2", "result.dot result.json"),
        ("--json -t 0", "result.dot result.json"),
        ("--cube -fi 5 -r 1", "result.cubex"),
        ("--json --dot --cube --datadump -o a.b", "a.b.cubex a.b.datadump.json a.b.dot a.b.json"),
    ],
)
def test_files_and_stdout(profiler, anchor, out, flags, files):
    result = profiler(anchor, *flags.split())
    assert sorted(snapshot(out)) == files.split()
    assert (result.text, result.stderr) == ("Creating JSON profile\n" * ("--json" in flags), "")


def test_files_are_those_of_the_profile_command_and_overwrite(profiler, anchor, out, tmp_path):
    (out / "result.json").write_text("old")
    profiler(anchor, "--json", "--dot", "--cube", "-j", 2)
    run("profile", anchor, "--json", "--dot", "--cube", "-o", tmp_path / "native" / "result")
    files, native = snapshot(out), snapshot(tmp_path / "native")
    assert files | {"result.cubex": None} == native | {"result.cubex": None}
    cube, native_cube = Cube(out / "result.cubex"), Cube(tmp_path / "native" / "result.cubex")
    names = {name: re.sub("^met_(time|visits)", r"\1", name) for name in cube.metrics}
    assert list(names.values()) == list(native_cube.metrics) != list(names)
    assert all(cube.values(name) == native_cube.values(native_name) for name, native_name in names.items())


def test_json_and_dump_are_two_files(profiler, anchor, out):
    profiler(anchor, "--datadump", "--json")
    assert load(out / "result.json")["TotalCalls"] == 11
    assert load(out / "result.datadump.json")["Params"]["create_json"] is True


@pytest.mark.parametrize(
    ("flags", "full", "ancestors"),
    [
        ("", {0, 1, 2, 3, 4, 5}, set()),
        ("-fi 100", {0, 1, 2, 3, 4, 5}, set()),
        ("-fi 29", {2}, {0, 1}),
        ("--filter 0.6", {0, 1, 2, 3, 5}, {4}),
        ("-t 2", {2, 3}, {0, 1}),
        ("--top 2 -fi 50", {2}, {0, 1}),
        ("-r 1", {0, 1, 2, 3}, set()),
        ("--rank 1 -t 1", {3}, {0, 1}),
    ],
)
def test_selection_applies_to_dot_alone(profiler, anchor, out, flags, full, ancestors):
    profiler(anchor, "--dot", "--json", *flags.split())
    nodes = dot.parse((out / "result.dot").read_text())
    assert {id for id, node in nodes.items() if node.visits} == full
    assert nodes.keys() - full == ancestors
    assert load(out / "result.json")["TotalCalls"] == 11


def test_the_mean_of_one_rank_is_its_sum(profiler, anchor, out):
    profiler(anchor, "--dot", "-r", 1)
    assert dot.parse((out / "result.dot").read_text())[2].exclusive == ["200.000ms"] * 4


def test_dot_escapes_names_and_gives_short_times_a_unit(profiler, out):
    trace = Builder()
    trace.location().call(0, 5, 'a"<b>')
    profiler(trace, "--dot")
    text = (out / "result.dot").read_text()
    assert r"a\"\<b\>" in text
    assert dot.parse(text)[0].inclusive == ["0.005µs"] * 4


def test_cube_keeps_visits_and_time_apart(profiler, anchor, out):
    profiler(anchor, "--cube")
    cube = Cube(out / "result.cubex")
    assert sum(cube.values("met_visits").values()) == 11
    assert sum(cube.values("met_time").values()) == pytest.approx(1)


@pytest.mark.parametrize(("flags", "totals"), [([], ["cycles", 30]), (["-nm"], []), (["--no-metrics"], [])])
def test_a_counter_accumulated_from_the_start(profiler, out, flags, totals):
    trace = Builder()
    cycles = counter(trace, "cycles")
    trace.location().sample(0, cycles, 100).enter(0, "main").sample(9, cycles, 130).leave(9, "main")
    profiler(trace, "--json", "--datadump", *flags)
    assert load(out / "result.json")["HardwareCounters"] == totals
    assert [metric["name"] for metric in load(out / "result.datadump.json")["Definitions"]["metrics"]] == totals[:1]


@pytest.mark.parametrize("summarize", ["-s", "--summarize"])
def test_flags_without_an_effect_are_recorded_in_the_dump(profiler, anchor, out, summarize):
    profiler(anchor, "--datadump", "--cube", "-b", 4096, "-f", 7, summarize, "-v", 1, "-nm", "-o", "x")
    assert load(out / "x.json")["Params"] == {
        "max_file_handles": 7,
        "buffer_size": 4096,
        "verbose_level": 1,
        "read_metrics": False,
        "output_type_set": True,
        "create_cube": True,
        "create_json": False,
        "data_dump": True,
        "summarize_it": True,
        "input_file_name": str(anchor),
        "input_file_prefix": str(anchor.with_suffix("")),
        "output_file_prefix": "x",
    }


@pytest.mark.parametrize(
    ("level", "phases"), [(1, []), (2, ["collection data process", "JSON creation process", "DOT creation process"])]
)
def test_verbosity(profiler, anchor, level, phases):
    text = profiler(anchor, "--json", "--dot", "-v", level).text
    steps = ["OTF2: read definitions", "OTF2: read events", "Creating JSON profile", "producing dot output"]
    times = [f"{name}: TIME" for name in ["Total time", *phases]]
    assert re.sub(r"\d[\d.e-]*s$", "TIME", text, flags=re.MULTILINE).splitlines() == [*steps, *times, "done"]


def test_version_through_a_link_with_the_tools_name(tmp_path):
    (tmp_path / "otf-profiler").symlink_to(PROGRAM)
    assert run("--version", program=tmp_path / "otf-profiler").text == "OTF-Profiler version 2.0.0\n"


@pytest.mark.parametrize("flag", ["-h", "--help"])
def test_help(flag):
    assert {"-i", "-fi", "-nm", "--datadump"} <= set(run("as", "otf-profiler", flag).text.split())


def test_the_input_is_required():
    assert run("as", "otf-profiler", "--json", status=1).errors == ["name the input with -i FILE"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "name an output"),
        ("-t 3", "name an output"),
        ("--json --nonsense", "unknown option --nonsense"),
        ("--json extra", "unexpected argument extra"),
        ("--json -o", "-o needs a value"),
        ("--dot -fi 101", "101"),
        ("--dot -r 77", "77"),
        *((f"--dot {flag} many", "many") for flag in ("-fi", "-t", "-r", "-v", "-b", "-f")),
        ("--json -i absent.otf2", "absent.otf2"),
        ("--json -i absent.json", "absent.json"),
    ],
)
def test_wrong_usage(profiler, anchor, out, flags, words):
    (error,) = profiler(anchor, *flags.split(), status=1).errors
    assert words in error
    assert snapshot(out) == {}


def test_a_cut_event_file_is_an_error_unless_salvaged(profiler, out, fresh):
    anchor = solver().write(fresh())
    events = anchor.with_suffix("") / "0.evt"
    events.write_bytes(events.read_bytes()[:60])
    assert "0.evt" in profiler(anchor, "--json", status=1).errors[0]
    assert snapshot(out) == {}
    assert any("salvaged" in warning for warning in profiler(anchor, "--json", "--salvage").warnings)


def test_local_definitions_may_be_absent(profiler, out, fresh):
    anchor = solver().write(fresh())
    for location in (0, 1):
        (anchor.with_suffix("") / f"{location}.def").unlink(missing_ok=True)
    profiler(anchor, "--json")
    assert load(out / "result.json")["TotalCalls"] == 11


@pytest.mark.parametrize(
    ("name", "suffix"), [("ping-pong-otf2", ""), ("ping-pong-otf2-papi", "-nm"), ("simple-mi300-example-run", "-nm")]
)
def test_the_reference_json_and_dot(out, name, suffix):
    folder, expected = real_traces.anchor(name).parents[1], SHARED / "expected" / "otf-profiler" / name
    flags = ["-i", f"{name}/traces.otf2", "--json", "-t", 3, "-o", out / "run", *suffix.split()]
    run("as", "otf-profiler", *flags, cwd=folder)
    found = load(out / "run.json")
    del found["Summary"]
    assert found == load(expected / f"result{suffix}.json")
    assert_same((out / "run.dot").read_bytes(), (expected / f"top3{suffix}.dot").read_bytes())
