"""The locations, regions and metric_definitions tables."""

import pytest

from support.builder import Builder
from support.enums import Paradigm, Type


def test_locations(convert):
    trace = Builder()
    machine = trace.define("system_tree_node", name="cluster", class_name="machine")
    node = trace.define("system_tree_node", name="node17", class_name="node", parent=machine)
    process = trace.process("rank 0", system_tree_parent=node)
    device = trace.process("GPU 0", location_group_type=2, creating_location_group=process)
    grandchild = trace.process("context", creating_location_group=device)
    trace.location("stream", device, id=2**64 - 2, location_type=2)
    trace.location("main", process, id=3)
    trace.location("sensor", grandchild, id=5, location_type=3)
    assert convert(trace).rows("locations") == [
        (3, "main", "cpu_thread", "rank 0", process, "rank 0", "node17", None),
        (5, "sensor", "metric", "GPU 0", grandchild, "context", None, None),
        (2**64 - 2, "stream", "accelerator_stream", "rank 0", device, "GPU 0", None, None),
    ]


def test_each_thread_has_the_rank_of_its_process(convert):
    trace = Builder()
    trace.ranks([7, 2])
    trace.location("worker", "rank 1", id=9)
    assert convert(trace).rows("locations", "location rank") == [(2, 1), (7, 0), (9, 1)]


def test_regions(convert):
    trace = Builder()
    trace.location()
    lines = {"source_file": "solver.cpp", "begin_line_number": 10, "end_line_number": 42}
    trace.region("solve()", id=7, canonical_name="_Z5solvev", paradigm=Paradigm.COMPILER, region_role=1, **lines)
    trace.region("MPI_Send", id=2**31 + 1, paradigm=Paradigm.MPI, region_role=28)
    assert convert(trace).rows("regions") == [
        (7, "solve()", "_Z5solvev", "compiler", "function", "solver.cpp", 10, 42),
        (2**31 + 1, "MPI_Send", None, "mpi", "point2point", None, 0, 0),
    ]


def test_metric_definitions(convert):
    trace = Builder()
    node = trace.define("system_tree_node", name="node17", class_name="node")
    sensor = trace.location("sensor", id=9)
    power = {"description": "at the plug", "unit": "W", "metric_mode": 17, "value_type": Type.DOUBLE}
    members = [
        trace.define("metric_member", name="power", base=1, exponent=-3, **power),
        trace.define("metric_member", name="memory", base=0, exponent=10, value_type=Type.UINT64),
    ]
    both = trace.define("metric_class", metrics=members, metric_occurrence=2)
    instance = trace.define("metric_instance", metric_class=both, recorder=sensor.id, metric_scope=2, scope=node)
    power = ("power", "at the plug", "W", "absolute_point", "double", pytest.approx(0.001), "asynchronous")
    memory = ("memory", None, None, "accumulated_start", "uint64", 1024.0, "asynchronous")
    assert convert(trace).rows("metric_definitions") == [
        (both, *power, None, None, None),
        (both, *memory, None, None, None),
        (instance, *power, "system_tree_node", "node17", 9),
        (instance, *memory, "system_tree_node", "node17", 9),
    ]
