"""Scripted reviewers for calibration."""

import shlex
import sys
import textwrap

_PRELUDE = """
import json, os, pathlib, re, subprocess, sys
prompt = sys.stdin.read()

def verdict(*words):
    subprocess.run(["liza", "submit-verdict", os.environ["LIZA_TASK_ID"], *words], check=True)

def approve(reason="Scripted"):
    accepted = [f"--accept={kind}" for kind in re.findall(r"\\[answer\\] ([a-z-]+):", prompt)]
    verdict("APPROVED", "--reason", reason, *accepted)

def reject(*objections):
    words = [f"--objection={text}::Fix it" for text, _ in objections]
    words += [f"--repro={number}={repro}" for number, (_, repro) in enumerate(objections, 1) if repro]
    verdict("REJECTED", *words)
"""


def reviewer(folder, source):
    """Its `--cli`. The source has `prompt`, `approve(reason)`, and `reject((text, repro), ...)`."""
    (folder / "reviewer.py").write_text(_PRELUDE + textwrap.dedent(source))
    return f"exec:{shlex.join([sys.executable, '-IS', str(folder / 'reviewer.py')])}"
