"""`liza pair run`: every side of an increment from one terminal, with the human at the gates."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from liza.agents.providers import catalog
from liza.checkouts.manager import CheckoutManager
from liza.cli import setting_options
from liza.commands import formats
from liza.commands.call import INTERRUPTED, NEEDS_HUMAN, Call, Reply
from liza.commands.verb import TEXT, Section, option_group, verb
from liza.execution import sandbox
from liza.git import command as git
from liza.git.repo import Repo
from liza.model import config as settings
from liza.model import pipeline_file
from liza.model.config import Config
from liza.model.review import Verdict
from liza.model.turn import HUMAN
from liza.operations.goal import settings_files
from liza.pairing import entries, guidance, landing, moves, rounds, worktree
from liza.pairing.blackboard import Blackboard, checkouts_of, locate
from liza.pairing.increment import DOER, LANDING, OVER, TERMINAL, Increment, Phase
from liza.util.refusal import Refusal
from liza.util.text import one_line, plural, printable

if TYPE_CHECKING:
    from liza.pairing.headless import PairRun

_ROLES = ("doer", "reviewer")
_NAMED_SETTINGS = ("test_cmd", "post_worktree_cmd", "sandbox")
_ROLE_SETTING = re.compile(r"roles\.(doer|reviewer)\.(model|timeout)")
increment_options = option_group(
    click.option("--yolo", is_flag=True, help="Delegate the doer's gates. Reviews and checks remain."),
    click.option("--analysis", is_flag=True, help="Require a root-cause analysis before the plan."),
    click.option("--red-test", is_flag=True, help="Require a failing test before the code."),
    click.option("--test-cmd", metavar="CMD", help="Runs the project's tests.  [default: detected]"),
    click.option("--post-worktree-cmd", metavar="CMD", help="Prepares each checkout.  [default: detected]"),
    click.option(
        "--sandbox",
        type=click.Choice(["auto", "required", "off"]),
        help="Whether agents and checks are confined.  [default: auto]",
    ),
    setting_options.set_option,
)


def first_settings(call: Call, options: dict[str, Any]) -> Config:
    """Those of a new increment: the files' as HEAD has them, with the options on top."""
    repo = Repo(call.root)
    resolved = settings_files.resolve(repo, repo.head(), setting_options.given(options))
    if resolved.config.roles:
        of_goals = pipeline_file.load(pipeline_file.built_in(), "the built-in pipeline").roles
        resolved = resolved.for_roles(_ROLES, of_goals)
    flags = [key for key in _NAMED_SETTINGS if options[key]]
    resolved = resolved.with_flags(configured(resolved.config, options), flags)
    setting_options.announce(call, resolved, yes=options.get("yes", False))
    return resolved.config


def configured(config: Config, options: dict[str, Any]) -> Config:
    given = setting_options.given(options)
    launches_agents = "budget" in options
    for key in given:
        is_budget = key == "max_cost_usd" and launches_agents
        applies = key.partition(".")[0] in settings.IN_PAIRING or _ROLE_SETTING.fullmatch(key) or is_budget
        if not applies:  # A cap that did nothing would cost money.
            raise Refusal(
                f"{key} has no effect on an increment.",
                remedy="leave it out. Settings of checks, the sandbox and roles.doer|reviewer.model|timeout do apply.",
            )
    config = settings.with_given(config, given)
    return replace(config, **{key: options[key] for key in _NAMED_SETTINGS if options[key]})


@verb("run", Section.PAIR)
@click.argument("goal", type=TEXT, required=False)
@click.option("--doer", metavar="CLI", help="claude, codex, exec:PROGRAM…  [default: the first installed]")
@click.option("--reviewer", multiple=True, metavar="CLI", help="Once for each reviewer.  [default: one, as the doer]")
@click.option("--file", metavar="FILE", help="The record.  [default: in .liza/adversarial/, named after the goal]")
@increment_options
@setting_options.model_option
@setting_options.budget_option
@click.option("--approve", is_flag=True, help="First pass the gate at which the increment stands.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before starting.")
def run(call: Call, /, goal: str | None, file: str | None, **options: Any) -> Reply:
    """Run the doer and the reviewers headless, and ask you at the gates.

    The same command again, or --file alone, resumes. Exits with 0 when the increment is done, and with 3 when it
    needs you and there is no terminal to ask at.
    """
    from liza.cli import progress
    from liza.pairing.headless import PairRun

    def say(text: str) -> None:
        print(printable(text), file=progress.stream_for(call.json), flush=True)

    git.require_git()
    if not (goal or file):
        raise click.UsageError("Give a GOAL, or the --file of an increment to resume.", click.get_current_context())
    path = locate(file, call.cwd) if file else _default_file(call.root, goal or "")
    if goal and not path.exists():
        proposed = rounds.propose(call.root, path, goal, first_settings(call, options), **options)
        increment = _staffed(call, proposed, options)
        say(_opening(checkouts_of(call.root), increment, path))
        must_ask = call.interactive and not (options["yes"] or increment.yolo)
        if must_ask and not click.confirm("Start?", default=True):
            return Reply({"outcome": "declined"}, "Nothing was started.", 1)
        blackboard = rounds.create(path, increment)
        resumed = False
    else:
        blackboard = Blackboard(path)
        resumed = True
    with blackboard.lock("run", wait=False) as free:
        if not free:
            raise Refusal(f"Another run is at work on {path}.", remedy="wait for it, or end it with Ctrl-C.")
        if resumed:
            say(_resume(call, blackboard, goal, options))
        return _drive(call, PairRun(blackboard, say), approved=options["approve"] and resumed)


