"""The trial of the real CLIs, on machines and with logins where turns would fail."""

import subprocess
from pathlib import Path

import pytest

from liza.execution.sandboxes import policy
from support import ROOT
from support.board import turns_of
from support.project import LIZA, wait_until

pytestmark = pytest.mark.vendor
# Not as root, who needs none.
WITHOUT_USER_NAMESPACES = ["bwrap", "--unshare-user", "--uid", "1000", "--disable-userns", "--dev-bind", "/", "/"]


def only(project, *names):
    """Doctor tries every CLI that is installed, and some are slow to start."""
    for program in (project.folder / "bin").iterdir():
        if program.name not in (*names, "liza", "node", "git", "bwrap"):
            program.unlink()


def test_codex_where_user_namespaces_are_denied_costs_no_turn(project, endpoint):
    project.cli = "codex"
    project.init(tasks=["a"], sandbox="off", max_turns=1)
    endpoint.runs("liza mark-blocked a --reason heliotrope")

    # Codex keeps a folder in /tmp for each user id, and refuses one that another user has made under the same id.
    own_tmp = ["--tmpfs", "/tmp"]
    for folder in policy.needed_in_tmp([project.folder, ROOT, Path(LIZA)]):
        own_tmp += ["--bind", folder, folder]

    def run():
        command = [*WITHOUT_USER_NAMESPACES, *own_tmp, LIZA, "run"]
        return subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True, timeout=120)

    stopped = run()

    assert stopped.returncode == 3 and (turns_of(project), endpoint.asked) == ([], [])
    for words in ("bwrap: ", "set sandbox to auto", "apparmor_parser"):
        assert words in stopped.stdout

    project.configure(sandbox="auto")
    assert "on (Landlock)" in run().stdout
    assert project.task("a")["blocked_reason"] == "heliotrope"


def test_a_missing_login_and_broken_settings_are_found_without_a_model(project, endpoint):
    only(project, "claude", "codex")
    project.cli = "claude"
    project.init(tasks=["a"], use_api_keys=False)  # Outside a turn, its key would pass for a login.
    project.write({".codex/config.toml": "model = 5\n"}, project.home)

    checks = {check["subject"]: check for check in project.json("doctor")["checks"]}

    assert "not logged in" in checks["claude"]["detail"]
    assert "does not start" in checks["codex"]["detail"] and "expected a string" in checks["codex"]["detail"]
    assert "claude auth login" in project.run(code=3).stdout.splitlines()[-1]
    assert (turns_of(project), endpoint.asked) == ([], [])


@pytest.fixture
def session_bus(project, endpoint):
    """A real keyring of the test's own, unlocked, on a bus in its runtime folder."""
    runtime = project.folder / "runtime"
    runtime.mkdir(mode=0o700)
    project.env |= {"XDG_RUNTIME_DIR": str(runtime), "DBUS_SESSION_BUS_ADDRESS": f"unix:path={runtime}/bus"}

    def start(*command, stdin=b""):
        process = subprocess.Popen(command, env=project.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        project.processes.append(process)
        process.stdin.write(stdin)
        process.stdin.close()

    def has_keyring():
        ask = "dbus-send --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames"
        return b"org.freedesktop.secrets" in subprocess.run(ask.split(), env=project.env, capture_output=True).stdout

    start("dbus-daemon", "--session", "--nofork", f"--address=unix:path={runtime}/bus")
    wait_until((runtime / "bus").exists)
    start("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets", stdin=b"made-up")
    wait_until(has_keyring)
    return runtime / "bus"


@pytest.mark.sandboxed
def test_codexs_login_in_the_keyring_stays_hidden_until_the_named_setting_opens_it(project, session_bus):
    only(project, "codex")
    project.write({".codex/config.toml": 'cli_auth_credentials_store = "keyring"\n'}, project.home)
    subprocess.run(["codex", "login", "--with-api-key"], input=b"made-up-key", env=project.env, check=True)

    def codex():
        return next(check for check in project.json("doctor")["checks"] if check["subject"] == "codex")

    hidden = codex()
    project.liza("config", "set", "--global", "sandbox_writable", session_bus)

    assert hidden["state"] == "warn" and "read every secret" in hidden["remedy"]
    assert hidden["remedy"].endswith(f"liza config set sandbox_writable {session_bus}")
    assert codex()["detail"].startswith("installed and logged in")


@pytest.mark.sandboxed
def test_geminis_failed_login_names_the_hidden_keyring(project, session_bus):
    project.cli = "gemini"
    project.init(tasks=["a"])
    del project.env["GEMINI_API_KEY"]

    said = project.run(code=3).stdout

    assert "GEMINI_FORCE_FILE_STORAGE" in said and f",{session_bus}" in said
