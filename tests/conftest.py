import os

import pytest

from liza.execution import sandbox
from support import vendors
from support.endpoint import Endpoint
from support.project import Project

SANDBOX_WORKS = sandbox.available()  # The answer is cached, so ask before any test changes PATH.


def pytest_runtest_setup(item):
    if item.get_closest_marker("sandboxed") and not (SANDBOX_WORKS or os.environ.get("CI")):
        pytest.skip("bubblewrap does not work here")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """No test reaches the real home folder, even from code that it calls directly."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.close()


@pytest.fixture
def endpoint(project):
    """The scripted model, with the real CLIs on the project's PATH. For tests marked `vendor`."""
    with Endpoint() as endpoint:
        vendors.install(project, endpoint)
        yield endpoint
        endpoint.shutdown()
