"""convert --to nvprof, and as prof.py."""

import json
import subprocess

import pytest

from support import samples, tools
from support.builder import Builder
from support.databases import Range, object_names, query, ranges
from support.enums import Paradigm
from support.paths import snapshot
from support.program import finish, run, start
from support.task_lists import TASKS, sample, tangled, text, write

RANGES = [Range(*task) for task in TASKS]


@pytest.fixture
def prof(place):
    """Runs prof.py in a folder that holds the tasks as a.csv."""
    write(place / "a.csv")
    return lambda *arguments, **options: run("as", "prof.py", *arguments, cwd=place, **options)


@pytest.mark.parametrize(("reference", "flags"), [("output_file", []), ("output_file_combined", ["-C", 1])])
def test_the_reference_files_are_matched(prof, place, reference, flags):
    def dump(path):
        return subprocess.check_output([tools.required("sqlite3"), "-readonly", path, ".dump"], text=True)

    prof(sample("output_file.csv"), "-o", "out", "-c", sample("task_color.json"), *flags)
    assert dump(place / "out") == dump(sample(f"{reference}.nvprof"))


def test_the_defaults(prof, place):
    result = prof("a.csv")
    assert (result.text, result.stderr) == (
        "a.csv 0 ./task_color.json a.nvprof\n",
        "Warning: ./task_color.json not found.\n",
    )
    profile = place / "a.nvprof"
    assert sorted(snapshot(place)) == ["a.csv", "a.nvprof"]
    assert (ranges(profile), object_names(profile)) == (RANGES, [(1, 0, 0, "Rank")])
    assert query(profile, "SELECT * FROM Version") == [(9,)]
    kinds = "SELECT type, count(*) FROM sqlite_master WHERE name LIKE '%CUPTI%' GROUP BY 1"
    assert query(profile, kinds) == [("index", 33), ("table", 44)]


@pytest.mark.parametrize(("name", "output"), [("d.x/prof", "d.x/prof.nvprof"), ("file:b.c.txt", "file:b.c.nvprof")])
def test_the_name_of_the_output(prof, place, name, output):
    (place / "d.x").mkdir()
    write(place / name)
    prof(name)
    prof(name)
    assert ranges(place / output) == 2 * RANGES


@pytest.mark.parametrize("through", [None, "tmill", "otf2"])
@pytest.mark.parametrize("first", [-(2**63), -300, 2**63 - 700])
def test_tasks_come_back_as_they_were(tmp_path, through, first):
    tasks = [(*task[:3], task[3] + first, task[4], task[5] + first) for task in tangled(600)]
    trace = write(tmp_path / "a.csv", tasks)
    if through:
        run("convert", trace, "-o", trace := tmp_path / f"b.{through}")
    assert run("convert", trace, "-o", tmp_path / "c.nvprof").warnings == []
    assert ranges(tmp_path / "c.nvprof") == [Range(*task) for task in tasks]


def test_the_first_colour_in_the_file_wins_and_names_before_groups(prof, place):
    colours = {
        "task_group_colors": {"MA": "111111", "ma": "#00ff00", "i": "000000"},
        "task_colors": {"solve 2": "0000FF", "sol": "FF0000", "solve 1": "222222"},
    }
    (place / "task_color.json").write_text("\ufeff" + json.dumps(colours))
    assert prof("a.csv").stderr == ""
    expected = [0xFFFF0000, None, 0xFF00FF00, 0xFF000000, 0xFF0000FF]
    assert [item.colour for item in ranges(place / "a.nvprof")] == expected


def test_a_missing_section_is_a_warning(prof, place):
    (place / "task_colors.json").write_text("{}")
    assert prof("a.csv", "-c", "").stderr.splitlines() == [
        f"Warning: task_colors.json do not contain {name} dictionary." for name in ("task_color", "task_group_color")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"task_colors": {"a": "F00"}}', 'the colour of "a" in task_colors must be six hexadecimal digits'),
        ('{"task_group_colors": {"a": 112233}}', 'the colour of "a" in task_group_colors'),
        ('{"task_colors": []}', "task_colors must be an object"),
        ('{"task_colors": {\n"a": "FF0000",\n}}', "line 3: not JSON"),
        ("[]", "expected an object"),
        ("", "line 1: not JSON"),
    ],
)
def test_bad_colours_are_named(prof, place, content, cause):
    (place / "c.json").write_text(content)
    assert cause in prof("a.csv", "--color-dict-filename", "c.json", status=1).errors[0]
    assert not (place / "a.nvprof").exists()


def test_combined_threads_become_domains_and_keep_their_colours(prof, place):
    write(place / "b.csv", [("a", "g", 4, 1, 5, 2), ("b", "g", -1, 1, 5, 2)])
    (place / "task_color.json").write_text('{"task_group_colors": {"g": "010203", "Thread": "FFFFFF"}}')
    prof("b.csv", "--combine-threads", "yes", "-r258")
    assert ranges(place / "b.nvprof") == [
        Range("a", "Thread 4", 0, 1, 0, 2, 258, 0xFF010203),
        Range("b", "g", -1, 1, 5, 2, 258, 0xFF010203),
    ]


