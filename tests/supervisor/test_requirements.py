"""Requirements, criteria and repros in whole runs."""

import asyncio
import sys

import pytest

from liza.agents.providers import catalog
from liza.agents.spec import Request
from liza.model.pipeline_file import built_in
from liza.model.review import Verdict
from liza.operations.task import work
from liza.supervisor.calls import AgentCalls
from support.gates import PYTEST
from support.history import History

SPEC = "# Calc\n\n## Requirements\n\n- It adds.\n- It doubles.\n- It is pleasant.\n"
BASE = {
    "specs/vision.md": SPEC,
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_add.py": "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
HELPERS = f"""
PYTHON = {sys.executable!r}

def build(body):
    checkpoint()
    test = "import calc\\n\\ndef test_double():\\n    assert calc.double(2) == 4\\n"
    code = "def add(a, b):\\n    return a + b\\n\\ndef double(a):\\n    return " + body + "\\n"
    commit({{"calc.py": code, "test_double.py": test}})

def refused(*args):
    reply = attempt(*args)
    assert not reply["ok"], reply
    found = reply["error"]["details"].get("findings", [])
    note("refusals", {{item["kind"]: item["detail"] for item in found}} or reply["error"]["message"])
    return found

def explain_all():
    found = attempt("submit-for-review", TASK).get("error", {{}}).get("details", {{}}).get("findings", [])
    if found:
        liza("submit-for-review", TASK, *(f"--explain={{item['kind']}}=As it should be" for item in found))
"""


def table(project):
    return {row["id"]: row for row in project.json("get", "requirements")}


@pytest.mark.slow
def test_a_requirement_is_followed_from_the_plan_to_its_test(project):
    project.commit(BASE)
    project.script(
        HELPERS
        + """
def code_planner():
    checkpoint()
    note("refusals", attempt("set-task-output", TASK, "--output", "-", stdin=json.dumps(
        [{"desc": "x", "done_when": "x", "scope": "x", "covers": ["R9"]}]))["error"]["message"])
    entry = {"title": "Double", "criteria": ["It doubles"], "scope": "README.md"}
    output(entry | {"covers": ["r2"], "validation": ["test -f later.txt && no-such-linter ."]})
    refused("submit-for-review", TASK)
    output(entry | {"covers": ["R2"], "validation": ["test -f test_double.py"]}, {"covers": ["R1", "R3"]})
    submit()

def coder():
    if not task()["criteria"]:
        return deliver()
    build("2 * a")
    refused("submit-for-review", TASK, "--proves", "2=test_double")
    refused("submit-for-review", TASK, "--proves", "1=test_add.py::test_add")
    liza("submit-for-review", TASK, "--proves", "1=test_double.py::test_double")

def integration_analyst():
    checkpoint()
    refused("submit-for-review", TASK, "--proves", "R1=test_add")
    liza("submit-for-review", TASK, "--explain", "requirement-unproven=A matter of taste")
"""
    )
    plan = {"id": "plan", "role_pair": "code-planning-pair"}
    project.init("--test-cmd", PYTEST, "--auto-resume", tasks=[plan], proof="off")

    project.run()

    unknown, of_plan, no_such, of_code, of_scan = project.notes("refusals")
    assert "no requirement 'R9'" in unknown and "no criterion 2" in no_such
    assert "no program no-such-linter" in of_plan["validation-cannot-run"]
    assert "R1: It adds" in of_plan["requirement-unowned"] and "R2" not in of_plan["requirement-unowned"]
    assert "passes without the change too" in of_code["criterion-unproven"]
    assert "calc.py" in of_code["outside-scope"]
    assert "R3" in of_scan["requirement-unproven"] and "R1" not in of_scan["requirement-unproven"]
    rows = table(project)
    assert [row["result"] for row in rows.values()] == ["passed", "passed", "no test"]
    assert (rows["R2"]["tasks"], rows["R2"]["tests"]) == (["plan-code-0"], ["test_double.py::test_double"])
    assert "A matter of taste" in project.liza("get", "requirements").stdout
    assert "test_double.py::test_double | passed" in project.turns("integration-analyst")[0]["prompt"]
    review = project.turns("code-reviewer", "plan-code-0")[0]["prompt"]
    assert "+def double(a):" in review and "2 files changed" in review and "Criterion 1: test_double.py" in review
    assert "- The task's validation: `test -f" in review and "1 failure with AttributeError" in review


@pytest.mark.slow
@pytest.mark.parametrize("entry_point", ["task", None])
def test_agents_that_only_explain_and_accept_complete_the_goal(project, entry_point):
    project.commit(BASE)
    project.script(HELPERS + "def doer(): build('2 * a') if ROLE == 'coder' else checkpoint(), explain_all()")
    if entry_point:
        project.init("--test-cmd", PYTEST, "--entry-point", entry_point, proof="off")
    else:
        project.init("--test-cmd", PYTEST, tasks="a", proof="off")

    project.run()

    assert [row["reason"] for row in table(project).values()] == ["As it should be"] * 3


@pytest.mark.slow
def test_with_no_scan_to_ask_a_human_accepts_what_is_unproven(project):
    project.commit(BASE)
    pipeline = project.folder / "pipeline.yaml"
    pipeline.write_bytes(built_in().replace(b"starts-when: work-merged", b"starts-when: sprint-ends"))
    project.init("--test-cmd", PYTEST, "--auto-resume", "--config", pipeline, tasks="a")

    assert "R1 (no test)" in project.run(code=3).stdout

    project.liza("resume")
    project.run()
    assert table(project)["R3"]["accepted_by"] == ["human"]


def test_a_spec_without_a_list_has_no_table(project):
    project.init()

    project.liza("add-task", "--id=a", "--desc=Do", "--done=Done", "--title=T", "--criterion=x, y", "--criterion=z")

    assert "no table" in project.liza("get", "requirements").stdout and table(project) == {}
    assert (project.task("a")["title"], project.task("a")["criteria"]) == ("T", ["x, y", "z"])


@pytest.mark.slow
def test_only_a_pass_or_a_ruling_closes_an_objection_with_a_repro(project):
    project.commit(BASE | {"specs/vision.md": "Build it."})
    project.script(
        HELPERS
        + """
def coder():
    if first_time():
        return build("a * a"), submit()
    note("saved", Path(os.environ["LIZA_FILES"], "repro-1/probe/three.py").read_text())
    commit({"probe/three.py": "pass"})
    refused("submit-for-review", TASK, "--contest", "2=Nobody asked for it")
    write({"probe/three.py": None})
    build("2 * a")
    submit()

def code_reviewer():
    if not first_time():
        return approve()
    write({"probe/three.py": "import calc\\nassert calc.double(3) == 6, 'not doubled'\\n"})
    verdict = ("submit-verdict", TASK, "REJECTED", "--objection", "It squares", "--objection", "No docs")
    for repro in ("1=true", "1=no-such-program", "3=false"):
        refused(*verdict, "--repro", repro)
    liza(*verdict, "--repro", f"1=PYTHONPATH=. {PYTHON} {os.getcwd()}/probe/three.py", "--repro=2=test -f README.md")
"""
    )
    project.init("--test-cmd", PYTEST, tasks="a", proof="off")

    project.run()

    passes, not_found, no_such, standing = project.notes("refusals")
    assert "exited with 0" in passes and "no-such-program was not found" in not_found
    assert "raises 2" in no_such
    assert "Objection 1 stands" in standing["objection-stands"] and "not doubled" in standing["objection-stands"]
    assert "not doubled" in project.notes("saved")[0] and "./probe/three.py" in project.turns("coder")[1]["prompt"]
    second_review = project.turns("code-reviewer")[1]["prompt"]
    assert "the repro PASSED" in second_review and "the repro exited with 1" in second_review
    objections = project.task("a")["objections"]
    assert [(item["standing"], item["repro"]["latest"]["ending"]) for item in objections] == [
        ("closed", "passed"),
        ("closed", "failed"),
    ]
    assert "probe/three.py" not in project.landed_files()


def test_a_repro_that_outlasts_the_shell_tool_is_ended_and_records_nothing(project, monkeypatch):
    history = History(project, monkeypatch)
    history.add("a")
    history.submit(history.begin("a"))
    turn = history.begin("a", "reviewer", cli="codex")
    monkeypatch.setattr(type(catalog.provider("codex")), "shell_timeout", 0.1)
    calls = AgentCalls(history.workspace)
    request = Request(["submit-verdict", "a", "REJECTED", "--reason=Wrong", "--repro=1=slow"])

    async def verdict():
        ended = asyncio.Event()

        async def never_ends(spec):
            try:
                await asyncio.Future()
            finally:
                ended.set()

        calls.run_gates = never_ends
        response = await calls.handle(turn.id, "1", request)
        await asyncio.wait_for(ended.wait(), 10)
        return response

    assert "did not end within the 0.1 s" in asyncio.run(verdict()).stderr
    assert history.board.task("a").objections == () and history.board.task("a").turn == turn.id


def test_the_report_tells_of_an_approval_without_a_reason(project, monkeypatch):
    history = History(project, monkeypatch)
    history.add("a")
    history.submit(history.begin("a"))
    work.judge(history.workspace, history.begin("a", "reviewer"), "a", Verdict(True))

    project.liza("report", "--output", project.folder / "report.html")

    assert "code-reviewer-1 gave no reason" in (project.folder / "report.html").read_text()
