"""Task CSV as an input."""

import subprocess

import pytest

from support import tools
from support.databases import query
from support.program import info, run
from support.task_lists import TASKS, sample, tangled, text, write

HEADER = "name,group,start thread,start,end thread,end\n"


def read(trace, database, *arguments):
    """The tasks in their order, from the tables, and each one's lane."""
    result = run("convert", trace, "-o", database, "--to", "sqlite", "--with-ids", *arguments)
    value = "(SELECT coalesce(value_int, value_text) FROM attributes a WHERE a.call_id = c.call_id AND a.name = '{}')"
    group, end_thread, order = (value.format(f"task_{name}") for name in ("group", "end_thread", "order"))
    rows = query(
        database, f"SELECT name, {group}, thread, start_time, {end_thread}, end_time FROM calls c ORDER BY {order}"
    )
    return [(*row[:2], int(row[2].split()[1]), *row[3:]) for row in rows], [row[2] for row in rows], result


def from_zero(tasks):
    first = min(task[3] for task in tasks)
    return [(*task[:3], task[3] - first, task[4], task[5] - first) for task in tasks]


def test_overlapping_tasks_go_to_the_first_free_lane(tmp_path, fresh):
    tasks, lanes, result = read(write(tmp_path / "a.csv"), fresh())
    assert tasks == from_zero(TASKS)
    assert lanes == ["Thread 0", "Thread 0 lane 2", "Thread 0 lane 3", "Thread -1", "Thread 0"]
    assert result.warnings == []


@pytest.mark.parametrize("through", [None, "tmill", "otf2"])
def test_no_task_is_lost_or_shortened(tmp_path, fresh, through):
    tasks = tangled(600)
    trace = write(tmp_path / "a.csv", tasks)
    if through:
        assert not run("convert", trace, "-o", trace := tmp_path / f"b.{through}").warnings
    found, lanes, result = read(trace, database := fresh())
    assert (found, result.warnings) == (from_zero(tasks), [])
    assert query(database, "SELECT count(*) FROM calls WHERE depth != 1 OR exclusive != duration") == [(0,)]
    for thread in range(-1, 3):
        own = [task for task in tasks if task[2] == thread]
        at_once = max(
            sum(other[3] <= task[3] < other[5] for other in own if other[3] < task[5]) + (task[3] == task[5])
            for task in own
        )
        assert len({lane for lane, task in zip(lanes, tasks, strict=True) if task[2] == thread}) == at_once


def test_otf1_keeps_what_the_manual_says(tmp_path):
    run("convert", write(tmp_path / "a.csv", [("a", "g", 5, 10, 6, 50)]), "-o", tmp_path / "a.otf")
    group, enter, _ = run("print", tmp_path / "a.otf").text.splitlines()
    assert group.endswith('otf1_record text="K1YbV6700L2"')
    assert enter.endswith('@"task_end_thread"<2>=int64:6 @"task_order"<3>=uint64:1')
    assert "1 otf1_record" in run("convert", tmp_path / "a.otf", "-o", tmp_path / "a.nvprof").warnings[0]


def test_a_long_list_is_read_in_chunks_and_slices(tmp_path, fresh):
    tasks = [("a rather long name", "g", 0, 10 * i, 0, 10 * i + i % 10) for i in range(60_000)]
    run("convert", write(tmp_path / "a.csv", text(tasks, ending="\r\n")), "-o", out := tmp_path / "a.db", "-j", 2)
    assert query(out, "SELECT start_time, end_time FROM calls") == [(task[3], task[5]) for task in tasks]


def test_libotf2_accepts_the_archive(tmp_path):
    run("convert", write(tmp_path / "a.csv"), "-o", tmp_path / "a.otf2")
    shown = subprocess.run([tools.required("otf2-print"), "-Werror", tmp_path / "a.otf2"], capture_output=True)
    assert (shown.returncode, shown.stderr, shown.stdout.count(b"\nENTER")) == (0, b"", len(TASKS))


