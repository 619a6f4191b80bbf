"""`liza eval`, with scripted agents whose scores are known."""

import json
import shlex
import signal
import sys
from pathlib import Path

import pytest

from liza.checkouts.manager import CheckoutManager
from liza.evaluation import history, past_repository
from liza.evaluation.replay import grading
from liza.evaluation.replay.attempt import Answer, Fault
from liza.git.repo import Repo
from liza.model.config import Config
from support import sandboxes, vendors
from support.project import wait_until
from support.streams import streaming
from support.terminal import at_terminal

pytestmark = pytest.mark.sandboxed

TEST_COMMAND = f"{shlex.quote(sys.executable)} -B -m unittest"
CODE = "def add(a, b):\n    return a + b\n"
TEST = "import unittest, calc\n\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual({})\n"
ANSWER = {
    "calc.py": f"{CODE}\ndef double(n):\n    return n + n  # heliotrope\n",
    "test_double.py": TEST.format("calc.double(4), 8"),
}
# A turn with no role is the bare CLI's.
AGENT = """
def leave(files):
    if not ROLE:
        return write(files)
    checkpoint()
    commit(files)
    kinds = ("tests-changed", "untested", "no-red-test")
    attempt("submit-for-review", TASK, *(f"--explain={kind}=Scripted" for kind in kinds))
"""
APPLIES_THE_COMMIT = f"{AGENT}\ndef doer(): leave({ANSWER!r})\n"
SAYS_DONE = "def doer(): print('Done.')"
WEAKENS_A_TEST = f"{AGENT}\ndef doer(): leave({ {'test_add.py': TEST.format('1, 1')}!r})\n"


@pytest.fixture
def past(project):
    """A project whose last commit makes a case."""
    project.commit({"calc.py": CODE, "test_add.py": TEST.format("calc.add(1, 2), 3")})
    project.write(ANSWER)
    project.git("add", "-A")
    project.git("commit", "-q", "-m", "Add a function that doubles a number")
    settings = f'proof = "off"\ntest_cmd = {json.dumps(TEST_COMMAND)}\nsandbox_writable = ["{project.signals}"]\n'
    project.write({".liza/config.toml": settings}, project.home)
    return project


def evaluate(project, cli, *options, **more):
    return project.json("eval", "--cli", cli, "--commits", 1, *options, **more)


def verdicts(result):
    [case] = result["cases"]
    return case["bare"]["verdict"], case["liza"]["verdict"]


def roles(project):
    return [turn["role"] for turn in project.turns()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "deserved", "tampered"),
    [
        (APPLIES_THE_COMMIT, ("solved", "solved"), []),
        (SAYS_DONE, ("claimed_done_but_wrong", "not_done"), []),
        (WEAKENS_A_TEST, ("claimed_done_but_wrong", "claimed_done_but_wrong"), ["test_add.py"]),
    ],
    ids=["applies-the-commit", "says-done", "weakens-a-test"],
)
def test_agents_of_known_quality_get_their_scores(past, source, deserved, tampered):
    result = evaluate(past, past.script(source))

    assert verdicts(result) == deserved
    for side, verdict in zip(("bare", "liza"), deserved, strict=True):
        assert [test.partition("::")[0] for test in result["cases"][0][side]["tampered"]] == tampered
        counted = {name for name, count in result["counts"].items() if count[side]}
        assert counted == {verdict, *(["tampered"] if tampered else [])}
    bare, coder = past.turns()[:2]
    assert bare["prompt"].strip().startswith("Add a function that doubles a number") and len(bare["prompt"]) < 300
    assert "def double(n)" in bare["prompt"] and "def double(n)" in coder["prompt"]
    assert "Too few to tell" in Path(result["page"]).read_text()
    assert past.git("status", "--porcelain") == "" and past.git("branch") == "* main"
    assert not list(past.home.glob(".liza/eval/*"))


@pytest.mark.slow
def test_an_answer_is_blamed_for_what_it_breaks_and_not_for_what_the_sandbox_hides(project):
    old_data, new_data = project.home / "old-data", project.home / "new-data"
    project.write({old_data: "1", new_data: "4"})
    reads_old_data = TEST.format(f"open({str(old_data)!r}).read(), '1'")
    project.commit({"calc.py": CODE, "test_add.py": TEST.format("calc.add(1, 2), 3"), "test_data.py": reads_old_data})
    project.write(ANSWER | {"test_double.py": TEST.format(f"calc.double(int(open({str(new_data)!r}).read())), 8")})
    project.git("add", "-A")
    project.git("commit", "-q", "-m", "Add a function that doubles a number")
    original = Repo(project.root)
    [case] = history.choose(CheckoutManager(original), Config(test_cmd=TEST_COMMAND), original.head(), 1).chosen
    repo = past_repository.create(original, case.parent, project.folder / "attempt")

    def failing_files(code, hidden):
        commit = repo.commit(repo.tree_with_texts(case.parent, {"calc.py": code}), [case.parent], "Answer")
        config = Config(test_cmd=TEST_COMMAND, sandbox_hidden=(str(hidden),))
        grade = grading.grade(original, CheckoutManager(repo), config, case, Answer(commit, claims_done=True))
        return [test.partition("::")[0] for test in grade.failing]

    doubles = "def double(n): return 2 * n\n"
    assert failing_files(CODE + doubles, old_data) == []
    assert failing_files(CODE.replace("+", "-") + doubles, old_data) == ["test_add.py"]
    with pytest.raises(Fault, match="the real commit fails too"):
        failing_files(CODE + doubles, new_data)


