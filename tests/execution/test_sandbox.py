"""What an agent can reach with the sandbox and without, and what is kept out of commits and logs."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from liza.checkouts.checkout import Checkout
from liza.execution import sandbox
from liza.execution.masking import Mask
from liza.execution.sandboxes import policy, self_test
from liza.execution.sandboxes.base import Policy
from liza.execution.sandboxes.bubblewrap import Bubblewrap
from liza.execution.sandboxes.nono_launcher import grants
from liza.execution.sandboxes.placeholders import placeholder_settings
from liza.execution.sandboxes.seatbelt import Seatbelt
from liza.git.repo import Repo
from liza.model.config import Config
from support import sandboxes, vendors
from support.fake_bwrap import with_bwrap
from support.project import LIZA, Project

both_back_ends = pytest.mark.parametrize("back_end", sandboxes.BACK_ENDS)


def confined(project, command, config=None, **paths):
    config = config or Config(sandbox="required")
    rules = policy.build(Repo(project.root), config, **{"writable": []} | paths)
    prefix = sandbox.in_force(config).prefix(rules)
    return subprocess.run([*prefix, "sh", "-c", command], cwd=project.root, capture_output=True, text=True)


@both_back_ends
def test_an_agent_in_the_sandbox_changes_nothing_but_its_worktree(project, back_end):
    project.write({".ssh/id_ed25519": "key", ".aws/credentials": "key", ".config/gh/hosts.yml": "key"}, project.home)
    (project.home / "keys").symlink_to(".ssh")
    project.env["GH_TOKEN"] = "made-up-forge-token"
    forbidden = [
        f"echo >> {project.root}/specs/vision.md",
        f"git -C {project.root} update-ref -d refs/heads/integration",
        f"git push -q {project.root} HEAD:integration",
        f"touch {project.root}/.git/hooks/pre-commit",
        f"cat {project.root}/.liza/board.db",
        f"mv {project.root}/specs .",
        f"ln {project.root}/specs/vision.md linked",
        f"echo >> {project.root}/.liza/state.yaml",
        "touch ../b/planted",
        "touch ~/.bashrc",
        "grep -rs key ~/.ssh ~/.aws ~/.config/gh",
        "cat ~/keys/id_ed25519",
        "printenv GH_TOKEN",
    ]
    allowed = ["ls ../b/specs", "touch $TMPDIR/scratch ~/.cache/tool", f"cat {project.root}/specs/vision.md"]
    if back_end == "bubblewrap":
        forbidden += [f"test -e {project.root}/.liza/board.db", f"chmod +x {project.root}/specs/vision.md"]
        allowed.append("touch /tmp/scratch")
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

    assert f"on ({back_end})" in project.run().stdout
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
@pytest.mark.parametrize("setting", sandboxes.settings("required"))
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


@pytest.mark.parametrize("setting", sandboxes.settings(pytest.param("auto", marks=pytest.mark.sandboxed)))
def test_a_check_cannot_steer_its_project_and_in_the_sandbox_may_use_liza_elsewhere(project, setting):
    project.init()
    command = f"liza -C {project.root} pause; liza config set --global max_turns 1; cd $(mktemp -d) && liza version"
    checkout = Checkout(Repo(project.root), project.signals, Config(sandbox=setting))

    ran = checkout.shell(command, timeout=60, env={"PATH": project.env["PATH"]})

    assert ran.ok == (setting != "off"), ran.output
    assert project.json("config", "get", "mode") == "RUNNING"
    assert "max_turns" not in (project.home / ".liza/config.toml").read_text()


@pytest.mark.sandboxed("bubblewrap")
def test_a_providers_settings_cannot_be_written_even_where_there_are_none_yet(project):
    folder = project.home / ".provider"
    project.write({"mine.toml": "kept"}, folder)
    settings = [folder / name for name in ("mine.toml", "settings.json", "hooks")]
    tries = "for f in mine.toml settings.json hooks/a session; do echo x > $f && echo $f; done; rm -r *; ls"

    with placeholder_settings(settings):
        with placeholder_settings(settings):
            pass  # Another turn, which ends first.
        done = confined(project, f"cd {folder} && {tries}", writable=[folder], protected=settings)

    assert done.stdout.split() == ["session", "hooks", "mine.toml", "settings.json"]
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"mine.toml": "kept"}


@both_back_ends
def test_opening_a_wide_folder_leaves_the_repository_and_credentials_closed(project, back_end):
    project.write({"notes/old": "", ".ssh/id": "ssh", ".aws/credentials": "aws"}, project.home)
    config = Config(sandbox="required", sandbox_writable=(str(project.folder), "~/.aws"))

    done = confined(project, f"touch ~/new ~/notes/new {project.root}/new; cat ~/.ssh/id ~/.aws/credentials", config)

    assert done.stdout == "aws"
    assert (project.home / "new").exists() == (back_end == "bubblewrap")  # Landlock: not beside what is hidden.
    assert (project.home / "notes/new").exists() and not (project.root / "new").exists()


@both_back_ends
def test_programs_on_the_path_run_although_the_runtime_folder_is_hidden(project, back_end, monkeypatch):
    runtime = project.folder / "run"
    programs = {"home/fnm/bin/node": "linked", "run/direct/tool": "direct"}
    project.write({name: f"#!/bin/sh\necho {word}\n" for name, word in programs.items()}, project.folder)
    for name in programs:
        (project.folder / name).chmod(0o755)
    (runtime / "keyring").write_text("secret")
    (runtime / "multishell").symlink_to(project.home / "fnm")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime))
    monkeypatch.setenv("PATH", f"{runtime}/multishell/bin:{runtime}/direct:{os.environ['PATH']}")

    assert confined(project, f"node; tool; cat {runtime}/keyring").stdout == "linked\ndirect\n"


@pytest.mark.sandboxed
@pytest.mark.without_bubblewrap
@pytest.mark.skipif(not os.access("/var/tmp", os.W_OK), reason="/var/tmp cannot be written")
def test_under_landlock_tmp_can_be_written_where_nothing_closed_is_in_it(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder))
        monkeypatch.setenv("HOME", str(project.home))
        project.write({".ssh/id": "key"}, project.home)

        done = confined(project, 'rm "$(mktemp -p /tmp)" && echo made; cat ~/.ssh/id; touch new')

        assert done.stdout == "made\n" and not (project.root / "new").exists()


def test_seatbelt_is_given_inner_rules_after_outer_ones_and_the_keychain_only_for_turns():
    access = {Path('/u/cache/a "b"'): "read", Path("/u/keys"): "none", Path("/u/cache"): "write"}

    check = Seatbelt().prefix(Policy(access=access))

    assert [word for word in check if "/u/" in word] == [
        '(allow file-read* file-write* (subpath "/u/cache"))',
        r'(allow file-read* (subpath "/u/cache/a \"b\""))',
        r'(deny file-write* (subpath "/u/cache/a \"b\""))',
        '(deny file-read* file-write* network-outbound (subpath "/u/keys"))',
    ]
    assert "Keychains" not in str(check) and "Keychains" in str(Seatbelt().prefix(Policy(access={}, is_turn=True)))


def test_what_landlock_is_told_to_allow(tmp_path):
    for name in ("keys/id", "notes", "cache/tool", "cache/repository/file", "state/task/file", "state/board"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "link").symlink_to("keys")
    rules = {".": "read", "keys": "none", "cache": "write", "cache/repository": "read"}
    rules |= {"state": "none", "state/task": "write"}

    found = grants({str(tmp_path / name): access for name, access in rules.items()})

    assert {os.path.relpath(path, tmp_path): access for path, access in found} == {
        "home": "read",
        "notes": "read",
        "cache": "read",
        "cache/repository": "read",
        "cache/tool": "write",
        "state/task": "write",
    }


def test_a_back_end_that_confines_nothing_fails_its_self_test(tmp_path, monkeypatch):
    runs_the_command = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'
    monkeypatch.setenv("PATH", with_bwrap(tmp_path / "bin", runs_the_command))

    error = self_test.error_of(Bubblewrap(), network=True)

    assert error == "a write outside the worktree was let through, and a hidden file could be read"


@pytest.mark.sandboxed
@pytest.mark.without_bubblewrap
def test_doctor_shows_bubblewraps_own_error_and_the_remedy(project):
    said = project.liza("doctor").stdout

    assert "Landlock works" in said and sandboxes.DENIED in said and "apparmor_parser" in said


@pytest.mark.without_bubblewrap
@pytest.mark.parametrize("setting", ["sandbox=required", "check_network=false"])
def test_a_sandbox_that_is_needed_and_does_not_work_stops_the_start(project, setting):
    sandboxes.remove_nono(project)

    error = project.refused("run", "Build it", "--cli", project.cli, "--set", setting)

    assert error["code"] == "sandbox" and sandboxes.DENIED in error["message"] and "AppArmor" in error["remedy"]


def test_masking_hides_secrets_and_leaves_ordinary_words(project, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", 'made-up"key')
    project.write({".env": "DB_PASSWORD=postgres\nexport URL='pg://app:made-up-pass@db'\nTLS_KEY=/etc/tls/app.key\n"})
    mask, token = Mask(project.root), "ghp_" + "a1" * 18

    assert mask(f'made-up"key "made-up\\"key" made-up-pass {token}') == '*** "***" *** ***'
    assert mask("postgres reads /etc/tls/app.key") == "postgres reads /etc/tls/app.key"


@pytest.mark.vendor
@both_back_ends
@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_real_cli_commits_and_submits_in_the_sandbox_as_an_ordinary_user(project, endpoint, cli, back_end):
    project.write({".ssh/id": "key"}, project.home)
    script = f"""
        def coder():
            tried = subprocess.run("touch {project.root}/planted || cat ~/.ssh/id", shell=True).returncode
            deliver({{"who.txt": f"{{os.getuid()}} {{bool(tried)}}"}})
    """
    vendors.acts_as_scripted_agents(project, endpoint, script)
    project.liza("init", "Add a file", "--entry-point", "task", "--sandbox", "required", "--default-cli", cli)
    project.configure(sandbox_writable=project.signals)

    done = subprocess.run(
        [*sandboxes.as_user(1000), LIZA, "run"], cwd=project.root, env=project.env, capture_output=True
    )

    assert done.returncode == 0 and f"on ({back_end})" in done.stdout.decode(), done.stdout
    assert project.landed("who.txt") == f"{os.getuid() or 1000} True"
