from pathlib import Path

import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.reports.usage import GoalRecords
from liza.util import files
from liza.util.refusal import Refusal


@verb("report", Section.WATCH)
@click.option("--output", "-o", type=Path, metavar="FILE.html", help="Where to write it.  [default: .liza/report.html]")
def command(call: Call, output: Path | None) -> Reply:
    """Write the goal's tasks, turns, cost and evidence as one HTML page."""
    from liza.reports.html import page

    workspace = call.workspace
    path = (call.cwd / output if output else workspace.state / "report.html").resolve()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise Refusal(f"{path} cannot take the report.", remedy="give --output a file name that ends in .html.")
    files.replace(path, page.render(GoalRecords(workspace)))
    return Reply({"path": str(path)}, f"The report is at {path.as_uri()}")
