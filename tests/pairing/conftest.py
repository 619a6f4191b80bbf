import pytest

from support.pairing import Pairing


@pytest.fixture
def pair(project, capsys, monkeypatch):
    monkeypatch.chdir(project.root)
    return Pairing(project, capsys)