def test_the_public_sample(fresh):
    rows = [line.split(", ") for line in sample("output_file.csv").read_text().splitlines()]
    assert read(sample("output_file.csv").parent, fresh())[0] == from_zero([(*r[:2], *map(int, r[2:])) for r in rows])


def each(change, separator=","):
    return text([change(task) for task in TASKS], separator)


SAVED = {
    "no last line end": text().rstrip(),
    "Windows": "\ufeff" + text(ending="\r\n"),
    "old Mac": text(ending="\r"),
    "semicolons": "sep=;\n" + text(separator=";"),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "blank lines": "\n \n" + text(ending="\n,,,,,\n\n"),
    "spaces": each(lambda task: [f" \t{field}\u00a0 " for field in task]),
    "quotes": each(lambda task: [f'"{field}"' for field in task], ", "),
    "titles and header": "Run 5 of 2024-01-01\nmade by me,,,,,\n\n" + HEADER + text(),
    "header in other words": "Aufgabe;Gruppe;von;ab;auf;bis\n" + text(separator=";"),
    "joined files": HEADER + text(TASKS[:2]) + "\ufeff" + HEADER + "# the second run\n" + text(TASKS[2:]),
    "moved columns": "End (ns),EndThread,START_TIME,start_tid,Group,Task\n" + each(reversed),
    "pandas": "," + HEADER + each(lambda task: [7, *task[:2], *map(float, task[2:])]),
    "header of numbers": "0,1,2,3,4,5\n" + text(),
    "header of numbers from 1, repeated": "1,2,3,4,5,6\n" + text(TASKS[:2]) + "1,2,3,4,5,6\n" + text(TASKS[2:]),
    "header of numbers with an index": ",0,1,2,3,4,5\n" + each(lambda task: [7, *task]),
    "durations": "name,group,thread,start,end thread,duration\n" + each(lambda task: [*task[:5], task[5] - task[3]]),
    "durations and ends": "Duration (ms)," + HEADER + each(lambda task: [1, *task]),
    "more columns": each(lambda task: [*task, 17, "note"]),
    "one more number": each(lambda task: [*task, 17]),
    "empty columns": each(lambda task: ["", *task, "", ""], ";"),
    "sums": text() + f"Total,,-1,{sum(task[3] for task in TASKS)},3,{sum(task[5] for task in TASKS)}\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_as_people_save_it(tmp_path, fresh, form):
    tasks, _, result = read(write(tmp_path / "a.csv", SAVED[form]), fresh())
    assert (tasks, result.warnings) == (from_zero(TASKS), [])


@pytest.mark.parametrize("header", ["", HEADER])
def test_commas_and_quotes_in_names(tmp_path, fresh, header):
    written = {
        "f<a, b>": "f<a, b>",
        "g(1,2,  3)": "g(1,2,  3)",
        '"say ""hi"", twice"': 'say "hi", twice',
        'a 5" disk': 'a 5" disk',
        '"two\nlines"': "two\nlines",
        "Total": "Total",
    }
    content = header + "".join(f'{name}, "x, y", 0, 0, 0, 5\n' for name in written)
    tasks = read(write(tmp_path / "a.csv", content), fresh())[0]
    assert tasks == [(name, "x, y", 0, 0, 0, 5) for name in written.values()]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a, g, 0, 1, 0", "expected 6 fields, and found 5"),
        ("a, g, 0, , 0, 5", "the start is missing"),
        ("a, g, x, 1, 0, 5", 'the start thread, "x", is not a whole number'),
        ("a, g, 0, 1, 0, 2.5", 'the end, "2.5", is not a whole number'),
        ("a, g, 0, 1.000, 0, 2.000", 'the start, "1.000", is not a whole number'),
        ("a, g, 0, 7.3797E+13, 0, 5", "may be rounded"),
        (f"a, g, 0, 1, 0, {2**63}", "does not fit"),
        ("a, g, 0, 1,234, 0, 2,345", "not clear which are the times"),
        ("a g 0 1 0 5", "expected 6 fields, and found 1"),
        ("a, g, t0, 1ns, t0, 5ns", 'the start thread, "t0", is not a whole number'),
        ("a, g, NaN, NaN, NaN, NaN", 'the start thread, "NaN", is not a whole number'),
        ("a;g;0;1;0;5", "expected 6 fields, and found 1"),
    ],
)
@pytest.mark.parametrize("before", [0, 2])
def test_a_bad_line_is_named_and_can_be_left_out(tmp_path, fresh, line, cause, before):
    path = write(tmp_path / "a.csv", text(TASKS[:before], ending="\r\n") + f"\n{line}\n" + text(TASKS[before:]))
    (error,) = run("info", path, status=1).errors
    assert error.startswith(f"{path}: line {before + 2}: ") and cause in error and "--salvage" in error
    tasks, _, result = read(path, fresh(), "--salvage")
    assert tasks == from_zero(TASKS) and cause in result.warnings[0]


