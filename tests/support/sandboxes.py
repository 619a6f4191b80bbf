"""Running a test under each sandbox. The second is chosen as on a user's machine: bubblewrap cannot run."""

import os

import pytest

DENIED = "bwrap: setting up uid map: Permission denied"  # As on Ubuntu 24.04.


def as_user(uid):
    """What to put before a command so that it is not root's, and has no capabilities."""
    return ["unshare", f"--map-user={uid}", f"--map-group={uid}"] if os.getuid() == 0 else []


def under_landlock(value):
    marks = [pytest.mark.without_bubblewrap, pytest.mark.sandboxed, pytest.mark.slow]
    return pytest.param(value, id="Landlock", marks=marks)


BACK_ENDS = [pytest.param("bubblewrap", marks=pytest.mark.sandboxed("bubblewrap")), under_landlock("Landlock")]


def settings(first):
    """Values of the setting `sandbox`."""
    return [first, under_landlock("required"), "off"]


def remove_nono(project):
    project.write({"nono_py/__init__.py": ""}, project.folder / "shadow")
    project.env["PYTHONPATH"] = str(project.folder / "shadow")
