"""`liza pair run --budget` and `--model`."""

import json
import shlex

PAID = """
import atexit

atexit.register(print, json.dumps({"type": "result", "is_error": False, "total_cost_usd": 2, "usage": {}}))

def doer():
    note("arguments", sys.argv[3:])
    liza("pair", "submit", "any", "plan", "--text", "My plan")
"""


def test_no_round_starts_once_the_budget_is_spent(project):
    command = shlex.split(project.script(PAID).removeprefix("exec:"))
    entry = {"command": command, "output": "claude", "model": ["--model", "{model}"]}
    project.write({".liza/providers.yaml": json.dumps({"paid": entry})}, project.home)
    options = ("--doer", "paid", "--yolo", "--sandbox", "off", "--budget", "1.50", "--model", "big")

    done = project.liza("pair", "run", "Do it", *options, code=3)

    assert "spent $2.00 of its budget of $1.50" in done.stdout
    assert [turn["role"] for turn in project.turns()] == ["doer"] and "big" in project.notes("arguments")[0]
