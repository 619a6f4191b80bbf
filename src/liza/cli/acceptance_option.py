"""`--acceptance DIR`: the owner's hidden tests."""

from pathlib import Path

import click

from liza.git.repo import Repo
from liza.util.refusal import Refusal


def _absolute(context: click.Context, parameter: click.Parameter, folder: Path | None) -> str | None:
    if folder is None:
        return None
    from liza.gates import acceptance  # It loads the test runners.

    located = (context.obj.cwd / folder.expanduser()).resolve()
    hidden = acceptance.files_in(located)
    _require_not_committed(Repo(context.obj.root), located, list(hidden))
    return str(located)


def _require_not_committed(repo: Repo, folder: Path, names: list[str]) -> None:
    if repo.root.is_relative_to(folder):
        raise Refusal(f"{folder} holds the project itself.", remedy="give --acceptance a folder with only the tests.")
    if not folder.is_relative_to(repo.root):
        return
    tracked = repo.files("HEAD")
    paths = ((folder / name).relative_to(repo.root).as_posix() for name in names)
    committed = next((path for path in paths if path in tracked), None)
    if committed:
        raise Refusal(
            f"{committed} is committed, so every agent can read it.",
            remedy="keep hidden tests in a folder outside the repository.",
        )


declare = click.option(
    "--acceptance",
    type=click.Path(path_type=Path),
    callback=_absolute,
    metavar="DIR",
    help="Tests that no agent sees, which the finished work must pass.",
)
