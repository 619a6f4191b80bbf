"""The contract, skills and prompts: their sizes, and that whatever they cite exists."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from liza import assets
from liza.cli import main
from liza.commands import dispatch
from liza.model.config import KEYS
from liza.supervisor import contract
from liza.util import documents

SOURCE = Path(assets.path()).parent
MAP = SOURCE.parents[1] / "docs" / "failure-modes.md"
CONTRACTS = {path.name: path.read_text() for path in assets.path("contracts").glob("*.md")}
SKILLS = sorted(assets.path("skills").glob("*/SKILL.md"))
PROMPTS = sorted(assets.path("prompts").rglob("*.md"))
PAGES = [MAP, *map(MAP.with_stem, ("contract", "pairing", "setup"))]
TEXTS = [*assets.path("contracts").glob("*.md"), *SKILLS, *PROMPTS, *PAGES]
CLAUSE = r"\b(T\d\.\d+|[CMPU]\d+)\b"


def clauses_in(text):
    return set(re.findall(rf"\*\*{CLAUSE} ", text))


CLAUSES = clauses_in("".join(CONTRACTS.values()))


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: "/".join(path.parts[-2:]))


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".liza").mkdir()
    return tmp_path / ".liza"


def test_the_pairing_contract_fits():
    assert len((CONTRACTS["CORE.md"] + CONTRACTS["PAIRING_MODE.md"]).encode()) <= 24_000


def test_each_side_gets_the_shared_rules_first_and_no_other_sides(home):
    for side, own in contract.SIDES.items():
        text = contract.for_turn(home, side)

        assert text.startswith(CONTRACTS["MULTI_AGENT_MODE.md"])
        assert {name for name in CONTRACTS if CONTRACTS[name].strip() in text} == {"MULTI_AGENT_MODE.md", own}


@pytest.mark.parametrize(
    ("copies", "given"),
    [
        ({"CORE.md": "", "MULTI_AGENT_MODE.md": "", "DOER.md": ""}, ["MULTI_AGENT_MODE.md", "DOER.md"]),
        ({"DOER.md": "Mine", "REVIEWER.md": "Not for doers"}, ["MULTI_AGENT_MODE.md", "DOER.md"]),
        ({"MULTI_AGENT_MODE.md": "Mine"}, ["MULTI_AGENT_MODE.md", "DOER.md"]),
        ({"CORE.md": "Mine"}, ["CORE.md", "MULTI_AGENT_MODE.md", "DOER.md"]),
    ],
)
def test_a_users_edits_reach_the_turns_that_they_concern(home, copies, given):
    texts = CONTRACTS | {name: CONTRACTS[name] + added for name, added in copies.items()}
    for name in copies:
        (home / name).write_text(texts[name])

    text = contract.for_turn(home, "doer")

    assert {name for name in texts if texts[name].strip() in text} == set(given)


def test_the_first_releases_annex_gives_way_unless_it_was_edited(home):
    as_shipped = contract.for_turn(home, "doer")
    first = (Path(__file__).parents[1] / "stored/first_annex.md").read_text()

    (home / "MULTI_AGENT_MODE.md").write_text(first)
    assert contract.for_turn(home, "doer") == as_shipped

    (home / "MULTI_AGENT_MODE.md").write_text(f"{first}Mine")
    assert contract.for_turn(home, "doer").startswith(f"{CONTRACTS['CORE.md']}\n{first}Mine\n\nThis project has no")


@each(TEXTS)
def test_cited_clauses_commands_and_options_exist(path):
    text = path.read_text()
    if path.parent.name != "code-review":  # Its P0 to P3 are ranks.
        assert set(re.findall(CLAUSE, text)) <= CLAUSES
    for for_human, span, line in re.findall(r"(the human to run )?`liza ([^`]+)`|^ *liza (.+)", text, re.MULTILINE):
        in_a_turn = path in PROMPTS and not for_human
        command, words = dispatch.Verbs() if in_a_turn else main.liza, (span or line).partition("  ")[0].split()
        while isinstance(command, click.Group) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
            command = command.get_command(None, words.pop(0))
            assert command, f"liza {span or line}"
        options = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words))) <= {*options, "--help"}, span or line


@each(SKILLS)
def test_a_skill_has_the_standard_form_and_its_scripts(path):
    _, header, body = path.read_text().split("---\n", 2)
    fields = documents.load(header.encode(), path.name)
    assert fields["name"] == path.parent.name and 0 < len(fields["description"]) <= 1024
    assert set(re.findall(r"`scripts/(\w+\.py)`", body)) == {script.name for script in path.parent.glob("scripts/*.py")}
    assert set(re.findall(r"`(\w+_(?:cmd|clis))`", body)) <= set(KEYS)


def test_each_skill_that_a_role_or_a_text_cites_exists():
    pipelines = "".join(path.read_text() for path in assets.path().rglob("*.yaml"))
    cited = {name for listed in re.findall(r"skills: \[(.+)\]", pipelines) for name in listed.split(", ")}
    cited |= {name for path in TEXTS for name in re.findall(r"skill `([\w-]+)`", path.read_text())}
    assert cited and cited <= {path.parent.name for path in SKILLS}


def test_the_map_ties_each_failure_mode_to_a_clause_that_its_agents_receive_and_to_code_that_exists(home):
    rows = [line.split("|")[2:6] for line in MAP.read_text().splitlines() if re.match(r"\| \d+ \|", line)]
    received = {side: clauses_in(contract.for_turn(home, side)) for side in contract.SIDES}
    received["pairing"] = clauses_in(CONTRACTS["CORE.md"] + CONTRACTS["PAIRING_MODE.md"])
    received["subagent"] = clauses_in(CONTRACTS["CORE.md"] + CONTRACTS["SUBAGENT_MODE.md"])
    groups = {"turns": [*contract.SIDES], "all": [*contract.SIDES, "pairing"]}
    files = (*SOURCE.glob("gates/**/*.py"), SOURCE / "model/evidence.py", SOURCE / "operations/task/work.py")
    gates = "".join(path.read_text() for path in files)

    assert len({mode for mode, *_ in rows}) == len(rows) >= 55
    for mode, who, clauses, enforcement in rows:
        named = set(re.findall(CLAUSE, clauses))
        agents = [agent for word in who.strip().split(", ") for agent in groups.get(word, [word])]
        assert all(named & received[agent] for agent in agents), mode
        assert all(any(clause in received[agent] for agent in agents) for clause in named), mode
        for name in re.findall(r"`([^`]+)`", enforcement):
            assert (SOURCE / name).is_file() if name.endswith(".py") else f'"{name}"' in gates, name


def script(project, skill):
    (path,) = assets.path("skills", skill, "scripts").glob("*.py")
    done = subprocess.run([sys.executable, path], cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_the_history_scripts_find_decisions_hotspots_and_coupling(project):
    for number in range(3):
        project.commit({"api/é.py": str(number), "web/b.js": str(number)})
        project.git("commit", "--amend", "-qm", "Fix a crash" if number else "Begin")
    project.commit({"package.json": "{}", "db/schema.sql": ""})
    project.git("commit", "--amend", "-qm", "Use SQLite instead of files")

    assert "Use SQLite instead of files [dependencies; schema;" in script(project, "adr-backfill")[0]
    assert "2 3 api/é.py" in script(project, "white-box-red-testing")[1:3]
    assert script(project, "architecture-review")[1:] == ["3 100% api/é.py web/b.js"]


@pytest.mark.slow
def test_the_log_scripts_read_a_real_run(project):
    project.liza("demo", project.folder / "demo")
    project.root = project.folder / "demo"
    turns = project.json("logs")
    largest = max((project.root / turn["prompt"]).stat().st_size for turn in turns)
    reworked = max({turn["task"] for turn in turns}, key=[turn["task"] for turn in turns].count)

    assert f"4 {reworked}" in script(project, "liza-logs")
    sizes = [int(line.split()[2]) for line in script(project, "context-engineering") if re.match(r"(\d+ ){3}", line)]
    assert largest - max(sizes) in (0, 1)  # Its last line break.
    for query in {query for path in SKILLS for query in re.findall(r"`liza get (\w+)`", path.read_text())}:
        project.liza("get", query)


@pytest.mark.slow
def test_a_planner_that_copies_its_prompt_tells_reviewer_and_coder_what_they_need(project):
    project.script("""
        def code_planner():
            checkpoint("--assumptions", "Names are unique")
            commit({"plan.md": "# One"})
            example = PROMPT.partition("<<'JSON'")[2].partition("JSON")[0]
            [entry] = json.loads(example.replace("path.md#Exact heading", "plan.md#One"))
            output(entry, entry | {"depends_on": [0]})
            submit()
    """)
    project.init("--auto-resume", tasks=[{"id": "cp", "role_pair": "code-planning-pair"}], quick_test_cmd="true")

    project.run()

    reviewer, coder = (project.turns(role)[-1]["prompt"] for role in ("code-plan-reviewer", "coder"))
    assert "assumptions: Names are unique" in reviewer and "Document: plan.md#One" in reviewer
    assert "**Documents:** specs/vision.md, plan.md#One\n" in coder
    assert "**Comes after:** cp-code-0" in coder and "The quick check is `true`" in coder
