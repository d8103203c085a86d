"""The code for AVX2 and its portable twins give the same bytes, and TRACEMILL_PORTABLE chooses between them."""

import os
import re
import signal
from pathlib import Path

import pytest

from support import needs, paths, tools
from support.compare import assert_same_files
from support.program import PROGRAM, SANITIZED, run

BUNDLED = paths.REPOSITORY / "examples/imbalance/trace"

# The mnemonics of AVX, AVX2, BMI and BMI2, in objdump's listing. Older processors run tzcnt too, as bsf.
NEWER_INSTRUCTION = re.compile(
    r"^ *([0-9a-f]+):\t(?:v\w+|andn|bextr|bls\w+|bzhi|lzcnt|mulx|pdep|pext|rorx|sarx|sh[lr]x)\b", re.MULTILINE
)
BREAKPOINT = 0xCC


@pytest.fixture(autouse=True)
def has_vector_code():
    if not {"avx2", "bmi2"} <= set(Path("/proc/cpuinfo").read_text().split()):
        needs.not_applicable("this processor runs only the portable code")


@pytest.fixture(scope="module")
def trapped(tmp_path_factory):
    """A copy of the program that dies at any instruction that an older processor lacks."""
    objdump, image = tools.required("objdump"), bytearray(PROGRAM.read_bytes())
    section = re.search(r" \.text +\w+ +(\w+) +\w+ +(\w+)", run("--section-headers", PROGRAM, program=objdump).text)
    listing = run("--disassemble", "--section=.text", "--no-show-raw-insn", PROGRAM, program=objdump).text
    for address in NEWER_INSTRUCTION.findall(listing):
        image[int(address, 16) - int(section[1], 16) + int(section[2], 16)] = BREAKPOINT
    copy = tmp_path_factory.mktemp("trapped") / PROGRAM.name
    copy.write_bytes(image)
    copy.chmod(0o755)
    return copy


@pytest.fixture
def run_portable(request, tmp_path):
    """Runs a command on the portable code. The trapped copy proves that the switch turns all vector code off, and that
    the command reaches some without it. Under the sanitizers, that copy would take long to make and add nothing."""

    def run_portable(*arguments):
        program = PROGRAM if SANITIZED else request.getfixturevalue("trapped")
        if not SANITIZED:
            (elsewhere := tmp_path / "unswitched").mkdir()
            run(*arguments, program=program, cwd=elsewhere, status=-signal.SIGTRAP)
        return run(*arguments, program=program, cwd=tmp_path, env=os.environ | {"TRACEMILL_PORTABLE": "1"})

    return run_portable


@pytest.mark.parametrize("name", ["trace.tmill", "tables.parquet"])
def test_writing(tmp_path, run_portable, name):
    run("convert", BUNDLED, "-o", tmp_path / "usual" / name)
    run_portable("convert", BUNDLED, "-o", f"portable/{name}")
    assert_same_files(paths.snapshot(tmp_path / "portable"), paths.snapshot(tmp_path / "usual"))


@pytest.mark.parametrize("layout", ["tables", "threads"])
def test_csv(tmp_path, run_portable, layout):
    arguments = "convert", BUNDLED, "--to", "csv", "--layout", layout, "-o"
    run(*arguments, tmp_path / "usual")
    run_portable(*arguments, "portable")
    assert_same_files(paths.snapshot(tmp_path / "portable"), paths.snapshot(tmp_path / "usual"))


def test_reading(tmp_path, run_portable):
    stored = tmp_path / "trace.tmill"
    run("convert", BUNDLED, "-o", stored)
    assert run_portable("print", "--raw", stored).stdout == run("print", "--raw", BUNDLED).stdout
