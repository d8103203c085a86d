"""otf-profiler's --datadump, and reading one back."""

import json
import re

import pytest

from support import byte_writer, mpi, real_traces
from support.builder import Builder
from support.compare import assert_same
from support.enums import IoMode, Type
from support.model import double_bits
from support.paths import SHARED, snapshot
from support.profile_samples import ABSOLUTE, cluster, counter, solver
from support.program import run

REFERENCES = [("ping-pong-otf2", ""), ("ping-pong-otf2-papi", "-nm"), ("simple-mi300-example-run", "-nm")]
POINT, FILE_IO, METRIC_LOCATION = 16, 27, 3


def profiler(source, prefix, *flags, **options):
    return run("as", "otf-profiler", "-i", source, "-o", prefix, *flags, **options)


def load(path):
    return json.loads(path.read_text())


def outputs(source, folder, *flags):
    """The JSON, DOT and CUBE files, without the input's name."""
    profiler(source, folder / "run", "--json", "--dot", "--cube", *flags)
    files = snapshot(folder)
    files["run.json"] = files["run.json"].replace(str(source).encode(), b"", 1)
    return files


def dump_of(anchor, folder, *flags):
    profiler(anchor, folder / "dump", "--datadump", *flags)
    return folder / "dump.json"


def varied():
    """Two machines with sparse ids, three roots, I/O, four counters, huge numbers, and a message outside any call."""
    trace = Builder(properties={b"SLURM::JOB_ID": b"4711"})
    for id, machine in ((7, "east"), (40, "west")):
        trace.define("system_tree_node", id, name=machine, class_name="machine")
        trace.define("system_tree_node", id + 2, name=f"n{id}", class_name="node", parent=id)
        trace.process(machine, id=id * 3, system_tree_parent=id + 2)
    cycles, drift = counter(trace, "cycles"), counter(trace, "drift", value_type=Type.INT64)
    energy, heat = counter(trace, "energy", 0, Type.DOUBLE), counter(trace, "heat", ABSOLUTE + POINT, Type.DOUBLE)
    posix, hdf5 = (trace.define("io_paradigm", identification=name, name=name) for name in ("POSIX", "HDF5"))
    upper = trace.define("io_handle", name="dataset", io_paradigm=hdf5)
    file = trace.define("io_regular_file", name="data.h5")
    lower = trace.define("io_handle", name="fd", file=file, io_paradigm=posix, parent=upper)
    trace.define("io_pre_created_handle_state", io_handle=upper, mode=0)
    trace.region("main"), trace.region('save "12345678901234567890"', region_role=FILE_IO, canonical_name="_Z4save")

    first, second = trace.location("main", "east", id=5), trace.location("", "west", id=2**64 - 2, location_type=2)
    trace.location("", "west", id=9, location_type=METRIC_LOCATION)
    for time, step, region, value in [
        (0, "enter", 0, 1),
        (10, "enter", 1, 3),
        (40, "leave", 1, 7),
        (50, "leave", 0, 9),
    ]:
        if time == 40:
            first.add(20, "io_operation_begin", handle=lower, mode=IoMode.WRITE, bytes_request=64)
            first.add(30, "io_operation_complete", handle=lower, bytes_result=60)
        first.sample(time, cycles, value * (2**60 + 1)).sample(time, drift, -value).sample(time, energy, value / 4)
        first.sample(time, heat, value + 0.5).add(time, step, region=region)
    second.add(1, "mpi_send", msg_length=8).call(2, 5, "kernel").call(5, 25, "kernel").enter(30, "copy")
    second.add(31, "mpi_recv", msg_length=2**63 + 1).leave(60, "copy")
    return trace


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    return byte_writer.write(varied(), tmp_path_factory.mktemp("varied") / "trace")


@pytest.fixture(scope="module")
def dump(anchor):
    return dump_of(anchor, anchor.parents[1])


@pytest.fixture
def read_back(tmp_path):
    """Gives the JSON profile of a dump's content, or the message if `status` is 1."""

    def read_back(content, *flags, status=0):
        path = tmp_path / "edited.JSON"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        result = profiler(path, tmp_path / "out" / "run", "--json", "--dot", "--cube", *flags, status=status)
        if status == 0:
            return load(tmp_path / "out" / "run.json")
        (error,) = result.errors
        assert error.startswith(f"{path}: ")
        assert not (tmp_path / "out").exists()
        return error.removeprefix(f"{path}: ")

    return read_back


def as_original(dump):
    return {key: value for key, value in load(dump).items() if key != "Tracemill"}


@pytest.mark.parametrize(("name", "suffix"), REFERENCES)
def test_the_reference_dump_is_matched(tmp_path, name, suffix):
    (tmp_path / name).symlink_to(real_traces.anchor(name).parent)
    profiler(f"{name}/traces.otf2", f"datadump{suffix}", "--datadump", *suffix.split(), cwd=tmp_path)
    found = (tmp_path / f"datadump{suffix}.json").read_text().partition(',\n    "Tracemill": {')[0] + "\n}\n"
    wanted = (SHARED / "expected" / "otf-profiler" / name / f"datadump{suffix}.json").read_text()
    found = re.sub(r'("file_name": ").*/', r"\1", found)
    assert_same(found.splitlines(), wanted.replace("ROCm Device 0 1", "ROCm Device 1").splitlines())


