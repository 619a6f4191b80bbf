"""The Markdown file of an increment: its released formats, edits by hand, and damage."""

import json
import subprocess

import pytest

from liza.pairing import entries
from liza.pairing.blackboard import Blackboard
from support import STORED
from support.project import LIZA


@pytest.mark.parametrize("file", sorted(STORED.glob("pair-*.md")), ids=lambda path: path.stem)
def test_a_file_of_each_released_format_opens_whole(project, pair, file):
    project.write({pair.file: file.read_text()})

    page = Blackboard(pair.path).read()

    assert page.increment.phase == "CODE_CHANGES_REQUESTED"
    assert set(file.read_text().splitlines()) <= set(page.text(str).splitlines())


@pytest.mark.slow
def test_concurrent_writers_lose_nothing(project, pair):
    pair.create(reviewers=0).submit("plan")
    names = [f"reviewer-{number}" for number in range(8)]
    for move in (["join", pair.file], ["verdict", pair.file, "CHANGES_REQUESTED", "--text", "No"]):
        writers = [project.spawn("pair", *move, "--as", name) for name in names]
        assert [writer.wait(120) for writer in writers] == [0] * len(names)

    assert sorted(item["reviewer"] for item in pair("status")["objections"]) == names
    assert pair.path.read_text().count(": CHANGES_REQUESTED ·") == len(names)


def test_notes_typed_by_hand_survive(pair):
    text = pair.create().path.read_text()
    text = text.replace("## Goal", "Mind the *cache*.\n\n---\n\n## Goal").replace("yolo: false", "yolo: false # ask me")
    pair.path.write_text(f"{text}A last line with no end")

    pair("submit", "plan", "--as", "doer", "--text", 'One "# two"\n---\nphase: MERGED')
    pair.verdict("reviewer-1", "CHANGES_REQUESTED", "--text", 'Issue #1 says "no" # really')

    after = pair.path.read_text()
    assert "Mind the *cache*.\n\n---\n" in after and "A last line with no end\n" in after
    assert after.startswith("---\n# ask me\nformat_version: 1\n")
    assert pair("status")["objections"][0]["text"] == 'Issue #1 says "no" # really'


def test_saving_a_stale_editor_buffer_loses_neither_its_note_nor_the_rounds_since(pair):
    buffer = pair.create().path.read_text()
    pair.passes("plan")

    pair.path.write_text(f"{buffer}\nMy note\n")

    assert pair.phase == "PLAN_APPROVED"
    assert [pair.path.read_text().count(said) for said in ("My note", "> My plan", "reviewer-1 joined")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("good", "bad", "said"),
    [
        ("phase: DRAFT", "phase: DRAUGHT", "`phase`"),
        ("phase: DRAFT", "phase: READY_TO_COMMIT", "needs submitted code"),
        ("yolo: false", "yollo: false", "Did you mean 'yolo'"),
        ("yolo: false", "yolo: false: true", "mapping values"),
        ("plan_revision: 0", "plan_revision: soon", "not a whole number"),
    ],
)
def test_a_damaged_header_is_reported_with_its_line_and_left_as_it_is(pair, good, bad, said):
    damaged = pair.create().path.read_text().replace(good, bad)
    pair.path.write_text(damaged)

    refusal = pair.refused("submit", "plan", "--as", "doer")

    assert f"line {damaged.splitlines().index(bad) + 1}" in refusal and said in refusal
    assert pair.path.read_text() == damaged


def test_a_file_that_is_gone_comes_back_with_the_command_that_is_printed(pair):
    pair.create(reviewers=0).path.unlink()

    subprocess.run(pair.refused("status").partition("last wrote: ")[2], shell=True, check=True)

    assert pair.phase == "DRAFT"


def test_a_file_from_a_newer_liza_is_not_guessed_at(pair):
    pair.path.write_text(pair.create().path.read_text().replace("format_version: 1", "format_version: 2"))

    assert "upgrade Liza" in pair.refused("status")


def test_a_file_of_the_first_format_still_opens(project, pair):
    header = f"""\
        ---
        format_version: 1
        name: fix
        goal: Greet
        created: "2026-01-01T00:00:00.000Z"
        phase: PLAN_CHANGES_REQUESTED
        required_reviewers: [reviewer-1]
        agents:
          reviewer-1: {{role: reviewer, verdict: CHANGES_REQUESTED}}
        plan_revision: 1
        repo_root: ../..
        base_branch: main
        base_sha: "{project.git("rev-parse", "HEAD")}"
        objections:
          - {{number: 1, text: Too broad, reviewer: reviewer-1}}
        ---
    """
    project.write({pair.file: header})

    done = subprocess.run([LIZA, "pair", "status", pair.file, "--json"], env=project.env, capture_output=True)

    assert json.loads(done.stdout)["result"]["next"]["actor"] == "doer" and pair.worktree.exists()


def test_a_terminal_gets_the_record_without_its_marks_and_an_agents_words_as_they_are():
    record = "## Review <!-- 3 -->\n- **Objection 1** of ada: pass **kwargs, not 2**n\n> - **mine** <!-- 4 -->"

    shown = entries.for_terminal(record)

    assert shown == "## Review\n- Objection 1 of ada: pass **kwargs, not 2**n\n> - **mine** <!-- 4 -->\n"
