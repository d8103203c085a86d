"""Long archives that are quick to make, since their locations share one event file."""

import os
import random

from . import byte_writer, samples
from .builder import Builder


def repeated(folder, locations, events):
    """Returns the anchor, and a trace that holds the events of location 0 alone."""
    trace = Builder()
    regions = [trace.region(f"function {i}") for i in range(300)]
    first = trace.location("thread 0").extend(samples.random_calls(random.Random(1), regions, events))
    for id in range(1, locations):
        trace.location(f"thread {id}").definition["number_of_events"] = len(first.events)
    trace.streams = {0: first}
    anchor = byte_writer.write(trace, folder)
    for id in range(1, locations):
        os.link(folder / "traces" / "0.evt", folder / "traces" / f"{id}.evt")
    return anchor, trace


def endless(folder):
    """An archive of 400 million events, for tests that stop the program while it works."""
    return repeated(folder, locations=8000, events=50_000)[0]
