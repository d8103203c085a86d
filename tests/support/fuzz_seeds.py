"""Small inputs for the fuzz targets, as fuzz/bundle.h has them. `python -m support.fuzz_seeds FOLDER` writes all."""

import ctypes.util
import json
import random
import sys
import tempfile
import zlib
from pathlib import Path

from . import (
    byte_writer,
    chrome_traces,
    otf1,
    parallel_runs,
    profiler_files,
    samples,
    task_lists,
    tmill_reader,
    tmill_sections,
    tmill_traces,
    tmill_writer,
)
from . import pallas_writer as pallas
from .builder import Builder
from .enums import Mapping
from .paths import snapshot
from .program import run

MARK = b"\n@@@"
OPTIONS = [0, 1, 9, 12]  # none; salvage; that and a window; an exclusion
JOBS = {"settings": 6, "dump": 3, "viewer": 4, "long": 8}  # as in fuzz/targets.h
TRACE_JOBS, LONGEST = 40, 8192  # the rest have these jobs; fuzz/run cuts an input that is longer


def piece(kind, data=b""):
    assert MARK not in data
    return MARK + kind.encode() + data


def bundle(files, kind="R"):
    return b"".join(piece("F", name.encode()) + piece(kind, data) for name, data in files.items() if data is not None)


def _folder(main):
    return bundle(dict(sorted(snapshot(main.parent).items())))


def _traces():
    """Between them: every record, a run that the analysis understands, and untidy calls with ids to map."""
    rng, every = random.Random(1), samples.every_record(draw=lambda rng, width: rng.choice([0, 1, 2]))
    definitions = {record.kind: record for record in reversed(every.definitions) if record.kind != "string"}
    records = Builder()
    samples.add_every_event(records.location(), rng, lambda rng, width: rng.choice([0, 0, 1, 2**width - 1]), 1)
    records.definitions += [record for kind, record in definitions.items() if not kind.startswith(("loc", "clock"))]
    records.markers = every.markers[:6]
    untidy = Builder()
    untidy.location().extend(samples.random_calls(rng, [untidy.region(name) for name in "abc"], 40, 0.2))
    untidy.location("loops").play("+a" + " +b +c -c +c -c -b" * 5 + " -a")
    untidy.streams[0].mappings = {Mapping.REGION: [2, 1, 0], Mapping.LOCATION: {0: 1}}
    untidy.streams[0].clock_offsets = [(1000, -300), (70_000, 4000)]
    runs = {f"run-{seed}": parallel_runs.RandomRun(seed, steps=12) for seed in (1, 2)}
    return {"application": samples.application(steps=2), "records": records, "untidy": untidy, **runs}


def _otf2(scratch):
    seeds = {name: _folder(byte_writer.write(trace, scratch / name)) for name, trace in _traces().items()}
    odd = {"order": "big", "short_definitions": True, "version": (1, 0, 0), "appended": b"\5"}
    return seeds | {"old-big-endian": _folder(byte_writer.write(_traces()["records"], scratch / "odd", **odd))}


def _sections(sections):
    pieces = b""
    for section in sections:
        pieces += piece("S", section.tag)
        if section.tag != b"BLCK":
            pieces += piece("C" if section.tag == b"LOSS" else "P", section.plain)
            continue
        cursor = tmill_sections.Cursor(section.payload)
        pieces += piece("R", tmill_sections.segment_list(tmill_sections.take_segments(cursor)))
        pieces += piece("P", cursor.packed()) + piece("P", cursor.packed())
        pieces += piece("V", cursor.sized()) + piece("V", cursor.sized())
    return pieces + piece("I")


