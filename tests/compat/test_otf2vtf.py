"""as otf2vtf: its flags, and the right result for each fault of the original."""

import re
import subprocess
from collections import Counter

import pytest

from support import needs, tools, vtf
from support.builder import Builder
from support.program import run

TWO = 'DP5NM"a" DP9NM"b" DPG7M9,5,NM"pair" DFG1NM"App" DF1G1NM"main" DFL1NM"f"G0'


def write_otf(folder, definitions, **events):
    """Words stand for lines. Each keyword is p and a process's id, and gives its events as TIME=RECORD."""
    folder.mkdir()
    (folder / "t.otf").write_text("".join(f"{name[1:]}:{name[1:]}\n" for name in events))
    (folder / "t.0.def").write_text("".join(f"{line}\n" for line in definitions.split()))
    for name, words in events.items():
        lines = [f"{time}\n*{name[1:]}\n{record}\n" for time, record in (word.split("=") for word in words.split())]
        (folder / f"t.{name[1:]}.events").write_text("".join(lines))
    return folder / "t.otf"


def otf2vtf(*arguments, **options):
    return run("as", "otf2vtf", *arguments, **options)


@pytest.fixture(params=["-A", "-B"])
def convert(request, fresh):
    def convert(definitions, **events):
        out = fresh()
        result = otf2vtf(request.param, "-o", out, write_otf(fresh(), definitions, **events))
        found = vtf.File(out)
        assert found.data.startswith(vtf.MAGIC) == (request.param == "-B")
        found.warnings = result.warnings
        return found

    return convert


@pytest.fixture
def small(tmp_path):
    return write_otf(tmp_path / "in", TWO, p5="1=E1 2=L", p9="1=E1 3=L")


def test_the_lines_that_the_formats_own_writer_gave(tmp_path):
    trace = write_otf(
        tmp_path / "in",
        'DTRf4240 DP1NM"P" DP2 DFG3NM"App" DF1G3NM"main" DPG7M1,2,NM"world" DCO1NM"B"Y1 DFL1NM"f"G0',
        p1='a=E1 b=S2L40T5C7 d=COP1C7RT1S8R8D3 e=F1H0OP2B63D4 f=#"hi" 14=L',
        p2="c=R1L40T5C7",
    )
    otf2vtf("-o", tmp_path / "ascii", trace)
    assert (tmp_path / "ascii").read_text().splitlines() == [
        "           VERSION 1",
        '           CREATOR "otf2vtf3"',
        "           CLKPERIOD 1e-06",
        "           NCPUS 2",
        '           CPUSYM 1 "P"',
        '           SYMBOL "App" 1 "main"',
        "           COMDEF 7 2 0:0:1 1:1:1",
        '           GLOBALOPTOKEN 1 "B"',
        '           IOFILE 0 -32767 "f"',
        '        10 EXCHANGE ON CPUID 1 DOWNTO "App" 1 CLUSTER 0',
        "        11 SENDMSG  7 5 FROM 1 TO 2 LEN 64",
        "        12 RECVMSG  7 5 BY 2 FROM 1 LEN 64",
        "        13 GLOBALOP 1 ON 1 7 1 8 8          3",
        "        14 FILEIOBEGIN READ ON CPUID 1 0 99",
        "        15 C hi",
        "        18 FILEIOEND READ ON CPUID 1 0 99",
        '        20 EXCHANGE ON CPUID 1 FROM "App" 1 UPTO "NOACT" CLUSTER 0',
    ]
    otf2vtf("-B", "-o", tmp_path / "binary", trace)
    assert vtf.File(tmp_path / "binary").records == vtf.File(tmp_path / "ascii").records


def test_members_peers_and_roots_are_cpus(convert):
    found = convert(f'{TWO} DCO4NM"MPI_Bcast"Y2', p5="1=S9L8T3C7 2=S9L8T3C0 4=COP4C7RT9S1R2D5", p9="3=R5L8T3C7")
    assert found.of("communicator") == [(7, 2, [1, 1, 1, 0, 0, 1])]
    assert found.events == [
        ("send", 1, 0, 1, 7, 3, 8, None),
        ("send", 2, 0, 1, None, 3, 8, None),
        ("receive", 3, 1, 0, 7, 3, 8, None),
        ("collective", 4, 0, 4, 7, 1, 1, 2, 5),
    ]


def test_cpus_are_numbered_depth_first_whatever_is_defined_first(convert):
    many = " ".join(f'DP{id:x}NM"many"PT2' for id in range(16, 216))
    tree = f'DP4NM"grandchild"PT6 DP8NM"second"PT9 DP6NM"third"PT9 DP9NM"first" DP3NM"last"PT9 DP2NM"other" {many}'
    found = convert(f'{tree} DPaNM"circle"PTb DPbNM"circle"PTa', p4="1=E1", pc="2=E1")
    names = ["first", "second", "third", "grandchild", "last", "other", *["many"] * 200, "circle", "circle"]
    assert [name for _, name in found.of("cpu")] == names
    assert [cpu for _, cpu, *_ in found.of("call")] == [3, 206]


