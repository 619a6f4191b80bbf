"""What a turn's process is given, and what it cannot do to its supervisor."""

import os
import pty
import subprocess

import psutil
import pytest

from support import sandboxes
from support.board import turns_of
from support.project import LIZA, wait_until
from support.streams import streaming


def first_turn(project, cli, *options, **settings):
    project.cli = cli
    project.init("--entry-point", "task", *options, max_turns=1, **settings)
    project.run(code=3)
    return turns_of(project)[0].result


@pytest.mark.slow
def test_a_result_is_kept_though_the_process_sleeps_on(project):
    result = first_turn(project, streaming(project, "def coder(): report(); wait_for('never')"))

    assert (result.outcome, result.usage.tokens) == ("finished", 110)


@pytest.mark.slow
def test_silence_times_out_with_its_tokens_counted_and_retries_are_not_progress(project):
    script = """
        def coder():
            for block in range(2):
                emit(type="assistant", message={"id": "one", "content": [], "usage": {"input_tokens": 70}})
            while True:
                emit(type="system", subtype="api_retry", error="server_error")
                time.sleep(0.1)
    """
    result = first_turn(project, streaming(project, script), agent_progress_timeout=3)

    assert (result.outcome, result.usage.tokens) == ("timed-out", 70)
    assert "agent_progress_timeout" in result.detail


@pytest.mark.slow
def test_a_turn_that_talks_for_ever_times_out(project):
    cli = project.script("while True: print('working', flush=True); time.sleep(0.05)")

    assert first_turn(project, cli, **{"roles.coder.timeout": 1}).detail == "the turn ran for more than 1s"


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", sandboxes.settings("auto"))
def test_a_child_that_holds_the_output_open_does_not_hold_the_turn(project, sandbox):
    cli = streaming(project, "subprocess.Popen(['sleep', '1000'], start_new_session=True)")

    assert first_turn(project, cli, sandbox=sandbox).outcome == "finished"


def test_a_huge_spec_goes_by_reference_and_standard_input_is_closed(project):
    project.commit({"specs/vision.md": "A requirement.\n" * 70_000})
    project.script("note('read', [len(Path('specs/vision.md').read_text()), sys.stdin.read()])")

    assert first_turn(project, project.cli, "--spec", "specs/vision.md").outcome == "finished"

    prompt = project.turns()[0]["prompt"]
    assert "specs/vision.md" in prompt and len(prompt) < 100_000
    assert project.notes("read") == [[1_050_000, ""]]


@pytest.mark.slow
def test_the_result_is_read_after_a_flood_in_bounded_memory(project):
    script = """
        for piece in range(300):
            sys.stdout.buffer.write(b"x" * 2**20 if piece != 20 else b"\\n\\xff\\xfe{\\n")
        for piece in range(100):
            sys.stderr.write(("e" * 1023 + "\\n") * 1024)
        print(flush=True)
        note("flooded")
        wait_for("measured")
    """
    project.cli = streaming(project, script)
    project.init("--entry-point", "task", max_turns=1)

    run, sizes = project.spawn("run"), []
    wait_until(lambda: sizes.append(psutil.Process(run.pid).memory_info().rss) or project.notes("flooded"))
    project.signal("measured")

    assert run.wait(60) == 3
    result = turns_of(project)[0].result
    assert (result.outcome, result.usage.tokens) == ("finished", 110)
    assert max(sizes) < 150 << 20
    assert sum(log.stat().st_size for log in project.root.glob(".liza/agent-outputs/*")) < 80 << 20


def test_variables_of_an_outer_agent_or_git_hook_do_not_reach_a_turn(project):
    leaks = {"CLAUDECODE": "1", "GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index"}
    project.env |= leaks | {"PWD": str(project.root)}

    first_turn(project, project.script("note('seen', [dict(os.environ), os.getcwd()])"))

    [(seen, folder)] = project.notes("seen")
    assert not leaks.keys() & seen.keys()
    assert seen["PWD"] == folder != str(project.root)


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", sandboxes.settings("auto"))
def test_an_interactive_seat_hands_the_terminal_to_the_cli(project, sandbox):
    screen = (
        'grep -q "You are the Coder" "$0" && echo "Your word?" && read word && liza mark-blocked a --reason "$word"'
    )
    cli = streaming(project, interactive=["sh", "-c", screen, "{prompt_file}"])
    project.init(tasks=["a"], sandbox=sandbox)
    command = ["agent", "coder", "--cli", cli, "-i"]
    assert "terminal" in project.refused(*command)["message"]
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    project.processes.append(seat := subprocess.Popen([LIZA, *command], cwd=project.root, env=project.env, **streams))

    shown = b""
    while b"Your word?" not in shown:
        shown += os.read(keyboard, 1000)
    os.write(keyboard, b"heliotrope\n")

    assert wait_until(lambda: turns_of(project, "coder")[0].result).outcome == "finished"
    assert project.task("a")["blocked_reason"] == "heliotrope"
    seat.terminate()
    assert seat.wait(20) == 0