def _tmill(scratch):
    """Most leave out the layouts, which are then the reader's own, so that mutations land on the events."""
    found, flags = {}, {"untidy": ["--encoding", "bytes"], "run-1": ["--max-error", "2ns", "--encoding", "bits"]}
    other = Builder()
    other.location(id=9).play("+solve -solve")
    for name, trace in (_traces() | {"steps": tmill_traces.every_step(110), "other": other}).items():
        run("convert", byte_writer.write(trace, scratch / name), "-o", scratch / f"{name}.tmill", *flags.get(name, []))
        found[name] = tmill_sections.split((scratch / f"{name}.tmill").read_bytes())
    run("convert", otf1.write(scratch / "otf1", otf1.EVERY_RECORD), "-o", scratch / "otf1.tmill")
    found["otf1"] = tmill_sections.split((scratch / "otf1.tmill").read_bytes())
    seeds = {name: _sections(sections[name != "untidy" :]) for name, sections in found.items()}

    def part(number, name, *about, more=()):
        head = tmill_sections.Section(b"PART", tmill_sections.packed(tmill_sections.v(*about)))
        rest = [section for section in found[name] if section.tag in (b"DEFS", b"BLCK")]
        return piece("F", b"t.tmill/%d.tmill-part" % number) + _sections([head, *more, *rest])

    mapping = tmill_writer.mappings(0, [(3, 0, 1)], [(0, 5), (9000, -5)])
    own = part(0, "application", 1, 0, 2) + part(1, "other", 1, 1, 2)
    blocks = Builder()
    blocks.location().play("+main" + " +a -a" * 6 + " -main", step=300)
    run("convert", byte_writer.write(blocks, scratch / "blocks"), "-o", scratch / "blocks.tmill")
    whole = (scratch / "blocks.tmill").read_bytes()
    events, in_main = tmill_reader.read(whole).events[0], tmill_sections.v(1, blocks.region("main") << 1)
    cuts = [(events[:3], b"\0"), (events[3:9], in_main), (events[9:], in_main)]
    cut = [tmill_writer.block(0, some, 1, opening) for some, opening in cuts]
    seeds["blocks"] = _sections(tmill_sections.split(whole)[1:2] + cut)
    return seeds | {"own-ids": own, "mapped": part(0, "application", 0, 0, 1, more=[mapping])}


def _flushed(*blocks):
    """A compressed file as the OTF library writes it."""
    return piece("R", b"\x78\1") + b"".join(piece("Y", block) for block in blocks)


def _otf1(scratch):
    files = {f"t.{ending}": text.replace("|", "\n").encode() + b"\n" for ending, text in otf1.EVERY_RECORD.items()}
    packed = {f"{name}.z": data for name, data in files.items() if name != "t.otf"}
    seeds = {"records": bundle(files), "compressed": bundle({"t.otf": files["t.otf"]}) + bundle(packed, "Z")}
    flushed = (piece("F", name.encode()) + _flushed(data[:40], data[40:]) for name, data in packed.items())
    seeds["flushed"] = bundle({"t.otf": files["t.otf"]}) + b"".join(flushed)
    own = {"t.2.def": b'DF1G1NM"other"\nDFG1NM"Application"\n', "t.b.def": b'DP1NM"again"\nDCNT1G1NM"x"P0U""\n'}
    seeds["local-definitions"] = bundle(files | own)
    run("as", "otfmerge", otf1.write(scratch / "in", otf1.EVERY_RECORD), "-l", "-o", scratch / "long" / "t")
    run("convert", byte_writer.write(_traces()["run-1"], scratch / "otf2"), "-o", scratch / "run" / "t.otf")
    return seeds | {name: _folder(scratch / name / "t.otf") for name in ("long", "run")}


def _pallas(scratch):
    ways = [(19, "None", "None"), (20, "None", "Masking"), (21, "ZSTD", "None"), (21, "Histogram", "None")]
    ways += [(20, "ZSTD_Histogram", "None")] + [(20, "ZFP", "None")] * bool(ctypes.util.find_library("zfp"))
    sizes = {5: 28, 6: 8, 7: 8, 8: 20, 12: 0, 13: 28, 14: 4, 16: 4, 18: 8, 25: 4, 27: 0, 31: 0, 35: 0, 58: 4, 99: 2}
    seeds = {}
    for number, way in enumerate(ways):
        trace = pallas.Trace(*way).regions("main", "MPI_Send")
        name = trace.string("name")
        trace.main.attributes, trace.main.metadata = {0: (name, name, 7), 1: (name, name, 11)}, {"key": "value"}
        trace.main.groups, trace.main.comms = {0: (name, 5, 4, [1, 0])}, {0: (name, 0, pallas.NONE)}
        attributes = {1: [(0, pallas.pack("i", -2)), (1, pallas.pack("I", name))]}
        root = pallas.call(0, pallas.Loop(3, pallas.call(1, pallas.send(1))))
        trace.thread(root, times=[400 * i for i in range(11)], attributes=attributes)
        kinds = [pallas.Event(kind, bytes(size)) for kind, size in sizes.items()] if number < 2 else []
        trace.archive(1).strings, trace.archive(1).regions = {name: "other"}, {1: name}
        trace.thread(pallas.call(1, *kinds), archive=1, own=True)
        seeds["-".join(map(str, way))] = _folder(trace.write(scratch / str(number)))
    return seeds


