"""The output that the manual shows is real. Each page's commands run in order, in a folder of its own.

With TRACEMILL_UPDATE_MANUAL=1, the pages get the real output in place of what they show. Read the prose again after
that, since it may quote the figures.
"""

import contextlib
import io
import os
import re
import subprocess
import time

import pytest

from support import chrome_traces, manual, package, profiler_files, real_traces, tools, transcripts
from support.paths import REPOSITORY
from support.program import HANG_SECONDS, SANITIZED, finish, start

UPDATING = os.environ.get("TRACEMILL_UPDATE_MANUAL") == "1"
PAGES = [page for page in manual.PAGES if transcripts.steps(page.read_text())]

# The public traces, by the names that the pages give them.
PUBLIC = {
    "cloverleaf.sqlite": lambda: profiler_files.sample("nsys", "pipit-cloverleaf"),
    "mi300-run": lambda: real_traces.anchor("simple-mi300-example-run").parent,
    "torch-run": lambda: chrome_traces.sample("hta-sampled-2ranks"),
}


class Terminal:
    """Runs a page's steps. A command that ends in & runs until the page ends, and so does the viewer."""

    def __init__(self, folder, exits):
        self.folder, self.exits = folder, exits
        self.has_background_job = False
        self.python_names = {}

    def _start(self, command, **options):
        env = manual.environment(self.folder)
        return start("-o", "pipefail", "-c", command, program="bash", cwd=self.folder, env=env, **options)

    def _start_job(self, command):
        job = self._start(f"exec {command}")
        self.exits.callback(finish, job, status=None)
        self.exits.callback(job.terminate)
        return job

    def run(self, step):
        """The lines that it prints, and whether it succeeded."""
        if step.language == "python":
            if "import tracemill" in step.code:
                package.load()
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(step.code, self.python_names)
            return printed.getvalue().splitlines(), True
        if step.code.endswith("&"):
            self._start_job(step.code.removesuffix("&"))
            self.has_background_job = True
            return [], True
        if step.code.startswith("tracemill view"):
            return self._start_job(step.code).stdout.readline().decode().splitlines(), True
        result = finish(self._start(step.code, stderr=subprocess.STDOUT), status=None)
        assert not re.search("Sanitizer|runtime error:", result.text), result.text
        return result.text.splitlines(), result.status == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_the_output_is_real(page, tmp_path, monkeypatch):
    text = page.read_text()
    steps = transcripts.steps(text)
    code = "\n".join(step.code for step in steps)
    timed = "tracemill record" in code
    if timed and SANITIZED:
        pytest.skip("libraries are preloaded ahead of the sanitizer's runtime")
    for name in re.findall(r"^(mpicc|mpirun|sqlite3) ", code, re.MULTILINE):
        tools.required(name)
    for name in PUBLIC.keys() & set(re.findall(r"[\w.-]+", code)):
        (tmp_path / name).symlink_to(PUBLIC[name]())
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    monkeypatch.chdir(tmp_path)

    outputs = []
    with contextlib.ExitStack() as exits:
        terminal = Terminal(tmp_path, exits)
        for step in steps:
            # A job in the background takes a while to get where the page looks at it.
            deadline = time.monotonic() + (10 if UPDATING else HANG_SECONDS) * terminal.has_background_job
            while True:
                real, succeeded = terminal.run(step)
                agrees = transcripts.agrees(step.shown, real, timed)
                if (succeeded and agrees) or time.monotonic() > deadline:
                    break
                time.sleep(0.5)
            assert succeeded and (agrees or UPDATING), "\n".join([f"$ {step.code}", *real])
            outputs.append(step.shown if agrees and not timed else transcripts.refreshed(step.shown, real))
    if UPDATING:
        page.write_text(transcripts.with_outputs(text, outputs))


def test_all_code_in_a_guide_is_run_in_order():
    assert manual.GUIDES
    for page in manual.GUIDES:
        run_here = [step.code for step in transcripts.steps(page.read_text())]
        for block in manual.blocks(page):
            assert block.language in ("console", "text", "c") or block.code in run_here, block.place


def test_each_command_has_an_example():
    for page in (REPOSITORY / "docs/commands").iterdir():
        command = page.read_text().splitlines()[0].removeprefix("# ")
        assert any(command in block.code for block in manual.blocks(page)), page.name


REAL = ["2 ranks, 1.50 s", "19% in MPI_Send; rank 1 is late, in solve.", "The worst is 5 ms, on rank 0 at 0.5 s."]


@pytest.mark.parametrize(
    ("shown", "exact", "timed"),
    [
        (REAL, True, True),
        (["...", REAL[1], "..."], True, True),
        ([], False, False),
        (REAL[:2], False, True),
        (["2 ranks, 900.10 ms", "...", "The worst is 7 us, on rank 1 at 0.2 s."], False, True),
        (["...", "19% in MPI_Send; rank 0 is late, in solve.", "..."], False, False),
        (["...", "19% in MPI_Recv; rank 1 is late, in solve.", "..."], False, False),
    ],
)
def test_only_measured_figures_may_differ(shown, exact, timed):
    assert (transcripts.agrees(shown, REAL, timed=False), transcripts.agrees(shown, REAL, timed=True)) == (exact, timed)


def test_an_update_keeps_the_gaps():
    page = "```console\n$ a\n...\n25% in MPI_Send; rank 1 was late.\n...\n$ b\n```\n"
    outputs = [transcripts.refreshed(step.shown, REAL) for step in transcripts.steps(page)]
    expected = ["```console", "$ a", "...", REAL[1], "...", "$ b", *REAL, "```"]
    assert transcripts.with_outputs(page, outputs).splitlines() == expected
