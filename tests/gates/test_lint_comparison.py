"""Telling a change's lint errors from the base's, and reading pre-commit's config and output."""

import pytest

from liza.gates.pre_commit import output as pre_commit_output
from liza.gates.pre_commit.config_file import InvalidConfig, config_text, read_hooks
from liza.gates.pre_commit.lint_comparison import new_messages, new_rewrites, read_patch

PATHS = {"a.py", "b.py", "old.py", "a b.md", "1.md", "2.md"}


def patch(*hunks, path="a.py", old=None):
    return read_patch("\n".join([f"diff --git a/{old or path} b/{path}", *hunks]))


def ruff(line, name, nearby):
    return f"F821 Undefined name `{name}`\n --> a.py:{line}:1\n  |\n{line} | {name}\n{line + 1} | {nearby}\n  |\n"


MESSAGES = {
    "moved": ("a.py:1:80: E501 too long (90 > 79)", "a.py:7:80: E501 too long (91 > 79)", []),
    "another code": ("a.py:1:1: E302 blank lines", "a.py:1:1: E305 blank lines", ["a.py:1:1: E305 blank lines"]),
    "another file": ("1.md:1:TODO", "2.md:1:TODO", ["2.md:1:TODO"]),
    "once more, on the new line": ("a.py:4: E501", "a.py:3: E501\na.py:5: E501", ["a.py:3: E501"]),
    "one is fixed": ("a.py:1: X\na.py:2: Y\nFound 2 errors.", "a.py:1: X\nFound 1 error.", []),
    "renamed": ("./old.py:1: X", "./a.py:2: X", []),
    "space in a name": ("a b.md:1:X", "a b.md:2:X\na b.md:3:Y", ["a b.md:3:Y"]),
    "quoted source": (ruff(1, "x", "old"), ruff(10, "x", "new"), []),
    "place below": (ruff(1, "x", ""), ruff(1, "y", ""), ["F821 Undefined name `y`\n --> a.py:1:1"]),
    "place under a heading": ("a.py\n  1:2  error  X", "b.py\n  1:2  error  X", ["b.py:1:2  error  X"]),
    "a score": ("a.py:1: X\nRated 9.1/10", "a.py:1: X\nRated 9.2/10 (previous run: 9.1/10)", []),
    "totals": ("reformatted a.py\n1 file reformatted.", "reformatted a.py\n1 file reformatted, 2 files left.", []),
    "no places": ("would reformat a.py", "would reformat a.py\nwould reformat b.py", ["would reformat b.py"]),
    "no line": ("a.py:1: X", "a.py:1: X\nb.py: error: unreadable", ["b.py: error: unreadable"]),
    "progress": ("a.py 20ms", "a.py 31ms\nb.py 4ms (unchanged)", []),
    "a diff's context": ("@@ -1,2 +1,2 @@\n old\n-x=1\n+x = 1", "@@ -2,2 +2,2 @@\n new\n-x=1\n+x = 1", []),
    "a diff's lines": ("@@ -1 +1 @@\n-x=1\n+x = 1", "@@ -1 +1 @@\n-y=1\n+y = 1", ["-y=1", "+y = 1"]),
}


@pytest.mark.parametrize(("before", "after", "new"), MESSAGES.values(), ids=MESSAGES)
def test_new_messages(before, after, new):
    renamed_from = "old.py" if "old.py" in before else None
    assert new_messages(before, after, patch("@@ -2,0 +3 @@\n+new", old=renamed_from), PATHS) == new


OLD_LINE = "@@ -9 +9 @@\n-x=1\n+x = 1"
REWRITES = {  # The change wrote line 3.
    "an old line": ([OLD_LINE], ["@@ -10 +10 @@\n-x=1\n+x = 1"], []),
    "the old line next to it": ([OLD_LINE], ["@@ -4 +4 @@\n-x=1\n+x = 1"], []),
    "its own line": ([OLD_LINE], ["@@ -3 +3 @@\n-y=1\n+y = 1", OLD_LINE], ["a.py:3"]),
    "a copy of an old line": ([OLD_LINE], ["@@ -3 +3 @@\n-x=1\n+x = 1", OLD_LINE], ["a.py:3"]),
    "a blank line before it": ([OLD_LINE], ["@@ -2,0 +3 @@\n+", OLD_LINE], ["a.py:2"]),
    "a blank line that the base lacks too": (["@@ -2,0 +3 @@\n+"], ["@@ -2,0 +3 @@\n+"], []),
    "an import that it left unused": (None, ["@@ -1 +0,0 @@\n-import os"], ["a.py:1"]),
    "a binary file": (None, [], ["a.py"]),
}


@pytest.mark.parametrize(("before", "after", "places"), REWRITES.values(), ids=REWRITES)
def test_new_rewrites(before, after, places):
    on_base = {} if before is None else patch(*before)
    found = new_rewrites(on_base, patch(*after), patch("@@ -2,0 +3 @@\n+new"))
    assert [text.partition(": ")[0] for text in found] == places


FAILED = "lint.....Failed\n- hook id: lint\n- exit code: {}\n\n{}\n"
FETCH = """[INFO] Initializing environment for https://example.com/hooks.
An unexpected error has occurred: CalledProcessError: command: ('/usr/bin/git', 'fetch', 'origin', '--tags')
return code: 128
stdout: (none)
stderr:
    fatal: unable to access it
Check the log at pre-commit.log"""


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (FETCH, "fatal: unable to access it"),
        ("[ERROR] `x` is not present in repository y.", "[ERROR] `x` is not present in repository y."),
        (FAILED.format(1, "Executable `x` not found"), "Executable `x` not found"),
        (FAILED.format(1, "/usr/bin/python3: No module named x"), "/usr/bin/python3: No module named x"),
        (FAILED.format(127, "sh: 1: x: not found"), "sh: 1: x: not found"),
        (FAILED.format(1, "a.py:1: error: No module named x"), ""),
    ],
)
def test_why_a_hook_did_not_run(output, cause):
    assert pre_commit_output.why_not_run(output) == cause


def test_a_config_of_some_hooks_keeps_what_they_share():
    hooks = read_hooks("""
        exclude: ^vendor/
        fail_fast: true
        repos:
        - {repo: far, rev: v1, hooks: [{id: no-commit-to-branch}, &a {id: a, always_run: yes, fail_fast: true}]}
        - {repo: local, hooks: [{<<: *a, id: b}]}
    """)
    assert [hook.id for hook in hooks] == ["a", "b"]
    expected = '{"exclude":"^vendor/","repos":[{"repo":"far","rev":"v1","hooks":[{"id":"a","always_run":true}]}]}'
    assert config_text(hooks[:1]) == expected


@pytest.mark.parametrize("text", ["", "[", "- a", "repos: 1", "repos: [{repo: a}]", "repos: [{hooks: [{}]}]"])
def test_a_config_without_the_outline_is_invalid(text):
    with pytest.raises(InvalidConfig):
        read_hooks(text)