def _tasks(scratch):
    header = "\ufeffTitle\r\n# note\r\ngroup;name;start thread;start;end thread;end\r\n"
    odd = 'f<a, b>, g, 0, 1.0, 0, 9\n"say ""hi""", "", 1, 5, 1, 2\nTotal,,1,6,1,11\n'
    lists = {"plain": task_lists.text(), "header": header + task_lists.text(separator=";", ending="\r\n"), "odd": odd}
    lists["tangled"] = task_lists.text(task_lists.tangled(20), "\t")
    return {name: text.encode() for name, text in lists.items()}


def _chrome(scratch):
    def text(content):
        return json.dumps(content, separators=",:").encode()

    ranks = {f"t.json/{rank}.json": text(chrome_traces.pytorch_rank(rank, 2, slow=1, steps=1)) for rank in (0, 1)}
    phases = text(chrome_traces.EVERY_PHASE)
    gzipped = chrome_traces.write(scratch / "t.gz", phases).read_bytes()
    return {"phases": phases[:-1], "gzipped": gzipped, "rocprof": text(chrome_traces.rocprof()), "ranks": bundle(ranks)}


def _perfetto(scratch):
    numbers = {"begin_ns": 5, "end_ns": 9, "corr_id": 1, "agent": 2, "queue": 3}
    arguments = [{"name": name, "uint_value": value} for name, value in numbers.items()]
    begin = profiler_files.event(
        5, "SLICE_BEGIN", name="k", categories=["kernel_dispatch"], debug_annotations=arguments
    )
    legacy = {"track_event": {"timestamp_delta_us": 1, "legacy_event": {"phase": ord("X"), "duration_us": 2}}}
    others = profiler_files.packets(
        begin, profiler_files.event(9, "SLICE_END"), {"thread_descriptor": {"tid": 1}}, legacy
    )
    packed = profiler_files.packets({"compressed_packets": zlib.compress(others, 0)})
    return {"features": profiler_files.perfetto_features(), "others": others, "packed": packed}


def _databases(scratch, content):
    kinds = {"gpu": content(), "ranges": content([[("a, op_id = 1", 1, 9), ("b", 2, 3)]])}
    return {name: profiler_files.database(scratch / name, tables).read_bytes() for name, tables in kinds.items()}


def _nsys(scratch):
    return _databases(scratch, profiler_files.nsys)


def _rocpd(scratch):
    return _databases(scratch, profiler_files.rocpd)


def _nvprof(scratch):
    return _databases(scratch, profiler_files.nvprof)


def _settings(scratch):
    ours = "\ufeff# note\r\nmax-error = 1.5us\r\ncompression='zstd'\nzstd_level=2\nencoding=bytes\nmax-loop-length=9\n"
    theirs = "compressionAlgorithm=ZSTD_Histogram\nzstdCompressionLevel=0\nencodingAlgorithm=Masking ; why\n"
    theirs += "maxLoopLength=100\nloopFindingAlgorithm=BasicTruncated\ntimestampStorageAlgorithm=Delta\n"
    tasks = bundle({"tasks.csv": task_lists.text().encode()})
    return {"ours": ours.encode() + tasks, "pallas": theirs.encode() + tasks}


def _dump(scratch):
    anchor = byte_writer.write(samples.application(steps=1), scratch)
    run("as", "otf-profiler", "-i", anchor, "--datadump", "-o", scratch / "dump")
    return {"application": json.dumps(json.loads((scratch / "dump.json").read_text()), separators=",:").encode()}


