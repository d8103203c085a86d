"""Traces in tar and zip files, compressed files and pipes. Python's own modules and GNU tar pack them."""

import bz2
import gzip
import io
import json
import lzma
import os
import signal
import subprocess
import tarfile
import time
import zipfile

import pyarrow
import pytest

from support import chrome_traces, mpi, package, pallas_samples, samples, task_lists, viewer
from support.paths import BUILD
from support.program import HANG_SECONDS, PROGRAM, finish, info, run, start

COMPRESSORS = {
    "gz": gzip.compress,
    "xz": lzma.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The program's TMPDIR, in which every test must leave nothing."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    wait_until(lambda: not list(folder.glob("tracemill*")))


def wait_until(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def files_of(folder, top=""):
    return {
        f"{top}{path.relative_to(folder)}": path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()
    }


def pack(path, files):
    """`files` has bytes, or for a link its type and its target."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            member.size, member.mode = len(content), 0
            archive.addfile(member, io.BytesIO(content))
    path.write_bytes(COMPRESSORS.get(path.suffix[1:], bytes)(packed.getvalue()))
    return path


def printed(trace, *arguments, **options):
    text = run("print", trace, *arguments, **options).text
    assert text
    return text


def refusal(*arguments, **options):
    (error,) = run(*arguments, status=1, **options).errors
    assert "tracemill-input" not in error
    return error


def piped(content, *arguments, status=0):
    reading, writing = os.pipe()
    process = start(*arguments, stdin=reading)
    os.close(reading)
    with open(writing, "wb") as pipe:
        pipe.write(content)
    return finish(process, status)


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.xz", "tar.zst", "tar.bz2", "zip"])
def test_each_packing_gives_the_same_events_whatever_its_top_folder(anchor, tmp_path, ending):
    expected = printed(anchor)
    for top in ("", "./", "run/", "job 7/données/scorep/"):
        assert printed(pack(tmp_path / f"run.{ending}", files_of(anchor.parent, top))) == expected
    assert printed((tmp_path / f"run.{ending}").rename(tmp_path / "download")) == expected


def test_gnu_tar_with_hard_links_and_a_name_that_goes_up(anchor, tmp_path, place):
    (tmp_path / "a-copy").hardlink_to(anchor.with_suffix(".def"))
    subprocess.run(
        ["tar", "czf", "run.tgz", "a-copy", anchor.parent.name, anchor.parent.name], cwd=tmp_path, check=True
    )
    assert printed("../run.tgz", cwd=place) == printed(anchor)


@pytest.mark.parametrize("ending", ["tar.gz", "zip"])
def test_the_files_that_lie_around_a_trace_do_not_count(anchor, tmp_path, ending):
    others = {
        f"__MACOSX/job/trace/._{anchor.name}": b"\0\5\26\7",
        f"job/trace/._{anchor.name}": b"\0\5\26\7",
        "job/.DS_Store": b"",
        "job/tasks.csv": task_lists.text().encode(),
        "job/slurm-1.out": b"done\n",
    }
    assert printed(pack(tmp_path / f"job.{ending}", others | files_of(anchor.parent, "job/trace/"))) == printed(anchor)


def test_one_of_several_traces_is_named_by_its_path_in_the_archive(anchor, tmp_path):
    longer = samples.application(steps=5).write(tmp_path / "longer")
    pack(tmp_path / "runs.tar", files_of(anchor.parent, "runs/a/") | files_of(longer.parent, "runs/b/"))
    error = refusal("info", "runs.tar", cwd=tmp_path)
    assert error.startswith(f"runs.tar: it holds 2 traces, such as runs/a/{anchor.name} and runs/b/")
    assert printed(error.split()[-1], cwd=tmp_path) == printed(longer)
    assert printed(tmp_path / "runs.tar/runs/a") == printed(anchor)
    assert refusal("info", "runs.tar/c", cwd=tmp_path).startswith("runs.tar/c: cannot open")
    compared = run("diff", "runs.tar/runs/a", "runs.tar/runs/b", cwd=tmp_path).text
    assert f"runs.tar/runs/b/{longer.name}" in compared and "tracemill-input" not in compared


def test_other_formats_and_an_archive_in_an_archive(anchor, tmp_path):
    chrome_traces.pytorch_run(tmp_path / "ranks", 2)
    run("convert", anchor, "--to", "otf", "-o", tmp_path / "old" / "run.otf")
    for folder in (tmp_path / "ranks", tmp_path / "old"):
        inner = pack(tmp_path / "inner.tar.gz", files_of(folder, "logs/"))
        assert printed(pack(tmp_path / "artifact.zip", {inner.name: inner.read_bytes()})) == printed(folder)


def test_a_real_pallas_trace(tmp_path):
    folder = pallas_samples.folder("pthread-uncompressed")
    assert printed(pack(tmp_path / "trace.tar.gz", files_of(folder, "trace/"))) == printed(folder)


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_a_compressed_task_list(tmp_path, ending):
    task_lists.write(plain := tmp_path / "tasks.csv")
    content = plain.read_bytes()
    (packed := tmp_path / f"tasks.csv.{ending}").write_bytes(
        b"".join(map(COMPRESSORS[ending], (content[:9], content[9:])))
    )
    assert printed(packed) == printed(plain)


def test_standard_input_and_pipes(anchor, tmp_path):
    run("convert", anchor, "-o", stored := tmp_path / "run.tmill")
    task_lists.write(tasks := tmp_path / "tasks.csv")
    chrome_traces.write(chrome := tmp_path / "run.json", chrome_traces.EVERY_PHASE)
    for trace in (stored, tasks, chrome):
        assert piped(trace.read_bytes(), "print", "-").text == printed(trace)
        assert piped(gzip.compress(trace.read_bytes()), "print", "/dev/stdin").text == printed(trace)
    assert piped(pack(tmp_path / "a.zip", files_of(anchor.parent)).read_bytes(), "print", "-").text == printed(anchor)
    assert piped(b"", "info", "-", status=1).errors == ["standard input: it is empty"]
    assert piped(anchor.read_bytes(), "info", "-", status=1).errors[0].startswith("standard input")


def test_no_member_is_written_outside(anchor, tmp_path, place):
    files = {
        "link": (tarfile.SYMTYPE, str(place)),
        "link/through": b"x",
        f"{place}/absolute": b"x",
        f"{'../' * 30}{place}/upwards": b"x",
        "hard": (tarfile.LNKTYPE, str(anchor)),
        "./hard": b"x",
        "pipe": (tarfile.FIFOTYPE, ""),
    }
    assert printed(pack(tmp_path / "run.tar", files | files_of(anchor.parent, "../run/"))) == printed(anchor)
    assert list(place.iterdir()) == []


def test_the_archive_is_never_replaced(anchor, tmp_path):
    packed = pack(tmp_path / "run.tmill", files_of(anchor.parent))
    before = packed.read_bytes()
    assert "this is the input" in run("convert", packed, "-o", packed, "--force", status=None).stderr
    assert packed.read_bytes() == before


def test_input_past_the_limits_is_refused(tmp_path):
    member = tarfile.TarInfo("traces.otf2")
    member.size = 2**40
    (declared := tmp_path / "declared.tar.gz").write_bytes(gzip.compress(member.tobuf() + bytes(10_000)))
    (zeros := tmp_path / "zeros.zst").write_bytes(COMPRESSORS["zst"](bytes(2**24)) * 20)
    assert refusal("info", declared, "--salvage").startswith(f"{declared}: it unpacks to more than 256 MiB plus 1024")
    assert "which is the limit" in refusal("info", zeros)
    assert "64 levels" in refusal("info", pack(tmp_path / "deep.tar", {"a/" * 65 + "b": b""}))
    (nested := tmp_path / "nested.gz").write_bytes(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"x")))))
    assert "more than 3 deep" in refusal("info", nested)


def test_messages_name_the_archive_and_the_member(anchor, tmp_path):
    files = files_of(anchor.parent, "run/")
    name = next(name for name in files if name.endswith(".evt"))
    packed = pack(tmp_path / "run.tar", files | {name: files[name][:40]})
    assert refusal("print", packed).startswith(f"{packed}/{name}: byte ")
    result = run("print", packed, "--salvage", "--log", "info")
    assert f"{packed}/{name}: byte " in result.warnings[0] and "tracemill-input" not in result.stderr
    assert "holds no trace" in refusal("info", pack(tmp_path / "other.zip", {"a.txt": b"a", "b.txt": b"b"}))
    assert "holds no file" in refusal("info", pack(tmp_path / "empty.zip", {}))
    assert "TMPDIR" in refusal("info", packed, file_size=50)


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.xz", "zip"])
def test_a_cut_archive_is_damage_and_its_start_is_salvaged(anchor, tmp_path, ending):
    packed = pack(tmp_path / f"run.{ending}", files_of(anchor.parent) | {"log": os.urandom(600_000)})
    packed.write_bytes(packed.read_bytes()[:-100_000])
    assert refusal("info", packed).startswith(f"{packed}/log: cannot unpack: ")
    assert printed(packed, "--salvage") == printed(anchor)
    assert "cannot unpack" in info(packed, "--salvage")["warnings"][0]


@pytest.mark.parametrize("ending", ["tar.gz", "zip"])
def test_a_changed_byte_fails_the_checksum(anchor, tmp_path, ending):
    noise = os.urandom(600_000)
    packed = pack(tmp_path / f"run.{ending}", files_of(anchor.parent) | {"log": noise})
    content = bytearray(packed.read_bytes())
    content[next(at for at in (content.find(noise[n : n + 8]) for n in (300_000, 301_000)) if at > 0)] ^= 1
    packed.write_bytes(content)
    assert "cannot unpack" in refusal("info", packed)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_whole_group_leaves_no_scratch_folder(scratch, number):
    process = start("info", "-", stdin=subprocess.PIPE, start_new_session=True)
    wait_until(lambda: list(scratch.glob("*/standard input")))
    os.killpg(process.pid, number)
    finish(process, -number)
    wait_until(lambda: not list(scratch.iterdir()))


def test_the_commands_and_the_viewer(anchor, tmp_path, scratch):
    packed = pack(tmp_path / "run.tar.gz", files_of(anchor.parent))
    for command in ("info", "check", "profile", "analyze"):
        assert run(command, packed).text.replace(str(packed), str(anchor)) == run(command, anchor).text
        assert list(scratch.iterdir()) == []
    run("report", packed, "-o", tmp_path / "report.html")
    assert "tracemill-input" not in (tmp_path / "report.html").read_text()
    with viewer.Server(packed) as unpacked, viewer.Server(anchor) as plain:
        assert unpacked.calls(0) == plain.calls(0) != []


def test_under_mpi(anchor, tmp_path):
    mpi.require_build()
    packed = pack(tmp_path / "run.tar.gz", files_of(anchor.parent))
    mpi.mpirun(2, "convert", packed, "--to", "csv", "-o", tmp_path / "shared")
    run("convert", anchor, "--to", "csv", "-o", tmp_path / "alone")
    assert files_of(tmp_path / "shared") == files_of(tmp_path / "alone") != {}
    assert "only one rank" in mpi.mpirun(2, "convert", "-", "--to", "csv", "-o", tmp_path / "piped", status=1).stderr


def test_the_library_in_a_program_that_forks_and_never_closes(anchor, tmp_path):
    package.load()
    script = """if True:
        import os, sys, tracemill
        trace = tracemill.open_trace(sys.argv[1])
        if not os.fork():
            trace.close()
            os._exit(0)
        os.wait()
        print(len(list(trace)), flush=True)
        os._exit(0)"""
    packed = pack(tmp_path / "run.zip", files_of(anchor.parent))
    assert json.loads(package.script(script, packed)) == printed(anchor).count("\n")


def test_nothing_loads_libarchive_at_its_start():
    loaded = subprocess.check_output(["ldd", PROGRAM, BUILD / "libtracemill.so"], text=True)
    assert "libzstd" in loaded and "libarchive" not in loaded
