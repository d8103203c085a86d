"""The rules that turn enters and leaves into calls, implemented apart from the program."""

from collections import Counter
from dataclasses import dataclass


@dataclass(slots=True, eq=False)
class Call:
    region: int
    depth: int
    start: int
    parent: "Call | None"
    end: int | None = None


def clamped(events):
    """The events, with no time earlier than the one before it."""
    now = 0
    for time, record in events:
        now = max(now, time)
        yield now, record


def pair(events, contexts=None, excluded=()):
    """One location's calls in ticks: in the order they end, then those never left, outermost first.

    `contexts` gives each calling context's region. Enters and leaves of `excluded` regions are passed over.
    """
    ended, stack, cut_short = [], [], Counter()

    def close(time):
        call = stack.pop()
        call.end = time
        ended.append(call)
        return call.region

    for time, (kind, fields, _) in clamped(events):
        if kind in ("enter", "leave"):
            region = fields["region"]
        elif kind in ("calling_context_enter", "calling_context_leave"):
            region = contexts[fields["calling_context"]]
        else:
            continue
        if region in excluded:
            continue
        if kind.endswith("enter"):
            stack.append(Call(region, len(stack) + 1, time, stack[-1] if stack else None))
        elif stack and stack[-1].region == region:
            close(time)
        elif any(call.region == region for call in stack):
            while (inner := close(time)) != region:
                cut_short[inner] += 1
        elif cut_short[region]:
            cut_short[region] -= 1
        elif stack:
            close(time)
    return ended + stack
