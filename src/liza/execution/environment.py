"""The variables that a turn or a check sees."""

import os
import re

from liza import client
from liza.git import command
from liza.model.config import Config

_NOT_INHERITED = re.compile(r"(LIZA_.*|TEMPORAL_.*|CLAUDECODE|CLAUDE_CODE_ENTRYPOINT|OLDPWD|SSH_AUTH_SOCK)$")
# If Liza itself was started from a test, a check must not take itself for part of that test.
_OF_A_TEST_RUN = ("PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST")


def inherited(config: Config) -> dict[str, str]:
    env, denied = command.environment(), {*_OF_A_TEST_RUN, *config.agent_env_deny}
    kept = {key: value for key, value in env.items() if not _NOT_INHERITED.match(key) and key not in denied}
    # With no socket behind it, `liza` refuses: a project's tests must not act as the human.
    return kept | {client.VARIABLE: os.devnull}