def _viewer(scratch):
    queries = {
        "timeline": "info? rows? timeline?width=40&rows=0-1&expand=0&hide=1 timeline?from=5&until=1900&width=300",
        "calls": "call?row=0&time=1200&depth=1&slack=9 call?row=1&time=40&function=0&hide=1 overview?width=9&hide=0",
        "search": "search?text=%73+o search?text=s&go=next&time=5&row=0&depth=1 search?function=1&go=previous&time=999",
        "panels": "profile?from=-3&until=2500&rows=0,1 counters?width=20&rows=0&counters=0 findings?from=0",
        "messages": "messages?from=0&until=99999&rows=0-1 matrix?size=2&senders=0-1&receivers=1",
    }
    asked = {
        name: "".join(f"GET localhost:80 /api/{query}&token=t\n" for query in text.split()) + "HEAD [::1] /index.html"
        for name, text in queries.items()
    }
    traces = {name: _traces()[name] for name in ("application", "run-1")}
    files = {name: snapshot(byte_writer.write(trace, scratch / name).parent) for name, trace in traces.items()}
    files["tasks"] = {"t.csv": task_lists.text().encode()}
    files["otf1"] = snapshot(otf1.write(scratch / "otf1", otf1.EVERY_RECORD).parent)
    return {
        f"{name}-{kind}": requests.encode() + bundle({f"trace/{path}": data for path, data in sorted(trace.items())})
        for name, trace in files.items()
        for kind, requests in asked.items()
    }


def _long(scratch):
    """Files of several chunks, and files that outgrow a reader's window and a batch."""

    def folder(files):
        return b"".join(piece("F", f"trace/{name}".encode()) + pieces for name, pieces in files.items())

    def chunks(data, size):
        cut = [data[at : at + size].rstrip(b"\0") for at in range(0, len(data), size)]
        return b"".join(piece("K" if number else "R", chunk) for number, chunk in enumerate(cut))

    trace = Builder()
    trace.location().play("+main" + " +a +b -b -a" * 12 + " -main", step=70)
    whole = snapshot(byte_writer.write(trace, scratch / "whole").parent)
    small = snapshot(byte_writer.write(trace, scratch / "small", chunk_size=96).parent)
    otf2, events = {name: piece("R", data) for name, data in whole.items() if data}, whole["traces/0.evt"]
    calls = piece("R", events[:29]) + piece("R", events[29:77]) + piece("N", events[77:])  # +a to -a, many times
    seeds = {
        "chunks": otf2 | {name: chunks(small[name], 96) for name in ("traces/0.evt", "traces.def")},
        "windows": otf2 | {"traces/0.evt": calls},
    }
    step = b"9\n*1\nE1\nCNT1V7\nFA1\nS2L4T1C0\nFF1MI1H1OP2B4\nCOP1C0RT0S0R0D5\nL\n*2\nK1Y8V1\nE2\nR1L4T1C0\nL2\n"
    shared, lone = {"t.otf": piece("R", b"1:1,2\n")}, {"t.otf": piece("R", b"1:1\n")}
    seeds["shared"] = shared | {"t.1.events": piece("R", step) + piece("N")}
    seeds["flushed"] = lone | {"t.1.events.z": _flushed(step.replace(b"*2\n", b"")) + piece("N")}
    return {name: folder(files) for name, files in seeds.items()}


TARGETS = {
    make.__name__[1:]: make
    for make in (
        _otf2,
        _otf1,
        _tmill,
        _pallas,
        _tasks,
        _chrome,
        _perfetto,
        _nsys,
        _rocpd,
        _nvprof,
        _settings,
        _dump,
        _viewer,
        _long,
    )
}


def write(target, folder, jobs=(0,), options=(0,)):
    """Writes each seed for each job and each byte of options, and gives the files."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = TARGETS[target](Path(scratch))
    files = {f"{name}-{j}-{o}": bytes([j, o]) + data for name, data in seeds.items() for j in jobs for o in options}
    for name, data in files.items():
        assert len(data) <= LONGEST, name
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


if __name__ == "__main__":
    for name in TARGETS:
        write(name, Path(sys.argv[1], name), range(JOBS.get(name, TRACE_JOBS)), OPTIONS)
