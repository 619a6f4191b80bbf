import shlex
import sys
import tempfile
from pathlib import Path

import click

from liza import assets
from liza.agents.providers import catalog
from liza.cli import progress, running, start_summary
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.config import Config
from liza.operations.goal import goals
from liza.util.refusal import Refusal

_GOAL = "Build a to-do list for the terminal"
_SPEC = "specs/vision.md"
_SCRIPTED = (
    "The agents in this demo are SCRIPTED: they play back prepared work, and no model is called.\n"
    "The board, git, the tests and the gates are real. For real agents: liza demo --cli claude\n"
)


@verb("demo", Section.RUN)
@click.argument("folder", type=Path, required=False, metavar="[DIR]")
@click.option("--cli", metavar="NAME", help="Have real agents build it, on your own login.  [default: scripted agents]")
def command(call: Call, folder: Path | None, cli: str | None) -> Reply:
    """Take a small example through all four phases, in a new folder."""
    git.require_git()
    agents = catalog.with_absolute_path(
        cli or f"exec:{shlex.join([sys.executable, '-IS', str(assets.path('demo', 'agent.py'))])}", call.cwd
    )
    catalog.installed(agents)
    repo = _new_project(call.cwd / folder if folder else Path(tempfile.mkdtemp(prefix="liza-demo-")))
    config = Config(default_cli=agents, auto_resume=True)
    proposal = goals.propose(
        repo, _GOAL, spec=repo.root / _SPEC, entry_point="general-objective", pipeline=None, config=config
    )
    workspace = call.workspace = goals.begin(repo, proposal)
    start = start_summary.describe(
        workspace.checkouts, proposal.goal, workspace.pipeline, config, f"a new project in {repo.root}"
    )
    print(*([] if cli else [_SCRIPTED]), f"{start}\n", sep="\n", file=progress.stream_for(call.json), flush=True)
    ran = running.until_done(call, workspace)
    result = {"folder": str(repo.root), "scripted": not cli, "run": ran.result}
    enter = f"cd {shlex.quote(str(repo.root))}"
    if ran.code:
        return Reply(result, f"{ran.text}\nFirst: {enter}", ran.code)
    repo.git("merge", "--quiet", "--ff-only", config.integration_branch)  # This checkout is ours, not the user's.
    builders = "Agents" if cli else "Scripted agents"
    text = f"{ran.text}\n\n{builders} built it, and it is checked out. Try it:\n  {enter}\n"
    return Reply(result, f'{text}  python3 todo.py add "Try Liza" && python3 todo.py list\n  liza get requirements')


def _new_project(folder: Path) -> Repo:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not an empty folder.", remedy="name a new one, or none for a temporary one.")
    (folder / _SPEC).parent.mkdir(parents=True)
    (folder / _SPEC).write_bytes(assets.path("demo", "spec.md").read_bytes())
    (folder / ".gitignore").write_text("__pycache__/\ntodo.json\n")
    repo = Repo(folder.resolve())
    repo.git("init", "--quiet", "--initial-branch=main")
    repo.git("add", "--all")
    repo.move_branch("main", repo.commit(repo.git("write-tree"), [], "Add the spec\n"), old=None)
    return repo
