"""The first screen and its keys."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from textual import work
from textual.app import App, ComposeResult
from textual.widgets import Static

from liza.agents.providers import catalog
from liza.board import records
from liza.model import graph, routing
from liza.model.config import Mode
from liza.model.goal import Progress
from liza.model.task import LIVE, Stage, Task
from liza.operations.goal import catalog as goal_catalog
from liza.operations.task import steering
from liza.operations.workspace import Workspace
from liza.reports import task_waits
from liza.tui import control, pages, panels, tree
from liza.tui.form import Field, Form
from liza.tui.reader import Reader
from liza.tui.snapshot import Watcher
from liza.tui.widgets import Footer, Row, Rows, in_order, plain
from liza.util.refusal import Refusal
from liza.util.text import printable

_FOOTER = [("g", "go"), ("p", "pause"), ("a", "add"), ("t", "tell"), ("T", "take"), ("d", "diff")]
_FOOTER_END = [("Q", "stop"), ("?", "help"), ("q", "leave")]
_LIFTED_BY = {Mode.STOPPED: "start", Mode.PAUSED: "resume"}
_SELECT_FIRST = "First select a task that is not finished."


class Dashboard(App[Refusal]):
    CSS_PATH = "dashboard.tcss"
    TITLE = "Liza"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = in_order(
        {
            "g": "go",
            "s": "spawn(False)",
            "S": "spawn(True)",
            "p": "command('pause')",
            "r": "command('resume')",
            "c": "command('sprint-checkpoint')",
            "Q": "command('stop')",
            "y": "auto_resume",
            "a": "add",
            "u": "unblock",
            "x": "cancel",
            "t": "tell",
            "T": "take_or_give",
            "d": "diff",
            "f,slash": "filter_tasks",
            "l": "log",
            "o": "other_goals",
            "question_mark": "help",
            "ctrl+c": "leave",
        }
    )

    def __init__(self, workspace: Workspace, interval: float = 1) -> None:
        super().__init__()
        self.workspace = workspace
        self._interval = interval
        self._watcher = Watcher(workspace)
        self.seen = self._watcher.look()
        self._changed = asyncio.Event()
        self._in_order = asyncio.Lock()  # Keys take effect in the order in which they were pressed.
        self._toggled_phases: set[str] = set()
        self.wants_other_goals = False
        self._filter_text = ""
        self._showed_needs = False
        self._tree: list[Row] = []
        self._header = Static(id="header")
        self.panels = {name: Rows(id=name) for name in ("needs", "agents", "tasks", "recent")}

    def compose(self) -> ComposeResult:
        yield self._header
        yield from self.panels.values()
        other_goals = [("o", "goals")] if goal_catalog.names(self.workspace.root) else []
        yield Footer(panels.hints([*_FOOTER, *other_goals, *_FOOTER_END]))

    def on_mount(self) -> None:
        self._rebuild_tree()
        self._follow()

    def on_resize(self) -> None:
        self._changed.set()

    @work
    async def _follow(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), self._interval)
            self._changed.clear()
            before = self.seen
            try:
                self.seen = await asyncio.to_thread(self._watcher.look)
            except Refusal as refusal:
                return self.exit(refusal)
            if not all(part.is_attached for part in (self._header, *self.panels.values())):  # It closed meanwhile.
                return None
            if before.tasks is self.seen.tasks:
                self._draw()
            else:
                self._rebuild_tree()

    def _rebuild_tree(self) -> None:
        self._tree = tree.rows(self.workspace.pipeline, self.seen.tasks, self._toggled_phases, self._filter_text)
        self._draw()

    def _draw(self) -> None:
        seen = self.seen
        width = self.size.width - 2
        contents = {
            "needs": panels.needs(seen, width - 1),
            "agents": panels.agents(seen, width),
            "tasks": (self._tree_title(), self._tree),
            "recent": panels.recent(seen),
        }
        self._header.update(panels.header(seen, width), layout=False)
        self.panels["needs"].set_class(seen.complete, "done")
        for name, (title, rows) in contents.items():
            panel = self.panels[name]
            panel.show(rows)
            panel.border_title = plain(title)
            panel.display = bool(rows) or name == "tasks"
        self._place_cursor()

    def _place_cursor(self) -> None:
        """On what newly needs the person, unless they have moved it elsewhere themselves."""
        needs = self.panels["needs"]
        tasks = self.panels["tasks"]
        shown = [panel for panel in self.panels.values() if panel.display]
        focused = next((panel for panel in shown if panel is panel.screen.focused), None)
        has_not_moved = focused is tasks and tasks.cursor == 0
        is_newly_needed = needs.display and not self._showed_needs
        if focused is None or (has_not_moved and is_newly_needed):
            tasks.screen.set_focus(needs if needs.display else tasks)
        self._showed_needs = needs.display

    def on_rows_moved(self) -> None:
        self.panels["tasks"].border_title = plain(self._tree_title())

    def _tree_title(self) -> str:
        """It also says what the task at the cursor waits for."""
        if not self.seen.tasks:
            return "Tasks: none yet. The orchestrator makes the first"
        title = f"Tasks with '{self._filter_text}' (esc shows all)" if self._filter_text else "Tasks"
        task = self._selected() if self.panels["tasks"].has_focus else None
        wait = task_waits.describe(self.workspace, [task]).get(task.id) if task else None
        return f"{title}: this one waits for {wait}" if wait else title

    async def action_open(self) -> None:
        row = self._row()
        if not row:
            return
        kind, name = row.key
        if kind == "phase":
            self._toggled_phases ^= {name}
            self._rebuild_tree()
        elif kind == "task":
            await self._open_task(self.seen.tasks[name])
        elif kind == "agent":
            await self._read(Reader(name, pages.agent(self.workspace, name)))
        elif kind == "need":
            await self._open_need(name)
        else:
            await self.action_log("Alerts" if name else "Activity")

    async def _open_task(self, task: Task) -> None:
        keys = []
        if task.stage is Stage.BLOCKED:
            keys.append(("u", "answer"))
        if task.stage in LIVE:
            keys.append(("x", "cancel"))
        content = pages.task(self.workspace, task.id)
        await self._read(Reader(f"{task.id}: {task.headline}", content, task_id=task.id, keys=keys))

    async def _open_need(self, kind: str) -> None:
        need = next((need for need in panels.needs_by_urgency(self.seen) if need.kind == kind), None)
        keys = [(key, meaning) for key, meaning in panels.KEYS.get(kind, ()) if key != "enter"]
        await self._read(Reader(self.seen.goal.title, pages.need(self.workspace, need), keys=keys))

    def _row(self) -> Row | None:
        return self.focused.current if isinstance(self.focused, Rows) else None

    def _selected(self) -> Task | None:
        if isinstance(self.screen, Reader):
            return self.seen.tasks.get(self.screen.task_id)
        row = self._row()
        return self.seen.tasks.get(row.name) if row and row.kind == "task" else None

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not isinstance(self.screen, Form) or action == "focus_previous"

    async def action_help(self) -> None:
        await self._read(Reader("The dashboard", pages.keys()))

    async def action_log(self, first: str = "") -> None:
        await self._read(Reader("What has happened, newest first", pages.log(self.workspace), first=first))

    async def _read(self, reader: Reader) -> None:
        if not (isinstance(self.screen, Reader) and self.screen.heading == reader.heading):
            await self.push_screen(reader)

    def action_command(self, *arguments: str) -> None:
        self._in_background(self._run_command(*arguments))

    def action_leave(self) -> None:
        async def after_earlier_keys() -> None:
            async with self._in_order:
                self.exit()

        self._in_background(after_earlier_keys())

    def action_other_goals(self) -> None:
        self.wants_other_goals = True
        self.action_leave()

    def action_auto_resume(self) -> None:
        is_on = self.workspace.board.config.auto_resume
        self.action_command("config", "set", "auto_resume", "false" if is_on else "true")

    def action_go(self) -> None:
        if isinstance(self.screen, Reader):
            self.pop_screen()
        # Only a checkpoint that is on the screen is approved, never one reached since.
        self._in_background(self._go(approve=self.seen.sprint.status is not Progress.IN_PROGRESS))

    async def _go(self, approve: bool) -> None:
        board = self.workspace.board
        if self.seen.complete:
            self._say("The goal is complete. `a` adds a task to it.")
            return
        lift = _LIFTED_BY.get(board.config.mode)
        if lift:
            await self._run_command(lift)
        elif not approve and self.workspace.is_supervised() and not board.seats():
            self._say("The goal is already running.")
            return
        if approve or board.seats() or not self.workspace.is_supervised():
            self._say("Running in the background. It goes on after you leave.")
            options = list(records.RUN_OPTIONS.get(board) or [])
            if approve and not lift:
                options.append("--approve")
            await control.background(self.workspace, "run", *options)

    async def action_spawn(self, choose_cli: bool) -> None:
        pipeline = self.workspace.pipeline

        async def spawn(role: str, cli: str = "") -> None:
            pipeline.role(role)
            chosen = cli or routing.first_choice(pipeline, self.seen.config, role).cli
            if chosen:
                catalog.installed(catalog.with_absolute_path(chosen, self.workspace.root))
            options = [f"--cli={cli}"] if cli else []
            self._in_background(control.background(self.workspace, "agent", role, *options))
            self._say(f"Starting one {role}.")

        fields = [Field("Role", list(pipeline.roles))]
        if choose_cli:
            fields.append(Field("CLI, or exec:PROGRAM", list(catalog.known())))
        await self.push_screen(Form("Start an agent", fields, spawn))

    async def action_add(self) -> None:
        pipeline = self.workspace.pipeline

        async def add(description: str, done: str, task_id: str, pair: str, depends: str) -> None:
            options = {"desc": description, "done": done, "id": task_id, "role-pair": pair, "depends": depends}
            await self._run_command("add-task", *(f"--{key}={value}" for key, value in options.items()))

        fields = [
            Field("What to do"),
            Field("Done when"),
            Field("Id", value=graph.numbered_id("task", self.seen.tasks.__contains__)),
            Field("Role pair", list(pipeline.role_pairs), pipeline.default_pair),
            Field("Depends on (optional; ids with commas)", optional=True),
        ]
        await self.push_screen(Form("Add a task", fields, add))

    async def action_unblock(self) -> None:
        task = self._blocked()
        if not task:
            self._say("No task is blocked.")
            return

        async def unblock(answer: str) -> None:
            await self._run_command("unblock-task", task.id, f"--reason={answer}")

        question = " ".join((task.blocked_reason, *task.blocked_questions))
        await self.push_screen(Form(f"Unblock {task.id}", [Field("Your answer, for the agent")], unblock, question))

    def _blocked(self) -> Task | None:
        """The selected task if it is blocked, and otherwise the first that is."""
        candidates = filter(None, [self._selected(), *self.seen.tasks.values()])
        return next((task for task in candidates if task.stage is Stage.BLOCKED), None)

    async def action_cancel(self) -> None:
        task = self._selected() or self._blocked()
        if not task or task.stage not in LIVE:
            self._say(_SELECT_FIRST)
            return

        async def cancel(reason: str) -> None:
            await self._run_command("cancel-task", "--", task.id, reason)

        await self.push_screen(Form(f"Cancel {task.id}", [Field("Why")], cancel, task.headline))

    def _to_steer(self) -> Task | None:
        """The selected task or the selected agent's. Failing that, the only task that anyone holds."""
        selected = self._selected()
        if selected:
            return selected
        row = self._row()
        held = [task for task in self.seen.tasks.values() if task.turn]
        if row and row.kind == "agent":
            held = [task for task in held if row.name == (task.reviewing_by or task.assigned_to)]
        return held[0] if len(held) == 1 else None

    async def action_tell(self) -> None:
        task = self._to_steer()
        if not task or task.stage not in LIVE:
            self._say(_SELECT_FIRST)
            return

        async def tell(message: str) -> None:
            await self._run_command("tell", "--", task.id, message)

        await self.push_screen(Form(f"Tell the agent of {task.id}", [Field("Your message")], tell, task.headline))

    def action_take_or_give(self) -> None:
        task = self._to_steer()
        if not task or task.stage not in LIVE:
            self._say(_SELECT_FIRST)
            return
        board = self.workspace.board
        if steering.doers_claim_by_hand(board, board.task(task.id)):
            self.action_command("give", task.id)
        else:
            self._say(f"Taking {task.id}…")
            self.action_command("take", task.id)

    async def action_diff(self) -> None:
        task = self._to_steer()
        if task:
            content = pages.task(self.workspace, task.id)
            await self._read(
                Reader(f"The work on {task.id}: {task.headline}", content, first=pages.DIFF, task_id=task.id)
            )
        else:
            await self._read(Reader("The work so far", pages.all_work(self.workspace)))

    async def action_filter_tasks(self) -> None:
        async def keep(wanted: str) -> None:
            self._filter_text = wanted
            self._rebuild_tree()
            tasks = self.panels["tasks"]
            tasks.screen.set_focus(tasks)
            tasks.action_first()

        await self.push_screen(
            Form("Filter tasks", [Field("Id, state or words", value=self._filter_text, optional=True)], keep)
        )

    def action_show_all(self) -> None:
        self._filter_text = ""
        self._rebuild_tree()

    async def _run_command(self, *arguments: str) -> None:
        async with self._in_order:
            self._say(await control.command(self.workspace, *arguments))
        self._changed.set()

    @work
    async def _in_background(self, action: Awaitable[None]) -> None:
        try:
            await action
        except Refusal as refusal:
            self.notify(printable(str(refusal)), severity="error", timeout=20, markup=False)

    def _say(self, text: str) -> None:
        """On the last line, where it hides nothing but the keys."""
        self.clear_notifications()
        for screen in self.screen_stack:
            for footer in screen.query(Footer):
                footer.flash(text)
