"""Whatever a released version offered to programs is still there. Adding to it is free."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import liza
from liza.install import receipt
from support import STORED, surface


def test_every_released_command_option_setting_code_and_reply_key_remains(project):
    now = surface.record(project)

    records = sorted(STORED.glob("surface-*.json"))
    assert records
    for record in records:
        for part, lines in json.loads(record.read_text()).items():
            assert sorted(set(lines) - set(now[part])) == [], f"{part} of {record.name}"


@pytest.mark.parametrize("file", sorted(STORED.glob("receipt-*.json")), ids=lambda path: path.stem)
def test_a_released_record_of_what_was_installed_opens_whole(file):
    stored = json.loads(file.read_text())

    assert {change["type"] for group in stored["groups"].values() for change in group} == {
        "Link",
        "File",
        "Lines",
        "Setting",
    }
    assert json.loads(msgspec.json.encode(receipt.load(file))) == stored


def test_the_hook_that_released_versions_wrote_into_settings_still_answers():
    command = [sys.executable, "-IS", str(Path(liza.__file__).parent / "hooks" / "__main__.py"), "guard"]

    def exit_code(line):
        call = {"tool_name": "Bash", "tool_input": {"command": line}, "cwd": "/"}
        return subprocess.run(command, input=json.dumps(call), text=True, capture_output=True).returncode

    assert exit_code(shlex.join(["git", "status"])) == 0
    assert exit_code(shlex.join(["git", "push", "--force"])) == 2
