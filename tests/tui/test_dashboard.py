"""The dashboard: through Textual's pilot, and in a real terminal."""

import asyncio
import shutil
import subprocess
import time
from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace
from textual.events import Key

from liza.agents import transcript
from liza.board import events, records
from liza.model import lifecycle
from liza.model.config import Route
from liza.model.turn import Owner
from liza.operations.agent import turns
from liza.operations.task import tasks, work
from liza.operations.workspace import Caller, Workspace
from liza.tui import tree
from liza.tui.app import Dashboard
from support.project import LIZA, wait_until

HOSTILE = "[bold red]loud[/] [/oops] \x1b[2J\x1b]0;title\x07 end"


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def presses(self, *keys):
        await self.pilot.press(*keys)

    def types_ahead(self, *keys):
        """All at once, as over a slow link: the pilot would let each key settle first."""
        for key in keys:
            self.app.post_message(Key(key, key if len(key) == 1 else None))

    async def types(self, *lines):
        for line in lines:
            self.app.focused.value = line
            await self.presses("enter")

    async def sees(self, *texts):
        deadline = time.monotonic() + 60
        while not all(text in self.screen for text in texts):
            assert time.monotonic() < deadline, f"{texts} never appeared in\n{self.screen}"
            await asyncio.sleep(0.05)


@pytest.fixture
def dashboard(project):
    @asynccontextmanager
    async def opened():
        async with Dashboard(Workspace(project.root), interval=0.1).run_test(
            size=(80, 24), notifications=True
        ) as pilot:
            yield Person(pilot)

    yield opened
    end_background_runs(project)


def end_background_runs(project):
    if (project.root / ".liza/board.db").exists() and (workspace := Workspace(project.root)).is_supervised():
        project.liza("stop")
        wait_until(lambda: not workspace.is_supervised())


def drive(story):
    asyncio.run(story())


def test_the_keys_steer_the_system(project, dashboard):
    project.init(tasks=["a"])

    @drive
    async def _():
        async with dashboard() as person:
            await person.sees("Build it", "0 of 1 done", "NOT RUNNING", "g run the goal")
            for key, text in [("p", "PAUSED"), ("r", "NOT RUNNING"), ("c", "g approve and go on"), ("r", "NOT RUN")]:
                await person.presses(key)
                await person.sees(text)
            await person.presses("y", "Q")
            await person.sees("auto-resume", "STOPPED")
            await person.presses("r")
            await person.sees("The system is STOPPED.", "next: liza start")
            await person.presses("question_mark")
            await person.sees("Leave the dashboard; the run goes on")

    config = project.json("get", "config")
    assert (config["mode"], config["auto_resume"]) == ("STOPPED", True)


def test_go_never_runs_here_a_goal_that_was_on_other_machines(project, dashboard):
    project.init(tasks=["a"])
    records.RUN_OPTIONS.put(Workspace(project.root).board, ["--temporal", "without an exchange"])

    @drive
    async def _():
        async with dashboard() as person:
            await person.presses("g")
            await person.sees("Give both --temporal")

    assert not project.turns()


@pytest.mark.slow
def test_a_refused_task_keeps_what_was_typed(project, dashboard):
    project.init(tasks=["a"])

    @drive
    async def _():
        async with dashboard() as person:
            await person.presses("a")
            await person.types("--help the user", "It greets", "greet", "coding-pair", "nowhere")
            await person.sees("There is no task 'nowhere'", "--help the user")
            await person.types("a")
            await person.sees("0 of 2 done")

    task = project.task("greet")
    assert (task["description"], task["depends_on"]) == ("--help the user", ["a"])


@pytest.mark.slow
def test_keys_typed_ahead_act_in_order_and_text_is_never_a_command(project, dashboard):
    project.init(tasks=["stuck", "first", "second"])
    board = Workspace(project.root).board
    work.save_blocked(board, lifecycle.block(board.task("stuck"), "Which database?"), "coder-1")

    @drive
    async def _():
        async with dashboard() as person:
            await person.sees("Which database?")
            person.types_ahead("tab", "end", "enter", "escape", "up", "x", *"copy", "enter")
            person.types_ahead("u", *"oops", "escape", "u", *"myQ", "enter")
            await person.sees("0 of 2 done ", "○ stuck")

    assert project.statuses() == {"stuck": "DRAFT_CODE", "first": "ABANDONED", "second": "DRAFT_CODE"}
    assert [event.details["reason"] for event in board.events(events.Abandoned, events.Unblocked)] == ["copy", "myQ"]
    assert not board.events(events.ModeChanged, events.SprintCheckpoint) and not board.config.auto_resume


