"""The variables that a turn or a check sees."""

import os
import re
from collections.abc import Collection, Mapping

from liza import client
from liza.git import command

_NOT_INHERITED = re.compile(r"(LIZA_.*|TEMPORAL_.*|CLAUDECODE|CLAUDE_CODE_ENTRYPOINT|OLDPWD|SSH_AUTH_SOCK)$")


def inherited(denied: Collection[str]) -> dict[str, str]:
    env = command.environment()
    kept = {key: value for key, value in env.items() if not _NOT_INHERITED.match(key) and key not in denied}
    # With no socket behind it, `liza` refuses: a project's tests must not act as the human.
    return kept | {client.VARIABLE: os.devnull}


def in_sandbox(env: Mapping[str, str]) -> dict[str, str]:
    """For a setup or a check. The sandbox keeps `liza` from the project, so tests may use it on their own ones."""
    return {key: value for key, value in env.items() if key != client.VARIABLE}
