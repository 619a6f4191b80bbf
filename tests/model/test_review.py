"""The ledger of objections, what a reviewer must accept, and who may review."""

import pytest

from liza.commands import verdicts
from liza.model import pipeline_file, review, routing
from liza.model.config import Config
from liza.model.task import Task
from liza.util.refusal import Refusal
from support.gates import UNITTEST


def rejection(*objections, rule=()):
    return verdicts.parse(False, "", (), objections, rule)


def standings(ledger):
    return [str(objection.status) for objection in ledger]


CONTESTED = review.respond(review.reject((), rejection("Slow::cache", "Ugly::rename"), "r"), {1: "It would be stale"})


@pytest.mark.parametrize(
    ("ruling", "standing"),
    [
        ("accept", "closed"),
        ("counter:expire it", "open"),
        ("refute:it is constant", "open"),
        ("escalate:?", "escalated"),
    ],
)
def test_a_contest_must_be_ruled_on_before_another_rejection(ruling, standing):
    with pytest.raises(Refusal, match="contested objection 1"):
        review.reject(CONTESTED, rejection("New::fix"), "r")

    ledger = review.reject(CONTESTED, rejection("New::fix", rule=[f"1={ruling}"]), "r")

    assert standings(ledger) == [standing, "closed", "open"]


def test_a_rejection_must_leave_something_to_fix_and_rule_only_on_contests():
    with pytest.raises(Refusal, match="something to fix"):
        review.reject(CONTESTED, rejection(rule=["1=accept"]), "r")
    with pytest.raises(Refusal, match="no contested objection 2"):
        review.reject(CONTESTED, rejection(rule=["1=accept", "2=refute:no"]), "r")


def test_submitting_twice_neither_loses_a_contest_nor_revives_a_refuted_one():
    assert standings(review.respond(CONTESTED, {})) == ["contested", "claimed-fixed"]

    refuted = review.reject(CONTESTED, rejection(rule=["1=refute:it is constant"]), "r")
    for ledger in (refuted, review.respond(refuted, {})):
        with pytest.raises(Refusal, match="already ruled"):
            review.respond(ledger, {1: "It would be stale"})


def test_either_half_of_an_objection_may_name_a_test():
    halves = ("a.py::test_b fails", "make a.py::TestC::test_d pass")

    assert rejection("::".join(halves)).objections == (halves,)


def test_a_dispute_goes_from_objection_to_contest_to_a_question_for_the_human(project):
    project.script("""
        def coder():
            if first_time():
                return deliver({"a.txt": "first\\n"})
            deliver({"a.txt": "second\\n"}, "--contest", "1=Stale data")

        def code_reviewer():
            if first_time():
                return reject("Two points", "--objection", "Slow::cache it", "--objection", "Wrong word::say second")
            note("unruled", attempt("submit-verdict", TASK, "REJECTED", "--reason", "Still slow")["error"]["message"])
            liza("submit-verdict", TASK, "REJECTED", "--rule", "1=escalate:May data be stale?")
    """)
    project.init("--sandbox", "off", tasks="a")

    assert "May data be stale?" in project.run(code=3).stdout

    assert project.statuses() == {"a": "BLOCKED"} and "not ruled" in project.notes("unruled")[0]
    prompt = project.turns("code-reviewer")[1]["prompt"]
    for shown in ("1. [contested] Slow", "Stale data", "2. [claimed-fixed] Wrong word", "-first\n+second"):
        assert shown in prompt


def test_an_approval_must_accept_each_finding_and_the_summary_shows_it(project):
    case = "import unittest\nclass Case(unittest.TestCase):\n    def test_it(self): pass\n"
    project.commit({"tests/test_old.py": case, "tests/test_kept.py": case})
    project.script("""
        def coder():
            deliver({"tests/test_old.py": None}, "--explain", "tests-removed=The feature is gone")

        def code_reviewer():
            note("bare", attempt("submit-verdict", TASK, "APPROVED", "--accept", "untested")["error"]["remedy"])
            approve()
    """)
    project.init("--sandbox", "off", "--test-cmd", UNITTEST, tasks="a")

    summary = project.run().stdout

    assert "--accept tests-removed" in project.notes("bare")[0]
    for text in (project.turns("code-reviewer")[0]["prompt"], summary[summary.index("Findings that") :]):
        assert "tests/test_old.py::Case::test_it" in text and "The feature is gone" in text


def diverse(policy):
    head, pair, tail = pipeline_file.built_in().partition(b"reviewer: code-reviewer\n")
    return head + pair + tail.replace(b"{quorum: 1}", b"{provider-diversity: %s}" % policy, 1)


def reviewer(diversity, config, doer, down=()):
    pipeline = pipeline_file.load(diverse(diversity), "pipeline")
    task = Task(id="a", role_pair="coding-pair", description="", done_when="", created=0, doer_provider=doer)
    route = routing.choose(pipeline, config, "code-reviewer", task, down)
    return route and route.cli


def test_diversity_takes_another_provider_and_only_required_waits_for_one():
    both = Config(default_cli="claude", fallback_clis=("codex",))
    crossed = Config(default_doer_cli="claude", default_reviewer_cli="codex", fallback_clis=("codex",))

    assert reviewer(b"preferred", both, "claude") == reviewer(b"required", both, "claude") == "codex"
    assert reviewer(b"preferred", both, "claude", down=["codex"]) == "claude"
    assert reviewer(b"required", both, "claude", down=["codex"]) is None
    assert reviewer(b"required", crossed, "codex") == "claude"


def test_required_diversity_is_refused_with_one_provider_and_recorded_with_two(project):
    (project.folder / "strict.yaml").write_bytes(diverse(b"required"))
    start = ("Add a file", "--entry-point", "task", "--sandbox", "off", "--config", project.folder / "strict.yaml")
    other = project.script("", name="other")

    assert "another provider" in project.refused("run", *start, "--cli", project.cli)["message"]
    project.run(*start, "--cli", project.cli, "--default-reviewer-cli", other)

    (approval,) = project.task("code-1")["approvals"]
    assert (approval["provider"], approval["diverse"]) == (other, True)


def test_a_reason_given_beside_objections_reaches_the_doer(project):
    project.script("""
        def code_reviewer():
            reject("It misreads the spec", "--objection", "No plural::Add it") if first_time() else approve()
    """)
    project.init(tasks="a")

    project.run()

    assert "It misreads the spec\n\n1. [open] No plural" in project.turns("coder")[1]["prompt"]
