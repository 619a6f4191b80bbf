"""Which git commands destroy work, or get around the project's hooks."""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from liza.hooks import shell

_GLOBAL_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
_WITH_VALUE = {"--exclude", "--push-option", "-m", "-am", "--message", "-b", "-B", "--orphan", "--source"}
_WITH_VALUE_BY_VERB = {"clean": {"-e"}, "push": {"-o"}, "restore": {"-s"}}
_EVERYTHING = {".", "..", ":", "*"}  # Once normalised.
_MAIN_BRANCHES = {"main", "master", "trunk", "develop"}
_HOOKS_PATH = "core.hookspath"
_UNMERGED = "deletes a branch that may be unmerged. `git branch -d` deletes a merged one"
_IGNORED = "stages ignored files, which may hold secrets. Name the one file that you mean"
_STASH = "discards uncommitted work. `git stash -u` sets it aside instead, and `git restore FILE` reverts one file"


class _Arguments:
    def __init__(self, verb: str, words: list[str]) -> None:
        with_value = _WITH_VALUE | _WITH_VALUE_BY_VERB.get(verb, set())
        kept = [word for before, word in pairwise(["", *words]) if before not in with_value]
        self.paths = kept[kept.index("--") + 1 :] if "--" in kept else []
        self.options = [word for word in takewhile(lambda word: word != "--", kept) if word.startswith("-")]
        self.operands = [word for word in kept if not word.startswith("-")]

    def has(self, letters: str, *names: str) -> bool:
        """Git takes short options in bundles, and long ones cut to a prefix."""
        for option in self.options:
            if not option.startswith("--"):
                bundle = takewhile(lambda letter: letter not in "bBcm", option[1:])  # These are followed by a value.
                if set(bundle) & set(letters):
                    return True
            elif any(name.startswith(option[2:].partition("=")[0]) for name in names):
                return True
        return False


def without_git_options(words: Sequence[str]) -> list[str]:
    """A git command without the options before its verb, and with an alias that they define spelled out."""
    if not words or words[0] != "git":
        return list(words)
    rest, aliases = list(words[1:]), {}
    while rest and rest[0].startswith("-"):
        if rest[0] == "-c" and rest[1:] and rest[1].startswith("alias."):
            name, _, expansion = rest[1].removeprefix("alias.").partition("=")
            aliases[name] = expansion
        rest = _after_first_option(rest)
    if not rest or not aliases.get(rest[0]):
        return ["git", *rest]
    expansion = aliases[rest[0]]
    meant = next(shell.commands(expansion[1:] if expansion[0] == "!" else f"git {expansion}"))
    return without_git_options([*meant.words, *rest[1:]])


def _parsed(words: Sequence[str]) -> tuple[str, _Arguments]:
    """The verb is empty unless this is a git command."""
    match without_git_options(words):
        case ["git", verb, *arguments]:
            return verb, _Arguments(verb, arguments)
    return "", _Arguments("", [])


def staged(words: Sequence[str]) -> list[str]:
    verb, given = _parsed(words)
    return given.operands if verb in ("add", "stage") and not given.has("n", "dry-run") else []


def edits_files(words: Sequence[str], cwd: str) -> bool:
    verb, given = _parsed(words)
    if verb == "apply":
        return not given.has("", "check", "stat", "numstat")
    if verb == "checkout":
        return bool(_paths_to_check_out(given, _folder_of(words, cwd)))
    return verb in ("am", "restore", "revert", "cherry-pick")


def _folder_of(words: Sequence[str], cwd: str) -> str:
    """Where a git command runs, after each `-C` before its verb."""
    rest = list(words[1:])
    while rest[1:] and rest[0].startswith("-"):
        if rest[0] == "-C":
            cwd = os.path.join(cwd, os.path.expanduser(rest[1]))
        rest = _after_first_option(rest)
    return cwd


def _after_first_option(words: list[str]) -> list[str]:
    return words[2:] if words[0] in _GLOBAL_WITH_VALUE else words[1:]


def why_harmful(words: Sequence[str], cwd: str, *, in_turn: bool) -> str | None:
    """What a git command would destroy or get around, with a safer way; None if it is harmless."""
    verb, given = _parsed(words)
    if not verb:
        return None
    effect = _effect(verb, given, _folder_of(words, cwd))
    if not effect:
        effect = _effect_in_a_turn(verb, given) if in_turn else _effect_on_hooks(verb, given, words)
    return effect and f"`{' '.join(words):.80}` {effect}."


def _effect_in_a_turn(verb: str, given: _Arguments) -> str | None:
    if verb == "push":
        return "would publish unreviewed work. Commit here, and Liza takes it from there"
    return _UNMERGED if verb == "branch" and _deletes_unmerged(given) else None


