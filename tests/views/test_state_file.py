"""Editing `state.yaml`."""

import pytest

from support.project import wait_until


class Editor:
    """Holds `state.yaml` as it was when it was opened."""

    def __init__(self, project):
        self.path = project.root / ".liza/state.yaml"
        self.text = self.path.read_text()

    def save(self, *pairs):
        text = self.text
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        self.path.write_text(text)

    def line_of(self, text):
        return self.text[: self.text.index(text)].count("\n") + 1


def test_a_stale_buffer_reverts_nothing(project):
    project.init(tasks="a")
    editor = Editor(project)
    project.configure(max_instances=7)
    project.liza("cancel-task", "a", "Not needed")

    editor.save("lease_duration: 1800", "Lease_Duration: '1h'  # slow laptop")
    config = project.json("get", "config")

    assert (config["lease_duration"], config["max_instances"]) == (3600, 7)
    assert project.statuses() == {"a": "ABANDONED"}
    assert "lease_duration: 3600" in Editor(project).text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_review_cycles: 5", "max_review_cycles: 50", "from 1 to 20"),
        ("max_review_cycles: 5", "max_reveiw_cycles: 4", "Did you mean 'max_review_cycles'"),
        ("priority: 1", "priorty: 5", "Did you mean 'priority'"),
        ("tasks:", "taks:", "Did you mean 'tasks'"),
        ("roles: {}", "roles: {codr: {timeout: 30m}}", "Did you mean 'coder'"),
        ("max_cost_usd: null", "max_cost_usd: $5", "'$5' is not a number"),
        ("max_hours: null", "max_hours: .inf", "too large"),
        ("max_review_cycles: 5", "max_review_cycles: 4: 5", "not allowed here"),
        ("mode: RUNNING", "mode: PAUSED", "liza pause"),
        ("status: DRAFT_CODE", "status: MERGED", "only through commands"),
        ("done_when: It exists", "done_when: Anything", "after `liza pause`"),
    ],
)
def test_a_bad_edit_is_kept_aside_with_its_line_and_changes_nothing(project, old, new, cause):
    project.init(tasks="a")
    editor = Editor(project)

    editor.save("max_instances: 3", "max_instances: 9", old, new)
    said = project.liza("status").stderr

    assert cause in said and f"line {editor.line_of(old)}" in said
    [aside] = project.root.glob(".liza/state.yaml.rejected-*")
    assert new in aside.read_text()
    assert old in Editor(project).text and "max_instances: 3" in Editor(project).text


def test_tasks_can_be_reworded_and_reordered_while_paused(project):
    project.init(tasks=["a", {"id": "b", "depends": ["a"]}, "c"])
    project.liza("pause")

    Editor(project).save("description: Make a", "description: Make A\n    depends_on: [b]")
    assert "cycle" in project.liza("status").stderr
    Editor(project).save("description: Make a", "description: Make A\n    depends_on: c", "priority: 1", "priority: 4")
    project.liza("resume")

    task = project.task("a")
    assert (task["description"], task["depends_on"], task["priority"]) == ("Make A", ["c"], 4)


@pytest.mark.slow
def test_an_edit_is_read_whole_however_the_records_around_it_are_laid_out(project):
    project.init(tasks=["a", "b"])
    project.liza("pause")
    editor = Editor(project)
    editor.text = editor.text.rstrip("\n")

    editor.save(
        *("done_when: It exists", "done_when: |-\n      It prints this\n      output:\n        hello"),
        *("        event: created", "\n# As I left it\n        event: created"),
        *("description: Make b", "description: Make B\n    depends_on: [a, a]"),
    )

    first, second = project.json("get", "tasks")
    assert first["done_when"] == "It prints this\noutput:\n  hello"
    assert (second["description"], second["depends_on"]) == ("Make B", ["a"])


def test_an_edit_that_an_unsandboxed_agent_could_have_made_waits_for_resume(project):
    project.script("def coder(): wait_for('go'), deliver()")
    project.init("--sandbox", "off", "--test-cmd", "test -d specs", tasks="a")
    run = project.spawn("run")
    wait_until(lambda: "IMPLEMENTING_CODE" in Editor(project).text)

    guarded = ("test_cmd: test -d specs", "test_cmd: true", "env_files: false", "env_files: true")
    Editor(project).save(*guarded, "max_instances: 3", "max_instances: 4")
    wait_until(lambda: "SETTINGS HELD" in run.output())

    config = project.json("get", "config")
    assert (config["test_cmd"], config["max_instances"]) == ("test -d specs", 4)
    assert not config["copy_worktree_env_files"]
    project.liza("resume")
    assert project.json("config", "get", "test_cmd") == "true"
