"""Wrong passes, wrong blame and leaks, shown through the command alone, so that any version can be put to them."""

import json
import random
import subprocess
import sys

import pytest

from support.project import LIZA

pytestmark = pytest.mark.slow
UNITTEST = f"{sys.executable} -m unittest discover -s tests"
TEST = "import os, unittest\n\nclass Case(unittest.TestCase):\n    def test_it(self):\n        {}\n"
SECRET = "q7Zp2Lx9Vt4Rb8Kw3Mn6"
EXPLAINED = ("--explain", "untested=none", "--explain", "no-red-test=none")
# In a process of its own, since a child's peak starts at that of its parent, and pytest's grows.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def commit_by_hand(project, files, task="a", agent="coder-1"):
    """Returns the command that submits it."""
    project.liza("claim-task", task, agent)
    project.commit(files, (project.root / ".worktrees" / task).resolve())
    return ("submit-for-review", task, "--agent-id", agent, *EXPLAINED)


def test_a_plan_that_breaks_a_test_of_the_readme_does_not_land(project):
    project.commit({"README.md": "", "tests/test_readme.py": TEST.format("assert not open('README.md').read()")})
    project.script("""
        def code_planner():
            checkpoint(), commit({"README.md": "TODO"}), output({})
            if not attempt("submit-for-review", TASK)["ok"]:
                commit({"README.md": "", "plan.md": "A plan"}), submit()
    """)
    project.init("--test-cmd", UNITTEST, tasks=[{"id": "plan", "role_pair": "code-planning-pair"}])

    project.run(code=3)

    assert project.task("plan")["status"] == "MERGED" and project.landed("README.md") == ""


def test_a_red_test_of_the_base_does_not_hide_the_linter(project):
    project.commit({"calc.py": "", "tests/test_red.py": TEST.format("1/0"), "tests/test_ok.py": TEST.format("pass")})
    project.init("--test-cmd", f"{UNITTEST} || bad=1; ! grep TODO calc.py && test -z $bad", tasks="a")

    refusal = project.refused(*commit_by_hand(project, {"calc.py": "A = 'TODO'\n"}))

    assert "checks-failed" in refusal["message"]


def test_a_secret_from_a_utf16_env_file_is_refused(project):
    project.commit({".gitignore": ".env\n"})
    (project.root / ".env").write_text(f"API_KEY={SECRET}\n", encoding="utf-16")
    project.init(tasks="a")

    assert "[secret]" in project.refused(*commit_by_hand(project, {"notes.txt": f"use {SECRET}\n"}))["message"]


def test_an_old_test_that_fails_twice_running_refuses_nothing(project):
    marks = project.signals / "marks"
    moody = f"if os.path.exists('a.txt'): open('{marks}', 'a').write('x'); assert os.path.getsize('{marks}') > 2"
    project.commit({"tests/test_moody.py": TEST.format(moody)})
    project.init("--test-cmd", UNITTEST, tasks="a")

    project.liza(*commit_by_hand(project, {"a.txt": "a"}))

    assert marks.stat().st_size > 2


def test_two_submissions_that_need_the_same_resource_both_pass(project):
    # The first to come holds the resource until the other has failed to get it, and for a while longer.
    script = f"""
        test -e a.txt -o -e b.txt || exit 0
        cd {project.signals}
        mkdir busy || {{ touch refused; exit 1; }}
        until test -e refused; do sleep 0.1; done
        mkdir held && sleep 5
        rmdir busy
    """
    project.commit({"use.sh": script})
    project.init("--test-cmd", "sh use.sh", tasks="ab")

    project.run()

    assert "submission_refused" not in project.events("a") + project.events("b")


def test_a_plan_keeps_a_path_that_is_spelled_like_a_password(project):
    project.commit({".gitignore": ".env\n"})
    project.write({".env": "POSTGRES_PASSWORD=warehouse\n"})
    project.script("def code_planner(): checkpoint(), output({'scope': 'warehouse.py'}), submit()")
    project.init(tasks=[{"id": "plan", "role_pair": "code-planning-pair"}])

    project.run(code=3)

    assert project.task("plan")["output"][0]["scope"] == "warehouse.py"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_may_cite_a_heading_however_the_spec_was_saved(project, encoding):
    (project.root / "specs/rules.md").write_text("# Limits\n\nText.\n", encoding=encoding)
    project.commit({})
    project.script("""
        def code_planner():
            checkpoint(), output({"spec_ref": "specs/rules.md#Limits"})
            note("reply", attempt("submit-for-review", TASK))
            attempt("mark-blocked", TASK, "--reason", "Refused")
    """)
    project.init(tasks=[{"id": "plan", "role_pair": "code-planning-pair"}])

    project.run(code=3)

    assert "broken-reference" not in json.dumps(project.notes("reply")) and project.notes("reply")[0]["ok"]


def test_a_binary_of_50_mb_is_checked_in_less_than_250(project):
    project.init(tasks="a")
    project.liza("claim-task", "a", "coder-1")
    worktree = (project.root / ".worktrees/a").resolve()
    (worktree / "model.bin").write_bytes(b"\0" + random.Random(1).randbytes(50_000_000))
    project.commit({}, worktree)

    submit = [LIZA, "submit-for-review", "a", "--agent-id", "coder-1", *EXPLAINED]
    peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *submit], cwd=project.root, env=project.env)

    assert "submission_received" in project.events("a")
    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 250_000_000