@pytest.mark.parametrize(("name", "suffix"), REFERENCES)
def test_the_reference_dump_is_read(tmp_path, name, suffix):
    anchor, expected = real_traces.anchor(name), SHARED / "expected" / "otf-profiler" / name
    found = outputs(expected / f"datadump{suffix}.json", tmp_path / "dump")
    summary, wanted = json.loads(found["run.json"]), load(expected / f"result{suffix}.json")
    assert summary.pop("Summary")["wall_time_ns"] is None
    assert summary == wanted | {"Trace": {"FileName": "", "Id": 0}}
    assert_same(found["run.dot"], outputs(anchor, tmp_path / "trace")["run.dot"])


def assert_round_trip(anchor, folder, *flags):
    wanted, found = outputs(anchor, folder / "a", *flags), outputs(dump_of(anchor, folder), folder / "b", *flags)
    for name, content in wanted.items():
        assert_same(found[name], content)


@pytest.mark.parametrize("flags", ["", "-nm", "-r 5 -t 1"])
def test_outputs_from_a_dump_are_those_from_the_trace(anchor, tmp_path, flags):
    assert_round_trip(anchor, tmp_path, *flags.split())


@pytest.mark.parametrize("trace", [lambda: cluster(1, events=60), solver, Builder], ids=["untidy", "ranks", "empty"])
def test_round_trips_of_other_traces(tmp_path, trace):
    assert_round_trip(byte_writer.write(trace(), tmp_path / "trace"), tmp_path)


@pytest.mark.parametrize("name", ["ping-pong-otf2-papi", "simple-mi300-example-run", "ompt-nested"])
def test_round_trips_of_real_traces(tmp_path, name):
    assert_round_trip(real_traces.anchor(name), tmp_path)


def test_a_dump_keeps_what_the_original_loses(dump, read_back):
    found = read_back(dump.read_bytes())
    assert (found["JobId"], found["NodeCount"], found["HardwareCounters"]) == (4711, 2, ["cycles", 2**63 + 8])
    assert found["IOOperations"]["POSIX"]["Bytes"] == 60
    assert [(file["FileName"], file["AccessModes"]) for file in found["Files"]] == [("data.h5", "W"), ("dataset", "R")]


def test_a_dump_of_a_dump_is_the_same(dump, tmp_path):
    """But for the numbers in system_tree, which follow the order of the definitions."""
    first, second = load(dump), load(dump_of(dump, tmp_path))
    for content in (first, second):
        del content["Params"], content["system_tree"], content["meta_data"]["input_file_name"]
    assert second == first


def test_two_ranks_write_and_read_a_dump_as_one_does(anchor, dump, tmp_path):
    for source in (anchor, dump):
        flags = ["as", "otf-profiler", "-i", source, "--json", "--datadump", "-o", tmp_path / "run"]
        run(*flags)
        alone = snapshot(tmp_path)
        for name in alone:
            (tmp_path / name).unlink()
        assert mpi.mpirun(2, *flags).text == "Creating JSON profile\n"
        assert snapshot(tmp_path) == alone


def test_counters_in_the_call_tree(dump):
    content = load(dump)
    assert [(row["metricMode"], row["type"]) for row in content["Definitions"]["metrics"]] == [
        (0, 0),
        (0, 1),
        (0, 2),
        (3, 2),
    ]
    assert content["Definitions"]["metric_classes"][1]["metric_member"] == [{"0": 1}]
    cycles, drift, energy = content["call_tree"]["root_nodes"][0]["node_data"][0]["metrics"]
    assert (cycles["0"]["data_incl"]["u"], cycles["0"]["data_excl"]["u"]) == (2**63 + 8, 2**62 + 4)
    assert drift["1"]["data_incl"] == {"u": 2**64 - 8, "s": -8, "d": None}
    assert energy["2"]["MetricDataType"] == 2
    assert energy["2"]["data_excl"] == {"u": double_bits(1.0), "s": double_bits(1.0), "d": 1.0}


def test_handles_are_named_after_their_files(dump):
    assert load(dump)["Definitions"]["iohandles"] == [
        {"0": {"name": "dataset", "io_paradigm": 1, "file": 2**32 - 1, "parent": 2**32 - 1}},
        {"1": {"name": "data.h5", "io_paradigm": 0, "file": 0, "parent": 0}},
    ]


def branches(node):
    yield node["data"]
    for child in node["children"]:
        yield from branches(child)