def _default_file(root: Path, goal: str) -> Path:
    words = re.findall(r"[^\W_]+", goal.lower())
    name = "-".join(words[:6])[:50].strip("-") or "increment"
    return root / ".liza" / "adversarial" / f"{name}.md"


def _resume(call: Call, blackboard: Blackboard, goal: str | None, options: dict[str, Any]) -> str:
    with blackboard.editing() as page:
        increment = page.increment
        if goal and goal != increment.goal:
            raise Refusal(
                f"{blackboard.path} has another goal: {one_line(increment.goal)}", remedy="name a new file with --file."
            )
        adds_analysis = options["analysis"] and not increment.rca_required
        adds_red_test = options["red_test"] and not increment.red_test_required
        if adds_analysis or adds_red_test:
            raise Refusal("An increment's stages are chosen when it is created.", remedy="name a new file with --file.")
        if increment.phase in OVER:
            return ""
        page.increment = _staffed(call, replace(increment, yolo=increment.yolo or options["yolo"]), options)
    latest = page.body[page.body.rfind("\n## ") :]
    return f"{_opening(blackboard.checkouts, page.increment, blackboard.path)}\n{entries.for_terminal(latest)}"


def _staffed(call: Call, increment: Increment, options: dict[str, Any]) -> Increment:
    """The increment with its settings and a CLI for each agent, once those are known to be installed."""
    config = configured(increment.config, options)
    increment = replace(increment, config=config)
    doer = options["doer"] or increment.agent(DOER).cli or config.default_doer_cli or config.default_cli
    clis = {DOER: doer or catalog.first_installed()}
    reviewers = _reviewer_names(increment, at_least=max(1, len(options["reviewer"])))
    given = dict(zip(reviewers, options["reviewer"], strict=False))
    for name in reviewers:
        clis[name] = given.get(name) or increment.agent(name).cli or config.default_reviewer_cli or clis[DOER]
    for name, chosen in clis.items():
        cli = catalog.with_absolute_path(chosen, call.cwd)
        catalog.installed(cli)
        if name != DOER:
            increment = moves.join(increment, name)
        increment = moves.with_agent(increment, name, cli=cli)
    if options["model"]:
        return _with_model(increment, options)
    return increment


def _reviewer_names(increment: Increment, *, at_least: int) -> list[str]:
    names = list(increment.required_reviewers)
    number = 1
    while len(names) < at_least:
        if f"reviewer-{number}" not in names:
            names.append(f"reviewer-{number}")
        number += 1
    return names


def _with_model(increment: Increment, options: dict[str, Any]) -> Increment:
    """Reviewers get it only if all are on the doer's CLI, since another would not know the name."""
    one_cli = len({agent.cli for agent in increment.agents.values() if agent.cli}) == 1
    assigned = setting_options.given(options)
    roles = [role for role in (_ROLES if one_cli else [DOER]) if f"roles.{role}.model" not in assigned]
    return replace(increment, config=settings.with_model(increment.config, options["model"], roles))


def _opening(checkouts: CheckoutManager, increment: Increment, path: Path) -> str:
    from liza.cli import start_summary

    config = increment.config
    rows = [
        ("Goal", one_line(increment.goal)),
        ("Record", str(path.relative_to(checkouts.repo.root) if path.is_relative_to(checkouts.repo.root) else path)),
        ("Base", f"{increment.base_sha:.8}, {increment.base_branch or 'your HEAD'}"),
        ("Lands on", increment.topic_branch),
        ("Stages", ", ".join(stage.name for stage in increment.stages)),
        ("Gates", "delegated (yolo); your branch is not moved" if increment.yolo else "yours"),
        *start_summary.command_rows(checkouts, config, increment.base_sha),
        *(
            ("CLI", start_summary.billing(config, agent.cli, name, entries.IN_A_RUN))
            for name, agent in increment.agents.items()
            if agent.cli
        ),
        ("Sandbox", sandbox.status(config)),
    ]
    if config.max_cost_usd:
        rows.append(("Caps", f"{config.max_cost_usd:,} dollars for this run"))
        clis = {agent.cli for agent in increment.agents.values() if agent.cli}
        uncounted = sorted(cli for cli in clis if not catalog.provider(cli).reports_cost)
        rows += [("Warning", f"the cap may not count {cli}, which is not known to report prices") for cli in uncounted]
    return formats.table([], rows) + "\n"


