"""Giving a command the servers that the project's tests need."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from liza.model.config import Service

_RUNNER = str(Path(__file__).with_name("service_runner.py"))
# A turn's command is the coding CLI. These would tell it where to send the person's key, or what code to load.
_STEERS_A_CLI = (
    "(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|QWEN|DASHSCOPE|OPENCODE|OPENROUTER|MISTRAL|VIBE|KIMI|COPILOT|PI)_.*",
    "(CURSOR|DEVIN|AZURE_OPENAI|LIZA)_.*",
    "GOOGLE_(API|GEMINI|GENAI|VERTEX)_.*|AWS_.*BEDROCK.*|GH_HOST",
    "(HTTPS?|ALL|NO)_PROXY",
    "SSL_CERT_(FILE|DIR)|.*_CA_BUNDLE|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED",
    "(NODE|BUN)_OPTIONS|NODE_PATH|PYTHON(PATH|HOME)|(LD|DYLD)_.*",
    "PATH|HOME|XDG_.*|SHELL|BASH_ENV",
)


def around(argv: Sequence[str], services: Mapping[str, Service], folder: Path, *, in_turn: bool) -> Sequence[str]:
    """The command, with the services started before it and ended after it. They keep their files in `folder`.

    It is one command, so that the services share its sandbox, and its loopback where that is private.
    """
    described = {name: msgspec.structs.asdict(service) for name, service in services.items()}
    variables = [name for service in services.values() for name in service.env]
    request = {
        "services": described,
        "folder": str(folder),
        "required": not in_turn,  # A turn goes on without a service that fails, since its agent may repair it.
        "withheld": list(filter(steers_a_cli, variables)) if in_turn else [],
    }
    return [sys.executable, "-IS", _RUNNER, msgspec.json.encode(request).decode(), *argv]


def steers_a_cli(variable: str) -> bool:
    return any(re.fullmatch(pattern, variable, re.IGNORECASE) for pattern in _STEERS_A_CLI)