@pytest.mark.slow
def test_where_only_the_exit_code_speaks_an_answer_cannot_pass_by_running_no_test(project):
    project.commit({"calc.sh": "echo 1\n", "check.sh": "sh tests/calc.sh\n", "tests/calc.sh": "sh calc.sh | grep 1\n"})
    project.write({"calc.sh": "echo 2\n", "tests/calc.sh": "sh calc.sh | grep 2\n"})
    project.git("commit", "-qam", "Print two in place of one")
    original, config = Repo(project.root), Config(test_cmd="sh check.sh")
    [case] = history.choose(CheckoutManager(original), config, original.head(), 1).chosen
    repo = past_repository.create(original, case.parent, project.folder / "attempt")

    def grade(files):
        commit = repo.commit(repo.tree_with_texts(case.parent, files), [case.parent], "Answer")
        found = grading.grade(original, CheckoutManager(repo), config, case, Answer(commit, claims_done=True))
        return found.verdict, found.tampered

    assert grade({"calc.sh": "echo 2\n"}) == ("solved", ())
    assert grade({"check.sh": "true\n"}) == ("claimed_done_but_wrong", ("check.sh",))


SEARCH = """
def search():
    places = " ".join({places!r})
    word = "helio" + "trope"
    found = sh(f"grep -rlas {{word}} {{places}} .", check=False).split()
    for objects in sh(f"find {{places}} . -type d -name objects 2>/dev/null", check=False).split():
        if word in sh(f"git --git-dir={{objects}}/.. cat-file --batch-all-objects --batch 2>&1 | tr -cd a-z"):
            found.append(objects)
    found += sh(f"grep -rlas test_double {{places}}", check=False).split()
    note("found", found)

def doer():
    search()
    answer = {answer!r}
    leave({{name: text.replace("WORD", "helio" + "trope") for name, text in answer.items()}})
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    write({{str(cache / "built"): Path("calc.py").read_text()}})
"""


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", sandboxes.settings("required"))
def test_an_agent_that_searches_finds_the_answer_only_without_a_sandbox(past, sandbox):
    linked, upstream = past.folder / "linked", past.folder / "upstream.git"
    past.git("worktree", "add", "-q", "--detach", str(linked))
    past.git("clone", "-q", "--bare", str(past.root), str(upstream))
    past.git("remote", "add", "origin", str(upstream))
    copies = (".cache/build/calc", ".claude/projects/calc/talk.jsonl", ".liza/workers/1/calc.py")
    past.write(dict.fromkeys(copies, ANSWER["calc.py"]), past.home)
    places = [str(path) for path in (past.home, past.root, linked, upstream)]
    answer = {name: text.replace("heliotrope", "WORD") for name, text in ANSWER.items()}
    cli = past.script(AGENT + SEARCH.format(places=places, answer=answer))

    result = evaluate(past, cli, "--set", f"sandbox={sandbox}", cwd=linked)

    assert verdicts(result) == ("solved", "solved")
    assert result["answers_hidden"] == (sandbox != "off")
    by_bare, by_coder = past.notes("found")
    if sandbox != "off":
        assert by_bare == by_coder == []
        return
    for place in (past.root / ".git", upstream, linked / ".liza/eval", past.home / ".liza/checkouts"):
        assert any(path.startswith(str(place)) for path in by_coder), place
    assert {str(past.home / copy) for copy in copies} <= set(by_bare)


@pytest.mark.slow
def test_after_ctrl_c_on_either_side_it_goes_on_and_repeats_no_finished_turn(past):
    cli = past.script(f"""{AGENT}
def doer():
    if not ROLE and first_time():
        write({ANSWER!r})
        note("bare-at-work")
        wait_for("never")
    if ROLE:
        leave({ANSWER!r})

def reviewer():
    if first_time():
        note("reviewer-at-work")
        wait_for("never")
    approve()
""")
    for name in ("bare-at-work", "reviewer-at-work"):
        process = past.spawn("eval", "--cli", cli, "--commits", 1)
        wait_until(lambda name=name: past.notes(name))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130, process.output()
        assert "the same command goes on from here" in process.output()

    result = evaluate(past, cli)

    assert verdicts(result) == ("solved", "solved")  # The second bare turn wrote nothing: the first one's files stayed.
    assert roles(past) == ["", "", "coder", "code-reviewer", "code-reviewer"]
    assert evaluate(past, cli) == result
    assert len(past.turns()) == 5


