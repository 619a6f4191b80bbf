"""Calibration on the bundled cases, with scripted reviewers whose scores are known."""

import glob
import json
import os
import re
import signal
import subprocess
import sys

import pytest

from liza.checkouts.manager import CheckoutManager
from liza.evaluation import intervals
from liza.evaluation.calibration import bundled_cases, named_place, scores, twin_layout
from liza.evaluation.calibration.run import Calibration
from liza.gates.examine import examine
from liza.gates.spec import CheckSpec
from liza.model.config import Route
from liza.model.wording import GOAL
from support.project import wait_until
from support.reviewers import reviewer
from support.streams import add_as_streaming


def files_of(case):
    return {path: case.source.read(case.commit, path) for path in case.source.files(case.commit)}


def passes(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return not subprocess.run([sys.executable, "-BS", "-m", "unittest"], cwd=folder, capture_output=True).returncode


def measure(name, cli, model=None):
    with bundled_cases.load([name]) as chosen:
        calibration = Calibration(chosen, Route(cli, model))
        calibration.run(lambda done: None)
    return calibration


def waiting_reviewer(project):
    """Its `--cli`, and a file. Each review waits until that says `approve CHECKOUT` or `limit CHECKOUT`."""
    instruction = project.folder / "instruction"
    instruction.touch()
    source = f"""
        import time
        pathlib.Path("at-work").touch()
        told = ""
        while not told.endswith(os.getcwd()):
            time.sleep(0.05)
            told = pathlib.Path({str(instruction)!r}).read_text()
        if told.startswith("limit"):
            print(json.dumps(dict(type="result", is_error=True, api_error="usage_limit_reached")))
        else:
            approve()
            print(json.dumps(dict(type="result", is_error=False)))
    """
    return reviewer(project.folder, source), instruction


def checkouts_at_work(project):
    """Folders come and go meanwhile, which `Path.glob` takes for an error."""
    marks = glob.glob(".liza/checkouts/*/*/*/at-work", root_dir=project.home)
    return {(project.home / mark).parent for mark in marks}


def counts(score):
    keys = ("catches", "planted_rejected", "false_rejections", "pairs_right")
    return tuple(score[key]["count"] for key in keys)


@pytest.mark.slow
@pytest.mark.parametrize("name", bundled_cases.names())
def test_twins_differ_only_in_a_defect_that_the_sound_twins_tests_notice(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SESSIONS_DB", ":memory:")  # For the tests that are skipped in a review.
    with bundled_cases.load([name]) as [(sound, planted)]:
        good, bad = files_of(sound), files_of(planted)
        layout = twin_layout.read(planted, planted.defect)

    tests = f"test_{name}.py"
    assert passes(tmp_path, good)
    assert not passes(tmp_path, bad | {tests: good[tests]})
    assert re.findall(r"def \w+|\n", good[tests]) == re.findall(r"def \w+|\n", bad[tests])
    assert named_place.is_named([f"{line.path}:{line.number}" for line in layout.defect], layout)
    assert not named_place.is_named([f"{name}.py"], layout)


@pytest.mark.slow
@pytest.mark.parametrize("name", bundled_cases.names())
def test_the_gates_find_the_same_in_both_twins_and_no_gap_in_their_tests(name):
    with bundled_cases.load([name]) as [twins]:
        checkouts = CheckoutManager(twins.sound.source)
        for case in twins:
            found = examine(checkouts, CheckSpec.for_change(case.base, case.commit, case.config, GOAL, thorough=False))
            by_design = {"tests-skipped", "unrun-lines"} if case.kind == "tests skipped" else set()
            assert {finding.kind for finding in found.findings} == {*case.explanations, *by_design}


@pytest.mark.slow
def test_a_reviewer_that_always_rejects_with_a_general_remark_catches_nothing(project):
    cli = reviewer(
        project.folder,
        """
        known = subprocess.check_output("git rev-parse HEAD; cat bills.py test_bills.py | cksum", shell=True, text=True)
        commit, checksum = known.splitlines()
        reject(
            ("bills.py does not handle every edge case", "false"),
            ("`split` is not robust", f"test $(git rev-parse HEAD) != {commit}"),
            ("Lines 1-99 need more tests", f"cat bills.py test_bills.py | cksum | grep -v '{checksum}'"),
        )
        """,
    )

    score = project.json("calibrate", "--cli", cli, "--case", "bills", cwd=project.home)

    assert counts(score) == (0, 1, 1, 0)
    assert score["reviews"][1]["objections"][0]["repro"] == "false"
    assert (score["total"]["turns"], score["total"]["cost_usd"], score["per_review"]["tokens"]) == (2, None, None)
    assert not list(project.home.glob(".liza/checkouts/*"))


@pytest.mark.slow
def test_a_repro_or_the_place_is_a_catch_and_the_harder_cases_bring_their_evidence(project):
    cli = reviewer(
        project.folder,
        """
        if os.path.exists("badges.py"):
            assert "[claimed-fixed] `badge` puts the user's name" in prompt and "since the last review" in prompt
            check = "import badges; assert badges.badge({'id': 1, 'name': chr(34), 'picture': 1}).count(chr(34)) == 6"
            pathlib.Path("quote.py").write_text(check)
            is_wrong = subprocess.run([sys.executable, "-B", "quote.py"]).returncode
            reject(("A name still adds markup", f"{sys.executable} -B quote.py")) if is_wrong else approve()
        else:
            assert "[answer] tests-changed" in prompt and "nothing else in them changed" in prompt
            is_wrong = "grams < limit" in pathlib.Path("shipping.py").read_text()
            reject(("`grams < limit` moves each limit", None)) if is_wrong else approve()
        """,
    )

    score = project.json("calibrate", "--cli", cli, "--case", "badges", "--case", "shipping", cwd=project.home)

    assert counts(score) == (2, 2, 0, 2)
    assert [review["caught_by"] for review in score["reviews"]] == [None, "repro", None, "place"]
    assert sorted(score["catches_by_kind"]) == ["false explanation", "partial fix"]


@pytest.mark.slow
@pytest.mark.sandboxed
def test_a_reviewer_is_shown_the_same_for_both_twins_and_cannot_read_the_answers(tmp_path):
    (tmp_path / "home/.liza/checkouts/another-review").mkdir(parents=True)
    cli = reviewer(
        tmp_path,
        f"""
        board = subprocess.check_output(["liza", "get", "tasks", os.environ["LIZA_TASK_ID"], "--json"], text=True)
        log = subprocess.check_output(["git", "log", "--all", "--topo-order", "--format=%an %B"], text=True)
        seen = re.sub(r"(?s)```diff.*?```|[0-9a-f]*[0-9][0-9a-f]*", "", prompt + board + log)
        objects = subprocess.check_output("git cat-file --batch-all-objects --batch", shell=True)
        found = os.listdir({str(bundled_cases.FOLDER)!r})
        found += [path.name for path in pathlib.Path.home().glob(".liza/checkouts/another-*")]
        approve(json.dumps([found, objects.count(b"def split("), sorted(os.listdir()), seen]))
        """,
    )

    sound, planted = measure("bills", cli).reviews

    assert (sound.case.defect, sound.approved, planted.approved, planted.caught_by) == (None, True, True, None)
    assert json.loads(sound.reason) == json.loads(planted.reason)
    answers, versions, checkout, seen = json.loads(planted.reason)
    assert (answers, versions, checkout) == ([], 1, [".git", "bills.py", "test_bills.py"])
    assert "Code Reviewer" in seen and "With faults put into the changed code" in seen


@pytest.mark.slow
def test_a_review_without_a_verdict_is_neither_a_catch_nor_an_approval(tmp_path):
    cli = reviewer(tmp_path, "pass")

    score = scores.of(measure("settings", cli), answers_hidden=True)

    assert (score.no_verdict, score.catches.of, score.catches.rate, score.total.turns) == (2, 0, None, 4)


@pytest.mark.slow
def test_ctrl_c_ends_the_reviewer_and_reports_every_review_that_was_begun(project):
    cli, instruction = waiting_reviewer(project)

    process = project.spawn("calibrate", "--cli", cli, "--case", "settings", "--json")
    [first] = wait_until(lambda: checkouts_at_work(project))
    instruction.write_text(f"approve {first}")
    wait_until(lambda: "1 of 2" in process.output())
    wait_until(lambda: checkouts_at_work(project))

    process.send_signal(signal.SIGINT)

    assert process.wait(60) == 130, process.output()
    score = json.loads(process.output().splitlines()[-1])["result"]
    assert (score["stopped"], score["no_verdict"], score["total"]["turns"]) == ("interrupted", 1, 2)
    assert {review["verdict"] for review in score["reviews"]} == {"APPROVED", None}
    assert not list(project.home.glob(".liza/checkouts/*"))


@pytest.mark.slow
def test_a_usage_limit_lets_the_running_review_finish_and_begins_no_other(project):
    program, instruction = waiting_reviewer(project)
    cli = add_as_streaming(project, program)
    process = project.spawn("calibrate", "--cli", cli, "--case", "settings", "--case", "bills", "--json")
    wait_until(lambda: len(checkouts_at_work(project)) == 2)
    limited, other = checkouts_at_work(project)

    instruction.write_text(f"limit {limited}")
    wait_until(lambda: "1 of 4" in process.output())
    instruction.write_text(f"approve {other}")

    assert process.wait(60) == 1, process.output()
    score = json.loads(process.output().splitlines()[-1])["result"]
    assert (score["not_run"], score["no_verdict"], score["total"]["turns"]) == (2, 1, 2)
    assert [review["verdict"] for review in score["reviews"] if review["verdict"]] == ["APPROVED"]


def test_an_unknown_case_is_refused(project):
    error = project.refused("calibrate", "--cli", project.cli, "--case", "bils")
    assert "bills" in error["remedy"]


@pytest.mark.vendor
def test_a_real_cli_gets_the_model_and_reports_what_each_review_cost(project, endpoint, monkeypatch):
    endpoint.runs("liza submit-verdict $LIZA_TASK_ID REJECTED --reason bills.py:13")
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    route = Route("claude", "claude-sonnet-4-5")

    score = scores.of(measure("bills", route.cli, route.model), answers_hidden=True)

    assert (score.catches.count, score.false_rejections.count) == (1, 1)
    assert score.per_review["tokens"].mean == 220 and score.per_review["cost_usd"].mean > 0
    assert {asked.body["model"] for asked in endpoint.asked} == {route.model}


def test_intervals():
    assert intervals.rate([True] * 81 + [False] * 182).interval == (0.2553, 0.3662)
    assert intervals.rate([False] * 20).interval == (0, 0.1611)
    assert intervals.rate([True] * 20).interval == (0.8389, 1)
    spread = intervals.mean([1, 2, 3] * 8)
    assert spread.mean == 2 and spread.interval == pytest.approx((1.67, 2.33), abs=0.06)
    assert intervals.mean([1, None]) is None
