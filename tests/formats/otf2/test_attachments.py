"""Snapshots and thumbnails go with every whole copy in OTF2 and .tmill. libotf2's tools make and read them."""

import shutil
import subprocess

from support import real_traces, samples, tools
from support.paths import snapshot
from support.program import run
from support.tmill_commands import to_tmill


def tool(name, *arguments):
    return subprocess.run([tools.required(name), *map(str, arguments)], capture_output=True, check=True).stdout


def with_snapshots(anchor, count=3):
    tool("otf2-snapshots", "-n", count, anchor)
    return anchor


def attachments(anchor):
    """What libotf2 reads of the snapshots, the anchor's counts, and the thumbnails, which it writes but cannot read."""
    counts = [line for line in tool("otf2-print", "-I", anchor).splitlines() if b"snaps" in line or b"thumb" in line]
    thumbnails = [data for name, data in sorted(snapshot(anchor.parent).items()) if name.endswith(".thumb")]
    return tool("otf2-print", anchor).partition(b"=== Snapshots")[2], counts, thumbnails


def to_otf2(trace, folder, *arguments):
    return folder / "copy.otf2", run("convert", trace, "-o", folder / "copy.otf2", *arguments).warnings


def assert_survive(old, fresh):
    wanted = attachments(old)
    assert b"SNAPSHOT_END" in wanted[0]
    assert len(wanted[1]) == 2
    assert len(wanted[2]) == 1
    for trace in (old, to_tmill(to_tmill(old, fresh()), fresh())):
        new, warnings = to_otf2(trace, fresh())
        assert attachments(new) == wanted
        assert not any("snapshot" in line for line in warnings)


def test_they_survive(fresh):
    assert_survive(with_snapshots(samples.application(steps=6).write(fresh())), fresh)


def test_they_survive_with_mapped_ids_and_corrected_clocks(fresh):
    anchor = real_traces.anchor("ping-pong-otf2")
    folder = shutil.copytree(anchor.parent, fresh() / "copy", copy_function=shutil.copyfile)
    assert_survive(with_snapshots(folder / anchor.name), fresh)


def test_their_loss_is_counted(fresh):
    old = with_snapshots(samples.application(steps=6).write(fresh()))
    lost = f"{int(attachments(old)[1][0].split()[-1])} snapshots and 1 thumbnail are left out"
    for trace in (old, to_tmill(old, fresh())):
        new, warnings = to_otf2(trace, fresh(), "--location", 0)
        assert f"{lost}, since the copy is filtered or salvaged" in warnings
        assert attachments(new)[::2] == (b"", [])
        warnings = run("convert", trace, "-o", fresh() / "copy.otf").warnings
        assert f"{lost}, since the output cannot hold them" in warnings
