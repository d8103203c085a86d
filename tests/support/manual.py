"""Reads the README and the pages of the manual: their code, their links and their headings."""

import re
import textwrap
from collections import Counter
from typing import NamedTuple

from .paths import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]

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
    """A block with no language is shell if a line starts like a command. With prompts, other lines are output."""
    text = page.read_text()
    for match in _BLOCK.finditer(text):
        language, code = match[1] or "", textwrap.dedent(match[2] or match[3])
        if prompted := re.findall(r"^\$ (.*\n)", code, re.MULTILINE):
            language, code = "sh", "".join(prompted)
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
