"""The real provider CLIs from the project's own pinned install, pointed at the scripted endpoint."""

import json
import shutil
import socket
from pathlib import Path

from support.project import LIZA

MODULES = Path(__file__).parents[1] / "vendor" / "node_modules"
RUNTIMES = Path(__file__).parents[2] / ".tools/runtimes/bin"  # Node, and the Python that has Vibe.
PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex-linux-*/vendor/*/*/codex",
    "opencode": "opencode-linux-*/bin/opencode",
    "gemini": ".bin/gemini",
    "qwen": ".bin/qwen",
    "copilot": "@github/copilot-linux-*/copilot",
    "pi": ".bin/pi",
    "kimi": ".bin/kimi",
}
_PI_SETTINGS = {"defaultProvider": "scripted", "defaultModel": "model", "retry": {"maxRetries": 1, "baseDelayMs": 1}}


def require_isolation():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "provider CLIs run only without a network: use `make test-vendor`, or tests/vendor/isolated pytest ..."
    )


def install(project, endpoint):
    """Replace the project's environment with one that has only these CLIs and a made-up key."""
    require_isolation()
    programs = project.folder / "bin"
    programs.mkdir()
    for name, pattern in PROGRAMS.items():
        (programs / name).symlink_to(min(MODULES.glob(pattern), key=lambda path: len(str(path))).resolve())
    (programs / "liza").symlink_to(LIZA)
    (programs / "node").symlink_to(RUNTIMES.resolve() / "node")
    for name in ("vibe", "vibe-app-server"):
        _copy_python_script(name, programs)
    for name in ("git", "bwrap"):
        (programs / name).symlink_to(shutil.which(name))
    project.env = {
        "HOME": str(project.home),
        "PATH": f"{programs}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "ANTHROPIC_BASE_URL": endpoint.url,
        "ANTHROPIC_API_KEY": "made-up-anthropic-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "1",
        "SCRIPTED_API_KEY": "made-up-openai-key",
        **{
            f"OPENCODE_DISABLE_{part}": "1"
            for part in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        },
        "npm_config_offline": "true",
        "GOOGLE_GEMINI_BASE_URL": endpoint.url,
        "GEMINI_API_KEY": "made-up-gemini-key",
        "OPENAI_BASE_URL": f"{endpoint.url}/v1",
        "OPENAI_API_KEY": "made-up-qwen-key",
        "COPILOT_PROVIDER_BASE_URL": f"{endpoint.url}/v1",
        "COPILOT_MODEL": "scripted",
        "COPILOT_OFFLINE": "true",
        "PI_OFFLINE": "1",
        "KIMI_MODEL_NAME": "scripted",
        "KIMI_MODEL_BASE_URL": f"{endpoint.url}/v1",
        "KIMI_MODEL_API_KEY": "made-up-kimi-key",
        "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP": "1",
        "KIMI_DISABLE_TELEMETRY": "1",
        "KIMI_CODE_NO_AUTO_UPDATE": "1",
    }
    codex = f"""
        model = "gpt-5.5"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.plugins = false

        [model_providers.scripted]
        name = "scripted"
        base_url = "{endpoint.url}/v1"
        env_key = "SCRIPTED_API_KEY"
        wire_api = "responses"
        request_max_retries = 0
        stream_max_retries = 0
    """
    scripted = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{endpoint.url}/v1", "apiKey": "made-up"}}
    opencode = {"model": "scripted/model", "provider": {"scripted": scripted | {"models": {"model": {}}}}}
    pi = {
        "baseUrl": f"{endpoint.url}/v1",
        "api": "openai-completions",
        "apiKey": "made-up",
        "models": [{"id": "model"}],
    }
    vibe = f"""
        active_model = "scripted"
        enable_telemetry = false
        enable_update_checks = false
        api_retry_max_elapsed_time = 0
        providers = [{{name = "scripted", api_base = "{endpoint.url}/v1", api_key_env_var = "SCRIPTED_API_KEY"}}]
        models = [{{name = "scripted", alias = "scripted", provider = "scripted"}}]
    """
    settings = {
        ".codex/config.toml": codex,
        ".config/opencode/opencode.json": json.dumps(opencode),
        ".gemini/settings.json": _gemini_settings("gemini-api-key", "gemini-2.5-pro"),
        ".qwen/settings.json": _gemini_settings("openai", "scripted-model"),
        ".pi/agent/models.json": json.dumps({"providers": {"scripted": pi}}),
        ".pi/agent/settings.json": json.dumps(_PI_SETTINGS),
        ".vibe/config.toml": vibe,
    }
    project.write(settings, project.home)


def _copy_python_script(name, programs):
    """Its first line names the place where it was installed, and `tests/unprivileged` runs it from another."""
    body = (RUNTIMES / name).read_text().partition("\n")[2]
    (programs / name).write_text(f"#!{RUNTIMES.resolve() / 'python'}\n{body}")
    (programs / name).chmod(0o755)


def _gemini_settings(login, model):
    """Qwen Code reads the same keys."""
    quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    return json.dumps(quiet | {"security": {"auth": {"selectedType": login}}, "model": {"name": model}})


def acts_as_scripted_agents(project, endpoint, source=""):
    """The model has its CLI's shell tool run the scripted agent, so that everything but the judgment is real."""
    endpoint.runs(f"{project.script(source).removeprefix('exec:')} </dev/null")
