"""The C API's job, from C, where ASan also sees leaks. The Python package's tests check what it gives."""

import subprocess

from support import paths
from support.program import SANITIZED, info, run


def test_a_program_uses_every_kind_of_work(anchor, convert, tmp_path):
    flags = ["-std=c11", "-Wall", "-Werror", *["-fsanitize=address,undefined"] * SANITIZED]
    flags += [f"-I{paths.REPOSITORY}/include", f"-L{paths.BUILD}", f"-Wl,-rpath,{paths.BUILD}", "-ltracemill"]
    subprocess.run(["cc", paths.REPOSITORY / "tests/programs/job.c", *flags, "-o", tmp_path / "job"], check=True)
    lines = run(anchor, tmp_path / "out.tmill", program=tmp_path / "job").text.splitlines()
    tables = convert(anchor, "--with-matches")
    shapes = ["{} {} x {}".format(name, *tables.table(name).shape) for name in ("calls", "matches", "regions")]
    assert lines[:4] == ["unknown 6 6 6 6", *shapes] and lines[5] == "processes 2 x 4"
    assert lines[7:] == ["diff A {", "scaling 1 1 6 6", "locations 2", "busy 6", "first MPI_Sendrecv"]
    assert info(tmp_path / "out.tmill")["max_error_ns"] == 1000
