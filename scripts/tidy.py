"""Runs clang-tidy on every tracked C and C++ file, in parallel. Run it from the top of the source tree."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compiled_by_cmake(build: Path) -> set[Path]:
    entries = json.loads((build / "compile_commands.json").read_text())
    return {Path(entry["directory"], entry["file"]).resolve() for entry in entries}


def standalone_flags() -> list[str]:
    """Compiler flags for the programs that CMake does not build, such as the benchmarks and the MPI example."""
    mpi_includes = output_of("pkg-config", "--cflags-only-I", "ompi-c").split()
    return ["-fopenmp", "-Iinclude", *("-isystem" + flag.removeprefix("-I") for flag in mpi_includes)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("sources", nargs="*", help="check only these files")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    compiled = compiled_by_cmake(options.build)
    # CMake's commands are written for GCC, which has warnings that clang lacks.
    cmake_arguments = ["-p", str(options.build), "--extra-arg=-Wno-unknown-warning-option"]
    standalone_arguments = ["--", *standalone_flags()]

    # The analyzer chases pointers through a large heap, which is quicker on huge pages.
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"

    def tidy(source: str) -> subprocess.CompletedProcess[str]:
        standard = "-std=gnu++17" if source.endswith(".cpp") else "-std=gnu11"
        own = [standard, "-D_GNU_SOURCE"] if source.startswith("src/") else [standard]
        arguments = cmake_arguments if Path(source).resolve() in compiled else [*standalone_arguments, *own]
        command = ["clang-tidy", "--quiet", "--warnings-as-errors=*", source, *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    sources = options.sources or output_of("git", "ls-files", "*.c", "*.cpp").splitlines()
    with ThreadPoolExecutor(options.jobs) as pool:
        failures = [result for result in pool.map(tidy, sources) if result.returncode]
    for failure in failures:
        print(failure.stdout, end="")
    print(f"clang-tidy: findings in {len(failures)} of {len(sources)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
