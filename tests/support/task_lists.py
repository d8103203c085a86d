"""Lists of tasks: (name, group, start thread, start, end thread, end)."""

import random

from . import needs

TASKS = [
    ("solve 1", "math", 0, 1000, 0, 5000),
    ("Tâche", "", 0, 2000, 3, 7000),
    ("inner", "math", 0, 3000, 0, 4000),
    ("copy", "io", -1, 1500, 0, 1500),
    ("solve 2", "math", 0, 5000, 0, 6000),
]


def text(tasks=TASKS, separator=", ", ending="\n"):
    return "".join(separator.join(map(str, task)) + ending for task in tasks)


def write(path, content=TASKS):
    content = text(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def tangled(count, seed=1, threads=3):
    """Tasks in no order, many of which overlap, share a time or take none."""
    rng = random.Random(seed)
    tasks = []
    for _ in range(count):
        start, name = rng.randrange(count), f"task {rng.randrange(20)}"
        end = start + rng.choice([0, 1, 2, 5, 30])
        tasks.append((name, rng.choice("abc"), rng.randrange(-1, threads), start, rng.randrange(threads), end))
    return tasks


def sample(name):
    return needs.shared("traces/tasks", name)
