import pytest

from liza.util import documents


@pytest.mark.parametrize(
    ("line", "warns"),
    [
        ("desc: Fix issue #12 without a rewrite", True),
        ("desc: Count the # of rows", True),
        ("desc: Close #12", True),
        ("desc: Fix it\n    as in #12", True),
        ('desc: "Fix issue #12"', False),
        ("desc: |\n    Fix issue #12", False),
        ("desc: Port it to C#", False),
        ("desc: Fix it  # Ask first.", False),
        ("priority: 1 # Urgent.", False),
    ],
)
def test_text_that_yaml_cuts_at_a_hash_is_told_from_a_comment(line, warns):
    assert bool(documents.cut_texts(f"# Tasks\n- id: a\n  {line}\n".encode(), "tasks.yaml")) == warns


@pytest.mark.slow
def test_an_edit_of_the_state_file_whose_text_was_cut_gets_one_too(project):
    project.init(tasks="a")
    project.liza("pause")
    state = project.root / ".liza/state.yaml"
    state.write_text(state.read_text().replace("description: Make a", "description: Fix issue #12 now"))

    assert "YAML takes `#12 now` for a comment" in project.liza("status").stderr
    assert "TEXT CUT" in (project.root / ".liza/alerts.log").read_text()


def test_a_task_list_whose_text_was_cut_gets_a_warning_with_the_line(project):
    project.liza("init", "Build it", "--default-cli", project.cli)

    done = project.liza("add-tasks", "--tasks-file", "-", stdin="- id: a\n  desc: Fix issue #12 now\n  done: Fixed\n")

    assert "line 2: YAML takes `#12 now` for a comment" in done.stderr
