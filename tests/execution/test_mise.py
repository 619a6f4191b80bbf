"""With the real mise."""

import os
import subprocess

import pytest

from liza.checkouts.checkout import Checkout
from liza.git.repo import Repo
from liza.model.config import Config
from support import ROOT
from support.project import Project

SETTINGS = {"mise.toml": '[env]\nGREETING = "{{ 40 + 2 }}"\n'}


@pytest.mark.slow
@pytest.mark.parametrize("trusted", [True, False])
def test_a_checkout_is_trusted_only_if_the_project_is(tmp_path, monkeypatch, trusted):
    project = Project(tmp_path, "home/my project")  # mise prints such a path with a tilde.
    monkeypatch.setenv("PATH", f"{ROOT}/.tools/programs/bin:{os.environ['PATH']}")
    monkeypatch.setenv("MISE_OFFLINE", "1")
    monkeypatch.delenv("CI", raising=False)  # There it trusts everything.
    project.commit(SETTINGS)
    project.write(SETTINGS, tmp_path / "checkout")
    if trusted:
        subprocess.run(["mise", "trust"], cwd=project.root, check=True)

    ran = Checkout(Repo(project.root), tmp_path / "checkout", Config()).shell("mise x -- printenv GREETING", timeout=60)

    assert ran.ok is trusted and ("42" if trusted else "not trusted") in ran.output, ran.output
