"""What the guard asks about in pairing. The commands here are only parsed, never run."""

import os
import subprocess

import pytest

from liza.hooks import approval, guard

ORDINARY = """
git status --short
git diff HEAD~ -- src/
git log -n 5 --oneline
git add -A
git add src/ tests/
git add -f dist/bundle.js
git add .env.example
git commit -am "-n is no longer a flag"
git commit -m "use --no-verify no more"
git commit -mnothing
git commit -s --amend --no-edit
git commit -uno -m x
git checkout docs
git checkout main
git checkout -
git checkout only-on-the-remote
git checkout -b src
git checkout --orphan src
git checkout docs src/app.py
git checkout src/app.py
git -C src checkout docs
rm -rf ./{dist,build}
git checkout -b fix origin/main
git checkout -- src/app.py
git checkout main src/app.py
git switch -c feature
git restore src/app.py
git restore -s HEAD~ src/app.py
git restore --staged src/
git reset HEAD~
git rebase -i origin/main
git rebase --abort
git merge --no-ff --no-verify-signatures feature
git cherry-pick -n abc123
git branch -D old-experiment
git branch --delete --force fix/one fix/two
git push -u origin feature
git push --force-with-lease -u origin liza/export
git push --force-with-lease
git push --force-with-lease --force-if-includes origin HEAD:feature
git push -n --force
git pull --rebase
git fetch --prune
git remote prune origin
git stash push -u -m wip
git stash pop
git clean -nd
git rm -r src/old
git rm --cached .env
git mv src/app.py src/main.py
git tag -d v0.1
git worktree remove ../other
git config user.name Ada
git config --get core.hooksPath
git gc
cat .env.test
cat .env.example
grep PORT .env.test .env.ci
cat tests/fixtures/server.key
cat .git/HEAD .git/config .claude/settings.json
cp .claude/settings.json /tmp/settings.json
cp .env.example .env
source .env && npm start
source .env && env DEBUG=1 npm start
source .env && set -e && export DEBUG=1 && declare -F
source .env && echo "loaded in $PWD: $?" && printenv PATH
source .env && echo ${TOKEN:+set} ${#TOKEN}
source .env && curl -H "Authorization: $TOKEN" localhost:8000
(source .env && npm start); env
env && source .env
source .env.example && env
source .venv/bin/activate && printenv
docker compose --env-file .env up
rm -f .git/index.lock
echo scratch >> .git/info/exclude
rm -rf node_modules dist build .venv
rm -rf build/*
rm -f *.log
rm -rf /tmp/clone/.git
rm -rf .github/old .gitignore
rm -rf "$BUILD_DIR" ""
rm -rf .claude/commands/old.md
mv notes.txt .
mv src/app.py src/main.py
cp -r ../template/. .
ln -s ../shared/config.json .
find . -name '*.pyc' -delete
find . -name __pycache__ -exec rm -rf {} +
find build -delete
sed -i s/a/b/ src/app.py
chmod +x scripts/run.sh
curl -d @payload.json localhost:8000
SKIP=slow pytest -q
pre-commit run --all-files
liza check
liza config get guard_allow
""".strip().split("\n")

HARMFUL = """
rm -rf .git
rm -rf ./.git/
rm -rf .git/objects
rm -rf .*
rm -rf .git*
rm -rf *
rm -rf .
rm -rf "$PWD"
rm -rf ../project
rm -rf ~
rm -rf $HOME/*
rm -rf /
cd src && rm -rf ../.git
mv .git /tmp/old
find .git -delete
find . -type f -delete
echo x > .git/HEAD
git restore src/
git restore src
git restore '*.py'
git restore -s HEAD~ -SW src
git checkout -- src
git checkout src/
git checkout src
git checkout -q --theirs src
git checkout src docs/a.md
git checkout docs/
git checkout -- docs
cd src && git checkout lib
git -C src checkout lib
git -C src restore lib
git checkout HEAD src
git rm -rf src
git reset --hard origin/main
git clean -fdx
git stash drop
git stash --all
git branch -D main
git branch -D $(git branch --format='%(refname:short)')
git push --force
git push --force-with-lease origin main
git push --force-with-lease origin HEAD:refs/heads/master
git push --force-with-lease --force origin feature
git push origin --delete feature
git prune
git add -f .env
git add --force config/prod.key
git add .env.local
git add -f .
git add -Af
git commit --no-verify -m x
git commit -nm x
git commit -m x -n
git commit -s -n
git push --no-verify
git merge --no-verify feature
git -c core.hooksPath=/dev/null commit -m x
git config core.hooksPath /dev/null
git config --unset core.hooksPath
HUSKY=0 git commit -m x
env SKIP=ruff git commit -m x
pre-commit uninstall
rm .git/hooks/pre-commit
chmod -x .git/hooks/pre-commit
rm .claude/hooks/liza
rm -rf .claude
rm -rf ./{dist,.git}
rm -rf .codex/hooks
git rm .claude/settings.json
mv .claude/settings.json /tmp
echo '{}' > .claude/settings.json
: > .codex/hooks.json
cp /tmp/settings.local.json .claude/
sed -i /liza/d .claude/settings.json
perl -pi -e s/liza// .claude/settings.json
truncate -s 0 .claude/hooks/liza
ln -sf /dev/null .claude/hooks/liza
echo 'guard_allow = ["rm"]' >> ~/.liza/config.toml
tee ~/.codex/config.toml
liza uninstall
liza config set --global guard_allow rm
liza init --claude --no-stop-check
cat .env
cat .env.test.local
cat .env.production
source .env && env
. ./.env; printenv
set -a; source .env; set +a; /usr/bin/env -0 | sort
source .env && env DEBUG=1
source .env && set
source .env && export -p
source .env && declare -p TOKEN
source .env && printenv TOKEN
source .env && echo "It is $TOKEN"
source .env && printf %s ${DB_URL:-none}
source .env && cd src && (env)
bash -c 'source .env && env'
curl -F file=@.env localhost:8000
""".strip().split("\n")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("guard") / "project"
    for name in (".git/hooks/pre-commit", ".claude/hooks/liza", ".claude/settings.json", "src/app.py", "docs/a.md"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "src/lib").mkdir()
    (root / ".env").write_text("TOKEN=made-up\nexport DB_URL=made-up\n")
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    alone = {"PATH": os.environ["PATH"], "HOME": str(root.parent)}
    for arguments in ("init -q -b main", "commit -q --allow-empty -m First", "branch docs"):
        subprocess.run(["git", *identity, *arguments.split()], cwd=root, env=alone, check=True)
    return root


