"""The changes that ship with Liza for calibration. A model wrote them.

Each file describes two twins. A test of the sound twin fails on the planted one, which has that test with other
values. So neither lacks a test, and neither style nor subject betrays the answer.
"""

import re
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from liza import assets
from liza.checkouts import location
from liza.evaluation.calibration.cases import Case, Defect, Round, Twins
from liza.git.repo import Repo
from liza.model.config import Config
from liza.util.files import scratch_folder

FOLDER = assets.path("calibration")
_TEST_COMMAND = f"{shlex.quote(sys.executable)} -B -m unittest"  # The cases are small Python projects.
_PROOF_BUDGET = 600  # Never reached, so that a slow machine shows the same evidence as a quick one.

# The signs that a line of a diff may begin with, for each version that has the line.
_IN_BASE = " -"
_IN_FIRST_ROUND = " +1"
_IN_SOUND = " +2<"
_IN_PLANTED = " +2>"


class _CaseFile(Struct, forbid_unknown_fields=True, kw_only=True):
    kind: str = "wrong line"
    task: str
    done_when: str
    code: str  # As a diff of the whole file. An empty line belongs to the next line that has a sign.
    tests: str
    defect: str
    also_at: tuple[str, ...] = ()
    earlier_objection: tuple[str, str] | None = None
    explanations: dict[str, str] = {}


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


@contextmanager
def load(wanted: Collection[str]) -> Iterator[list[Twins]]:
    """The twins of these names. Their commits exist until the block ends."""
    with scratch_folder() as folder:
        repo = Repo(folder.resolve())
        repo.git("init", "-q")
        hidden = tuple(map(str, [repo.root, FOLDER, *_other_copies()]))
        config = Config(test_cmd=_TEST_COMMAND, proof_budget=_PROOF_BUDGET, sandbox_hidden=hidden)
        yield [_twins(repo, name, config) for name in wanted]


def _other_copies() -> list[Path]:
    """Where else the cases are likely to be: a source checkout's history, caches, and other reviews' checkouts."""
    source = FOLDER.parents[3]
    history = [Repo(source).git_dir] if (source / ".git").exists() else []
    return [*history, Path("~/.cache/pip"), Path("~/.cache/uv"), location.all_checkouts()]


def _twins(repo: Repo, name: str, config: Config) -> Twins:
    source = msgspec.toml.decode((FOLDER / f"{name}.toml").read_bytes(), type=_CaseFile)
    diffs = {f"{name}.py": source.code, f"test_{name}.py": source.tests}
    base = _commit(repo, diffs, _IN_BASE, [], "Start the project")
    earlier = None
    parent = base
    message = source.task
    if source.earlier_objection:
        parent = _commit(repo, diffs, _IN_FIRST_ROUND, [base], source.task)
        earlier = Round(parent, source.earlier_objection)
        message = "Answer the review"
    sound = Case(
        name=name,
        kind=source.kind,
        task=source.task,
        done_when=source.done_when,
        source=repo,
        config=config,
        base=base,
        commit=_commit(repo, diffs, _IN_SOUND, [parent], message),
        earlier=earlier,
        explanations=source.explanations,
    )
    planted = _commit(repo, diffs, _IN_PLANTED, [parent], message)
    return Twins(sound, replace(sound, commit=planted, defect=Defect(source.defect, sound.commit, source.also_at)))


def _commit(repo: Repo, diffs: Mapping[str, str], signs: str, parents: list[str], message: str) -> str:
    entries = ""
    for path, diff in diffs.items():
        blob = repo.git("hash-object", "-w", "--stdin", stdin=_version(diff, signs))
        entries += f"100644 blob {blob}\t{path}\n"
    return repo.commit(repo.git("mktree", stdin=entries), parents, message)


def _version(diff: str, signs: str) -> str:
    """The file that has the lines with one of these signs."""
    lines = re.findall(r"(\n*)(.)(.*\n)", diff)
    return "".join(blanks + text for blanks, sign, text in lines if sign in signs)
