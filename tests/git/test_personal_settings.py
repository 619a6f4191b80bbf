"""Git as people have set it up."""

import os
import shutil

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("options", [["--filter=blob:none"], ["--filter=tree:0", "--sparse"]], ids=" ".join)
def test_agents_have_all_files_and_their_history_in_a_partial_clone(project, options):
    project.commit({"docs/a.txt": "first\n"})
    project.commit({"docs/a.txt": "first\nsecond\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *options, f"file://{project.root}", project.folder / "clone")
    project.root = project.folder / "clone"
    project.script("def coder(): deliver({'blame.txt': sh('git blame -s docs/a.txt')})")
    project.init(tasks="a")

    project.run()

    assert len({line.split()[0] for line in project.landed("blame.txt").splitlines()}) == 2


def test_settings_from_a_named_global_file_give_the_author_and_do_not_stop_a_repair(project):
    project.git("config", "--remove-section", "user")
    settings = "[user]\nname = Ada\nemail = ada@example.com\n[merge]\nverifySignatures\nff = only\n"
    project.write({"settings": settings}, project.folder)
    project.env["GIT_CONFIG_GLOBAL"] = str(project.folder / "settings")
    project.script("""
        def coder():
            note(TASK), wait_for("a"), wait_for("b")
            if not first_time():
                note("merging", Path(".git/MERGE_HEAD").exists())
            deliver({"same.txt": TASK})
    """)
    project.init(tasks="ab")

    project.run()

    assert project.notes("merging") == [True]
    assert set(project.git("log", "--format=%an", "main..integration").splitlines()) == {"Ada"}


@pytest.mark.skipif(not (shutil.which("git-crypt") or os.environ.get("CI")), reason="git-crypt is not installed")
def test_files_under_git_crypt_are_readable_to_agents_and_land_encrypted(project):
    project.git("crypt", "init")
    project.commit({".gitattributes": "*.sealed filter=git-crypt diff=git-crypt\n", "old.sealed": "plain"})
    project.script("def coder(): deliver({'new.sealed': Path('old.sealed').read_text()})")
    project.init(tasks="a")

    project.run()

    assert project.git("rev-parse", "integration:new.sealed") == project.git("rev-parse", "main:old.sealed")


def test_a_submodule_that_is_not_initialised_and_cannot_be_cloned_is_named(project):
    library = project.add_submodule()
    project.git("submodule", "deinit", "-f", "lib")
    shutil.rmtree(library.root)
    project.init("--test-cmd", "true", tasks="a")

    said = project.run(code=3).stdout

    assert "lib is not initialised" in said and not project.turns()
    assert "next: git submodule update --init" in said
    assert "--test-cmd" not in said


def test_settings_that_hide_edits_or_refs_or_change_the_encoding_lose_nothing(project):
    project.commit({".gitignore": "*.log\n", "old.txt": "old"})
    settings = {"core.ignoreStat": "true", "transfer.hideRefs": "refs/liza", "i18n.commitEncoding": "ISO-8859-1"}
    for key, value in settings.items():
        project.git("config", "--global", key, value)
    project.script("def coder(): deliver({'old.txt': 'edited', 'new.txt': 'new', 'notes.log': 'ignored'})")
    project.init(tasks=[{"id": "a", "desc": "Café"}])

    project.run()

    assert project.landed("old.txt") == "edited"
    assert project.git("log", "-1", "--encoding=UTF-8", "--format=%s", "integration") == "Café"
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage")
    assert project.landed("notes.log", saved) == "ignored"


def test_a_branch_in_the_way_of_ours_is_named(project):
    project.git("branch", "integration/old")
    project.git("branch", "liza")

    assert "beside your integration/old" in project.refused("init", "Build it", "--default-cli", project.cli)["message"]
    project.init("--branch", "work")
    assert "beside your liza" in project.refused("ship")["message"]
