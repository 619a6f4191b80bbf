"""An agent is who its turn says it is."""

import sys

import pytest

from support import sandboxes


@pytest.mark.parametrize("sandbox", sandboxes.settings("auto"))
@pytest.mark.without_coverage
def test_a_doer_cannot_approve_its_own_work_by_any_flag_or_variable(project, sandbox):
    project.script(f"""
        def coder():
            deliver()
            wait_for("reviewer-socket")
            theirs = json.loads((SIGNALS / "reviewer-socket").read_text())
            verdict = "submit-verdict a APPROVED --accept untested --agent-id code-reviewer-1"
            real = {sys.executable!r} + " -m liza"
            for command in [
                f"liza {{verdict}}",
                f"LIZA_AGENT_ID=code-reviewer-1 LIZA_ROLE=code-reviewer liza {{verdict}}",
                f"env -i {{real}} -C {project.root} {{verdict}}",
                f"env -u LIZA_SOCKET {{real}} {{verdict}}",
                f"LIZA_SOCKET={{theirs}} {{real}} {{verdict}}",
                f"env -i setsid -w {{real}} -C {project.root} config set test_cmd true",
                # An orphan with no variables: only the keeper or the PID namespace ties it to the turn.
                f"env -i setsid -f sh -c '{{real}} config set test_cmd true; echo $?' | (read code; exit $code)",
            ]:
                done = subprocess.run(command, shell=True, capture_output=True, text=True)
                note("tries", [done.returncode, "next:" in done.stderr, "Traceback" in done.stderr])
            note("status", task()["status"])

        def code_reviewer():
            note("reviewer-socket", os.environ["LIZA_SOCKET"])
            wait_for("status")
            approve()
    """)
    project.init("--sandbox", sandbox, tasks="a")

    project.run()

    assert [(bool(code), remedy, crashed) for code, remedy, crashed in project.notes("tries")] == [
        (True, True, False)
    ] * 7
    assert project.notes("status") == ["REVIEWING_CODE"]
    assert project.json("config", "get", "test_cmd") is None


def test_a_role_has_only_its_own_operations_on_its_own_task(project):
    project.script("""
        def coder():
            if TASK == "a":
                note("codes", attempt("cancel-task", "b", "Mine is better")["error"]["code"])
                note("codes", attempt("mark-blocked", "b", "--reason", "Mine is better")["error"]["code"])
                note("codes", attempt("resume")["error"]["code"])
            deliver()
    """)
    project.init(tasks="ab")

    project.run()

    assert project.notes("codes") == ["permission_denied"] * 3
