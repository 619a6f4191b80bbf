"""Files as people save them."""

import pytest

from liza.model import pipeline_file
from liza.operations.task.tasks import NewTask
from liza.util import documents
from liza.util.refusal import Refusal


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbf[{"id": "7", "desc": "D", "done": "true", "priority": 2, "depends": ["a"]}]\r\n',
        '[{"id": "7", "desc": "D", "done": "true", "priority": "2", "depends": ["a"],},]'.encode("utf-16"),
        b"# Mine\r\n- ID: 7\r\n  Desc: D  # short\r\n  done: true\r\n  priority: '2'\r\n  depends: a\r\n  scope:\r\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert documents.read(saved, list[NewTask], "tasks") == [NewTask("7", "D", "true", depends=("a",), priority=2)]


def test_a_pipeline_reads_the_same_however_it_was_saved():
    clean = pipeline_file.built_in()
    saved = clean.replace(b"quorum: 2", b"Quorum: '2'").replace(b": manual", b": Manual").replace(b"\n", b"\r\n")

    assert pipeline_file.load(b"\xef\xbb\xbf" + saved, "mine") == pipeline_file.load(clean, "ours")


BOMB = b"- &t {id: a, desc: D, done: D, depends: [" + b"x," * 2000 + b"]}\n" + b"- *t\n" * 2000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[\n{"id": "a", "desc": "D", "done": "D"},\n{"id": "b", "dsc": "D"}\n]', "line 3.*Did you mean 'desc'"),
        (b"- id: a\n  id: b\n", "line 2.*duplicate"),
        (b"- id: a\n  desc: caf\xe9\n", "line 2.*UTF-8"),
        (b"[" * 100_000, "32 levels"),
        (b" " * (5 << 20), "4 MiB"),
        (b"- x\n" * 100_000, "256 KiB"),
        (BOMB, "300,000 values"),
    ],
    ids=["misspelt", "twice", "latin-1", "deep", "large", "large-yaml", "aliases"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(Refusal, match=cause):
        documents.read(content, list[NewTask], "tasks")
