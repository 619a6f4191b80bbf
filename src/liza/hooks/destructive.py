"""Which git commands destroy work."""

import os
from itertools import takewhile

from liza.hooks import shell

_GLOBAL_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
_WITH_VALUE = {"-e", "--exclude", "-o", "--push-option", "-m", "--message", "-b", "-B", "-s", "--source"}
_EVERYTHING = {".", "..", ":", "*"}  # Once normalised.
_STASH = "discards uncommitted work. `git stash -u` sets it aside instead, and `git restore FILE` reverts one file"


class _Arguments:
    def __init__(self, words: list[str]) -> None:
        kept = [word for before, word in zip(["", *words], words, strict=False) if before not in _WITH_VALUE]
        self.options = [word for word in takewhile(lambda word: word != "--", kept) if word.startswith("-")]
        self.operands = [word for word in kept if not word.startswith("-")]

    def has(self, letters: str, *names: str) -> bool:
        """Git takes short options in bundles, and long ones cut to a prefix."""
        for option in self.options:
            if not option.startswith("--"):
                bundle = takewhile(lambda letter: letter not in "bBc", option[1:])  # These are followed by a name.
                if set(bundle) & set(letters):
                    return True
            elif any(name.startswith(option[2:].partition("=")[0]) for name in names):
                return True
        return False


def why_destructive(words: list[str], *, in_turn: bool) -> str | None:
    """What `git WORDS` would destroy, with a safer way; None if it is harmless."""
    aliases = {}
    while words and words[0].startswith("-"):
        if words[0] == "-c" and words[1:] and words[1].startswith("alias."):
            name, _, expansion = words[1].removeprefix("alias.").partition("=")
            aliases[name] = expansion
        words = words[2 if words[0] in _GLOBAL_WITH_VALUE else 1 :]
    if not words:
        return None
    if expansion := aliases.get(words[0], ""):
        meant = next(shell.commands(expansion[1:] if expansion[0] == "!" else f"git {expansion}"))
        return why_destructive([*meant.words[1:], *words[1:]], in_turn=in_turn)
    effect = _effect(words[0], _Arguments(words[1:]))
    if not effect and in_turn and words[0] == "push":
        effect = "would publish unreviewed work. Commit here, and Liza takes it from there"
    return effect and f"`git {' '.join(words):.80}` {effect}."


def _effect(verb: str, given: _Arguments) -> str | None:
    first = given.operands[:1]
    everything = any(os.path.normpath(path) in _EVERYTHING for path in given.operands if path)
    match verb:
        case "push" if not given.has("n", "dry-run"):
            if given.has("f", "force-with-lease", "mirror") or any(ref[:1] == "+" for ref in given.operands):
                return "is a forced push, which overwrites history that others may have. Add a new commit instead"
            if given.has("d", "delete", "prune") or any(ref[:1] == ":" for ref in given.operands):
                return "deletes a branch or tag on the remote"
        case "reset" if given.has("", "hard"):
            return _STASH
        case "clean" if given.has("f", "force") and not given.has("n", "dry-run"):
            return "deletes untracked files for good. List them with `git clean -n`, and remove your own by name"
        case "checkout" | "switch" if everything or given.has("f", "force", "discard-changes"):
            return _STASH
        case "restore" if everything and (given.has("W", "worktree") or not given.has("S", "staged")):
            return _STASH
        case "rm" if everything and given.has("f", "force") and not given.has("n", "cached", "dry-run"):
            return _STASH
        case "branch" if given.has("D") or (given.has("d", "delete") and given.has("f", "force")):
            return "deletes a branch that may be unmerged. `git branch -d` deletes a merged one"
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
        case "filter-branch" | "filter-repo":
            return "rewrites the whole history"
    return None
