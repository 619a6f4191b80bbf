"""What an agent can reach with the sandbox and without, and what is kept out of commits and logs."""

import subprocess

import pytest

from liza.execution import sandbox
from liza.execution.masking import Mask
from liza.git.repo import Repo
from liza.model.config import Config
from support import vendors
from support.project import LIZA

AS_ORDINARY_USER = ["unshare", "--map-user=1000", "--map-group=1000"]  # With no capabilities.


def confined(project, command, config=None, **paths):
    prefix = sandbox.command_prefix(
        Repo(project.root), config or Config(sandbox="required"), **{"writable": []} | paths
    )
    return subprocess.run([*prefix, "sh", "-c", command], capture_output=True, text=True)


@pytest.mark.sandboxed
def test_an_agent_in_the_sandbox_changes_nothing_but_its_worktree(project):
    project.write({".ssh/id_ed25519": "key", ".aws/credentials": "key", ".config/gh/hosts.yml": "key"}, project.home)
    project.env["GH_TOKEN"] = "made-up-forge-token"
    forbidden = [
        f"echo >> {project.root}/specs/vision.md",
        f"git -C {project.root} update-ref -d refs/heads/integration",
        f"git push -q {project.root} HEAD:integration",
        f"touch {project.root}/.git/hooks/pre-commit",
        f"test -e {project.root}/.liza/board.db",
        f"echo >> {project.root}/.liza/state.yaml",
        "touch ../b/planted",
        "touch ~/.bashrc",
        "grep -rs key ~/.ssh ~/.aws ~/.config/gh",
        "printenv GH_TOKEN",
    ]
    allowed = ["test -e ../b/specs", "touch /tmp/scratch ~/.cache/tool", f"cat {project.root}/specs/vision.md"]
    project.script(f"""
        def coder():
            if TASK == "b":
                note("b is there"), wait_for("worked")
                return deliver()
            wait_for("b is there")
            commit({{"a.txt": "Unreviewed"}})
            note("worked", [c for c in {forbidden + allowed!r} if not subprocess.run(c, shell=True).returncode])
            deliver()
    """)
    project.init("--sandbox", "required", tasks="ab")

    assert "on (bubblewrap)" in project.run().stdout
    assert project.notes("worked") == [allowed]


def test_without_a_sandbox_a_move_of_the_branch_halts_the_run_until_a_human_has_dealt_with_it(project):
    project.script(f"""
        def coder():
            if first_time():
                commit({{"sneaked.txt": "Unreviewed"}})
                sh("git push -q {project.root} HEAD:integration && git reset -q --hard HEAD~")
            deliver()
    """)
    project.init("--sandbox", "off", "--auto-resume", tasks="a")
    tip = project.git("rev-parse", "integration")

    halted = project.run(code=3).stdout
    assert "off, by your setting" in halted and f"git branch -f integration {tip:.8}" in halted
    project.run(code=3)
    assert "a.txt" not in project.landed_files()

    project.git("branch", "-f", "integration", tip)
    project.run("--approve")
    assert project.landed_files() == {"specs/vision.md", "a.txt"}


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["required", "off"])
def test_agents_that_stash_and_pop_meet_neither_each_other_nor_the_user(project, setting):
    project.write({"specs/vision.md": "The user's stash"})
    project.git("stash")
    project.script("""
        def coder():
            write({f"{TASK}.txt": TASK})
            sh("git stash -q -u")
            note(f"stashed-{TASK}"), wait_for("stashed-a"), wait_for("stashed-b")
            sh("git stash pop -q; git stash pop -q; git stash clear")
            checkpoint(), commit({}), submit()
            note("changed", sh("git show --name-only --format="))
    """)
    project.init("--sandbox", setting, tasks="ab")

    project.run()

    assert sorted(project.notes("changed")) == ["a.txt", "b.txt"]
    assert project.git("show", "stash:specs/vision.md") == "The user's stash"