REFUSED = {
    "UTF-16": (text().encode("utf-16"), "line 1: the text is not UTF-8"),
    "Latin-1": (text().encode("latin-1"), "line 2: the text is not UTF-8"),
    "open quote": (text() + '"a, g, 0, 1, 0, 2\n"b", g, 0, 1, 0, 2\n', "line 6: a quote is not closed"),
    "endless line": (text() + "x" * 2**21, "line 6: the line is longer than 1 MiB"),
    "other unit": (HEADER.replace("start,", "start (ms),") + text(), "line 1: times must be in nanoseconds"),
    "durations in another unit": (HEADER.replace("end\n", "duration_s\n") + text(), "times must be in nanoseconds"),
    "a comma and a spare field": ("f<a, b>, g, 0, 1000, 0, 5000, 42\n", "line 1: there are 8 fields, and it is not"),
    "other header": ("name,group,start,end,depth,bytes\n" + text(), "line 1: the header has no column for the start"),
    "prose": ("Dear reader,\nthere is nothing here.\n", "not a task list"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_file_that_cannot_be_read_gets_its_cause(tmp_path, form):
    content, cause = REFUSED[form]
    assert cause in run("info", write(tmp_path / "a.csv", content), status=1).errors[0]


def test_our_own_tables_are_no_task_lists(anchor, convert):
    for unit in ("s", "ns"):
        parts = list(convert(anchor, "--time-unit", unit, "--with-ids", to="csv").folder.glob("*/*.csv"))
        assert parts
        for part in parts:
            assert "not a task list" in run("info", part, status=1).errors[0]


def test_earlier_lines_say_which_fields_are_spare(tmp_path, fresh):
    path = write(tmp_path / "a.csv", "a, g, 0, 0, 0, 9, 42\nf<a, b>, g, 0, 1000, 0, 5000, 42\n")
    assert read(path, fresh())[0][1] == ("f<a, b>", "g", 0, 1000, 0, 5000)


def test_an_end_before_its_start_is_clamped_and_named(tmp_path, fresh):
    tasks, _, result = read(write(tmp_path / "a.csv", "a, g, 0, 0, 0, 9\nb, g, 1, 7, 1, 3\n"), fresh())
    assert tasks[1] == ("b", "g", 1, 7, 1, 7)
    assert "backwards" in result.warnings[0] and "line 2" in result.warnings[0]


@pytest.mark.parametrize("content", ["", "\r\n", HEADER])
def test_an_empty_list(tmp_path, content):
    assert info(write(tmp_path / "a.csv", content))["events"] == 0


def test_it_is_recognised_under_any_name(tmp_path):
    assert info(write(tmp_path / "tasks.txt", HEADER + text()))["events"] == 2 * len(TASKS)
