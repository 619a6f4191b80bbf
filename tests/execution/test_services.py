"""Each check and each turn gets its own servers, and leaves none behind."""

import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from liza.agents.providers import catalog
from liza.checkouts.checkout import Checkout
from liza.execution import services
from liza.git.repo import Repo
from liza.hooks.clis import CLIS
from liza.model.config import Config, Service
from support import ROOT, sandboxes
from support.project import LIZA

WEB = Service(
    start=f'echo hello > "$SERVICE_DIR/page" && cd "$SERVICE_DIR" && {sys.executable} -m http.server $SERVICE_PORT',
    env={"PAGE": "http://127.0.0.1:${SERVICE_PORT}/page", "KEPT": "pa$$word$HOME"},
)
FETCH = f"""{sys.executable} -c 'import os, urllib.request as u; print(u.urlopen(os.environ["PAGE"]).read())'"""


def checkout(project, **settings):
    (project.folder / "checkout").mkdir(exist_ok=True)
    return Checkout(Repo(project.root), project.folder / "checkout", Config(**settings))


def processes_of(project):
    found = []
    for process in psutil.process_iter(["environ", "name"]):
        if (process.info["environ"] or {}).get("HOME") == str(project.home) and process.pid != os.getpid():
            found.append(process.info["name"])
    return found


def example_in_the_manual():
    return re.search(r"```toml\n(\[services.postgres].*?)```", (ROOT / "docs/sandbox.md").read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("sandbox", sandboxes.settings("auto"))
@pytest.mark.without_coverage
def test_a_check_has_its_service_and_setup_has_none(project, sandbox):
    here = checkout(project, sandbox=sandbox, services={"web": WEB})

    ran = here.shell(f'{FETCH}; echo "$KEPT"; exit 3', timeout=60)

    assert (ran.code, ran.output) == (3, "b'hello\\n'\npa$$word$HOME")
    assert processes_of(project) == []
    assert here.shell("printenv PAGE", timeout=60, purpose="setup").output == ""


def test_a_service_cannot_send_the_cli_of_a_turn_elsewhere(project):
    variables = {"OPENAI_BASE_URL": "mock", "HOME": "elsewhere", "DATABASE_URL": "db"}
    here = checkout(project, sandbox="off", services={"mock": Service(start="true", ready="true", env=variables)})
    show = 'echo "$OPENAI_BASE_URL,$HOME,$DATABASE_URL"'

    assert here.shell(show, timeout=60).output == "mock,elsewhere,db"
    in_turn = here.shell(show, timeout=60, purpose="turn", env={"OPENAI_BASE_URL": "own"})
    assert in_turn.output == f"own,{project.home},db"


def test_the_variables_of_every_cli_are_among_those_withheld():
    keys = [key for provider in catalog.known().values() for key in provider.key_variables]
    folders = [cli.variable for cli in CLIS.values() if cli.variable]
    endpoints = [f"{name.upper()}_BASE_URL" for name in catalog.known()]
    for_tests = ["DATABASE_URL", "PGPORT", "REDIS_URL", "NODE_ENV", "AWS_ENDPOINT_URL", "PIP_INDEX_URL"]

    assert [name for name in (*keys, *folders, *endpoints, "https_proxy") if not services.steers_a_cli(name)] == []
    assert list(filter(services.steers_a_cli, for_tests)) == []


@pytest.mark.parametrize(
    ("service", "said"),
    [
        (Service(start="echo no licence; exit 4"), "exited with 4 before it was ready.\nno licence"),
        (Service(start="sleep 99", ready="echo warming; false", timeout=1), "not ready after 1 s.\nIts ready command"),
        (Service(ready="true"), "has no start command"),
    ],
)
def test_a_service_that_fails_stops_a_check_with_its_reason_and_lets_a_turn_go_on(project, service, said):
    here = checkout(project, services={"db": service})

    check = here.shell("echo ran", timeout=60)

    assert check.code == 125 and said in check.output and check.output.endswith("or what its commands need.")
    if not service.start:
        assert here.shell("echo ran", timeout=60, purpose="turn").output.endswith("\nran")


@pytest.mark.slow
def test_services_are_set_key_by_key_and_a_repository_cannot_give_back_the_network(project):
    project.write({".liza/config.toml": "check_network = false\n"}, project.home)
    project.commit({"liza.toml": 'check_network = true\n[services.web]\nstart = "true"\n'})

    said = project.liza("init", "Build it", "--default-cli", project.cli)
    project.configure(**{"services.web.env.Base_URL": "here"})

    assert "may not give checks the network" in said.stdout + said.stderr
    assert project.json("config", "get", "check_network") is False
    assert project.json("config", "get", "services.web") == {"start": "true", "env": {"Base_URL": "here"}}
    project.refused("config", "set", "services.web.env.A=B", "here")


@pytest.mark.slow
@pytest.mark.parametrize("back_end", sandboxes.BACK_ENDS)
def test_two_tasks_at_once_each_have_their_own_postgresql(project, back_end):
    for folder in Path("/usr/lib/postgresql").glob("*/bin"):
        project.env["PATH"] += f":{folder}"
    create = 'psql "$DATABASE_URL" -c "create table only_once ()"'  # It fails in a database that was used before.
    project.commit({"liza.toml": f"test_cmd = '{create}'\ncheck_network = false\n{example_in_the_manual()}"})
    project.script(f"""
        def coder():
            sh({create!r})
            note(f"has-{{TASK}}", os.environ["DATABASE_URL"]), wait_for("has-a"), wait_for("has-b")
            deliver()
    """)
    project.init(tasks="ab")

    command = [*sandboxes.as_user(65534), LIZA, "run"]  # PostgreSQL refuses root, and a user who has no name.
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)

    assert done.returncode == 0 and f"on ({back_end})" in done.stdout, done.stdout + done.stderr
    assert {"a.txt", "b.txt"} <= project.landed_files()
    urls = {*project.notes("has-a"), *project.notes("has-b")}
    no_response = 2
    assert [subprocess.run(["pg_isready", "-d", url], env=project.env).returncode for url in urls] == [no_response] * 2
