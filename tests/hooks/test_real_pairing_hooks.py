"""The optional hooks and the guard's question, in the real CLIs. Only the model is scripted."""

import json
import subprocess

import pytest

from liza.hooks import stop_check
from support.calculator import with_tests
from support.endpoint import Say, Shell
from support.project import wait_until

pytestmark = pytest.mark.vendor

CLAUDE = ["claude", "-p", "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"]
HEADLESS = {"claude": CLAUDE, "codex": ["codex", "exec", "--sandbox", "danger-full-access", "-"]}


def session(project, endpoint, argv, prompt, *steps):
    """What the model was last shown, and what the CLI printed. After its steps, the model says that it is done."""
    remaining = list(steps)
    endpoint.asked.clear()
    endpoint.model = lambda asked: remaining.pop(0) if remaining else Say("Done.")
    done = subprocess.run(
        argv, cwd=project.root, env=project.env, input=prompt, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return endpoint.asked[-1].text, done.stdout + done.stderr


@pytest.mark.parametrize("cli", HEADLESS)
def test_edits_wait_for_approval_and_done_waits_for_the_check(project, endpoint, cli):
    def converse(prompt, *steps):
        return session(project, endpoint, HEADLESS[cli], prompt, *steps)

    with_tests(project)
    project.liza("init", f"--{cli}", "--yes", "--stop-check", "--approval-gate")
    breaks = Shell("sed -i s/+/-/ calc.py")

    shown, _ = converse("Change it", breaks)
    assert "has not approved" in shown and project.git("diff") == ""
    assert len(endpoint.asked) == 2

    shown, printed = converse("P", breaks)
    assert "(notice 3 of 3)" in shown and "test_add" in shown
    assert len(endpoint.asked) == 2 + stop_check.MAX_TIMES_SENT_BACK
    assert "Liza gave up" in printed or cli == "codex"  # Only its terminal shows a hook's message.

    project.git("restore", "calc.py")
    explains = Say("Liza-Explain: tests-removed=it tested nothing")
    shown, printed = converse("P", Shell("rm tests/test_old.py"), Say("Done."), explains)
    assert "tests-removed" in shown and len(endpoint.asked) == 3
    assert "explained: it tested nothing" in printed or cli == "codex"


def test_codexs_terminal_tells_the_human_when_the_hook_gives_up(project, endpoint):
    def tmux(*args):
        command = ["tmux", "-S", str(project.folder / "tmux"), *args]
        return subprocess.run(command, env=project.env, capture_output=True, text=True, check=True).stdout

    def screen():
        return tmux("capture-pane", "-p", "-J")

    def has_moved_to_existing_model():
        """Codex may drop a key that comes just as its question appears."""
        tmux("send-keys", "Down")
        return "\u203a 2. Use existing model" in screen()

    with_tests(project)
    project.liza("init", "--codex", "--yes", "--stop-check")
    steps = [Shell("sed -i s/+/-/ calc.py")]
    endpoint.model = lambda asked: steps.pop() if steps else Say("Done.")

    codex = f"{project.folder}/bin/codex --no-daemon --sandbox danger-full-access 'Change it'"
    tmux("new-session", "-d", "-x", "160", "-y", "200", "-c", str(project.root), codex)
    try:
        wait_until(lambda: "Use existing model" in screen())
        wait_until(has_moved_to_existing_model)
        tmux("send-keys", "Enter")
        wait_until(lambda: "Liza gave up" in screen())
    finally:
        print(screen())  # Shown if the test fails.
        tmux("kill-server")


@pytest.mark.parametrize("behavior", ["allow", "deny"])
def test_claude_puts_a_harmful_command_to_the_human_though_all_of_bash_is_allowed(project, endpoint, behavior):
    project.liza("init", "--claude")
    project.write({"specs/vision.md": "Uncommitted."})
    steps = [Shell("git restore specs/")]
    endpoint.model = lambda asked: steps.pop() if steps else Say("Done.")
    argv = [*CLAUDE, "--input-format", "stream-json", "--permission-prompt-tool", "stdio"]
    questions = []

    pipe = subprocess.PIPE
    with subprocess.Popen(argv, cwd=project.root, env=project.env, stdin=pipe, stdout=pipe, text=True) as claude:

        def send(**message):
            print(json.dumps(message), file=claude.stdin, flush=True)

        send(type="user", message={"role": "user", "content": "Tidy up"})
        for message in map(json.loads, claude.stdout):
            if message["type"] == "control_request":
                questions.append(message["request"])
                answer = {"behavior": behavior, "message": "No.", "updatedInput": message["request"]["input"]}
                response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
                send(type="control_response", response=response)
            elif message["type"] == "result":
                break

    assert len(questions) == 1 and "discards uncommitted work" in str(questions)
    assert ((project.root / "specs/vision.md").read_text() == "Uncommitted.") == (behavior == "deny")