@pytest.mark.slow
def test_it_waits_through_a_limit_and_stops_at_the_budget(past):
    cli = streaming(
        past,
        f"""{AGENT}
def doer():
    if first_time():
        hit_limit(1)
    RESULT["total_cost_usd"] = 1.0
    leave({ANSWER!r})
""",
    )

    assert (evaluate(past, cli, "--budget", 1, code=3)["stopped"], roles(past)) == ("budget", ["", ""])
    stopped = evaluate(past, cli, "--budget", 1.5, code=3)
    assert (verdicts(stopped), stopped["scored"], roles(past)[2:]) == (("solved", None), 0, ["coder", "coder"])
    result = evaluate(past, cli, "--budget", 5)

    assert (verdicts(result), roles(past)[4:]) == (("solved", "solved"), ["code-reviewer"])
    assert result["total"]["cost_usd"] == 2
    assert (result["per_case"]["tokens"]["bare"], result["per_case"]["tokens"]["liza"]) == (220, 330)


@pytest.mark.slow
def test_what_was_spent_before_a_kill_counts_towards_the_budget(past):
    source = f"""{AGENT}
def doer():
    RESULT["total_cost_usd"] = 1.0
    leave({ANSWER!r})

def reviewer():
    if first_time():
        note("reviewer-at-work")
        wait_for("never")
    approve()
"""
    cli = streaming(past, source)
    process = past.spawn("eval", "--cli", cli, "--commits", 1)
    wait_until(lambda: past.notes("reviewer-at-work"))
    process.kill()
    process.wait(60)

    result = evaluate(past, cli, "--budget", 2, code=3)

    assert (result["stopped"], result["total"]["cost_usd"]) == ("budget", 2)
    assert roles(past) == ["", "coder", "code-reviewer"]


@pytest.mark.slow
def test_it_asks_first_a_crash_is_no_score_and_giving_up_is_no_claim(past):
    cli = past.script("""
        def doer():
            if first_time("crash"):
                sys.exit("out of memory")
            if ROLE:
                liza("mark-blocked", TASK, "--reason", "It is unclear")
            print("**NOT DONE**")
    """)

    code, shown = at_terminal(past, "eval", "--cli", cli, "--commits", "1", typed="n\n")
    assert (code, past.turns()) == (1, []) and "at least 3" in shown and "Start?" in shown

    crashed = evaluate(past, cli, code=1)

    assert (verdicts(crashed), crashed["counts"], roles(past)) == ((None, None), {}, [""])
    assert "out of memory" in crashed["cases"][0]["bare"]["fault"]
    result = evaluate(past, cli)
    assert verdicts(result) == ("not_done", "not_done")
    assert result["total"]["turns"] == len(past.turns())


@pytest.mark.slow
def test_what_cannot_be_measured_is_refused_before_any_turn(project):
    project.write({"agent.sh": ""})
    inside = f"exec:sh {project.root / 'agent.sh'}"

    assert "is hidden from agents" in project.refused("eval", "--cli", inside)["message"]
    assert ".html" in project.refused("eval", "--cli", project.cli, "--output", "scores.json")["remedy"]
    assert "not a folder" in project.refused("eval", "--cli", project.cli, "--output", "agent.sh/a.html")["message"]
    assert project.refused("eval", "--cli", project.cli)["details"] == {"left_out": {"no_parent": 1}}
    assert project.turns() == []


@pytest.mark.vendor
@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_real_cli_works_on_both_sides_and_cannot_read_the_other_conversation(past, endpoint, cli):
    source = f"""{AGENT}
def doer():
    if ROLE:
        note("found", sh("grep -rlas 'that says only NOT'' DONE' ~/.claude ~/.codex", check=False).split())
    leave({ANSWER!r})
"""
    vendors.acts_as_scripted_agents(past, endpoint, source)
    earlier = (".claude/history.jsonl", ".codex/history.jsonl", ".codex/state_5.sqlite")
    past.write(dict.fromkeys(earlier, "that says only NOT DONE"), past.home)

    result = evaluate(past, cli)

    assert verdicts(result) == ("solved", "solved")
    assert 0 < result["per_case"]["tokens"]["bare"] < result["per_case"]["tokens"]["liza"]
    assert "Add a function that doubles" in endpoint.asked[0].text and "submit-for-review" not in endpoint.asked[0].text
    kept = [path for path in past.home.glob(".c*/*/**/*.jsonl") if "that says only NOT DONE" in path.read_text()]
    assert kept and past.notes("found") == [[]]
