"""One task on a small Python package with dependencies, against a plain script that installs once and tests twice.

Every run has a new repository, so no checkout, environment or test result is left from the last. Only the download
caches are warm. Liza is timed from the start of `liza run` to the merge, with the sandbox on and instant agents.

There are two plain scripts, because the installer decides most of their time: one installs as the package's README
would say, with `venv` and `pip`, and one with the very command that Liza detected.
"""

import os
import statistics
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path

from liza.checkouts.manager import CheckoutManager
from liza.git.repo import Repo
from liza.model.config import Config
from support.project import Project

RUNS = int(os.environ.get("RUNS", "3"))
WITH_PIP = "python3 -m venv .venv && .venv/bin/python -m pip install -q -e '.[test]'"
SUITE = ".venv/bin/python -m pytest -q"
PACKAGE = {
    ".gitignore": "__pycache__/\n.venv/\n",
    "pyproject.toml": """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"

        [project]
        name = "letters"
        version = "1.0"
        dependencies = ["attrs", "jinja2", "pyyaml", "requests"]
        optional-dependencies = {test = ["pytest"]}
    """,
    "src/letters/__init__.py": """
        import attrs
        import jinja2
        import requests
        import yaml

        @attrs.frozen
        class Letter:
            template: str

            def render(self, values):
                return jinja2.Template(self.template).render(yaml.safe_load(values))

            def request(self, url, values):
                return requests.Request("POST", url, data=self.render(values)).prepare()
    """,
    "tests/test_letters.py": """
        import pytest
        from letters import Letter

        @pytest.mark.parametrize("number", range(100))
        def test_render(number):
            assert Letter("No. {{ n }}").render(f"n: {number}") == f"No. {number}"

        @pytest.mark.parametrize("number", range(100))
        def test_request(number):
            assert Letter("{{ n }}").request("https://example.com", f"n: {number}").body == str(number)
    """,
}
AGENT = Path(__file__).with_name("package_agent.sh")


def new_project(folder, name):
    """All have the same home folder, and with it the same download caches."""
    project = Project(folder, name)
    project.commit(PACKAGE)
    return project


def timed(project, command, cwd=None):
    began = time.perf_counter()
    subprocess.run(command, shell=True, cwd=cwd or project.root, env=project.env, check=True, capture_output=True)
    return time.perf_counter() - began


def detected_setup(project):
    return CheckoutManager(Repo(project.root)).commands(Config(), project.git("rev-parse", "HEAD")).setup


def start_to_merge(project):
    began = time.time()
    project.run("Sign letters", "--entry-point", "task", "--cli", f"exec:{AGENT}", "--sandbox", "required", timeout=600)
    (task,) = (task for task in project.json("get", "tasks") if task["type"] == "coding")
    (merged,) = (entry["time"] for entry in task["history"] if entry["event"] == "merged")
    return datetime.fromisoformat(merged).timestamp() - began


def blocks_by_inode(folder):
    found = (path.lstat() for path in folder.rglob("*"))
    return {entry.st_ino: entry.st_blocks for entry in found}


def own_megabytes(second, first):
    """The disk that the second checkout takes and does not share with the first."""
    shared = blocks_by_inode(first)
    return sum(blocks for inode, blocks in blocks_by_inode(second).items() if inode not in shared) * 512 / 1e6


def one_run(folder, number):
    ours, with_pip, alike = (new_project(folder, f"{name}-{number}") for name in ("liza", "pip", "alike"))
    figures = {
        "liza": start_to_merge(ours),
        "pip": timed(with_pip, f"{WITH_PIP} && {SUITE} && {SUITE}"),
        "alike": timed(alike, f"{detected_setup(alike)} && {SUITE} && {SUITE}"),
        "suite": timed(with_pip, SUITE),
    }
    (pool,) = ours.home.glob(f".liza/checkouts/{ours.root.name}-*/pool")
    figures["disk"] = own_megabytes(pool / "review-1", pool / "gate-1")
    timed(ours, SUITE, cwd=pool / "review-1")
    figures["disk after tests"] = own_megabytes(pool / "review-1", pool / "gate-1")
    return figures


def package():
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        _warming_up, *runs = (one_run(Path(folder), number) for number in range(RUNS + 1))
    median = {name: statistics.median(run[name] for run in runs) for name in runs[0]}

    def against(plain):
        return f"{median['liza'] / median[plain]:.2f} times ({median['liza']:.2f} s, {median[plain]:.2f} s)"

    task = f"One task on a Python package with a suite of {median['suite']:.1f} s"
    yield f"{task}, against one `pip` install and two runs", "1.5 times", against("pip")
    yield "The same, if the script installs as Liza does", "", against("alike")
    disk = f"{median['disk']:.1f} MB, {median['disk after tests']:.1f} MB"
    yield "A second checkout's own disk, before and after it runs the suite", "10 MB", disk