def test_file_operations_with_flags_and_after_the_last_event(convert):
    found = convert(TWO, p5="1=F1H0OP42B8D2 4=F1H0OP183B100000000D50", p9="2=F1H0OP0B0D1")
    assert found.events == [
        ("io_begin", 1, 0, "read", 0, 8),
        ("io_end", 3, 0, "read", 0, 8),
        ("io_begin", 4, 0, "write", 0, 2**31 - 1),
        ("io_end", 0x54, 0, "write", 0, 2**31 - 1),
    ]
    assert found.warnings[0].endswith("by kind: 1 io_create_handle)")


def test_begins_and_ends_are_paired(convert):
    found = convert(
        f'{TWO} DCO2NM"MPI_Allreduce"Y4 DCO3NM"mine"Y4 DCO4NM"also"Y4',
        p5="1=COPB3H1C7RT0S8R9 2=COPB4H2C7RT0S1R1 3=FA6 5=COPE1 7=FF1MI6H0OP3B20 8=COPE2",
    )
    assert found.of("operation") == [(2, "MPI_Allreduce"), (3, "mine"), (4, "also")]
    assert found.events == [
        ("collective", 1, 0, 3, 7, -1, 8, 9, 4),
        ("collective", 2, 0, 4, 7, -1, 1, 1, 6),
        ("io_begin", 3, 0, "write", 0, 32),
        ("io_end", 7, 0, "write", 0, 32),
    ]


def test_counters_are_left_out_with_one_warning(convert):
    found = convert('DP5NM"a" DCNT1G0NM"c"P120U"W"', p5="1=CNT1V4000000000000000 2=CNT1V0")
    assert found.events == []
    assert [line.partition("by kind: ")[2] for line in found.warnings] == ["2 metric)"]


def test_comments_sources_and_a_leave_with_nothing_open(convert):
    sources = 'DSF4NM"main.c" DS1F4LN10 DS2F4LN20 DF2G1NM"placed"X1 DCMT"about"'
    found = convert(f"{TWO} {sources}", p5='1=L 2=E2X2 3=#"note" 4=L 5=L1')
    assert found.of("symbol")[1] == (("App", 2), "placed", ("main.c", 16))
    assert found.of("comment") == [(0, "about"), (3, "note")]
    assert found.events == [("call", 2, 0, None, ("App", 2), ("main.c", 32)), ("return", 4, 0, ("App", 2), None, None)]


def test_ways_to_name_the_input_and_an_earlier_output(small, tmp_path):
    run("convert", small, "-o", tmp_path / "wanted.vtf")
    run("convert", small, "-o", tmp_path / "t.tmill")
    otf2vtf("-B", "-o", tmp_path / "out", small)
    for words in (["-i", small], [small.with_suffix("")], ["-A", "-b", 4096, small], [tmp_path / "t.tmill"]):
        assert otf2vtf("-o", tmp_path / "out", *words).stdout == b""
        assert (tmp_path / "out").read_bytes() == (tmp_path / "wanted.vtf").read_bytes()


def test_help_and_version():
    assert "-o OUT" in otf2vtf().text == otf2vtf("-h").text == otf2vtf("--help").text
    assert otf2vtf("-V").text == '1.12.5 "salmon"\n'


def test_failures(small, place, tmp_path):
    out, nobody = place / "out", Builder().write(tmp_path / "nobody")
    assert otf2vtf("-o", out, status=1).text == " no input file specified\n"
    assert otf2vtf(small, status=1).text == " no output file specified\n"
    for words, message in [
        (["missing"], "cannot open input trace 'missing'\n"),
        ([nobody], "There are no cpus.\n"),
        (["-x", small], "unknown option -x"),
        (["-A", "-B", small], "one of -A and -B"),
        (["-b", "big", small], "-b"),
        (["-i", small, small], "two inputs"),
    ]:
        assert message in otf2vtf("-o", out, *words, status=1).stderr
    assert list(place.iterdir()) == []
    assert "never replaced" in otf2vtf("-o", small.with_name("t.0.def"), small, status=1).stderr


@pytest.mark.parametrize("name", ["hello", "philosophers", "handwritten"])
def test_real_traces_have_the_enters_that_otfprint_shows(name, tmp_path):
    (trace,) = needs.shared("traces/otf1", name).glob("*.otf")
    text = subprocess.run([tools.required("otfprint"), trace], capture_output=True, text=True, check=True).stdout
    names = dict(re.findall(r'DefProcess: .*?process (\d+), name "(.*?)"', text))
    enters = re.findall(r"\s(\d+) Enter: function (\d+), process (\d+)", text)
    otf2vtf("-o", tmp_path / "out", trace)
    found = vtf.File(tmp_path / "out")
    cpus = dict(found.of("cpu"))
    assert len(found.calls()) == len(enters) > 0
    assert Counter((time, state[1], cpus[cpu]) for time, cpu, _, state, _ in found.of("call")) == Counter(
        (int(time), int(function), names[process]) for time, function, process in enters
    )


def test_a_leave_whose_enter_was_damaged_closes_nothing(tmp_path):
    trace = write_otf(tmp_path / "in", TWO, p5="1=E1 2=E?? 3=L2 4=L1")
    otf2vtf("--salvage", "-o", tmp_path / "out", trace)
    assert vtf.File(tmp_path / "out").calls() == [(0, "main", 1, 4)]