def test_agents_words_are_shown_as_text(project, dashboard):
    project.init(tasks=[{"id": "a", "desc": HOSTILE}, "b"])
    workspace = Workspace(project.root)
    board = workspace.board
    work.save_blocked(board, lifecycle.block(board.task("a"), HOSTILE, [HOSTILE]), "coder-1")
    turn = turns.begin(workspace, "coder-2", "b", Route(project.cli), Owner("elsewhere", 1, 0))
    board.save_turn(replace(turn, where="worker-7"))
    log = transcript.path(workspace.state, turn.id)
    log.parent.mkdir()
    log.write_text(f"{HOSTILE}\n")
    project.liza("pause")

    @drive
    async def _():
        async with dashboard() as person:
            await person.sees("a is BLOCKED: [bold red]loud[/] [/oops]", "on worker-7: [bold red]loud[/]")
            for keys in (["u"], ["escape", "l"], ["escape", "tab", "enter"]):
                assert "\x1b" not in person.screen and "\x07" not in person.screen
                await person.presses(*keys)
                await person.sees("[bold red]loud[/] [/oops]")
            log.write_text(f"{HOSTILE}\nand a later line\n")
            await person.sees("Transcript", "and a later line")
            assert "\x1b" not in person.screen


def test_two_thousand_tasks_put_the_stuck_one_first_and_cost_only_the_rows_in_view(project, dashboard, monkeypatch):
    project.init()
    workspace = Workspace(project.root)
    tasks.add(workspace, Caller(), [tasks.NewTask(f"t-{n}", f"Part {n}", "Done") for n in range(2000)])
    work.save_blocked(workspace.board, lifecycle.block(workspace.board.task("t-1500"), "Why?"), "coder-1")
    drawn, draw = set(), tree._draw
    monkeypatch.setattr(tree, "_draw", lambda task, *more: drawn.add(task.id) or draw(task, *more))

    @drive
    async def _():
        async with dashboard() as person:
            await person.sees("0 of 2,000 done, 1 blocked", "! t-1500")
            await person.presses("tab", "end")
            await person.sees("Part 1999", "this one waits for a coder")
            await person.presses("f")
            await person.types("part 123")
            await person.sees("Part 1230", "0 of 11")

    assert len(drawn) < 100


@pytest.mark.slow
def test_a_task_shows_its_history_findings_evidence_and_diff(project, dashboard):
    project.script("""
        def coder():
            print("Writing the greeting", flush=True)
            deliver({"greet.txt": f"hello {time.time()}\\n"})

        def code_reviewer():
            reject("It is too curt") if first_time() else approve()
    """)
    project.init("--test-cmd", "echo all is well", tasks=["a"])
    project.run()

    @drive
    async def _():
        async with dashboard() as person:
            await person.sees("COMPLETE", "liza ship")
            await person.presses("tab", "down", "enter")
            for text in ("It exists", "rejected (code-reviewer-1)", "It is too curt", "echo all is well", "+hello"):
                await person.sees(text)
                await person.presses("right")
            await person.sees("Writing the greeting")


@pytest.mark.slow
def test_s_and_capital_s_start_agents_that_outlive_the_dashboard(project, dashboard):
    project.init(tasks=["a"], max_instances=1)
    other = project.script("", name="other")

    @drive
    async def _():
        async with dashboard() as person:
            await person.presses("s", *"cod", "enter")
            await person.sees("coder-1", "to review", "no agent for: code-reviewer")
            await person.presses("s", *"coder", "enter")
            await person.sees("All seats for coder are taken")
            await person.presses("S", *"code-r", "tab")
            await person.sees("code-reviewer")
            await person.presses("enter")
            await person.types("nonesuch")
            await person.sees("There is no CLI 'nonesuch'")
            await person.types(other)
            await person.sees("code-reviewer-1", "1 of 2 done")
            await person.presses("q")

    agents = project.json("get", "agents")
    assert "other.py" in str(agents) and "coder-1" in str(agents)
    assert Workspace(project.root).is_supervised()


@pytest.mark.slow
def test_a_run_that_cannot_begin_says_why_on_the_first_screen(project, dashboard):
    project.init("--post-worktree-cmd", "false", tasks=["a"])

    @drive
    async def _():
        async with dashboard() as person:
            await person.presses("g")
            await person.sees("Nothing is running. BASE BROKEN")


