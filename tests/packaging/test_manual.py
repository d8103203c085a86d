"""The manual's commands run as they are written, its links lead somewhere, and it has every option."""

import functools
import re
import shlex
import shutil

import pytest

from support import (
    chrome_traces,
    fuzz_seeds,
    manual,
    otf2_library,
    package,
    pallas_writer,
    profiler_files,
    samples,
    task_lists,
    tools,
)
from support.paths import BUILD, REPOSITORY
from support.program import SANITIZED, run

# By how they start. The names of ours in them are still checked.
NOT_RUN = {
    r"make|cmake": "builds the project, or runs these tests",
    r"sudo apt-get|(\S*/)?pip |spack": "installs from the network",
    r"srun": "needs Slurm",
    r"nsys export": "needs Nsight Systems",
    r"podman|docker|apptainer": "needs a container engine",
    r"source PREFIX|fpath": "belongs in a shell's start-up file",
    r"build-fuzz/|build/fuzz-replay": "needs an input on which a fuzzer has failed",
}

# The viewer runs until it is stopped, so it is stopped once it has given its address.
VIEW = "exec 3< <(exec {}\n); read -u 3 address; kill $!; wait $! || [ $? = 143 ]; [[ $address = http://* ]]"
WRITER = """#define main calls
#include "{}/tests/programs/otf2_calls.c"
#undef main
int main(void) {{ return calls(3, (char *[]){{"writer", ".", "plain", 0}}); }}
"""


def why_not_run(command):
    return next((why for start, why in NOT_RUN.items() if re.match(start, command)), None)


def is_complete(span):
    """Not a synopsis, nor only a command's name."""
    return re.match(r"tracemill .*\b(TRACE|CSV|run\.tmill)\b", span) and not re.search(r"\[|\.\.\.|FORMAT", span)


# test_shown_output.py runs the guides, and all blocks of the language `console`.
BLOCKS = [block for page in manual.PAGES if page not in manual.GUIDES for block in manual.blocks(page)]
SPANS = [manual.Block(page.name, "sh", span) for page in manual.PAGES for span in manual.spans(page)]
SHELL = [block for block in BLOCKS if block.language == "sh"]
SCRIPTS = [block for block in SHELL if not all(map(why_not_run, block.commands))]
SCRIPTS += [span for span in SPANS if is_complete(span.code)]
LEFT_OUT = [command for block in SHELL for command in block.commands if why_not_run(command)]


def place_of(block):
    return block.place


@functools.cache
def commands():
    return re.findall(r"^  ((?:as )?\S+)", run("--help").text, re.MULTILINE)


@functools.cache
def options(command):
    """The spellings of each option that the command's help lists."""
    lines = re.findall(r"^ +(-\S+(?: -\S+)?)", run(*command.split(), "--help").text, re.MULTILINE)
    if command.startswith("as "):  # a tool takes a long option with one dash or two
        lines = [re.sub(r"--?(\w[\w-]+)", r"-\1 --\1", line) for line in lines]
    return [re.findall(r"(?<!\S)--?\w[\w-]*", line) for line in lines]


@functools.cache
def make_targets():
    """From make's own data, as it gives them while it runs nothing."""
    data = run("--print-data-base", "--question", "Makefile", program="make", cwd=REPOSITORY).text
    return set(re.findall(r"^([\w-]+):", data, re.MULTILINE))


