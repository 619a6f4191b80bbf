import functools
import os

import pytest

from liza.execution import sandbox
from liza.hooks.clis import CLIS
from support import sandboxes, vendors
from support.endpoint import Endpoint
from support.fake_bwrap import with_bwrap
from support.project import Project

SANDBOX = sandbox.choose(network=True).sandbox  # The answer is cached, so ask before any test changes PATH.


def pytest_runtest_setup(item):
    marker = item.get_closest_marker("sandboxed")
    if not marker or os.environ.get("CI"):
        return
    if not SANDBOX:
        pytest.skip("no sandbox works here")
    if marker.args and SANDBOX.name not in marker.args:  # As under `liza check`: bubblewrap does not run inside itself.
        pytest.skip(f"{marker.args[0]} does not work here")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """No test reaches the real home folder, even from code that it calls directly."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", *(cli.variable for cli in CLIS.values() if cli.variable)):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def bubblewrap_denied(request, tmp_path, monkeypatch):
    if request.node.get_closest_marker("without_bubblewrap"):
        monkeypatch.setenv("PATH", with_bwrap(tmp_path / "denied", f"echo '{sandboxes.DENIED}' >&2; exit 1"))
        monkeypatch.setattr(sandbox, "choose", functools.cache(sandbox.choose.__wrapped__))  # Not yet asked.


@pytest.fixture(autouse=True)
def coverage_off(request, monkeypatch):
    """Coverage loads modules of its own, and complains in a sandbox, where it cannot write its data."""
    if request.node.get_closest_marker("without_coverage"):
        monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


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