@pytest.mark.parametrize("value", ["0", "False", ""])
def test_combining_can_be_off(prof, place, value):
    prof("a.csv", "-C", value)
    assert ranges(place / "a.nvprof") == RANGES


def test_appending_goes_on_with_ids_and_strings_and_names_each_rank_once(prof, place):
    ranks = [0, 2**32 - 1, 0]
    for rank in ranks:
        prof("a.csv", "--rank", rank, "--output", "new/all")
    assert ranges(place / "new/all") == [item._replace(rank=rank) for rank in ranks for item in RANGES]
    assert object_names(place / "new/all") == [(1, rank, 0, "Rank") for rank in ranks[:2]]


def test_ranks_may_append_at_the_same_time(prof, place):
    prof("a.csv")
    for process in [start("as", "prof.py", "a.csv", "-r", rank, cwd=place) for rank in range(1, 5)]:
        finish(process)
    assert sorted(item.rank for item in ranges(place / "a.nvprof")) == sorted(list(range(5)) * len(TASKS))


def test_a_failure_leaves_no_file_or_the_old_one(prof, place):
    write(place / "bad.csv", text() + "oops, 1\n")
    write(place / "long.csv", tangled(30_000))
    for _ in ("created", "added to"):
        before = snapshot(place)
        assert "line 6" in prof("bad.csv", "-o", "a.nvprof", status=1).errors[0]
        assert "absent.csv" in prof("absent.csv", "-o", "a.nvprof", status=1).errors[0]
        assert "a.nvprof: cannot" in prof("long.csv", "-o", "a.nvprof", file_size=1_500_000, status=1).errors[0]
        assert snapshot(place) == before
        prof("a.csv")


def test_what_is_no_profile_is_left_alone(prof, place):
    (place / "folder").mkdir()
    (place / "empty").touch()
    (place / "notes").write_text("mine")
    before = snapshot(place)
    causes = {
        "folder": "Database filename folder is a directory",
        "empty": "no such table: CUPTI_ACTIVITY_KIND_MARKER",
        "notes": "not an SQLite database",
        "a.csv": "this is the input",
    }
    for name, cause in causes.items():
        assert cause in prof("a.csv", "-o", name, status=1).errors[0]
    assert snapshot(place) == before


@pytest.mark.parametrize("arguments", [[], ["a.csv", "-r", -1], ["a.csv", "-r", 2**32], ["a.csv", "-C"]])
def test_wrong_usage(prof, arguments):
    assert prof(*arguments, status=2).errors


def test_any_trace_gives_a_range_for_each_call(tmp_path):
    trace = Builder(resolution=10**6, offset=100)
    trace.region("MPI_Send", paradigm=Paradigm.MPI)
    trace.location("main", "left", 5).enter(101, "run").call(102, 104, "MPI_Send").sample(109, trace.metric("m"), 1)
    trace.location("main", "right", 8).call(100, 103, "run")
    trace.location("worker", "left", 9).call(105, 106, "run")
    anchor, profile = trace.write(tmp_path / "trace"), tmp_path / "a.nvprof"
    warnings = run("convert", anchor, "-o", profile).warnings
    assert "never left" in warnings[0] and "location 5; by kind: 1 metric" in warnings[1]
    right = Range("run", "unknown", 0, 0, 0, 3000, rank=1)
    assert ranges(profile) == [
        Range("MPI_Send", "mpi", 0, 2000, 0, 4000),
        Range("run", "unknown", 0, 1000, 0, 9000),
        right,
        Range("run", "unknown", 1, 5000, 1, 6000),
    ]
    right_names = [(1, 1, 0, "right"), (2, 1, 0, "main")]
    assert object_names(profile) == [(1, 0, 0, "left"), (2, 0, 0, "main"), *right_names, (2, 0, 1, "worker")]
    assert "--force" in run("convert", anchor, "-o", profile, status=1).errors[0]
    run("convert", anchor, "-o", profile, "--force", "--processes", "right")
    assert (ranges(profile), object_names(profile)) == ([right], right_names)


def test_names_stay_text(tmp_path, convert):
    anchor = samples.awkward_names().write(tmp_path / "trace")
    run("convert", anchor, "-o", tmp_path / "a.nvprof")
    found = [(item.name, item.start, item.end) for item in ranges(tmp_path / "a.nvprof")]
    assert found == convert(anchor).rows("calls", "name start_time end_time")


def test_a_window_cuts_tasks(tmp_path):
    window = "--from", "3500ns", "--until", "4500ns"
    assert not run("convert", write(tmp_path / "a.csv"), "-o", tmp_path / "a.nvprof", *window).warnings
    assert ranges(tmp_path / "a.nvprof") == [
        Range("solve 1", "math", 0, 4500, 0, 5000),
        Range("Tâche", "", 0, 4500, 3, 5500),
        Range("solve 2", "math", 0, 5000, 0, 5500),
    ]
