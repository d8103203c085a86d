"""The manual pages and the shell completion, as man, bash and zsh take them."""

import os
import pty
import re
import subprocess
import tty

import pytest

from support import paths, tools
from support.program import HANG_SECONDS, run

HELP = paths.BUILD / "help"

# In both shells, a tab then puts every candidate on the line.
SET_UP = {
    "bash": f"source '{HELP}/tracemill'; bind 'TAB: insert-completions'",
    "zsh": f"fpath=('{HELP}' $fpath); autoload compinit; compinit -D -u; bindkey -e; bindkey '^I' complete-word;"
    "zstyle ':completion:*' completer _all_matches _complete; zstyle ':completion:*' insert true",
}


@pytest.fixture(scope="module")
def helps():
    """Each command's --help, by its name."""
    names = re.findall(r"^  ((?:as )?\S+)", run("--help").text, re.MULTILINE)
    assert {"convert", "as FastOTF2Converter"} < set(names)
    return {name: run(*name.split(), "--help").text for name in names}


def words(text):
    return " ".join(text.split())


def manual(page):
    options = {"env": os.environ | {"MANWIDTH": "300", "LC_ALL": "C.UTF-8"}, "capture_output": True, "text": True}
    shown = subprocess.run([tools.required("man"), "--warnings=w", "-M", HELP, page], check=True, **options)
    assert not shown.stderr
    return words(shown.stdout)


def test_each_command_has_a_page_with_all_of_its_help(helps):
    overview = manual("tracemill")
    assert len(list(HELP.glob("man1/*"))) == len(helps) + 1
    for name, text in helps.items():
        page = f"tracemill {name}".replace(" ", "-")
        assert f"{name} {text.splitlines()[1]} See {page}(1)." in overview
        shown = manual(page)
        for line in text.removeprefix("Usage:").splitlines():
            assert words(line) in shown


def test_each_markdown_page_has_the_summary_usage_and_options_of_its_command(helps):
    pages = {path.stem: path.read_text() for path in (paths.REPOSITORY / "docs/commands").iterdir()}
    assert set(pages) == {name.replace(" ", "-") for name in helps}
    for name, text in helps.items():
        usage, summary, _, *options = text.removeprefix("Usage: ").splitlines()
        page = pages[name.replace(" ", "-")]
        assert page.startswith(f"# tracemill {name}\n\n{summary}\n\n`{usage}`\n\n")
        listed = re.findall(r"^- .*", page.partition("\n## Options\n")[2], re.MULTILINE)
        assert listed == ["- `{}`: {}".format(*re.split("  +", line.strip(), maxsplit=1)) for line in options]


def test_apropos_can_index_the_pages():
    found = subprocess.run([tools.required("lexgrog"), *HELP.glob("man1/*")], check=True, capture_output=True)
    assert b'"tracemill-info - show what is in a trace"' in found.stdout


def complete(shell, lines, folder):
    """Types each line and a tab at the shell's prompt. Gives the words that then stand in place of the last one."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    flags = {"bash": ["--norc", "-i"], "zsh": ["-f", "-i"]}[shell]
    environment = {"PATH": os.environ["PATH"], "TERM": "vt100", "HISTFILE": "", "INPUTRC": os.devnull}
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "cwd": folder, "env": environment}
    process = subprocess.Popen(
        ["timeout", "--foreground", "-sKILL", str(HANG_SECONDS), tools.required(shell), *flags],
        start_new_session=True,
        **options,
    )
    os.close(theirs)
    typed = "".join(f"tracemill {line}\t\n" for line in lines)
    os.write(ours, f'{SET_UP[shell]}; tracemill() {{ echo "$*" >>../lines; }}\n{typed}exit\n'.encode())
    with pytest.raises(OSError):  # which is how a terminal ends
        while os.read(ours, 65536):
            pass
    os.close(ours)
    assert process.wait() == 0
    done = (folder.parent / "lines").read_text().splitlines()
    return {line: set(result.split()[line.count(" ") :]) for line, result in zip(lines, done, strict=True)}


@pytest.mark.parametrize("shell", SET_UP)
def test_completion_offers_the_commands_their_flags_and_their_values(shell, helps, place):
    (place / "run.otf2").touch()
    (place / "results").mkdir()
    expected = {
        "ana": {"analyze"},
        "as ": {name.split()[1] for name in helps if " " in name},
        "convert run.otf2 --to p": {"parquet", "perfetto"},
        "convert --layout ": {"tables", "threads"},
        "convert --encoding b": {"bits", "bytes"},
        "convert --to=sq": {"--to=sqlite"},
        "info --log ": {"none", "error", "warn", "info", "debug"},
        "info --json ru": {"run.otf2"},
        "convert -o ru": {"run.otf2"},
        "convert --jobs ru": {"ru"},
        "record -o out -- ./ru": {"./run.otf2"},
        "as FastOTF2Converter --format ": {"CSV", "PARQUET"},
        "as FastOTF2Converter --outputDir r": {"results"},
    }
    for name, text in helps.items():
        columns = re.findall(r"^  (-.*?)  ", text, re.MULTILINE)
        expected[f"{name} -"] = set(re.findall(r"(?:^| )(-[\w-]+)", " ".join(columns)))
    found = complete(shell, expected, place)
    assert {line: {word.rstrip("=/") for word in offered} for line, offered in found.items()} == expected
