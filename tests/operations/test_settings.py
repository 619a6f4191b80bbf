"""Settings, by command and by editing `state.yaml`, and files as people save them."""

import time

import pytest

from liza.model import pipeline_file
from liza.model.config import Config, updated
from liza.operations.task.tasks import NewTask
from liza.util import documents
from liza.util.refusal import Refusal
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


def test_settings_by_command(project):
    project.init()

    project.liza("config", "preset", "long")
    project.liza("config", "set", "config.roles.coder.timeout", "90m")

    assert project.json("config", "get", "max_coder_iterations") == 15
    assert project.liza("config", "get", "roles.coder.timeout").stdout == "5400\n"
    assert "Did you mean 'coder'" in project.refused("config", "set", "roles.codr.cli", "codex")["message"]
    assert "Did you mean 'codex'" in project.refused("config", "set", "default_cli", "codx")["message"]
    assert "from 300 to 7200" in project.refused("config", "set", "lease_duration", "5")["message"]


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("auto_resume", "Yes", True),
        ("Lease-Duration", "1h 30m", 5400),
        ("sandbox", "OFF", "off"),
        ("fallback_clis", "codex, claude", ("codex", "claude")),
        ("test_cmd", "true", "true"),
        ("max_cost_usd", "12.5", 12.5),
        ("max_turns", "null", Config().max_turns),
    ],
)
def test_a_value_as_it_is_typed(key, typed, value):
    assert getattr(updated(Config(max_turns=1), key, typed), key.lower().replace("-", "_")) == value


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbf[{"id": "7", "desc": "D", "done": "true", "priority": 2, "depends": ["a"]}]\r\n',
        '[{"id": "7", "desc": "D", "done": "true", "priority": "2", "depends": ["a"],},]'.encode("utf-16"),
        b"# Mine\r\n- ID: 7\r\n  Desc: D  # short\r\n  done: true\r\n  priority: '2'\r\n  depends: a\r\n  scope:\r\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert documents.read(saved, list[NewTask], "tasks") == [NewTask("7", "D", "true", depends=("a",), priority=2)]


def test_a_pipeline_reads_the_same_however_it_was_saved():
    clean = pipeline_file.built_in()
    saved = clean.replace(b"quorum: 2", b"Quorum: '2'").replace(b": manual", b": Manual").replace(b"\n", b"\r\n")

    assert pipeline_file.load(b"\xef\xbb\xbf" + saved, "mine") == pipeline_file.load(clean, "ours")


BOMB = b"- &t {id: a, desc: D, done: D, depends: [" + b"x," * 2000 + b"]}\n" + b"- *t\n" * 2000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[\n{"id": "a", "desc": "D", "done": "D"},\n{"id": "b", "dsc": "D"}\n]', "line 3.*Did you mean 'desc'"),
        (b"- id: a\n  id: b\n", "line 2.*duplicate"),
        (b"- id: a\n  desc: caf\xe9\n", "line 2.*UTF-8"),
        (b"[" * 100_000, "32 levels"),
        (b" " * (5 << 20), "4 MiB"),
        (b"- x\n" * 100_000, "256 KiB"),
        (BOMB, "300,000 values"),
    ],
    ids=["misspelt", "twice", "latin-1", "deep", "large", "large-yaml", "aliases"],
)
def test_a_file_that_cannot_be_read_is_refused_quickly(content, cause):
    began = time.process_time()

    with pytest.raises(Refusal, match=cause):
        documents.read(content, list[NewTask], "tasks")

    assert time.process_time() - began < 5


def test_a_folder_that_the_go_original_made_is_never_overwritten(project):
    theirs = "version: 1\npipeline_version: 3\ntasks: []\n"
    project.write({".liza/state.yaml": theirs})

    for command in (["status"], ["init", "Build it"], ["run", "Build it", "--cli", project.cli]):
        assert "Go original" in project.refused(*command)["message"]
    assert {path.name: path.read_text() for path in project.root.glob(".liza/*")} == {"state.yaml": theirs}


@pytest.mark.slow
def test_what_config_get_prints_can_be_set_again(project):
    project.init(agent_env_deny="ONE,TWO", **{"roles.coder.model": "large"})
    before = project.json("get", "config")

    for key in ("agent_env_deny", "roles", "mode", "integration_branch"):
        project.liza("config", "set", key, project.liza("config", "get", key).stdout.strip())

    assert project.json("get", "config") == before
    assert "liza pause" in project.refused("config", "set", "mode", "PAUSED")["remedy"]