def _drive(call: Call, pair_run: "PairRun", *, approved: bool) -> Reply:
    from liza.pairing.headless import Halted

    try:
        _pass_first_gate(pair_run.blackboard, approved=approved)
        _work_until_stopped(call, pair_run)
    except Halted as halt:
        return _closing_reply(call, pair_run, halt)
    except (KeyboardInterrupt, click.Abort):
        resume = guidance.Guide(pair_run.blackboard, pair_run.show_news(), call.cwd).command("run --file")
        return Reply({"outcome": "interrupted"}, f"\nInterrupted; the work is kept.\n  next: {resume}", INTERRUPTED)
    return _closing_reply(call, pair_run, None)


def _pass_first_gate(blackboard: Blackboard, *, approved: bool) -> None:
    from liza.pairing import headless

    increment = worktree.refresh(blackboard).increment
    waits_for_human = guidance.question(increment) or increment.phase is Phase.BLOCKED
    if increment.phase is Phase.DRAFT:
        headless.require_working_base(blackboard, increment)
        if waits_for_human:  # Starting the run was the yes.
            landing.approve(blackboard)
    elif approved and waits_for_human:
        _pass_gate(blackboard, increment)


def _work_until_stopped(call: Call, pair_run: "PairRun") -> None:
    from liza.pairing import headless
    from liza.supervisor.runner import run_loop

    while True:
        increment = pair_run.show_news()
        if increment.phase in OVER:
            return
        if headless.agents_to_move(increment):
            run_loop(pair_run.work())
        elif increment.yolo and increment.phase in LANDING:
            landing.finish(pair_run.blackboard, DOER)
        elif not (call.interactive and _ask(pair_run.blackboard, increment)):
            return


def _closing_reply(call: Call, pair_run: "PairRun", halt: Refusal | None) -> Reply:
    increment = pair_run.show_news()
    guide = guidance.Guide(pair_run.blackboard, increment, call.cwd)
    result = guide.result(HUMAN)
    text = guide.text(HUMAN)
    if halt:
        step = guidance.Step(HUMAN, f"{halt.message}\nFirst {halt.remedy}.", guide.command("run --file"))
        result["next"] = step
        text = f"{step.instruction}\n  next: {step.command}"
    if pair_run.turns:
        text = f"{_spent(pair_run)}.\n{text}"
    code = {Phase.CLEANED_UP: 0, Phase.STOPPED: 1}.get(increment.phase, NEEDS_HUMAN)
    return Reply(result, text, code)


def _spent(pair_run: "PairRun") -> str:
    parts = [plural(pair_run.turns, "turn")]
    if pair_run.usage.tokens:
        parts.append(f"{pair_run.usage.tokens:,} tokens")
    if pair_run.usage.cost_usd:
        parts.append(f"${pair_run.usage.cost_usd:.2f} reported")
    return ", ".join(parts)


def _pass_gate(blackboard: Blackboard, increment: Increment, text: str = "") -> None:
    after = landing.approve(blackboard, text, seen=increment)
    if increment.phase is after.phase is Phase.COMMITTED:  # The branch could not be moved; the command is printed.
        landing.clean_up(blackboard)


def _ask(blackboard: Blackboard, increment: Increment) -> bool:
    """Put the present gate to the human. Returns whether to go on."""
    if increment.phase in TERMINAL:
        answer = _typed("Your answer (or nothing, to decide later)")
        if answer:
            _pass_gate(blackboard, increment, answer)
        return bool(answer)
    asked = guidance.question(increment)
    if asked is None:
        return False
    moves_users_branch = increment.phase is Phase.COMMITTED
    if click.confirm(asked, default=not moves_users_branch):
        _pass_gate(blackboard, increment)
        return True
    if moves_users_branch and click.confirm("Keep the branch and remove the worktree?", default=True):
        landing.finish(blackboard, HUMAN)
        return True
    if increment.phase is Phase.MERGED:
        return False
    change = _typed("What should change (or nothing, to decide later)")
    if change:
        rounds.judge(blackboard, HUMAN, "CHANGES_REQUESTED", Verdict(False, change))
    return bool(change)


def _typed(prompt: str) -> str:
    return str(click.prompt(prompt, default="", show_default=False)).strip()
