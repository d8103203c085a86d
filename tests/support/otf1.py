"""Writes OTF 1 traces from text, and reads them with the format's own tools."""

import re
import shutil
import subprocess
from collections import defaultdict

from . import needs
from .tools import required

# The numbers of event records that otfprint lists.
SAMPLES = {
    "hello": 32,
    "hello-nodefs": 32,
    "philosophers": 217,
    "handwritten": 10,
    "wrf-16": 1_208_742,
    "fd4-32": 511_493,
}

# Every kind of record. Processes 1 and 2 are ranks, 3 is a thread of 1 and a is its GPU. A `|` ends a line.
EVERY_RECORD = {
    "otf": "1:1,3|2:2|b:a",
    "0.def": 'DV1.c.5"salmon"|DUIabc|DCR"a tracer"|DCMT"one"|DCMT"two"|DTR3b9aca00|DTRG0T200|DP1NM"rank 0"|'
    'DP2NM"rank 1"|DP3NM"worker"PT1|DPaNM"stream"PT3|DPG40M2,1,NM"reversed"|DPG41M1,a,NM"devices"|DA1M8,|DPGAaV1|'
    'DPS1M2,|DSF1NM"main.c"|DS5F1LN2a|DFG1NM"Application"|DFG2NM"MPI"|K7Y8V5|DF1G1NM"main"X5|DF9G2NM"MPI_Bcast"|'
    'DF3G1NM"kernel"|DCO4NM"MPI_Bcast"Y2|DCO5NM"MPI_Win_fence"Y1|DCO6NM"MPI_Iallreduce"Y4|DCO7NM"MPI_Barrier"Y1|'
    'DCG1NM"Hardware"|DCNT1G1NM"cycles"P0U"#"|DCNT2G1NM"heat"P105U"C"|DCNT3G1NM"delta"P65U""|DCNT4G1NM"load"P12dU""|'
    'DCA2M1,|DFLG1NM"files"|DFL2NM"data.bin"G1|DK7Y8NM"size"T"how large"|DK8YbNM"blob"T""|DAUX100Y0',
    "0.marker": 'MD1NM"alarm"Y1|MS1T20P2V"look here"',
    "1.events": "10|*1|PB|K7Y8V2a|K8YbV0102ffL3|E1X5|CNT1V64|*3|PB|E3|20|*1|S2L40T5C40X5|30|*1|E9|CNT1V6e|"
    "COP4C40RT2S0R8D8|40|*1|CNT1Vc8|L|50|*1|COPB6H1C40RT0S4R4|COPB5H2C40RT0S0R0|58|*1|COPE2|60|*1|COPE1|"
    'T1PaC41T3L100|G0PaC41T3L80|*3|L3|S2L8T6C40|PE|68|*1|M0C41T3|#"a comment"|N|70|*1|F2H9OP0B0D1|F2H9OP3B20D4|80|*1|'
    "FA7|88|*1|FF2MI7H9OP42B10|FA8|90|*1|FF2MI8H9OP4B30|F2H9OP6B0D0|F2H9OP1B0D1|100|*1|CNT1V12c|L1|PE",
    "2.events": "10|*2|E1|CNT2V3fc00000|CNT3Vfffffffe|CNT4V4004000000000000|28|*2|R1L40T5C40|30|*2|E9|"
    "COP4C40RT2S8R0D40|38|*2|L|64|*2|R1L8T6C40|U2P1C40T1L4|FB3|66|*2|FE2H3OP2B8|TE1O10|100|*2|L",
    "b.events": "61|*a|E3|67|*a|L",
    "1.snaps": '50|*1|TC"here"|TE1O10X5|TS2O20G40T5L40|TOF2O10H9|TBC30CL4H1G40RT2S0R8|TBF30MI7|TCOC40N1|TCNT40CNT1Vc8|'
    "*3|TE3O10",
    "2.stats": '100|*2|SC"sums"|SF1N1E2I3|SG1N1E2I3|SM1C40T5NS1NR2S3R4|SCO40CL4NS1NR2S3R4|'
    "SFL2NO1NC2NRD3NW4NSK5BR6BW7|SFLG1NO1NC2NRD3NW4NSK5BR6BW7",
}


def write(folder, files):
    """Writes t.otf and its files, which are given by their endings as bytes or as lines joined by `|`."""
    folder.mkdir(parents=True, exist_ok=True)
    for ending, text in files.items():
        data = text if isinstance(text, bytes) else (text.replace("|", "\n") + "\n").encode()
        (folder / f"t.{ending}").write_bytes(data)
    return folder / "t.otf"


def sample(name):
    (master,) = needs.shared("traces/otf1", name).glob("*.otf")
    return master


def tool(name, *arguments, **options):
    command = [required(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, **options).stdout.decode(errors="replace")


def unpacked(master, folder):
    """A plain copy. Debian's library reads no events from a compressed file of more than 4 KiB."""
    if not any(master.parent.glob(f"{master.stem}.*.z")):
        return master
    folder.mkdir()
    for path in master.parent.glob(f"{master.stem}.*"):
        shutil.copyfile(path, folder / path.name)
    tool("otfdecompress", *(path.name for path in folder.glob("*.z")), cwd=folder)
    return folder / master.name


def printed(master, *flags):
    """The records that otfprint shows, sorted, by section. Lines that it does not know are left out."""
    sections = defaultdict(list)
    text = tool("otfprint", *flags, master)
    _, *parts = re.split(r"^(definitions|events|statistics|snapshots|markers):$", text, flags=re.MULTILINE)
    for name, part in zip(parts[::2], parts[1::2], strict=True):
        records = re.findall(r"^\(#\d+\) \t(.*)", part, re.MULTILINE)
        sections[name] = sorted(record for record in records if "Unknown" not in record)
    return sections


def by_process(master):
    """Each process's lines of events with their times, in order, read from plain files in the short form."""
    lines = defaultdict(list)
    for path in master.parent.glob(f"{master.stem}.*.events"):
        time = own = None
        for line in path.read_text().split("\n"):
            if line.startswith("*"):
                own = lines[int(line[1:], 16)]
            elif line and line[0] in "0123456789abcdef":
                time = line
            elif line:
                own.append((time, line))
    return lines
