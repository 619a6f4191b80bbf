"""Several goals in one repository."""

# Each coder writes the file that its ticket names.
ONE_FILE_EACH = """
def coder():
    name = task()["description"].split()[1]
    if name == "victim" and first_time("victim"):
        write({"loose.txt": "unsaved"})
        note("victim-started")
        wait_for("never")
    deliver({f"{name}.txt": name})
"""


def options(project):
    return "--cli", project.cli, "--set", f"sandbox_writable={project.signals}"


def do(project, *args, **more):
    return project.liza("do", *args, *options(project), **more)


def test_do_takes_a_ticket_to_a_branch_of_its_own_in_two_turns(project):
    ticket = "# Add apples to the list\n\n- one\n  - two\n\n```\nliza run\n```"
    project.cli = project.script(ONE_FILE_EACH.replace("[1]", "[2]"))
    project.write({"ticket.md": ticket, "specs/vision.md": "Edited"})
    head = project.git("rev-parse", "HEAD")

    done = do(project, "--file", "ticket.md")

    branch = "liza/add-apples-to-the-list"
    assert project.git("diff", "--name-only", head, branch) == "apples.txt"
    assert [turn["role"] for turn in project.turns()] == ["coder", "code-reviewer"]
    assert "will not see your uncommitted edits (1 path): specs/vision.md" in done.stderr
    assert "liza -g add-apples-to-the-list ship" in done.stdout
    assert [task["description"] for task in project.json("get", "tasks")] == [ticket]
    do(project, "--file", "-", stdin=ticket)
    assert len(project.turns()) == 2