def _effect_on_hooks(verb: str, given: _Arguments, words: Sequence[str]) -> str | None:
    # Spelled out, since `--no-ver` could also begin --no-verbose or --no-verify-signatures.
    no_verify = any("--no-verify".startswith(option) for option in given.options if option.startswith("--no-veri"))
    sets_path = any(before == "-c" and word.lower().startswith(f"{_HOOKS_PATH}=") for before, word in pairwise(words))
    is_commit_n = verb == "commit" and given.has("n") and "-uno" not in given.options
    if no_verify or sets_path or is_commit_n:
        return "skips the project's git hooks. Fix what they report instead"
    if verb == "config" and _HOOKS_PATH in map(str.lower, given.operands):
        is_last = given.operands[-1].lower() == _HOOKS_PATH
        if not is_last or given.has("", "unset-all") or "unset" in given.operands:
            return "changes which git hooks run"
    if verb == "stash" and given.has("a", "all"):
        return "takes away ignored files too, and Liza's hooks with them. `git stash -u` leaves those"
    return None


def _deletes_unmerged(given: _Arguments) -> bool:
    return given.has("D") or (given.has("d", "delete") and given.has("f", "force"))


def _names_main_branch(refs: Iterable[str]) -> bool:
    return any(ref.rpartition(":")[2].removeprefix("refs/heads/") in _MAIN_BRANCHES for ref in refs)


def _has_many_files(paths: Iterable[str], cwd: str) -> bool:
    for path in filter(None, paths):
        is_folder = path.endswith("/") or os.path.isdir(os.path.join(cwd, path))
        if is_folder or "*" in path or os.path.normpath(path) in _EVERYTHING:
            return True
    return False


def _effect_of_push(given: _Arguments) -> str | None:
    # With a lease, a push overwrites only what its author has seen: the usual end of a rebase on one's own branch.
    leases = [option.partition("=")[2].partition(":")[0] for option in given.options if option.startswith("--force-w")]
    leases_main = bool(leases) and (_names_main_branch([*leases, *given.operands[1:]]) or given.has("", "all"))
    if leases_main or given.has("f", "force", "mirror") or any(ref[:1] == "+" for ref in given.operands):
        return "is a forced push, which overwrites history that others may have. Add a new commit instead"
    if given.has("d", "delete", "prune") or any(ref[:1] == ":" for ref in given.operands):
        return "deletes a branch or tag on the remote"
    return None


def _effect(verb: str, given: _Arguments, cwd: str) -> str | None:
    first = given.operands[:1]
    everything = any(os.path.normpath(path) in _EVERYTHING for path in given.operands if path)
    many_files = _has_many_files(given.operands, cwd)
    match verb:
        case "push" if not given.has("n", "dry-run"):
            return _effect_of_push(given)
        case "add" | "stage" if many_files and given.has("f", "force") and not given.has("n", "dry-run"):
            return _IGNORED
        case "add" | "stage" if not given.operands and given.has("f", "force") and given.has("A", "all"):
            return _IGNORED
        case "checkout" if _has_many_files(_paths_to_check_out(given, cwd), cwd):
            return _STASH
        case "reset" if given.has("", "hard"):
            return _STASH
        case "clean" if given.has("f", "force") and not given.has("n", "dry-run"):
            return "deletes untracked files for good. List them with `git clean -n`, and remove your own by name"
        case "checkout" | "switch" if everything or given.has("f", "force", "discard-changes"):
            return _STASH
        case "restore" if many_files and (given.has("W", "worktree") or not given.has("S", "staged")):
            return _STASH
        case "rm" if many_files and given.has("f", "force") and not given.has("n", "cached", "dry-run"):
            return _STASH
        case "branch" if _deletes_unmerged(given):
            # For a branch that is named, git prints the commit, from which it can be made again.
            is_named = bool(given.operands) and not any(name in ("$", "{}") for name in given.operands)
            return None if is_named and not _names_main_branch(given.operands) else _UNMERGED
        case "stash" if first in (["drop"], ["clear"]):
            return "deletes stashed work. Leave it there; it does no harm"
        case "worktree" if first == ["remove"] and given.has("f", "force"):
            return "deletes a worktree with its uncommitted work. Commit that, and leave out --force"
        case "update-ref" if given.has("d"):
            return "deletes a ref, which may be all that holds its commits"
        case "reflog" if first in (["expire"], ["delete"]):
            return "erases the record from which lost commits are recovered"
        case "gc" if {"--prune=now", "--prune=all"}.intersection(given.options):
            return "erases the objects from which lost commits are recovered"
        case "prune" if not given.has("n", "dry-run"):
            return "erases the objects from which lost commits are recovered"
        case "filter-branch" | "filter-repo":
            return "rewrites the whole history"
    return None


def _paths_to_check_out(given: _Arguments, cwd: str) -> list[str]:
    if given.paths or not given.operands:
        return given.paths
    first, *others = given.operands
    is_spelled_as_path = first.endswith("/") or "*" in first or first.startswith("./")
    is_on_disk = os.path.isdir(cwd) and os.path.lexists(os.path.join(cwd, first))
    # Where a branch has the name of a folder, as `docs` often has, git takes the branch.
    if is_spelled_as_path or (is_on_disk and not _is_revision(first, cwd)):
        return given.operands
    return others


def _is_revision(name: str, cwd: str) -> bool:
    import subprocess  # Slow to load, and few calls come this far.

    asked = subprocess.run(["git", "rev-parse", "--quiet", "--verify", name], cwd=cwd, capture_output=True)
    return asked.returncode == 0
