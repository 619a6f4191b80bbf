"""The variables under which commands run in a Python checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from liza.languages.python import Python


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "checkout/.git").mkdir(parents=True)
    return tmp_path / "checkout"


def activated(checkout, **variables):
    env = {"PATH": "/usr/bin:/bin", "PIP_CONFIG_FILE": os.devnull, **variables}
    Python().activate(checkout, env)
    return env


def test_uv_is_found_last_and_brings_none_of_lizas_other_tools(checkout):
    *before, last = activated(checkout)["PATH"].split(":")

    assert before == ["/usr/bin", "/bin"]
    assert shutil.which("uv", path=last) and not shutil.which("liza", path=last)


def test_pip_stays_in_an_environment_that_has_none(checkout):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    env = activated(checkout, HOME=str(Path.home()))

    listed = subprocess.check_output("pip list --format json", shell=True, env=env, cwd=checkout, text=True)

    assert listed.strip() == "[]"


def test_pips_indexes_are_given_to_uv(checkout, tmp_path):
    settings = tmp_path / "pip.conf"
    settings.write_text("[global]\nindex-url = https://a.invalid\nextra-index-url = https://b.invalid file:///gone")

    env = activated(checkout, PIP_CONFIG_FILE=str(settings))
    assert (env["UV_DEFAULT_INDEX"], env["UV_INDEX"]) == ("https://a.invalid", "https://b.invalid")

    env = activated(checkout, PIP_CONFIG_FILE=str(settings), PIP_INDEX_URL="https://c.invalid")
    assert env["UV_DEFAULT_INDEX"] == "https://c.invalid"


@pytest.mark.parametrize("file", ["uv.toml", "uv.lock"])
def test_an_index_of_uvs_own_is_kept(checkout, file):
    (checkout / file).write_text('[[index]]\nurl = "https://own.invalid"\n')

    assert "UV_DEFAULT_INDEX" not in activated(checkout, PIP_INDEX_URL="https://a.invalid")
