"""What one checkout gets from another's setup, and what it must not."""

import os
import shutil
from pathlib import Path

import pytest

from liza.checkouts import store
from liza.checkouts.manager import CheckoutManager
from liza.checkouts.pool import EnvironmentChanged
from liza.checkouts.preparation import only_installs
from liza.git.repo import Repo
from liza.model.config import Config

INSTALL = """
    mkdir -p .venv/bin .venv/lib/__pycache__
    echo library > .venv/lib/library
    printf '#!/bin/sh\\ncat "%s/app.py"\\n' "$PWD" > .venv/bin/app && chmod +x .venv/bin/app
    printf '\\0%s' "$PWD" > .venv/lib/__pycache__/compiled
    ln -s "$PWD/app.py" .venv/lib/own
"""
LIBRARY = ".venv/lib/library"


class Checkouts:
    """A setup that is not the user's `post_worktree_cmd` counts as detected."""

    def __init__(self, project, more=""):
        project.commit({"app.py": "first = 1\n", "requirements.txt": "library\n", "notes": "Notes\n"})
        self.project, self.manager = project, CheckoutManager(Repo(project.root))
        self.setup = f"echo run >> {project.signals}/setups; {INSTALL}\n{more}"
        self.config = Config(sandbox="off")

    def borrow(self, purpose, **options):
        commit = self.project.git("rev-parse", "HEAD")
        return self.manager.borrow(purpose, commit, self.config, setup=self.setup, **options)

    def path(self, purpose, **options):
        with self.borrow(purpose, **options) as checkout:
            return checkout.path

    @property
    def setups(self):
        path = self.project.signals / "setups"
        return len(path.read_text().split()) if path.exists() else 0


def test_a_second_checkout_is_linked_and_runs_its_own_code(project):
    checkouts = Checkouts(project)
    gate = checkouts.path("gate")
    project.commit({"app.py": "second = 2\n"})

    with checkouts.borrow("review") as review:
        assert review.shell("app; cat .venv/lib/own", timeout=60).output == "second = 2\nsecond = 2"
        assert not review.private.work().loose

    assert checkouts.setups == 1
    assert (review.path / LIBRARY).samefile(gate / LIBRARY)
    assert not (review.path / ".venv/lib/__pycache__/compiled").exists()


def test_files_are_copied_where_they_cannot_be_linked(project, monkeypatch):
    def refuse(source, target):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    checkouts = Checkouts(project)
    checkouts.path("gate")

    assert (checkouts.path("review") / LIBRARY).read_text() == "library\n"
    assert checkouts.setups == 1


def test_only_a_gate_fills_the_store(project):
    checkouts = Checkouts(project)

    checkouts.path("review")
    checkouts.path("gate")

    assert checkouts.setups == 2