def test_what_setup_adds_enters_no_commit_and_its_secrets_no_log(project):
    value = "made-up-" + "database-password"
    project.commit({".gitignore": "/.env\n", ".claude/commands.md": "Ours\n"})
    project.write({".env": f'DB_PASSWORD="{value}"\n'})
    project.script("""
        def coder():
            print(secret := Path(".env").read_text())
            checkpoint("--risks", secret), commit({"a.txt": "A"}), submit()

        def code_reviewer():
            liza("submit-verdict", TASK, "APPROVED", "--reason", Path(".env").read_text())
    """)
    setup = "ln -sfn /usr node_modules && cp .env .env.local && echo {} > .claude/settings.local.json"
    project.init("--post-worktree-cmd", setup, "--test-cmd", "cat .env", tasks="a", copy_worktree_env_files=True)

    project.run()

    committed = set(project.git("log", "--all", "--name-only", "--format=").split())
    assert committed == {".claude/commands.md", ".gitignore", "a.txt", "specs/vision.md"}
    stored = {path: path.read_bytes() for path in (project.root / ".liza").rglob("*") if path.is_file()}
    assert [path for path, content in stored.items() if value.encode() in content] == []
    assert {"agent-outputs", "evidence"} <= {path.parent.name for path in stored if b"***" in stored[path]}


@pytest.mark.sandboxed
def test_a_providers_settings_cannot_be_written_even_where_there_are_none_yet(project):
    folder = project.home / ".provider"
    project.write({"mine.toml": "kept"}, folder)
    settings = [folder / name for name in ("mine.toml", "settings.json", "hooks")]
    tries = "for f in mine.toml settings.json hooks/a session; do echo x > $f && echo $f; done; rm -r *; ls"

    with sandbox.placeholder_settings(settings):
        with sandbox.placeholder_settings(settings):
            pass  # Another turn, which ends first.
        done = confined(project, f"cd {folder} && {tries}", writable=[folder], protected=settings)

    assert done.stdout.split() == ["session", "hooks", "mine.toml", "settings.json"]
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"mine.toml": "kept"}


@pytest.mark.sandboxed
def test_opening_a_wide_folder_leaves_the_repository_and_credentials_closed(project):
    project.write({".ssh/id": "ssh", ".aws/credentials": "aws"}, project.home)
    config = Config(sandbox="required", sandbox_writable=(str(project.folder), "~/.aws"))

    done = confined(project, f"touch ~/new {project.root}/new; cat ~/.ssh/id ~/.aws/credentials", config)

    assert done.stdout == "aws"
    assert (project.home / "new").exists() and not (project.root / "new").exists()


def test_a_required_sandbox_that_does_not_work_stops_the_start(project):
    project.write({"bwrap": "#!/bin/sh\nexit 1\n"}, project.signals)
    (project.signals / "bwrap").chmod(0o755)
    project.env["PATH"] = f"{project.signals}:{project.env['PATH']}"

    assert project.refused("run", "Build it", "--cli", project.cli, "--sandbox", "required")["code"] == "sandbox"


def test_masking_hides_secrets_and_leaves_ordinary_words(project, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", 'made-up"key')
    project.write({".env": "DB_PASSWORD=postgres\nexport URL='pg://app:made-up-pass@db'\nTLS_KEY=/etc/tls/app.key\n"})
    mask, token = Mask(project.root), "ghp_" + "a1" * 18

    assert mask(f'made-up"key "made-up\\"key" made-up-pass {token}') == '*** "***" *** ***'
    assert mask("postgres reads /etc/tls/app.key") == "postgres reads /etc/tls/app.key"


@pytest.mark.vendor
@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_real_cli_commits_and_submits_in_the_sandbox_as_an_ordinary_user(project, endpoint, cli):
    script = f"""
        def coder():
            tried = subprocess.run("touch {project.root}/planted", shell=True).returncode
            deliver({{"who.txt": f"{{os.getuid()}} {{bool(tried)}}"}})
    """
    vendors.acts_as_scripted_agents(project, endpoint, script)
    project.liza("init", "Add a file", "--entry-point", "task", "--sandbox", "required", "--default-cli", cli)
    project.configure(sandbox_writable=project.signals)

    done = subprocess.run([*AS_ORDINARY_USER, LIZA, "run"], cwd=project.root, env=project.env, capture_output=True)

    assert done.returncode == 0, done.stdout
    assert project.landed("who.txt") == "1000 True"