@pytest.mark.slow
def test_headless_prints_alerts_and_what_waits_until_the_goal_is_complete(project):
    project.script("""
        def coder():
            liza("mark-blocked", TASK, "--reason", "Which \\x1b[2Jdatabase?") if first_time() else deliver()
    """)
    project.init(tasks=["a"])
    assert "--headless" in project.refused("tui")["remedy"]
    watcher = project.spawn("tui", "--headless")

    project.run(code=3)
    wait_until(lambda: "AWAITING HUMAN" in watcher.output())
    project.liza("unblock-task", "a", "--reason", "SQLite")
    project.run()

    assert watcher.wait(60) == 0
    assert watcher.output().count("BLOCKED: a: Which database?") == watcher.output().count("AWAITING HUMAN") == 1


class Terminal:
    """An 80x24 window of a tmux server of its own."""

    def __init__(self, project):
        self._project, self._socket = project, str(project.folder / "tmux")
        self._tmux("-u", "-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "sh")

    def _tmux(self, *args):
        command = ["tmux", "-S", self._socket, *args]
        project = self._project
        return subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True).stdout

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def sees(self, *texts):
        try:
            wait_until(lambda: all(text in self._tmux("capture-pane", "-p") for text in texts))
        finally:
            print(self._tmux("capture-pane", "-p"))

    def close(self):
        self._tmux("kill-server")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_a_whole_goal_from_the_dashboard_in_a_real_terminal(project):
    project.script("""
        def orchestrator():
            if first_time():
                liza("add-task", "--id", "cp-1", "--role-pair", "code-planning-pair", "--desc", "Plan", "--done", "Yes")

        def coder():
            if first_time():
                return liza("mark-blocked", TASK, "--reason", "No store is named.", "--questions", "Which database?")
            print("Creating the tables", flush=True)
            wait_for("go on")
            deliver()
    """)
    project.init()
    terminal = Terminal(project)
    try:
        terminal.press(f"{LIZA} tui", "Enter")
        terminal.sees("g run the goal")
        terminal.press("g")
        terminal.sees("CHECKPOINT", "read the digest")
        terminal.press("Enter")
        terminal.sees("Plans to approve")
        terminal.press("q")
        terminal.sees("g approve and go on")
        terminal.press("g")
        terminal.sees("Which database?", "Nothing is running")
        terminal.press("u")
        terminal.sees("Your answer")
        terminal.press("SQLite, please", "Enter")
        terminal.sees("queued", "Needs you (1)")
        terminal.press("g")
        terminal.sees("Creating the tables")
        terminal.press("q")
        terminal.sees("The run goes on")
        project.signal("go on")
        terminal.press(f"{LIZA} tui", "Enter")
        terminal.sees("COMPLETE", "3 of 3 done")
        terminal.press("a", "Quote a/b prices", "Enter", "It is quick", *["Enter"] * 4)  # At once, as on a slow link.
        terminal.sees("3 of 4 done")
        terminal.press("p", "Q", "q")
        wait_until(lambda: project.json("get", "config.mode") == "STOPPED")
    finally:
        terminal.close()
        end_background_runs(project)

    assert "SQLite, please" in project.turns("coder")[-1]["prompt"]
    assert [project.task("task-1")[key] for key in ("description", "done_when")] == ["Quote a/b prices", "It is quick"]
    assert "cp-1-code-0.txt" in project.landed_files()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_with_several_goals_one_is_chosen_and_o_returns_to_the_list(project):
    for name in ("older", "newer"):
        project.liza("init", f"Make the {name} thing\n\nMuch detail", "--name", name, "--entry-point", "task")
    terminal = Terminal(project)
    try:
        terminal.press(f"{LIZA} tui", "Enter")
        terminal.sees("2 idle", "Make the newer thing")
        terminal.press("Down", "Enter")
        terminal.sees("queued         Make the older thing\n", "o goals", "q leave")
        terminal.press("p")
        terminal.sees("r resume")
        terminal.press("o")
        terminal.sees("1 idle, 1 paused")
    finally:
        terminal.close()

    assert {entry["name"]: entry["state"] for entry in project.json("ls")} == {"newer": "idle", "older": "paused"}


@pytest.mark.slow
def test_a_task_is_told_taken_looked_at_and_given_back(project, dashboard):
    project.init(tasks=["a"])
    project.liza("take", "a")
    project.write({"loose.txt": f"{HOSTILE}\n"}, project.root / ".worktrees/a")

    @drive
    async def _():
        async with dashboard() as person:
            await person.sees("You have taken a", "t tell  T take  d diff", "q leave")
            await person.presses("d")
            await person.sees("Not committed: loose.txt", "+[bold red]loud[/]")
            await person.presses("t")
            await person.types("--Use tabs")
            await person.sees("reads your message")
            await person.presses("T")
            await person.sees("a goes back to a coder")
            await person.presses("T")
            await person.sees("a is yours, in .worktrees/a")

    told, changed = Workspace(project.root).board.task("a").answers
    assert told == "human: --Use tabs" and "loose.txt" in changed
