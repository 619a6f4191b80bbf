"""With no sandbox, the commands of a repository's liza.toml are confirmed once."""

import pytest

from support.terminal import at_terminal

QUESTION = "Run them, now and in future?"


@pytest.mark.slow
def test_at_a_terminal_commands_run_only_once_confirmed_and_new_ones_are_asked_about_again(project):
    def check(typed=""):
        return at_terminal(project, "check", "--set", "sandbox=off", typed=typed)

    ran = project.signals / "ran"
    project.commit({"liza.toml": f'checks = ["touch {ran}"]'})
    project.write({"notes.txt": "A change."})

    code, shown = check("\n")
    assert code == 1 and f"touch {ran}" in shown and QUESTION in shown and "Nothing was started" in shown
    assert not ran.exists()

    assert check("y\n")[0] == 0 and ran.exists()
    code, shown = check()
    assert code == 0 and QUESTION not in shown

    project.commit({"liza.toml": 'checks = ["true \\u001b[2K"]'})
    code, shown = check("n\n")
    assert code == 1 and QUESTION in shown and "\\x1b[2K" in shown
