"""Reads a profile's DOT, as text and through Graphviz."""

import json
import re
import subprocess
from dataclasses import dataclass

from . import tools

_HEADER_LINES = 5
_NODE = re.compile(
    r'"(?P<id>\d+)" \[\n label = "(?P<name>.*)\\l\n'
    r"(?:invocations: (?P<visits>\d+)\\l\ninclude time:\\l\n(?P<inclusive>(?:.*\n){4})"
    r"exclude time:\\l\n(?P<exclusive>(?:.*\n){4}))?"
    r' "\n(?: fillcolor=(?P<colour>\d),\n style=filled\n)?\];\n(?:(?P<parent>\d+) -> (?P=id);\n\n)?'
)


@dataclass
class Node:
    """The numbers are None in a node that has only a name. Times are the texts of min, max, sum and avg."""

    name: str
    parent: int | None
    visits: int | None
    colour: int | None
    inclusive: list | None
    exclusive: list | None


def parse(text):
    """The nodes by id, in the order of the text."""
    body = text.split("\n", _HEADER_LINES)[-1]
    assert _NODE.sub("", body).strip() == "}"
    nodes = {}
    for match in _NODE.finditer(body):
        numbers = (match[key] and int(match[key]) for key in ("parent", "visits", "colour"))
        times = (match[key] and re.findall(r": (.*)\\l", match[key]) for key in ("inclusive", "exclusive"))
        nodes[int(match["id"])] = Node(re.sub(r"\\(.)", r"\1", match["name"]), *numbers, *times)
    return nodes


def seconds(time):
    number, unit = re.fullmatch(r"(\d+\.\d{3})(s|ms|µs)", time).groups()
    return float(number) * {"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]


def render(source, format):
    """What Graphviz makes of it, which it must do without a complaint."""
    result = subprocess.run([tools.required("dot"), f"-T{format}"], input=source, capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def drawn(source):
    """The lines of text that Graphviz draws in each node, by id, and the edges."""
    graph = json.loads(render(source, "json"), strict=False)
    ids = [int(node["name"]) for node in graph["objects"]]
    texts = [[step["text"] for step in node["_ldraw_"] if step["op"] == "T"] for node in graph["objects"]]
    edges = {(ids[edge["tail"]], ids[edge["head"]]) for edge in graph.get("edges", [])}
    return dict(zip(ids, texts, strict=True)), edges