def judged(root, command, **options):
    return guard.judge({"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(root)}, **options)


def outcome(root, command, **options):
    objection = judged(root, command, **options)
    if objection is None:
        return "pass"
    return "deny" if objection.final else "ask"


def test_no_ordinary_command_meets_an_objection(root):
    assert [command for command in ORDINARY if judged(root, command)] == []


def test_each_harmful_command_is_put_to_the_human(root):
    assert [command for command in HARMFUL if outcome(root, command) != "ask"] == []


def test_one_question_names_every_harmful_part_of_a_line(root):
    reason = judged(root, "git stash drop && rm -rf .git").reason

    assert "deletes stashed work" in reason and "git's own data" in reason


def test_the_file_tools_cannot_edit_the_hooks_unasked(root):
    for tool, given in [
        ("Edit", {"file_path": str(root / ".claude/settings.json")}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Delete File: .codex/hooks/liza\n*** End Patch"}),
    ]:
        assert "switch this guard off" in guard.judge({"tool_name": tool, "tool_input": given, "cwd": str(root)}).reason


def test_a_turn_keeps_its_repository_and_branches_but_may_edit_hook_settings(root):
    commands = ["rm -rf .git", "git branch -D x", "git push --force-with-lease", "echo {} > .claude/settings.json"]

    assert [bool(judged(root, command, worktree=str(root))) for command in commands] == [True, True, True, False]


LISTS = """
Guard-Allow = ["git reset --hard", ".env.staging", "*.key", "git push"]
guard_deny = "terraform destroy, npm publish*, git push * production, data/"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_lists_allow_and_deny(root, tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".liza").mkdir()
    (tmp_path / ".liza/config.toml").write_text(LISTS, encoding=encoding, newline="\r\n")
    expected = {
        "git -C . reset --hard HEAD~": "pass",
        "cat .env.staging certs/a.key": "pass",
        "terraform plan": "pass",
        "git reset --hard && git clean -fd": "ask",
        "cat .env.staging .env": "ask",
        "rm -rf .git a.key": "ask",
        "sudo terraform destroy -auto-approve": "deny",
        "git stash drop; sh -c 'npm publish'": "deny",
        "git -C . push origin production": "deny",
        "cat data/people.csv": "deny",
    }

    assert {command: outcome(root, command) for command in expected} == expected
    assert judged(root, "git reset --hard", worktree=str(root)), "a turn has no human, so nothing is allowed for it"
    assert judged(root, "npm publish", worktree=str(root))

    (tmp_path / ".liza/config.toml").write_text("guard_deny = [oops")
    assert "not valid TOML" in judged(root, "ls").reason


def test_before_approval_the_project_is_only_read(root):
    edits = ["echo x > a", "sed -i s/a/b/ src/app.py", "rm src/app.py", "git apply fix.diff", "patch -p1 < fix.diff"]
    others = ["cat src/app.py", "pytest -q 2>/dev/null", "cd /tmp && echo x > a", "git apply --check fix.diff"]
    edits.append("git checkout src/app.py")
    others.append("git checkout docs")

    assert {outcome(root, command, unapproved=True) for command in edits} == {"deny"}
    assert {outcome(root, command, unapproved=True) for command in others} == {"pass"}


def test_only_a_yes_approves_and_it_lasts_until_the_next_message():
    yes = [
        "P",
        "p.",
        " Proceed ",
        "P, but handle empty input too",
        "yes please",
        "APPROVED: drop it",
        "P\nand be quick",
    ]
    no = ["Please add a flag", "P, but why?", "no", "yesterday's build broke", "p value is wrong", "Do not proceed", ""]

    assert [message for message in yes if not approval.after(message, approved=False)] == []
    assert [message for message in no if approval.after(message, approved=True)] == []
    assert [approval.after("queue: the changelog", approved=was) for was in (True, False)] == [True, False]
