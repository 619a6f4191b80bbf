"""Names for goals. A name becomes a folder, a branch and a word of a shell command."""

import re
import unicodedata
from collections.abc import Callable
from itertools import count

from liza.git.goal_paths import DEFAULT, GoalPaths
from liza.git.repo import Repo
from liza.model.goal import Goal
from liza.model.graph import REVIEW_FOLDER, is_safe_name
from liza.operations.goal import catalog
from liza.util.refusal import Refusal

_LONGEST = 80
_LONGEST_DERIVED = 32
_RESERVED = (DEFAULT, REVIEW_FOLDER)


def require_valid(repo: Repo, name: str) -> None:
    if not is_safe_name(name, longest=_LONGEST):
        raise Refusal(
            f"'{name:.100}' cannot be the name of a goal.",
            remedy=f"use up to {_LONGEST} letters, digits, '-' and '_', starting with a letter or digit.",
        )
    if name.lower() in _RESERVED or name in catalog.archived(repo.root):
        raise Refusal(f"The name '{name}' is Liza's own.", remedy="give another with --name.")
    for other in catalog.names(repo.root):
        if other != name and other.lower() == name.lower():  # On macOS the two would share a folder.
            raise Refusal(f"There is a goal {other}.", remedy="spell its name so, or give another with --name.")


def from_title(title: str) -> str:
    """Its first words, in lower case."""
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", title) if not unicodedata.combining(char))
    words: list[str] = re.findall(r"[a-z0-9]+", unaccented.lower().replace("'", "")) or ["change"]
    name = words[0][:_LONGEST_DERIVED]
    for word in words[1:]:
        if len(f"{name}-{word}") > _LONGEST_DERIVED:
            break
        name += f"-{word}"
    return name


def find(repo: Repo, prefix: str, is_same: Callable[[Goal], bool]) -> str | None:
    """Among the goals whose names begin so, the one that an earlier run of the same command began."""
    for name in catalog.names(repo.root):
        summary = catalog.summary(GoalPaths(repo.root, name).board) if name.startswith(prefix) else None
        if summary and is_same(summary.goal):
            return name
    return None


def free(repo: Repo, wanted: str) -> str:
    """The name, with a number after it if a goal or a branch has it, here or on a remote."""
    taken = {*_RESERVED, *(name.lower() for name in catalog.names(repo.root))}
    for ref in repo.git("for-each-ref", "--format=%(refname)", "refs/heads/liza", "refs/remotes/*/liza/*").split():
        name = ref.partition("/liza/")[2].partition("/")[0]
        if not _start_was_cut_short(GoalPaths(repo.root, name)):
            taken.add(name.lower())
    candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in candidates if name not in taken)


def _start_was_cut_short(paths: GoalPaths) -> bool:
    """A kill between making the branch and making the board leaves the name to whoever comes next."""
    return paths.state.is_dir() and not paths.board.exists()
