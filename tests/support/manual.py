"""Reads the README and the pages of the manual: their code, their links and their headings."""

import os
import re
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from . import mpi
from .paths import REPOSITORY
from .program import PROGRAM

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
GUIDES = [page for page in PAGES if page.parent.name == "guides"]

_BLOCK = re.compile(r"^ *```(\w*)\n((?s:.*?))^ *```$|(?<=\n\n)((?: {4}.*\n)+)", re.MULTILINE)
_SHELL = re.compile(
    r"^(\w+=\S* +)*((\S*/)?tracemill|make|cmake|sudo|pip|python3|mpirun|srun|podman|docker|apptainer|spack|source) ",
    re.MULTILINE,
)


class Block(NamedTuple):
    place: str  # such as docs/diff.md:3
    language: str
    code: str

    @property
    def commands(self):
        return [line for line in self.code.replace("\\\n", "").splitlines() if line.strip()]


def blocks(page):
    """A block with no language is shell if a line starts like a command. With prompts, other lines are output, which
    transcripts.py reads if the language is `console`."""
    text = page.read_text()
    for match in _BLOCK.finditer(text):
        language, code = match[1] or "", textwrap.dedent(match[2] or match[3])
        if prompted := re.findall(r"^\$ (.*\n)", code, re.MULTILINE):
            language, code = "console" if language == "console" else "sh", "".join(prompted)
        elif language in ("bash", "shell") or (not language and _SHELL.search(code)):
            language = "sh"
        line = text.count("\n", 0, match.start()) + 1
        yield Block(f"{page.relative_to(REPOSITORY)}:{line}", language, code)


def prose(page):
    return _BLOCK.sub("", page.read_text())


def spans(page):
    """The code within sentences and tables."""
    return [" ".join(span.replace("\\|", "|").split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page)))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ +(.*)", prose(page), re.MULTILINE)
    names = Counter(re.sub(r"\]\(.*?\)|[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{i}" if i else name for name, count in names.items() for i in range(count)}


def environment(home):
    """That of a reader who has installed Tracemill, and has an MPI that takes more ranks than there are cores."""
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    launcher = {"OMPI_MCA_rmaps_base_oversubscribe": 1, "OMPI_MCA_hwloc_base_binding_policy": "none"}
    return mpi.environment(PATH=path, HOME=home, SSH_CONNECTION="so that no browser opens", **launcher)
