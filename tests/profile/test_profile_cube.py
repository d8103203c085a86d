"""The CUBE file, as pycubexr reads it."""

import tarfile
from collections import Counter

import pytest

from support import real_traces, samples, score_p_profile
from support.builder import Builder
from support.enums import Paradigm
from support.profile_samples import counter, solver
from support.profiles import profile
from support.program import run

GPU_STREAM = ACCELERATOR_GROUP = 2

# The archives that have a profile by Score-P, and whether that has the program as its root, as from version 8.
WITH_SCORE_P_PROFILE = {
    "mpi-custom-communicator": True,
    "mpi-tags-casita": False,
    "mpi-thread-multiple": True,
    "sstmacro-nonblocking": False,
    "thousand-functions": True,
}


@pytest.mark.filterwarnings("ignore:Detected invalid checksum")
@pytest.mark.parametrize(("name", "has_program_root"), WITH_SCORE_P_PROFILE.items())
def test_visits_agree_with_the_profile_of_score_p(tmp_path, name, has_program_root):
    """Score-P's paths hold two things that are not calls in the trace, and are cut off here.

    One is the root for the program. The other is the master's path above a worker thread's parallel region.
    """
    anchor, theirs = real_traces.anchor(name), Counter()
    for (path, process, thread), count in score_p_profile.visits(anchor.with_name("profile.cubex")).items():
        start = int(has_program_root)
        if thread.startswith("OMP thread"):
            start = [name.startswith("!$omp parallel") for name in path].index(True)
        if path[start:]:
            theirs[path[start:], process, thread] += count
    ours = profile(anchor, tmp_path).cube.values("visits")
    assert {(path[path[0] == "(all)" :], *where): count for (path, *where), count in ours.items()} == theirs


def test_the_container(tmp_path):
    found = profile(solver(), tmp_path)
    with tarfile.open(f"{found.prefix}.cubex", "r:") as archive:
        *members, last = archive.getnames()
    assert last == "anchor.xml"
    assert {name.replace(".index", ".data") for name in members} == {name for name in members if ".data" in name}
    assert [name for name in found.cube.metrics if not name.startswith(("visits", "time"))] == []
    assert {metric.metric_type for metric in found.cube.metrics.values()} == {"EXCLUSIVE"}


def test_the_metrics_of_otf_profiler(tmp_path):
    trace = samples.application()
    trace.streams[0].add(9000, "mpi_collective_end", collective_op=1, size_sent=8, size_received=8)
    metrics = profile(trace, tmp_path).cube.metrics
    wanted = {
        "visits": ("Visits", "UINT64", "occ"),
        "time": ("Time", "DOUBLE", "sec"),
        "met_p2psendcomm": ("P2P Communication sent", "UINT64", "occ"),
        "met_p2precvcomm": ("P2P Communication received", "UINT64", "occ"),
        "met_p2pbytessend": ("P2P Bytes sent", "UINT64", "Bytes"),
        "met_p2pbytesrecv": ("P2P Bytes received", "UINT64", "Bytes"),
        "met_collopbytesout": ("Collective Communication Bytes sent", "UINT64", "Bytes"),
        "met_collopbytesin": ("Collective Communication Bytes received", "UINT64", "Bytes"),
        "met_collopcomm_sum": ("Collective Communication", "UINT64", "occ"),
        "cycles": ("cycles", "UINT64", "#"),
    }
    assert {
        name: (metrics[name].display_name, metrics[name].data_type, metrics[name].units) for name in wanted
    } == wanted
    assert [child.name for child in metrics["met_collopcomm_sum"].childs] == [
        "met_collopcomm_send",
        "met_collopcomm_recv",
    ]


