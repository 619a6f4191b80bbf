"""A small goal with its usual troubles, for counting turns and stops. Its agents are scripted.

It has two coding tasks, one rejected plan, one rejected change, and a scan with one serious and two lesser findings.
The agents use whatever their release of Liza offers, so the same script runs on an earlier one.
"""

import subprocess

from support.gates import UNITTEST

FILES = {
    "specs/prices.md": """
        # Prices

        ## Requirements
        - `total` adds up the prices.
        - `total` of no prices is 0.
        - `discounted` takes a percentage off.
        - `discounted` with 0 percent changes nothing.
        - `discounted` with 100 percent is free.
    """,
    "tests/test_start.py": "import unittest\n\nclass Case(unittest.TestCase):\n    def test_it(self):\n        pass\n",
}
SCRIPT = r"""
KNOWS_MORE = "--caveat" in sh("liza submit-for-review --help")
PARTS = {
    "total": ["R1", "R2"],
    "discounted": ["R3", "R4", "R5"],
}
CHECKS = {
    "R1": "total([2, 3]) == 5",
    "R2": "total([]) == 0",
    "R3": "discounted(200, 10) == 180",
    "R4": "discounted(200, 0) == 200",
    "R5": "discounted(200, 100) == 0",
    "cap": "discounted(200, 150) == 0",
}
NEGATIVE = "python3 -c 'from discounted import discounted; assert discounted(200, 150) == 0'"

def if_offered(**fields):
    return fields if KNOWS_MORE else {}

def entry(name):
    more = if_offered(covers=PARTS[name], criteria=[f"{part}: {CHECKS[part]}" for part in PARTS[name]])
    return {"desc": f"Build {name}", "done_when": "Its requirements hold", "scope": f"{name}.py", **more}

def tests(name, parts):
    cases = "".join(f"    def test_{part}(self):\n        self.assertTrue({CHECKS[part]})\n" for part in parts)
    return f"import unittest\nfrom {name} import {name}\n\nclass Case(unittest.TestCase):\n{cases}"

def orchestrator():
    first = {"id": "ar-1", "role_pair": "architecture-pair", "desc": "Design prices", "done": "It is designed"}
    liza("add-tasks", "--tasks-file", "-", stdin=json.dumps([first]))

def architect():
    checkpoint()
    commit({"specs/architecture.md": "# Design\n" + ("" if first_time() else "Prices are numbers.\n")})
    if KNOWS_MORE:
        output(*(entry(name) | {"coding_allocation": True} for name in PARTS))
    else:
        output({"desc": "Plan the two functions"})
    submit()

def architecture_reviewer():
    reject("The type of a price is not given") if first_time() else approve()

def code_planner():
    checkpoint()
    commit({"specs/plan.md": "# Plan\n"})
    output(*map(entry, PARTS))
    submit()

def coder():
    checkpoint()
    name = task()["description"].removeprefix("Build ")
    if name not in PARTS and "customer" not in name:
        return deliver()  # A lesser finding that was made a task.
    if name not in PARTS:
        code = "def discounted(price, percent):\n    return price * max(100 - percent, 0) / 100\n"
        commit({"discounted.py": code, "tests/test_cap.py": tests("discounted", ["cap"])})
        return liza("submit-for-review", TASK)
    code = {
        "total": "def total(prices):\n    return " + ("sum(set(prices))" if first_time() else "sum(prices)") + "\n",
        "discounted": "def discounted(price, percent):\n    return price * (100 - percent) / 100\n",
    }
    commit({f"{name}.py": code[name], f"tests/test_{name}.py": tests(name, PARTS[name])})
    proves = [f"--proves={n}=tests/test_{name}.py::test_{part}" for n, part in enumerate(PARTS[name], 1)]
    liza("submit-for-review", TASK, *(proves if KNOWS_MORE else []))

def code_reviewer():
    is_total = task()["description"] == "Build total"
    reject("Equal prices count once") if is_total and first_time() else approve()

def integration_analyst():
    checkpoint()
    if first_time("scan"):
        serious = if_offered(severity="high", validation=[NEGATIVE])
        output(
            {"desc": "A discount over 100 percent pays the customer", **serious},
            {"desc": "total has no docstring", **if_offered(severity="low")},
            {"desc": "discounted returns a float for whole prices", **if_offered(severity="medium")},
        )
    submit()
"""


def play(project, liza):
    """Run it to its end with this `liza` command, and return how often it stopped for the owner."""
    project.commit(FILES)
    project.script(SCRIPT)

    def exit_code(*arguments):
        done = subprocess.run([liza, *map(str, arguments)], cwd=project.root, env=project.env, capture_output=True)
        assert done.returncode in (0, 3), (done.stdout + done.stderr).decode()
        return done.returncode

    start = ("--spec", "specs/prices.md", "--entry-point", "functional-spec", "--test-cmd", UNITTEST)
    exit_code("init", "Price a basket", *start, "--default-cli", project.cli)
    exit_code("config", "set", "sandbox_writable", project.signals)
    stops = 0
    while exit_code("run", *["--approve"] * bool(stops)):
        stops += 1
        assert stops < 10
    return stops
