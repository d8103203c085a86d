"""Summaries for Jupyter. All that goes in is text."""

from collections.abc import Iterable, Sequence
from html import escape


def _row(tag: str, cells: Iterable[object]) -> str:
    def cell(value: object) -> str:
        side = "right" if isinstance(value, int | float) else "left"
        shown = "" if value is None else escape(str(value))
        return f'<{tag} style="text-align: {side}; padding: 0.2em 0.6em">{shown}</{tag}>'

    return f"<tr>{''.join(map(cell, cells))}</tr>"


def _box(title: str, content: str) -> str:
    """Jupyter would take text between two $ for a formula, but for these classes."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(title)}</strong></p>{content}</div>'


def table(title: str, header: Sequence[str], rows: Iterable[Iterable[object]], note: str = "") -> str:
    head = f"<thead>{_row('th', header)}</thead>" if header else ""
    body = "".join(_row("td", row) for row in rows)
    return _box(title, f"<table>{head}<tbody>{body}</tbody></table><p><small>{escape(note)}</small></p>")


def text(title: str, lines: str) -> str:
    return _box(title, f'<pre style="white-space: pre; overflow-x: auto">{escape(lines)}</pre>')
