"""A check's report in each format, and the files that run a check from CI or a hook."""

import json
import subprocess

import pytest
from msgspec.structs import replace
from ruamel.yaml import YAML

from liza.delivery.check import formats
from liza.delivery.check.places import line_of_test
from liza.delivery.check.report import Report
from liza.delivery.check.target import Target
from liza.model.evidence import Check, Finding, Strength
from liza.model.places import Place
from support import ROOT
from support.project import LIZA

HOSTILE = Finding("checks-failed", Strength.REFUSE, "100% wrong\n::add-mask::x\n```\n@everyone", "make it pass.")
EXPLAINED = Finding("tests-removed", Strength.ANSWER, "One is gone", explanation="obsolete")
REPORT = Report(Target("work", "c" * 40, "main", "b" * 40), ("a.py",), (HOSTILE, EXPLAINED), gaps=("The docs",))
PLACES = {HOSTILE: [Place("odd, name.py", 3)], EXPLAINED: []}


def test_no_output_of_the_branch_becomes_a_workflow_command():
    error, *others = formats.github(REPORT, PLACES).splitlines()

    assert error.startswith("::error title=Liza%3A checks-failed,file=odd%2C name.py,line=3::100%25 wrong%0A::add-mask")
    assert [line.split()[0] for line in others] == ["::notice", "::notice", "::error"]


def test_no_output_of_the_branch_leaves_its_code_block():
    inside = formats.markdown(REPORT, PLACES).split("````")[1]

    assert "@everyone" in inside and "at odd, name.py:3" in inside


def test_each_sarif_result_has_a_level_and_a_location():
    [run] = json.loads(formats.sarif(REPORT, PLACES))["runs"]

    uris = [result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in run["results"]]
    assert uris == ["odd%2C%20name.py", "a.py"]
    assert [result["level"] for result in run["results"]] == ["error", "note"]


@pytest.mark.parametrize(
    ("test", "line"),
    [("test_a", 2), ("Case::test_a[1-2]", 2), ("test_a (it fails on the new code)", 2), ("sum > adds up", 3)],
)
def test_a_test_is_found_by_its_name(test, line):
    assert line_of_test("def test_ab(): ...\ndef test_a(): ...\nit('adds up')\n", test) == line


def test_the_action_annotates_the_change_and_writes_the_job_summary(project):
    project.git("switch", "-qc", "work")
    project.commit({"calc.py": "x = 1\n"})
    installed, summary = project.folder / "liza/bin/liza", project.folder / "summary.md"
    installed.parent.mkdir(parents=True)
    installed.symlink_to(LIZA)
    step = YAML().load(ROOT / "action.yml")["runs"]["steps"][-1]
    inputs = dict(zip(step["env"], ("main", ""), strict=True))
    env = project.env | inputs | {"RUNNER_TEMP": str(project.folder), "GITHUB_STEP_SUMMARY": str(summary)}

    done = subprocess.run(["bash", "-ec", step["run"]], cwd=project.root, env=env, capture_output=True, text=True)

    assert done.returncode == 1 and done.stdout.startswith("::error title=Liza%3A untested,file=calc.py::")
    assert summary.read_text().startswith("## Liza check: FAILED")


@pytest.mark.slow
def test_the_hook_judges_the_branch_that_is_pushed_and_not_the_one_checked_out(project):
    [hook] = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    config = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
    project.commit({".pre-commit-config.yaml": json.dumps(config)})
    project.git("clone", "-q", "--bare", ".", str(project.folder / "remote"))
    project.git("remote", "add", "-f", "origin", str(project.folder / "remote"))
    project.commit({"calc.py": "x = 1\n"})
    project.git("switch", "-qc", "docs", "origin/main")
    project.commit({"notes.md": "Notes\n"})
    subprocess.run(["pre-commit", "install", "-t", "pre-push"], cwd=project.root, env=project.env, check=True)

    project.git("push", "origin", "docs")
    with pytest.raises(AssertionError, match="failed to push"):
        project.git("push", "origin", "main")


def test_the_stop_hook_gets_its_own_hint_and_a_short_pass():
    quoting = Finding("untested", Strength.ANSWER, "if it is intended: --explain 'x=WHY'")
    note = Finding("flaky", Strength.NOTE, "Once\n\nagain")
    places = {quoting: [], note: [], EXPLAINED: []}
    ran = (Check("pytest", 0, 1.0),)

    failed = formats.for_stop_hook(replace(REPORT, findings=(quoting,)), places)
    passed = formats.for_stop_hook(replace(REPORT, findings=(EXPLAINED, note), checks=ran), places)

    assert quoting.detail in failed["for_agent"] and "in your reply" in failed["for_agent"]
    assert "--explain 'untested=WHY'" in failed["for_human"]
    titles = [block.split()[0] for block in passed["for_human"].split("\n\n")]
    assert titles == ["PASSED:", "Explained", "Not"]
