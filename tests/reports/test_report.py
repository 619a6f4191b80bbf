"""The HTML report."""

import os
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations
from types import SimpleNamespace

import pytest

from liza.delivery import pull_request
from liza.operations.task import tasks, transitions
from liza.operations.workspace import Caller
from liza.reports.html import graph, page, timeline
from liza.reports.usage import GoalRecords
from support.history import PASSED, History

MARKUP = """</title></style><script>document.title='run'</script><img src=x onerror=alert(1)>"'><b id="made">"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def planned(history, plans, each):
    """An architecture with code plans, each with a tree of coding tasks. Only the planning is done."""
    history.add("ar-1", role_pair="architecture-pair")
    history.round("ar-1", output=[{}] * plans)
    history.merge("ar-1")
    for plan in transitions.fire_all(history.workspace, "human"):
        history.round(plan.id, output=[{"depends_on": ((n - 1) // 2,) * (n > 0)} for n in range(each)])
        history.merge(plan.id)
    return transitions.fire_all(history.workspace, "human")


def test_the_page_traces_the_spec_to_each_commit_and_needs_nothing_else(project, monkeypatch):
    history = History(project, monkeypatch)
    first, _ = planned(history, 1, 2)
    history.round(first.id, "It crashes on empty input")
    history.round(first.id)
    history.merge(first.id)

    project.liza("report", "--output", "out/report.html")

    html = (project.root / "out/report.html").read_text()
    shown = Page(html)
    trace = [name for name in shown.values("id") if name.startswith("task-")]
    assert trace == [f"task-ar-1{end}" for end in ("", "-cp-0", "-cp-0-code-0", "-cp-0-code-1")]
    evidence = Page(html.partition(f'id="task-{first.id}"')[2].partition("</details>")[0]).text
    for fact in ("specs/vision.md", history.commit, "12 passed", "crashes on empty input", "code-reviewer-1 on codex"):
        assert fact in evidence
    assert "$2.00" in shown.text and sum(name.startswith("turn ") for name in shown.values("class")) == 8
    assert not shown.values("src") and {link[1:] for link in shown.values("href")} <= set(shown.values("id"))


def test_what_agents_and_users_wrote_stays_text(project, monkeypatch):
    history = History(project, monkeypatch, goal=MARKUP)
    history.add("task", MARKUP)
    history.round("task", MARKUP)
    history.end(history.begin("task", cli=f"exec:{MARKUP}", model=MARKUP))

    shown = Page(page.render(GoalRecords(history.workspace)))

    assert MARKUP in shown.text
    assert [tag for tag, _ in shown.tags if tag in ("script", "img")] == ["script"]
    assert "made" not in shown.values("id")


def test_in_a_pull_request_too_it_stays_text(project, monkeypatch):
    history = History(project, monkeypatch)
    history.add("task", "<!-- ![seen](http://example.com) keeps `Vec<T>`, @property and a@b.c")
    shipment = SimpleNamespace(base=history.board.goal.tip, commit=history.commit, base_branch="main", left_out=[])

    text = pull_request.text(history.workspace, shipment, PASSED)

    assert r"\<!-- ![seen]\(http://example.com) keeps `Vec<T>`, `@property` and a@b.c" in text


def test_a_goal_with_no_work_has_a_report_and_no_other_file_is_overwritten(project):
    project.liza("init", "Build it")

    assert project.json("report")["path"] == str(project.root / ".liza/report.html")
    assert project.json("usage")["first_pass"]["rate"] is None
    project.refused("report", "--output", "specs/vision.md")
    assert project.git("status", "--porcelain") == "?? GUARDRAILS.md"


def test_the_graph_leaves_out_dependencies_that_others_imply(project, monkeypatch):
    history = History(project, monkeypatch)
    for name, needs in {"a": "", "b": "a", "c": "ab", "d": "a", "e": "abcd"}.items():
        history.add(name, depends=tuple(needs))

    drawn = graph.Graph(GoalRecords(history.workspace).tasks)

    assert {edge.source + edge.target for edge in drawn.edges} == {"ab", "bc", "ad", "ce", "de"}
    assert all(drawn.boxes[edge.source].x < drawn.boxes[edge.target].x for edge in drawn.edges)


def test_a_plan_that_replaces_its_own_task_is_still_drawn(project, monkeypatch):
    history = History(project, monkeypatch)
    [task] = planned(history, 1, 1)
    tasks.supersede(history.workspace, Caller(), task.id, ["ar-1"], "It was done already")

    assert len(Page(page.render(GoalRecords(history.workspace))).values("data-task")) == 3


def test_a_long_wait_does_not_squeeze_the_turns(project, monkeypatch):
    history = History(project, monkeypatch)
    history.add("task")
    history.round("task", "Again")
    history.now += 36000
    history.round("task")
    entries = GoalRecords(history.workspace).entries

    line = timeline.Timeline(entries, [], [])

    assert all(line.width(e.turn.started, e.ended) > (timeline.RIGHT - timeline.LEFT) / 5 for e in entries)
    assert len(line.idle) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("plans", "each"), [(1, 8), (10, 49)], ids=["10-tasks", "501-tasks"])
def test_a_browser_opens_it_and_no_task_hides_another(project, monkeypatch, tmp_path, plans, each):
    history = History(project, monkeypatch)
    last = planned(history, plans, each)[-1]
    records = GoalRecords(history.workspace)
    (tmp_path / "report.html").write_text(page.render(records), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += f" --disable-component-update --disable-sync {'--no-sandbox' * (os.geteuid() == 0)} --dump-dom"
    address = f"{(tmp_path / 'report.html').as_uri()}#task-{last.id}"
    command = [shutil.which("chromium") or "chromium", *flags.split(), f"--user-data-dir={tmp_path}/browser", address]

    shown = Page(subprocess.run(command, capture_output=True, text=True, check=True).stdout)

    assert len(shown.values("data-task")) == 1 + plans + plans * each
    assert ("details", {"id": f"task-{last.id}", "open": ""}) in shown.tags  # So its script was allowed to run.
    for a, b in combinations(graph.Graph(records.tasks).boxes.values(), 2):
        assert a.x + a.width <= b.x or b.x + b.width <= a.x or a.y + a.height <= b.y or b.y + b.height <= a.y
