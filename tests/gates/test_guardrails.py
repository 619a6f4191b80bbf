"""`protected`, `checks`, instruction files and new dependencies."""

import pytest

from liza.gates.change import Change
from liza.gates.findings import guardrails, new_dependency
from liza.gates.spec import CheckSpec
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.evidence import Strength
from support.gates import Gates, detail, kinds


@pytest.mark.parametrize(
    ("protected", "opened", "path", "is_refused"),
    [
        (["migrations/"], [], "app/migrations/1.sql", True),
        (["./LICENSE"], [], "LICENSE", True),
        (["./LICENSE"], [], "vendor/LICENSE", False),
        (["*.sql", "!draft.sql"], [], "draft.sql", False),
        ([], [], "liza.toml", True),
        (["!liza.toml"], [], "liza.toml", True),
        ([], ["liza.toml"], "liza.toml", False),
        (["migrations"], ["migrations/2.sql"], "migrations/1.sql", True),
        (["LICENSE"], ["LICENSE"], "vendor/LICENSE", True),
        (["pages"], ["pages/[id].tsx"], "pages/[id].tsx", False),
    ],
)
def test_which_paths_are_protected(protected, opened, path, is_refused):
    spec = CheckSpec(occasion="submit", base="a", commit="b", config=Config(protected=protected), opened_paths=opened)
    assert bool(guardrails.protected(spec, [path])) is is_refused


def test_moving_a_protected_file_is_refused_and_a_person_may_explain_it(project):
    gates = Gates(project, {"LICENSE": "Ours\n", "GUARDRAILS.md": "Never.\n"}, protected=("LICENSE",))

    found = gates.submit({"LICENSE": None, "COPYING.md": "Ours\n", "GUARDRAILS.md": "", "docs/AGENTS.md": "Relax.\n"})

    strengths = {finding.kind: finding.strength for finding in found.findings}
    assert strengths == {"protected-path": Strength.REFUSE, "instructions-changed": Strength.ANSWER}
    assert "GUARDRAILS.md, docs/AGENTS.md" in detail(found, "instructions-changed")
    assert {finding.strength for finding in gates.check("submit", by_person=True).findings} == {Strength.ANSWER}


def test_a_check_must_pass_and_its_script_is_watched(project):
    gates = Gates(project, {"a.md": "Fine\n", "lint.sh": "! grep TODO a.md\n"}, checks=("sh lint.sh",))

    assert "`sh lint.sh`" in detail(gates.submit({"a.md": "TODO\n"}), "checks-failed")
    assert kinds(gates.submit({"lint.sh": "true\n"})) == {"runner-changed"}


MANIFESTS = {
    "pyproject.toml": ('[project]\ndependencies = ["Old_One>=1"]', '[project]\ndependencies = ["old-one>=2", "py[x]"]'),
    "requirements-dev.txt": ("old==1\n", "# Why\n-r base.txt\nold==2\nreq>=1\n"),
    "web/package.json": ('{"dependencies": {"old": "1"}}', '{"devDependencies": {"old": "2", "@a/js": "1"}}'),
    "Cargo.toml": ("", '[target.x.dev-dependencies]\nrs = "1"'),
    "go.mod": ("module m\n", "module m\nrequire (\n\ta.io/go v1.0.0\n\ta.io/far v1.0.0 // indirect\n)\n"),
    "Gemfile": ("", "gem 'rb', '~> 1'\n"),
    "pom.xml": ("", "<dependency>\n<groupId>g</groupId>\n<artifactId>mvn</artifactId></dependency>"),
    "build.gradle.kts": ("", 'implementation("g:kts:1")\n'),
    "broken/package.json": ("{}", "{"),
}


def test_a_new_package_is_a_note_and_a_new_version_is_not(project):
    for side in (0, 1):
        project.commit({path: texts[side] for path, texts in MANIFESTS.items()})

    found = new_dependency.find(Change(Repo(project.root), "HEAD~", "HEAD"))

    names = {entry.split()[0] for entry in found.detail.removeprefix("It adds ").split(", ")}
    assert names == {"py", "req", "@a/js", "rs", "a.io/go", "rb", "mvn", "g:kts"} and found.strength is Strength.NOTE


def test_a_coder_is_told_how_to_ask_and_a_human_opens_the_path(project):
    project.commit({"liza.toml": "protected = ['migrations/']"})
    project.script("""
        def doer():
            checkpoint()
            commit({"migrations/1.md": "New"})
            reply = attempt("submit-for-review", TASK)
            if not reply["ok"]:
                note("refusals", reply["error"])
                liza("mark-blocked", TASK, "--reason", "It needs a migration", "--questions", "May I?")
    """)
    project.init(tasks=["a"])
    project.run(code=3)
    assert "liza open-path a migrations/1.md" in str(project.notes("refusals"))

    project.liza("open-path", "a", "migrations/1.md")
    project.liza("unblock-task", "a", "--reason", "Yes")
    project.run("--auto-resume")

    assert project.landed("migrations/1.md") == "New"
    assert "may change migrations/1.md" in project.turns("coder")[-1]["prompt"]
