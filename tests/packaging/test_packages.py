"""The Debian packages, and the containers' entry point."""

import os
import re
import shutil
import subprocess

import pytest

from support import paths, tools
from support.compare import assert_same_files
from support.program import SANITIZED, finish, info, run
from support.tracing import launch, program

BUNDLED = paths.REPOSITORY / "examples/imbalance/trace"
ENTRY_POINT = paths.REPOSITORY / "packaging/container/entry-point"


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def field(package, name):
    return output_of("dpkg-deb", "--field", package, name).strip()


def needs(package):
    return {entry.split()[0] for entry in field(package, "Depends").split(",")}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    tools.required("dpkg-shlibdeps")
    folder = tmp_path_factory.mktemp("packages")
    # With any other generator, CPack would first build again, under the feet of other tests.
    settings = ["-DCPACK_CMAKE_GENERATOR=Ninja", "-DCPACK_DEBIAN_COMPRESSION_TYPE=gzip"]
    output_of("cpack", "--config", paths.BUILD / "CPackConfig.cmake", *settings, "-B", folder, umask=0o077)
    return {field(package, "Package"): package for package in folder.glob("*.deb")}


def check_contents(package):
    entries = [line.split() for line in output_of("dpkg-deb", "--contents", package).splitlines()]
    assert {entry[1] for entry in entries} == {"root/root"}
    assert {entry[0] for entry in entries} <= {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}
    names = {re.sub(r"/\w+-linux-gnu/", "/", entry[5]).removeprefix("./usr/") for entry in entries}
    assert names >= {
        "bin/tracemill",
        "include/tracemill/reader.h",
        "lib/libtracemill.so.0",
        "lib/pkgconfig/tracemill.pc",
        "lib/tracemill/tracemill-view",
        "lib/tracemill/otf2/libtracemill-otf2.so",
        "libexec/tracemill/otf-profiler",
        "share/bash-completion/completions/tracemill",
        "share/doc/tracemill/changelog.gz",
        "share/doc/tracemill/copyright",
        "share/doc/tracemill/docs/installing.md",
        "share/man/man1/tracemill-convert.1.gz",
        "share/zsh/vendor-completions/_tracemill",
    }
    assert "bin/tracemill-mpi" not in names


def libraries_of(program):
    return set(re.findall(r"NEEDED +(lib\S+)", output_of("objdump", "--private-headers", program)))


def check_dependencies(packages, root):
    main = needs(packages["tracemill"])
    linked = libraries_of(next(root.rglob("tracemill-view")))
    assert [name.split(".")[0] for name in linked - libraries_of(root / "usr/bin/tracemill")] == ["libmicrohttpd"]
    owners = output_of("dpkg-query", "--search", *(f"*-linux-gnu/{name}" for name in linked))
    assert main >= {line.split(":")[0] for line in owners.splitlines() if "-cross" not in line}
    assert not any("mpi" in name for name in main)
    loads_zfp = b"libzfp.so" in (root / "usr/bin/tracemill").read_bytes()
    assert any(name.startswith("libzfp") for name in main) == loads_zfp
    assert ("tracemill-mpi" in packages) == (paths.BUILD / "tracemill-mpi").exists()
    if "tracemill-mpi" in packages:
        shared = needs(packages["tracemill-mpi"])
        assert "tracemill" in shared and any("mpi" in name for name in shared)


@pytest.mark.skipif(SANITIZED, reason="a sanitized build is not packaged")
def test_the_packages_hold_and_need_the_right_things_and_run_unpacked(packages, fresh):
    """One test, so that parallel test processes make the packages once."""
    root, ours, theirs = fresh(), fresh(), fresh()
    output_of("dpkg-deb", "--extract", packages["tracemill"], root)
    assert run("--version").text.split() == ["tracemill", field(packages["tracemill"], "Version")]
    check_contents(packages["tracemill"])
    check_dependencies(packages, root)
    trace = root / "usr/share/tracemill/example-trace"
    run("convert", trace, "--to", "parquet", "-o", theirs, program=root / "usr/bin/tracemill", cwd=root, env={})
    run("convert", BUNDLED, "--to", "parquet", "-o", ours)
    assert_same_files(paths.snapshot(theirs), paths.snapshot(ours))
    ring = program("ring.F90", "openmpi", "-DF90", "-w")
    finish(launch("openmpi", root, (2, root / "usr/bin/tracemill", "record", "-o", "run.tmill", "--", ring)))
    assert info(root / "run.tmill")["event_kinds"]["mpi_send"] == 10
    assert "absent.otf2" in run("view", "absent.otf2", program=root / "usr/bin/tracemill", status=1).stderr
    next(root.rglob("tracemill-view")).unlink()
    assert "tracemill-view is missing" in run("view", trace, program=root / "usr/bin/tracemill", status=1).stderr


def enter(*arguments, **options):
    """Runs the entry point as in a container: with no home, no user name and no other variable than PATH."""
    return run(*arguments, program=ENTRY_POINT, env={"PATH": f"{paths.BUILD}{os.pathsep}{os.defpath}"}, **options)


def test_the_entry_point_takes_the_arguments_of_fastotf2converter(place, fresh):
    data, direct = shutil.copytree(BUNDLED, place / "my data"), fresh()
    enter(data / "eztrace_log.otf2", "--format=PARQUET", f"--outputDir={data}/output")
    run("as", "FastOTF2Converter", BUNDLED, "--format=PARQUET", f"--outputDir={direct}")
    assert len(paths.snapshot(direct)) == 4
    assert_same_files(paths.snapshot(data / "output"), paths.snapshot(direct))
    enter("--format", "CSV", data / "eztrace_log.otf2", cwd=place)
    assert len(list(place.glob("*_callgraph.csv"))) == 4
    assert "absent.otf2" in enter("absent.otf2", status=1, cwd=place).stderr


@pytest.mark.parametrize("before", [[], ["tracemill"]])
def test_the_entry_point_takes_our_commands(before):
    for arguments in (["info", BUNDLED], ["as", "pallas_print", "--help"], ["--version"]):
        assert enter(*before, *arguments).stdout == run(*arguments).stdout
    enter(*before, "convert", status=2)


def test_the_entry_point_gives_a_shell_and_help():
    assert enter("sh", "-c", 'echo "$0"; exit 7', "a  b", status=7).text == "a  b\n"
    assert enter().text == enter("--help").text
    assert run("--help").text in enter().text and "--outputDir" in enter().text