def test_several_system_roots_stand_under_one(dump):
    system = load(dump)["system_tree"]
    assert [(data["level"], data["name"], data["class_id"]) for data in branches(system["system_nodes"])] == [
        (0, "machine (all)", 8),
        *[(1, "machine east", 8), (2, "node n7", 3), (3, "east", 2), (4, "main", 1)],
        *[(1, "machine west", 8), (2, "node n40", 3), (3, "west", 2), (4, f"GPU_Thread {2**64 - 2}", 1)],
    ]
    assert (system["_size"], system["num_nodes_per_level"]) == (9, [1, 2, 2, 2, 2])


def test_a_dump_of_the_original_is_read_and_its_node_names_repaired(dump, read_back, tmp_path):
    content = as_original(dump)
    list(branches(content["system_tree"]["system_nodes"]))[6].update(name="node n7 n40", class_id=0)
    found = read_back(content, "--datadump")
    assert (found["NodeCount"], found["TotalCalls"], found["HardwareCounters"]) == (2, 5, ["cycles", 2**63 + 8])
    assert found["Summary"]["wall_time_ns"] is None
    again = load(tmp_path / "out" / "run.datadump.json")
    assert list(branches(again["system_tree"]["system_nodes"]))[6]["name"] == "node n40"


@pytest.mark.parametrize("flag", ["--json", "--datadump"])
@pytest.mark.parametrize("name", ["result.json", "link.json"])
def test_the_input_is_never_replaced(dump, tmp_path, flag, name):
    (tmp_path / "result.json").write_bytes(dump.read_bytes())
    (tmp_path / "link.json").symlink_to("result.json")
    before = snapshot(tmp_path)
    assert "this is the input" in profiler(name, "result", flag, "--dot", cwd=tmp_path, status=1).errors[0]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("depth", "status"), [(1000, 0), (1100, 1)])
def test_deep_calls_are_written_and_up_to_a_limit_read(tmp_path, read_back, depth, status):
    trace = Builder()
    trace.location().play("+f " * depth + "-f " * depth)
    content = dump_of(trace.write(tmp_path / "trace"), tmp_path).read_bytes()
    assert content.count(b'"has_p2p"') == depth
    found = read_back(content, status=status)
    assert "nested more than about 1000 deep" in found if status else found["TotalCalls"] == depth


MISSING = object()


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        ("meta_data.timerResolution", 0, "expected a whole number of ticks"),
        ("meta_data.timerResolution", 1e30, "expected a whole number of ticks"),
        ("Definitions", [], "expected an object"),
        ("Definitions.regions", {}, "expected a list"),
        ("Definitions.regions[1].name", 2**63, "expected text"),
        ("Definitions.regions[1].region_id", 2**32, "expected a whole number from 0 to 4294967295"),
        ("Definitions.metrics[0].type", 3, "expected a whole number from 0 to 2"),
        ("Definitions.io_paradigms[0]", {"256": "x"}, "expected an object whose one key is an id from 0 to 255"),
        ("Definitions.io_paradigms[1]", {"0": "x"}, "the id 0 is used twice"),
        ("call_tree", MISSING, "the key is missing"),
        ("call_tree.root_nodes[0].children[0].node_data[0].f_data.count", -1, "expected a whole number"),
        ("call_tree.root_nodes[0].node_data[0].f_data.excl_time", "7", "expected a whole number"),
        ("call_tree.root_nodes[0].node_data[0].m_data.bytes_send", 1.5, "expected a whole number"),
        ("call_tree.root_nodes[1].node_data[0].location_id", 6, "the system has no location 6"),
        ("Tracemill.schema_version", 2, "this release reads only version 1"),
        ("Tracemill.definitions.region[0].self", 99, "Definitions has no region 99"),
        ("Tracemill.visits[0].call_path", 5, "expected a whole number from 0 to 4"),
        ("Tracemill.measures[0].measure", "joy", "no measure has this name"),
    ],
)
def test_a_wrong_value_is_located(dump, read_back, path, value, fault):
    content = inner = load(dump)
    *steps, last = (int(step) if step.isdigit() else step for step in re.findall(r"\w+", path))
    for step in steps:
        inner = inner[step]
    if value is MISSING:
        del inner[last]
    else:
        inner[last] = value
    assert read_back(content, status=1).startswith(f"{path}: {fault}")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: b"", "line 1, column 0"),
        (lambda text: text[: text.index(b'"numRanks"') + 3], "line 4, "),
        (lambda text: b"\xef\xbb\xbf" + text, "no byte order mark"),
        (lambda text: text.replace(b'"numRanks": 1', b'"numRanks": %d' % 2**64), "too big integer"),
        (lambda text: text.replace(b'"numRanks": 1', b'"numRanks": 1, "numRanks": 2'), "duplicate object key"),
        (lambda text: b'{"Trace": {}}', "not a dump"),
        (lambda text: b"[]", "not a dump"),
    ],
)
def test_text_that_is_no_dump(dump, read_back, edit, words):
    assert words in read_back(edit(dump.read_bytes()), status=1)
