"""`tracemill as pallas_print` gives Pallas's text, for any input."""

import csv
import re
from collections import Counter

import pytest

from support import otf1, pallas_samples, pallas_writer
from support.builder import Builder
from support.pallas_writer import Event, Loop, call, pack
from support.paths import BUILD
from support.program import PROGRAM, run

HEADING = "            Timestamp"
COLUMNS = "Thread,Function,Start,Finish,Duration"


def lines(trace, *flags):
    return run("as", "pallas_print", *flags, trace).text.splitlines()


def without_request(found):
    """Pallas repeats an Irecv's tag where its request belongs."""
    return [re.sub(r"(MPI_IRECV\(.*), \w+=\d+\)$", r"\1)", line) for line in found]


@pytest.fixture(scope="module")
def two_threads(tmp_path_factory):
    trace = Builder()
    trace.location("a", id=7).play("+run +f -f +g -g -run", start=100)
    trace.location("a long name", id=3).play("+f -f", start=110, step=25)
    return trace.write(tmp_path_factory.mktemp("two") / "trace")


@pytest.mark.parametrize("name", pallas_samples.NAMES)
def test_the_samples_match_pallas_thread_by_thread(name):
    assert without_request(lines(pallas_samples.folder(name), "-T")) == without_request(
        pallas_samples.printed(name, "-T")
    )


@pytest.mark.parametrize("name", pallas_samples.NAMES)
def test_the_merged_samples_have_pallass_lines_and_those_that_it_omits(name):
    ours, theirs = without_request(lines(pallas_samples.folder(name))), without_request(pallas_samples.printed(name))
    assert len(ours) == 1 + sum(line != HEADING for line in pallas_samples.printed(name, "-T"))
    if "histogram" in name:  # Pallas merges by the lossy starts of its sequences
        assert Counter(ours) == Counter(theirs)
    else:
        remaining = iter(ours)
        assert all(line in remaining for line in theirs)


def test_events_are_merged_with_their_threads_names(two_threads):
    assert lines(two_threads)[:4] == [
        HEADING,
        "          0.000000100         a    Enter 0 (run)",
        "          0.000000110         a    Enter 1 (f)",
        "          0.000000110a long name    Enter 1 (f)",
    ]


def test_threads_come_as_they_are_defined_each_under_a_heading(two_threads):
    found = lines(two_threads, "-T")
    assert found[:2] == [HEADING, "          0.000000100    Enter 0 (run)"]
    assert found[7:] == lines(two_threads, "--thread", 3)
    assert found[7:] == [HEADING, "          0.000000110    Enter 1 (f)", "          0.000000135    Leave 1 (f)"]


def test_times_can_be_hidden_and_a_leave_can_show_its_calls_duration(two_threads):
    assert lines(two_threads, "-t", "--thread", 3) == ["", "    Enter 1 (f)", "    Leave 1 (f)"]
    assert lines(two_threads, "-d", "--thread", 3) == [
        f"{HEADING}             Duration",
        "          0.000000110                         Enter 1 (f)",
        "          0.000000135          0.000000025    Leave 1 (f)",
    ]


def test_kinds_that_the_samples_lack_are_in_pallass_words(tmp_path):
    root = [Event(9, pack("IIIQQ", 1, 2, 3, 4, 5)), Event(25, pack("I", 4)), Event(26), Event(21, b"abc")]
    assert lines(pallas_writer.Trace().thread(root).write(tmp_path), "-T", "-t")[1:] == [
        "    MPI_IRECV(src=1, comm=2, tag=3, len=4, req=5)",
        "    THREAD_FORK(nThreads= 4)",
        "    THREAD_JOIN",
        "    {.record=21, .size=8}",
    ]


def test_kinds_that_pallas_lacks_are_in_the_same_manner(tmp_path):
    trace = Builder(resolution=1000, offset=5)
    (timeline,) = trace.ranks([0])
    timeline.sample(6, trace.metric('a "b', "c) d"), 1, 2).add(7, "rma_collective_begin")
    timeline.add(7, "rma_sync", win=trace.define("rma_win", name="w", comm=trace.communicator("world", [0])))
    assert lines(trace.write(tmp_path / "t"), "-T")[1:] == [
        '          0.001000000    METRIC(metric=0, "a \\"b"=uint64:1, "c) d"=uint64:2)',
        "          0.002000000    RMA_COLLECTIVE_BEGIN()",
        '          0.002000000    RMA_SYNC(win="w"<0>, remote=0 (location 0), sync_type=memory)',
    ]


