"""How the viewer hands its address to a browser."""

import os
import signal
import stat
import time

from support import program, samples


def test_the_browser_gets_the_token_in_a_private_file(tmp_path, place):
    anchor = samples.application().write(tmp_path / "trace")
    (place / "xdg-open").write_text(f'#!/bin/sh\nln -s "$1" {place}/opened\n')
    (place / "xdg-open").chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name != "SSH_CONNECTION"}
    env |= {"DISPLAY": ":none", "PATH": f"{place}:{env['PATH']}"}
    process = program.start("view", anchor, "--port", 0, env=env, bufsize=0)
    try:
        address, deadline = process.stdout.readline().decode().strip(), time.monotonic() + program.HANG_SECONDS
        while not (place / "opened").is_symlink() and time.monotonic() < deadline:
            time.sleep(0.01)
        page = (place / "opened").readlink()
        assert f'content="0;url={address}"' in page.read_text() and address.partition("=")[2] not in str(page)
        assert stat.S_IMODE(page.stat().st_mode) == 0o600
    finally:
        process.terminate()
        result = program.finish(process, status=None)
    assert result.status in (0, -signal.SIGTERM)  # the latter if the trace was still loading
    assert not page.parent.exists()
