"""The output that the manual shows, and how it is compared with the real one.

In a `console` block, a line with the prompt `$ ` is a command, and the lines up to the next are what it prints. A
`text` block that directly follows a `python` block is what that code prints. A line of `...` stands for any lines.
"""

import difflib
import re
from typing import NamedTuple

GAP = "..."

_CONSOLE = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_PYTHON = re.compile(r"^```python\n((?:(?!```).*\n)*)```\n\n```text\n((?:(?!```).*\n)*)```$", re.MULTILINE)
_ADDRESS = re.compile(r":\d+/\?token=\w+")
# Ranks, tags and line numbers stay the same from run to run, except for the rank that had the worst wait.
_MEASURED = re.compile(
    r"(?<!rank )(?<!tag )(?<![\w:.])[-+]?\d+(\.\d+)?( [num]?s\b|%|x\b)?|rank \d+ at|\b(slower|faster)\b"
)


class Step(NamedTuple):
    span: tuple[int, int]  # of the output, in the page's text
    language: str
    code: str
    shown: list[str]


def steps(text):
    found = [(match, "python") for match in _PYTHON.finditer(text)]
    for block in _CONSOLE.finditer(text):
        found += [(match, "sh") for match in _COMMAND.finditer(text, *block.span(1))]
    return sorted(Step(match.span(2), language, match[1], match[2].splitlines()) for match, language in found)


def _comparable(lines, timed):
    lines = [_ADDRESS.sub("", line) for line in lines]
    return [" ".join((_MEASURED.sub("#", line) if timed else line).split()) for line in lines]


def agrees(shown, real, timed):
    """The output of a run that was just recorded is `timed`: its figures vary, and so does the order of its lines."""
    shown, real = _comparable(shown, timed), _comparable(real, timed)
    if timed and shown:
        return set(shown) - {GAP} <= set(real)
    pattern = "".join(r"(?:.*\n)*?" if line == GAP else re.escape(line) + "\n" for line in shown)
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in real)) is not None


def refreshed(shown, real):
    """The real output, with gaps about where the page has them: each excerpt runs between the lines that are most like
    its first and its last."""

    def most_like(line, start):
        def likeness(index):
            return difflib.SequenceMatcher(None, *_comparable([line, real[index]], timed=True)).ratio()

        return max(range(start, len(real)), key=likeness, default=len(real))

    excerpts = [[]]
    for line in shown:
        excerpts.append([]) if line == GAP else excerpts[-1].append(line)
    lines, end = [], 0
    for number, excerpt in enumerate(excerpts):
        is_last = number == len(excerpts) - 1
        if excerpt or len(excerpts) == 1:
            start = most_like(excerpt[0], end) if number else 0
            end = len(real) if is_last else most_like(excerpt[-1], start) + 1
            lines += real[start:end]
        lines += [] if is_last else [GAP]
    return lines


def with_outputs(text, outputs):
    """The page's text, with other lines as the output of each of its steps."""
    for step, lines in reversed(list(zip(steps(text), outputs, strict=True))):
        text = text[: step.span[0]] + "".join(f"{line.rstrip()}\n" for line in lines) + text[step.span[1] :]
    return text