def test_folded_stacks_have_each_stretchs_time(two_threads):
    assert lines(two_threads, "-f", "--thread", 7) == ["; 0", ";run 10", ";run;f 10", ";run 10", ";run;g 10", ";run 10"]
    assert sum(int(line.split()[-1]) for line in lines(two_threads, "-f")) == 75


def test_flat_csv_has_a_row_for_each_stretch(two_threads):
    assert lines(two_threads, "-c") == [
        COLUMNS,
        "a,main,100,100,0",
        "a,run,100,110,10",
        "a long name,main,110,110,0",
        "a,f,110,120,10",
        "a,run,120,130,10",
        "a long name,f,110,135,25",
        "a,g,130,140,10",
        "a,run,140,150,10",
    ]


def test_nested_csv_has_a_row_for_each_call(two_threads):
    rows = ["a,f,110,120,10", "a,g,130,140,10", "a,run,100,150,50", "a long name,f,110,135,25"]
    assert lines(two_threads, "-cb") == [COLUMNS, *rows]


def test_untidy_calls_and_awkward_names_keep_the_outputs_sound(tmp_path):
    trace = Builder()
    trace.location("t").play('-stray +open +f<a,"b">; +cut -f<a,"b">; +last')
    anchor = trace.write(tmp_path / "t")
    assert list(csv.reader(lines(anchor, "-cb")))[1:] == [
        ["t", "cut", "30", "40", "10"],
        ["t", 'f<a,"b">;', "20", "40", "20"],
        ["t", "last", "50", "50", "0"],
        ["t", "open", "10", "50", "40"],
    ]
    assert ';open;f<a,"b">:;cut 10' in lines(anchor, "-f")
    assert len(run("as", "pallas_print", "-i", 2, anchor).warnings) == 3


def test_intervals_divide_the_whole_trace_for_each_thread(two_threads):
    def interval(start, *shares):
        total = sum(int(share.split()[1]) for share in shares)
        bounds = [f"Start timestamp:   {start}", f"End timestamp:     {start + 25}"]
        return [*shares, f"total duration:    {total}", "Interval duration: 25", *bounds]

    assert lines(two_threads, "-i", 2) == [
        "PrintInterval(nb_intervals=2)",
        "--- Thread 7(a) ---",
        *interval(100, "R0: 15\trun", "R1: 10\tf"),
        *interval(125, "R0: 15\trun", "R2: 10\tg"),
        "--- Thread 3(a long name) ---",
        *interval(100, "R1: 15\tf"),
        *interval(125, "R1: 10\tf"),
    ]


def test_verbosity_leaves_the_text_alone(two_threads):
    result = run("as", "pallas_print", two_threads, "-v")
    assert result.text.splitlines() == lines(two_threads) and "reading 2 locations" in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [("-i 0", 2, "-i"), ("--thread x", 2, "--thread"), ("-x", 2, "unknown option"), ("--thread 4", 1, "no thread 4")],
)
def test_wrong_flags_are_errors(two_threads, flags, status, said):
    result = run("as", "pallas_print", *flags.split(), two_threads, status=status)
    assert said in result.errors[0] and not result.stdout


def test_a_link_with_the_tools_name_is_the_tool(tmp_path, two_threads):
    (tmp_path / "pallas_print").symlink_to(PROGRAM)
    assert run("-T", two_threads, program=tmp_path / "pallas_print").text.splitlines() == lines(two_threads, "-T")
    assert "-cb" in run("-h", program=tmp_path / "pallas_print").text
    assert (BUILD / "links" / "pallas_print").is_symlink()


def test_what_comes_before_damage_is_shown(tmp_path):
    trace = pallas_writer.Trace().regions("f").thread([Loop(3000, call(0))]).thread(call(0), id=1).write(tmp_path)
    (tmp_path / "archive_0/thread_1/thread.pallas").unlink()
    assert run("as", "pallas_print", "-T", trace, status=1).text.count("\n") == 6001
    assert "salvaged" in run("as", "pallas_print", "--salvage", trace).stderr


def test_a_leave_whose_enter_was_lost_ends_no_other_call(tmp_path):
    trace = otf1.write(tmp_path, {"otf": "1:1", "0.def": 'DF1G0NM"f"', "1.events": "1|*1|E1|2|*1|?2|3|*1|L2|9|*1|L1"})
    assert lines(trace, "-cb", "--salvage") == [COLUMNS, "Process 1,f,1000,9000,8000"]