def write_gpu_profiles(folder):
    chrome_traces.write(folder / "rank-0.pt.trace.json.gz", chrome_traces.pytorch_rank(0, 1))
    chrome_traces.pytorch_run(folder / "traces", 2, slow=1)
    (folder / "reports").mkdir()
    for name in "report.sqlite", "reports/rank-0.sqlite", "reports/rank-1.sqlite":
        profiler_files.database(folder / name, profiler_files.nsys())
    profiler_files.database(folder / "4711_results.db", profiler_files.rocpd())
    profiler_files.database(folder / "timeline.prof", profiler_files.nvprof())


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Small traces, under the names that the pages use."""
    folder = tmp_path_factory.mktemp("manual")
    anchor = samples.application().write(folder)
    for name in "run", "before", "after", "TRACE", "run-1", "run-2", "run-8":
        samples.application().write(folder / name)
    counted = samples.application()
    counted.streams[0].sample(9000, counted.metric("PAPI_FP_OPS"), 7)
    run("convert", counted.write(tmp_path_factory.mktemp("counted")), "-o", folder / "wrf.otf")
    for name, *flags in ["trace.otf"], ["run.tmill"], ["results.pftrace"], ["out", "--to", "parquet"]:
        run("convert", anchor, "-o", folder / name, *flags)
    call = [pallas_writer.enter(0), pallas_writer.leave(0)]
    pallas_writer.Trace().regions("f").thread(call).write(folder).rename(folder / "eztrace_log.pallas")
    for name in "tasks.csv", "CSV":
        task_lists.write(folder / name)
    write_gpu_profiles(folder)
    (folder / "writer.c").write_text(WRITER.format(REPOSITORY))
    shutil.copy(shutil.which("echo"), folder / "program")
    (folder / "build").symlink_to(BUILD)
    return folder


@pytest.fixture
def here(files, tmp_path, block):
    """A folder with those files, less any that the block writes."""
    folder = shutil.copytree(files, tmp_path / "here", symlinks=True)
    for name in {"out", "run.tmill"} & set(re.findall(r"(?:-o |--outputDir=)(\S+)", block.code)):
        shutil.rmtree(folder / name) if name == "out" else (folder / name).unlink()
    return folder


def provide_programs(script, folder):
    if re.search(r"tracemill record|LD_PRELOAD", script) and SANITIZED:
        pytest.skip("libraries are preloaded ahead of the sanitizer's runtime")
    for name in re.findall(r"^(mpirun|sqlite3) ", script, re.MULTILINE):
        tools.required(name)
    if "tracemill record" in script:
        tools.required("eztrace")
    for name in re.findall(r"\./(app|mpi-program)\b", script):
        program = otf2_library.built("tests/programs/recorded_mpi.c", compiler=tools.required("mpicc"))
        shutil.copy(program, folder / name)
    if "./writer" in script:
        run("writer.c", "-lotf2", "-o", "writer", program="cc", cwd=folder)


@pytest.mark.parametrize("block", SCRIPTS, ids=place_of)
def test_shell_commands_run(block, here):
    lines = [
        VIEW.format(line) if "tracemill view" in line else line for line in block.commands if not why_not_run(line)
    ]
    script = "\n".join(lines).replace("/usr/local/lib/tracemill/", f"{BUILD}/")
    provide_programs(script, here)
    run("-e", "-x", "-c", script, program="bash", cwd=here, env=manual.environment(here))


@pytest.mark.filterwarnings("ignore:.*calls never left")  # as in the sample that stands for each trace
@pytest.mark.parametrize("block", [block for block in BLOCKS if block.language == "python"], ids=place_of)
def test_python_code_runs(block, here, monkeypatch):
    if "import tracemill" in block.code:
        package.load()
    monkeypatch.chdir(here)
    exec(compile(block.code, block.place, "exec"), {})


@pytest.fixture(scope="module")
def check_words(tmp_path_factory):
    """Checks each name of ours in a command line, and gives the number of checks that applied."""
    prefix = tmp_path_factory.mktemp("prefix")
    run("--install", BUILD, "--prefix", prefix, program="cmake")
    (report := prefix / "report.nsys-rep").write_text("NVIDIA Tegra Profiler Report")

    def has(file, pattern):
        return re.search(pattern, (REPOSITORY / file).read_text(), re.MULTILINE)

    # Where a name stands in a line, and whether it is a right one.
    names = {
        r"(?:^| )make ([a-z][\w-]*)": lambda target: target in make_targets(),
        r"(?:^| )make [^&]*?\b([A-Z_]+)=": lambda variable: has("Makefile", rf"\$\({variable}\)"),
        r"^cmake .*-D(\w+)=": lambda variable: has(BUILD / "CMakeCache.txt", f"^{variable}:"),
        r"^cmake --(?:build|install) (\S+)": lambda folder: any(f" -B {folder} " in f"{one} " for one in LEFT_OUT),
        r"apt-get install (\w\S*)": lambda package: has("Makefile", rf"\s{re.escape(package)}\s"),
        r'pip install "\.\[(.*?)\]"': lambda extras: all(
            has("pyproject.toml", rf"^{extra} = \[") for extra in extras.split(",")
        ),
        r"(?:podman|docker) build .*?(\S+)$": lambda folder: (REPOSITORY / folder / "Containerfile").exists(),
        r"(?:podman|docker) build .*--target (\S+)": lambda stage: has("Containerfile", f"^FROM .* AS {stage}$"),
        # Our own message for a report gives the command.
        r"^(nsys export --type \w+) ": lambda words: words in run("info", report, status=1).stderr,
        r"apptainer build \S+ (\S+)": lambda definition: (REPOSITORY / definition).exists(),
        r"^(?:source |fpath\+=\()PREFIX/([^\s)]+)": lambda path: (prefix / path).exists(),
        r"^build[\w-]*/([\w-]*fuzz[\w-]*) ": lambda program: has("cmake/fuzz.cmake", rf"add_executable\({program} "),
        r"(?:fuzz-replay |fuzz --target=|make fuzz ONLY=)(\w+)": lambda target: target in fuzz_seeds.TARGETS,
    }

    def check_words(line):
        line = line.split(" #")[0].strip()
        found = [(name, is_right) for pattern, is_right in names.items() for name in re.findall(pattern, line)]
        for name, is_right in found:
            assert is_right(name), f"{name} in {line}"
        return len(found) + check_tracemill_words(line)

    return check_words


def check_tracemill_words(line):
    """Whether the line gives tracemill a command, whose flags must then be right. It may stand after a launcher, or be
    the name of an image."""
    found = re.search(r"(?:^|[ /])tracemill(?:\.sif)? +((?:as )?\S+)(.*)", line)
    if (
        not found
        or re.search(r"\b(build|install) ", line[: found.start() + 1])
        or re.match(r"-|COMMAND|as( TOOL)?$", found[1])
    ):
        return False
    command = "as FastOTF2Converter" if found[1].startswith("/data/") else found[1]
    assert command in commands(), line
    words = shlex.split(re.sub(r"[][|]", " ", found[2].split(" -- ")[0]))
    flags = {word.split("=")[0] for word in words if word.startswith("-")}
    assert flags <= {spelling for option in options(command) for spelling in option}, line
    return True


@pytest.mark.parametrize("command", LEFT_OUT, ids=lambda command: f"{command.split('  ')[0]}: {why_not_run(command)}")
def test_a_command_that_cannot_run_here_has_the_right_words(check_words, command):
    assert check_words(command), "no check knows this kind of command: add one to check_words"


def test_commands_within_sentences_have_the_right_words(check_words):
    assert sum(check_words(span.code) for span in SPANS) > 30


@pytest.mark.parametrize(
    "line",
    [
        "srun tracemill convert T --too csv",
        "podman run tracemill /data/t --out=o",
        "tracemill shrink",
        "make tea",
        "make test BIULD=b",
        "cmake -S . -B build -DTRACEMILL_TEA=ON",
        "cmake --build elsewhere",
        "sudo apt-get install eztrice",
        'pip install ".[pandas,tea]"',
        "podman build -t tracemill docs",
        "podman build --target tea .",
        "apptainer build tracemill.sif apptainer.def",
        "source PREFIX/share/tea",
        "nsys export --type tea report.nsys-rep",
        "build/fuzz-again otf2 input",
        "build/fuzz-replay otf3 input",
    ],
)
def test_the_check_of_words_finds_faults(check_words, line):
    with pytest.raises(AssertionError):
        check_words(line)


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for link in manual.links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert "://" in link or (target.exists() and (not anchor or anchor in manual.anchors(target))), link


def test_links_lead_from_the_readme_to_every_page():
    reached = manual.PAGES[:1]
    for page in reached:
        targets = {(page.parent / link.partition("#")[0]).resolve() for link in manual.links(page)}
        reached += targets.intersection(manual.PAGES).difference(reached)
    assert set(reached) == set(manual.PAGES)


def test_every_option_is_on_a_page_about_its_command():
    texts, missing = {page: page.read_text() for page in manual.PAGES}, []
    for command in commands():
        about = [text for page, text in texts.items() if page.name == "commands.md" or f"tracemill {command}" in text]
        shown = set(re.findall(r"(?<![\w-])--?\w[\w-]*", "\n".join(about)))
        assert options(command)
        missing += [f"{command} {option[-1]}" for option in options(command) if shown.isdisjoint(option)]
    assert missing == []


def test_the_architecture_has_every_layer():
    layers = re.findall(r"^add_layer\((\S+)", (REPOSITORY / "CMakeLists.txt").read_text(), re.MULTILINE)
    spans = manual.spans(REPOSITORY / "docs/architecture.md")
    assert layers and [layer for layer in layers if f"{layer}/" not in spans] == []
