"""For tests that need a compiler."""

import os
import shutil
import subprocess

import pytest

from liza.gates import test_run

OUTER = dict(os.environ)  # Rustup finds its toolchain through the HOME that tests replace.


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing) and not OUTER.get("CI"), reason=f"not installed: {', '.join(missing)}")


def use_rust(project, monkeypatch):
    toolchain = subprocess.check_output(["rustc", "--print", "sysroot"], env=OUTER, text=True).strip()
    monkeypatch.setenv("PATH", f"{toolchain}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CARGO_HOME", str(project.home / ".cargo"))
    (project.home / ".cargo").mkdir()


def run_tests(gates, command=None, only=None, commit=None):
    """One run in a checkout of the pool, by default with the detected command on the newest commit."""
    commit = commit or gates.project.git("rev-parse", "HEAD")
    commands = gates.checkouts.commands(gates.config, commit)
    with gates.checkouts.borrow("gate", commit, gates.config, setup=commands.setup) as checkout:
        result, _ = test_run.run(checkout, gates.checkouts.files(commit), command or commands.test, only)
    return result