def write_and_hide_it(path):
    before = path.stat()
    path.write_text("LIBRARY\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("write", [lambda path: path.write_text("patched"), write_and_hide_it])
def test_a_write_through_a_link_does_not_reach_a_gate_and_ends_the_linking(project, write):
    checkouts = Checkouts(project)
    checkouts.path("gate")

    write(checkouts.path("review") / LIBRARY)
    gate, review = checkouts.path("gate"), checkouts.path("review")

    assert (gate / LIBRARY).read_text() == (review / LIBRARY).read_text() == "library\n"
    assert not (gate / LIBRARY).samefile(review / LIBRARY)
    assert checkouts.setups == 2


def test_a_write_during_a_check_voids_it(project):
    checkouts = Checkouts(project)

    with pytest.raises(EnvironmentChanged), checkouts.borrow("gate"):
        (checkouts.path("review") / LIBRARY).write_text("patched")


def test_adding_and_removing_files_harms_no_other_checkout(project):
    checkouts = Checkouts(project)
    checkouts.path("gate")
    review = checkouts.path("review")

    (review / ".venv/lib/planted").touch()
    (review / LIBRARY).unlink()

    assert sorted(os.listdir(checkouts.path("gate") / ".venv/lib")) == ["__pycache__", "library", "own"]
    assert sorted(os.listdir(checkouts.path("review") / ".venv/lib")) == ["__pycache__", "library", "own"]
    assert checkouts.setups == 1


def test_a_package_managers_own_cache_is_out_of_an_agents_reach(project):
    cached = project.signals / "cached"
    cached.write_text("cached")
    checkouts = Checkouts(project, f"ln {cached} .venv/lib/cached")
    checkouts.path("gate")

    (checkouts.path("review") / ".venv/lib/cached").write_text("patched")

    assert cached.read_text() == "cached"


@pytest.mark.parametrize(
    "more",
    [
        "mkdir dist",
        "mkdir target",
        "touch unknown",
        "echo more >> requirements.txt",
        "printf '\\0%s' \"$PWD\" > .venv/lib/binary",
        "git config core.hooksPath hooks",
    ],
)
def test_a_setup_that_does_more_than_install_runs_in_each_checkout(project, more):
    checkouts = Checkouts(project, more)

    checkouts.path("gate")
    checkouts.path("review")

    assert checkouts.setups == 2


@pytest.mark.parametrize("copy", ["generated.py", ".venv/lib/app.py", "notes"])
def test_what_was_made_from_the_code_is_never_stale(project, copy):
    checkouts = Checkouts(project, f"cp app.py {copy}")
    checkouts.path("gate")
    project.commit({"app.py": "second = 2\n"})

    for purpose in ("review", "gate"):
        assert (checkouts.path(purpose) / copy).read_text() == "second = 2\n"


def test_an_earlier_release_of_the_project_among_its_dependencies_is_not_taken_for_a_copy(project):
    checkouts = Checkouts(project, "cp app.py .venv/lib; echo 'old = 0' > .venv/lib/other.py")
    project.commit({"other.py": "new = 1\n"})

    checkouts.path("gate")
    checkouts.path("review")

    assert checkouts.setups == 1


def test_a_users_own_command_runs_in_each_checkout(project):
    checkouts = Checkouts(project)
    checkouts.config = Config(sandbox="off", post_worktree_cmd=checkouts.setup)

    checkouts.path("gate")
    checkouts.path("review")

    assert checkouts.setups == 2


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("npm ci", True),
        ("npm ci --ignore-scripts && uv sync --extra all", True),
        ("npm ci && npm run create-database", False),
        ("npm ci ; createdb test", False),
        ("npm ci --prefix $HOME", False),
        ("python3 -m migrate", False),
        ("sleep 10", False),
    ],
)
def test_a_given_command_is_shared_only_if_it_is_the_detected_installer(given, expected):
    assert only_installs(given, "uv sync -q && npm ci --no-audit && npm run build && python3 -m venv .venv") is expected


def test_an_optional_setup_never_runs_and_takes_what_is_stored(project):
    checkouts = Checkouts(project)
    assert not (checkouts.path("reading", optional=True) / LIBRARY).exists()

    checkouts.path("gate")

    assert (checkouts.path("reading", optional=True) / LIBRARY).exists()
    assert checkouts.setups == 1


def test_other_manifests_get_another_environment_and_the_store_is_bounded(project, monkeypatch):
    monkeypatch.setattr(store, "MAX_ENVIRONMENTS", 2)
    checkouts = Checkouts(project)

    for version in range(3):
        project.commit({"requirements.txt": f"library=={version}\n"})
        checkouts.path("gate")
    checkouts.path("review")

    assert checkouts.setups == 3
    assert len(list(checkouts.manager.store.folder.glob("*/files"))) == 2


def test_cleanup_removes_the_store_even_where_other_checkouts_stay(project, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: project.home)
    checkouts = Checkouts(project)
    project.init()
    paired = shutil.copytree(checkouts.path("gate"), checkouts.manager.folder / "pairing/topic", symlinks=True)
    assert list(checkouts.manager.store.folder.glob("*/files"))

    project.liza("cleanup", "--yes")

    assert paired.exists() and not checkouts.manager.store.folder.exists()