def test_visits_and_time_have_a_child_for_each_paradigm(tmp_path):
    trace = Builder(resolution=4)
    main, send = trace.region("main", paradigm=22), trace.region("send", paradigm=Paradigm.MPI)
    trace.location().enter(0, main).call(1, 2, send).call(2, 3, send).leave(8, main)
    cube = profile(trace, tmp_path).cube
    assert {child.name for child in cube.metrics["time"].childs} == {"time_COMPUTE", "time_MPI"}
    assert cube.by_path("time") == {"main": 1.5, "main/send": 0.5}
    assert cube.by_path("time_MPI") == {"main/send": 0.5}
    assert cube.by_path("visits_MPI") == {"main/send": 2}
    assert cube.by_path("visits_COMPUTE") == {"main": 1}


def test_unique_names_are_unique(tmp_path):
    trace = solver()
    for name in ("cycles", "cycles", "time"):
        metric = counter(trace, name)
        trace.streams[0].sample(600, metric, 1).enter(600, "f").sample(600, metric, 2).leave(600, "f")
    cube = profile(trace, tmp_path).cube
    assert len(cube.metrics) == cube.metric_count


def test_gpu_streams_cpp_names_and_several_roots(tmp_path):
    trace, kernel = Builder(), 'void k<std::pair<int, a&>>(T const&&) [with operator"" _x]'
    host = trace.process("rank 0")
    device = trace.process("GPU 0", location_group_type=ACCELERATOR_GROUP, creating_location_group=host)
    trace.location("stream", device, id=1, location_type=GPU_STREAM).call(2, 3, trace.region(kernel))
    trace.location("", device, id=8, location_type=GPU_STREAM).call(2, 3, kernel).call(4, 5, kernel)
    trace.location("", host, id=5).call(0, 9, trace.region("main", source_file="a&b.cpp", begin_line_number=12))
    cube = profile(trace, tmp_path).cube
    assert cube.values("visits") == {
        (("(all)", "main"), "rank 0", "Thread 5"): 1,
        (("(all)", kernel), "GPU 0", "stream"): 1,
        (("(all)", kernel), "GPU 0", "GPU_Thread 8"): 2,
    }
    assert [(region.mod, region.begin) for region in cube.regions if region.name == "main"] == [("a&b.cpp", 12)]


def test_an_untidy_system_tree_keeps_every_location(tmp_path):
    """Two roots, sparse ids, a node that is its own parent, an undefined parent, and interleaved processes."""
    trace = Builder()
    for id, parent in [(70, 2**32 - 1), (20, 2**32 - 1), (5, 5), (6, 999)]:
        trace.define("system_tree_node", id, name=f"n{id}", class_name="node", parent=parent)
        trace.define("location_group", 100 - id, name=f"p{id}", location_group_type=1, system_tree_parent=id)
    processes = [30, 80, 95, 94, 1234] * 2
    for index, process in enumerate(processes):
        trace.location(f"t{index}", process, id=index << 32).play("+f -f " * (index + 1))
    cube = profile(trace, tmp_path).cube
    assert {thread: count for (_, _, thread), count in cube.values("visits").items()} == {
        f"t{i}": i + 1 for i in range(10)
    }
    assert sorted(cube.locations) == list(range(10))
    assert {tuple(location.name for location in group.all_locations()) for group in cube.groups} == {
        (f"t{i}", f"t{i + 5}") for i in range(5)
    }


def test_processes_have_their_mpi_ranks(tmp_path):
    groups = profile(real_traces.anchor("stencil4d-64"), tmp_path).cube.groups
    assert {group.name: int(group.rank) for group in groups} == {f"MPI Rank {rank}": rank for rank in range(64)}


@pytest.mark.parametrize(("location_type", "version"), [(1, "4.4"), (2, "4.7")])
def test_cube_gets_named_entities_and_the_version_of_its_types(tmp_path, location_type, version):
    trace = Builder().location(location_type=location_type).call(1, 2, "v<'a'&\"b\">").builder
    run("profile", trace.write(tmp_path / "t"), "--cube", "-o", tmp_path / "p")
    with tarfile.open(tmp_path / "p.cubex") as archive:
        text = archive.extractfile("anchor.xml").read().decode()
    assert f'<cube version="{version}">' in text and "<name>v&lt;&apos;a&apos;&amp;&quot;b&quot;&gt;</name>" in text
