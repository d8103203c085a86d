"""Installing the Python package with pip, which fetches its build tools and NumPy from the index."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from support import paths
from support.program import SANITIZED, finish, info
from support.tracing import launch, program

USE = """
import tracemill
trace = tracemill.open_trace(tracemill.example_trace())
print(tracemill.__file__, len(trace.calls().to_numpy()["name"]), trace.analyze().findings[0]["cause"]["function"])
"""


def output_of(*command, cwd, **settings):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | settings
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def commit_a_copy(folder):
    """Of the files that git knows, as they are now. Returns its address."""
    for name in output_of("git", "ls-files", "-z", cwd=paths.REPOSITORY).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(paths.REPOSITORY / name, folder / name)
    for words in ("init", "add --force .", "-c user.name=test -c user.email=test@localhost commit --message copy"):
        output_of("git", *words.split(), cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return f"git+file://{folder}@{output_of('git', 'rev-parse', 'HEAD', cwd=folder).strip()}"


def install(environment, what):
    venv.create(environment, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python", "--cache-dir", "cache"]
    output_of(*pip, "install", "--no-compile", what, cwd=environment.parent, SKBUILD_CMAKE_BUILD_TYPE="None")


def check(environment):
    file, calls, cause = output_of("bin/python", "-c", USE, cwd=environment).split()
    assert file.startswith(str(environment)) and (calls, cause) == ("1408", "assemble")
    output_of("bin/tracemill", "as", "FastOTF2Converter", cwd=environment)  # which falls back on the bundled trace
    assert any(environment.glob("*_callgraph.*"))
    viewer = subprocess.run(["bin/tracemill", "view", "absent.otf2"], cwd=environment, capture_output=True, text=True)
    assert "absent.otf2" in viewer.stderr  # and not that its program is missing
    (library,) = environment.glob("lib/tracemill/otf2/*.so")
    assert str(library) in output_of("lib/tracemill/otf2/otf2-config", "--preload", cwd=environment)
    ring = program("ring.F90", "openmpi", "-DF90", "-w")
    finish(launch("openmpi", environment, (2, "bin/tracemill", "record", "-o", "run.tmill", "--", ring)))
    assert info(environment / "run.tmill")["event_kinds"]["mpi_send"] == 10


@pytest.mark.skipif(SANITIZED, reason="pip makes a build of its own, without ASan")
def test_git_and_a_wheel_each_give_a_whole_installation(tmp_path):
    """One unoptimised build serves both: pip keeps the wheel that it makes from a commit."""
    install(tmp_path / "from-git", commit_a_copy(tmp_path / "source"))
    shutil.rmtree(tmp_path / "source")
    check(tmp_path / "from-git")
    shutil.rmtree(tmp_path / "from-git")
    (wheel,) = (tmp_path / "cache").rglob("tracemill-*-cp310-abi3-*.whl")
    install(tmp_path / "from-wheel", wheel)
    check(tmp_path / "from-wheel")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"tracemill/py.typed", "tracemill/_core.pyi"} <= set(names)
    for_building = [name for name in names if name.endswith((".h", ".c", ".a", ".cmake", ".pc", ".pyc"))]
    assert [name for name in for_building if "/tracer/source/" not in name] == []  # which `record --add-mpi` compiles
