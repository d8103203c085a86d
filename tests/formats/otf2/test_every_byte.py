"""Cutting or changing any byte of an archive gives a result or a located error."""

import random
import re
import shutil

import pytest

from support import byte_writer
from support.builder import Builder
from support.compare import assert_same_files
from support.enums import Mapping, Type
from support.output import TABLES_WITH_IDS, parse_csv
from support.paths import snapshot
from support.program import run

FILES = ["traces.otf2", "traces.def", "traces.marker", "traces/0.def", "traces/0.evt"]
LIMITS = {"memory": 2**30, "file_size": 2**20}
CONVERT = "convert --to csv --with-ids -j 1 -o out"
OTHER_COMMANDS = [
    "print",
    "print --definitions --salvage",
    "check -j 1",
    "info --json --salvage -j 1",
    "convert --to parquet --salvage --with-ids -j 1 -o out",
    "convert --to csv --salvage --layout threads -j 1 -o out",
]


def small_trace():
    trace = Builder(resolution=1000, offset=5, properties={b"A::B": b"c"})
    (timeline,) = trace.ranks([0])
    world, metric = trace.communicator("", [0]), trace.metric("main", "")
    timeline.enter(10, "main", [trace.attribute("main", Type.STRING, 0)]).sample(10, metric, 300, -1)
    timeline.add(10, "mpi_send", communicator=world, msg_length=9).add(10, "program_begin", arguments=[1])
    timeline.add(10, "rma_put").add(10, "io_operation_begin").leave(20, "main")
    timeline.mappings = {Mapping.REGION: [0], Mapping.COMM: {0: 0}}
    timeline.clock_offsets = [(0, 0), (100, 10)]
    trace.mark("marker_definition", group="g")
    trace.mark("marker", time=12, text="t")
    return trace


def outcome(folder, command):
    """Runs a command on the archive in `folder`, which must fail cleanly or succeed. Gives the files that it wrote."""
    result = run(*command.split(), "trace/traces.otf2", cwd=folder, status=None, **LIMITS)
    assert result.status in (0, 1), result.stderr
    wrote = command.startswith("convert") and result.status == 0
    assert {path.name for path in folder.iterdir()} == ({"trace", "out"} if wrote else {"trace"})
    if result.status == 1:
        message = result.stderr + result.stdout.decode(errors="replace")
        assert re.search(r"traces(\.otf2|(/\d+)?\.(def|evt|marker)): byte \d+: |traces\.otf2: |\d\.evt: ", message)
        assert "memory" not in result.stderr
    if not wrote:
        return None
    files = snapshot(folder / "out")
    shutil.rmtree(folder / "out")
    for name, content in files.items():
        if name.endswith(".csv"):
            assert len({len(row) for row in parse_csv(content)}) == 1
        elif name.endswith(".parquet"):
            assert content[:4] == content[-4:] == b"PAR1"
    assert "threads" in command or {name for name in files if "/" not in name} == set(TABLES_WITH_IDS)
    return files


@pytest.mark.parametrize("name", FILES)
def test_a_cut_is_an_error_unless_nothing_is_lost(tmp_path, name):
    path = byte_writer.write(small_trace(), tmp_path / "trace").parent / name
    whole, intact = path.read_bytes(), outcome(tmp_path, CONVERT)
    assert intact
    for size in range(len(whole)):
        print(f"cut to {size} bytes")
        path.write_bytes(whole[:size])
        files = outcome(tmp_path, CONVERT)
        if files is not None:
            assert_same_files(files, intact)
        outcome(tmp_path, OTHER_COMMANDS[size % len(OTHER_COMMANDS)])


@pytest.mark.parametrize("commands", [[CONVERT], OTHER_COMMANDS], ids=["convert", "others"])
@pytest.mark.parametrize("name", FILES)
def test_a_changed_byte(tmp_path, name, commands):
    rng = random.Random(f"{name} {len(commands)}")
    path = byte_writer.write(small_trace(), tmp_path / "trace").parent / name
    whole = path.read_bytes()
    for position, byte in enumerate(whole):
        others = {0, 4, 8, 0xFF, byte ^ 1, byte ^ 0x80, (byte + 1) % 256, rng.randrange(256)} - {byte}
        value, command = rng.choice(sorted(others)), rng.choice(commands)
        print(f"byte {position} set to {value}: {command}")
        path.write_bytes(whole[:position] + bytes([value]) + whole[position + 1 :])
        outcome(tmp_path, command)


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("traces.def", b"\x0a\xff" + b"\xf0" * 8),
        ("traces.def", b"\x12\x08\0\0\0\4\xf0\xff\xff\xff"),
        ("traces/0.def", b"\5\x0b\3\x08" + b"\x7f" * 8 + b"\0"),
        ("traces/0.def", b"\5\x07\3\4\xff\xff\xff\x7f\1"),
        ("traces/0.evt", b"\5" + b"\0" * 8 + b"\x53\6\0\4\xf0\xff\xff\xff"),
        ("traces/0.evt", b"\5" + b"\0" * 8 + b"\6\5\4\xf0\xff\xff\xff\x0c\0"),
    ],
    ids=["length", "group", "dense table", "sparse table", "arguments", "attributes"],
)
def test_a_huge_count_is_an_error_and_not_an_allocation(tmp_path, name, record):
    path = byte_writer.write(small_trace(), tmp_path / "trace").parent / name
    whole = path.read_bytes()
    path.write_bytes(whole[: byte_writer.CHUNK_HEADER_SIZE] + record + whole[byte_writer.CHUNK_HEADER_SIZE :])
    assert outcome(tmp_path, CONVERT) is None
