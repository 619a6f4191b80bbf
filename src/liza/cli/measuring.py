"""What `liza eval` and `liza calibrate` have in common."""

from typing import Any

import click

from liza.cli import setting_options
from liza.git.repo import Repo
from liza.operations.goal import settings_files
from liza.util.text import printable


def say(line: str) -> None:
    """Progress goes to standard error, so that standard output holds only the scores."""
    click.echo(printable(line), err=True)


def settings_at_head(repo: Repo, options: dict[str, Any]) -> settings_files.Resolved:
    return settings_files.resolve(repo, repo.head(), setting_options.given_with_test_cmd(options))
