"""The keeper's way for macOS, which Linux's `ps` can stand in for."""

import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from liza.execution.process import KEEPER_PATH

AS_ON_MACOS = f"import runpy, sys; sys.platform = 'darwin'; runpy.run_path({KEEPER_PATH!r}, run_name='__main__')"


@pytest.mark.slow
def test_it_scans_once_a_second_and_ends_an_orphan_that_it_has_seen(tmp_path):
    (tmp_path / "ps").write_text(f'#!/bin/sh\n{shutil.which("ps")} "$@"\necho >> {tmp_path}/scans\n')
    (tmp_path / "ps").chmod(0o755)
    (tmp_path / "scans").touch()
    command = "setsid sleep 99 >/dev/null & echo $!; until [ $(wc -l < scans) -ge 3 ]; do sleep 0.1; done"
    watched, lifeline = os.pipe()
    began = time.monotonic()

    orphan = subprocess.check_output(
        [sys.executable, "-c", AS_ON_MACOS, str(watched), "sh", "-c", command],
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        pass_fds=[watched],
    )

    os.close(watched), os.close(lifeline)
    assert len((tmp_path / "scans").read_text()) <= time.monotonic() - began + 2  # The last is for the sweep.
    assert not psutil.pid_exists(int(orphan)) or psutil.Process(int(orphan)).status() == psutil.STATUS_ZOMBIE
