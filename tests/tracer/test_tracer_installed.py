"""An installation records a program without the checkout."""

from support.paths import BUILD
from support.program import finish, info, run
from support.tracing import launch, program


def test_an_installation_that_was_moved_records(tmp_path):
    run("--install", BUILD, "--prefix", tmp_path / "first", program="cmake")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert str(BUILD) not in run(*prefix.rglob("libtracemill-tracer*.so"), program="ldd").text
    ring = program("ring.F90", "openmpi", "-DF90", "-w")
    finish(launch("openmpi", tmp_path, (2, prefix / "bin/tracemill", "record", "-o", "run.tmill", "--", ring)))
    assert info(tmp_path / "run.tmill")["event_kinds"]["mpi_send"] == 10
