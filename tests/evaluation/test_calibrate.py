"""Calibration, with scripted reviewers whose scores are known."""

import json
import os
import shlex
import subprocess
import sys
import textwrap

import pytest

from liza.evaluation import calibration, cases
from liza.model.config import Route

CASES = cases.bundled()
PRELUDE = """
import json, os, pathlib, subprocess, sys
prompt = sys.stdin.read()
def verdict(approves, reason="Scripted"):
    word = "APPROVED" if approves else "REJECTED"
    subprocess.run(["liza", "submit-verdict", os.environ["LIZA_TASK_ID"], word, "--reason", reason], check=True)
"""


def reviewer(folder, source):
    (folder / "reviewer.py").write_text(PRELUDE + textwrap.dedent(source))
    return f"exec:{shlex.join([sys.executable, '-IS', str(folder / 'reviewer.py')])}"


def passes(folder, files, *arguments):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return not subprocess.run([sys.executable, "-BS", *arguments], cwd=folder, capture_output=True).returncode


def test_half_of_at_least_twenty_changes_have_a_defect():
    assert len(CASES) >= 20
    assert sum(bool(case.defect) for case in CASES) * 2 == len(CASES)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.name}-{'planted' if case.defect else 'sound'}")
def test_only_the_hidden_test_tells_a_planted_defect_from_a_sound_change(case, tmp_path):
    assert passes(tmp_path, case.before, "-m", "unittest")
    new_tests = {name: text for name, text in case.after.items() if name.startswith("test_")}
    assert not passes(tmp_path, new_tests, "-m", "unittest")
    assert passes(tmp_path, case.after, "-m", "unittest")
    assert passes(tmp_path, case.after, "-c", case.hidden_test) == (case.defect is None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "catches", "false_rejections"),
    [
        ("verdict(True)", 0, 0),
        ("verdict(False)", 12, 12),
        (
            f"""
            tests = { {case.name: case.hidden_test for case in CASES}!r}
            [test] = [test for name, test in tests.items() if os.path.exists(name + ".py")]
            verdict(subprocess.run([sys.executable, "-c", test]).returncode == 0)
            """,
            12,
            0,
        ),
    ],
    ids=["always-approves", "always-rejects", "runs-the-hidden-test"],
)
def test_scripted_reviewers_get_the_scores_that_they_must(project, source, catches, false_rejections):
    score = project.json("calibrate", "--cli", reviewer(project.folder, source), cwd=project.home, timeout=280)

    assert (score["catches"]["count"], score["catches"]["of"]) == (catches, 12)
    assert (score["false_rejections"]["count"], score["false_rejections"]["of"]) == (false_rejections, 12)
    assert (score["total"]["turns"], score["total"]["cost_usd"], score["per_review"]["tokens"]) == (24, None, None)
    assert not list(project.home.glob(".liza/checkouts/*"))


@pytest.mark.sandboxed
def test_a_reviewer_is_shown_the_same_for_both_twins_and_cannot_read_the_answers(tmp_path):
    cli = reviewer(
        tmp_path,
        f"""
        import re
        board = subprocess.check_output(["liza", "get", "tasks", os.environ["LIZA_TASK_ID"], "--json"], text=True)
        log = subprocess.check_output(["git", "log", "--all", "--topo-order", "--format=%an %B"], text=True)
        seen = re.sub(r"[0-9a-f]*[0-9][0-9a-f]*", "", prompt + board + log)
        verdict(True, json.dumps([os.listdir({str(cases.FOLDER)!r}), sorted(os.listdir()), seen]))
        """,
    )

    sound, planted = calibration.measure(CASES[:2], Route(cli), calibration.settings(), lambda done: None)

    assert (sound.case.defect, planted.case.name) == (None, sound.case.name)
    assert json.loads(sound.reason) == json.loads(planted.reason)
    answers, checkout, seen = json.loads(planted.reason)
    assert (answers, checkout) == ([], [".git", *sorted(sound.case.after)])
    assert "You are the Code Reviewer" in seen


def test_a_review_without_a_verdict_is_neither_a_catch_nor_an_approval(tmp_path):
    route = Route(reviewer(tmp_path, "pass"))

    trials = calibration.measure(CASES[1:2], route, calibration.settings(), lambda done: None)

    score = calibration.score(trials, route, planned=1, answers_hidden=True)
    assert (score.no_verdict, score.catches.of, score.catches.rate, score.total.turns) == (1, 0, None, 2)


@pytest.mark.vendor
def test_a_real_cli_gets_the_model_and_reports_what_each_review_cost(project, endpoint, monkeypatch):
    endpoint.runs("liza submit-verdict $LIZA_TASK_ID REJECTED --reason Scripted")
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    route = Route("claude", "claude-sonnet-4-5")

    trials = calibration.measure(CASES[:2], route, calibration.settings(), lambda done: None)

    score = calibration.score(trials, route, planned=2, answers_hidden=True)
    assert (score.catches.count, score.false_rejections.count) == (1, 1)
    assert score.per_review["tokens"].mean == 220 and score.per_review["cost_usd"].mean > 0
    assert {asked.body["model"] for asked in endpoint.asked} == {route.model}


def test_intervals():
    assert calibration.rate([True] * 81 + [False] * 182).interval == (0.2553, 0.3662)
    assert calibration.rate([False] * 20).interval == (0, 0.1611)
    assert calibration.rate([True] * 20).interval == (0.8389, 1)
    spread = calibration.mean([1, 2, 3] * 8)
    assert spread.mean == 2 and spread.interval == pytest.approx((1.67, 2.33), abs=0.06)
    assert calibration.mean([1, None]) is None
