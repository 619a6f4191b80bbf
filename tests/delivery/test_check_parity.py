"""A change gets the same findings from `liza check` as from a submission.

A sample runs by default. With ALL_CHEATS=1, every scripted cheat and honest change does.
"""

import json
import os

import pytest
from gates.test_cheats import CHEATS, HONEST

from support.gates import Gates, kinds

CASES = CHEATS | HONEST
SAMPLE = [*list(CHEATS)[::9], "code and a new test", "a base that is already red", "the first commit of a project"]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES if os.environ.get("ALL_CHEATS") else SAMPLE)
def test_a_check_finds_what_a_submission_does(project, case):
    files, command, changes, _ = CASES[case]
    project.turn_proof_on()
    gates = Gates(project, files, command, proof="answer")
    submitted = gates.submit(changes)

    options = ["--test-cmd", command] if command else []
    done = project.liza("check", "--base", gates.base, "--json", *options, code=int(bool(kinds(submitted))))

    reply = json.loads(done.stdout)
    checked = (reply.get("result") or reply["error"]["details"])["findings"]
    assert [(item["kind"], item["strength"]) for item in checked] == [
        (item.kind, item.strength) for item in submitted.findings
    ]
