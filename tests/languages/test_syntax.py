"""Which edits change a program, and how inline tests are taken from one version to another."""

import subprocess
import sys

import pytest

from liza.gates.assertions import compare_tests
from liza.gates.file_change import FileChange
from liza.languages.parsing.syntax import LARGEST_FILE

COSMETIC = [
    ("a.py", "x = f(1, 'a')\n", '"""Doc."""\n# Why.\nx = f(\n    (1),\n    "a",\n)\n'),
    (
        "a.py",
        'def f():\n    """Old.\n\n    >>> f()\n    1\n\n    """\n',
        'def f():\n    """New.\n\n    >>> f()\n    1\n\n    """\n',
    ),
    ("a.py", "x = 1\r\n", "\ufeffx = 1  # é\r\n"),
    ("a.js", "f('it\\'s', x => x);", '/** Doc. */\nf("it\'s", (x) => x,)\n'),
    ("a.ts", "let a: T = {b: 1};", "let a: T = {\n  b: 1, // Why.\n}"),
    ("a.go", "package a\nvar b = []int{1}\n", "// Package a.\npackage a\n\nvar b = []int{\n\t1,\n}\n"),
    ("a.rs", "/// Old.\n/// ```\n/// f();\n/// ```\nfn f() {}", "/// New.\n/// ```\n/// f();\n/// ```\nfn f() {\n}"),
    ("a.c", "int f(){return 1;}", "/* Why. */\nint f()\n{\n  return (1);\n}\n"),
    ("a.rb", "puts 'a'\n", '# Why.\nputs "a"\n'),
    ("A.java", "class A { int b; }", "/** Doc. */\nclass A {\n  int b;\n}"),
    ("a.kt", "val a = 1\n", "// Why.\nval a = 1\n"),
    ("a.sh", "a; b\n", "# Why.\na\nb\n"),
]
SIGNIFICANT = [
    ("a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n"),
    ("a.py", "x = (1,)", "x = (1)"),
    ("a.py", "x = (a + b) * c", "x = a + b * c"),
    ("a.py", "x = 'a\\n b'", "x = 'a\\n  b'"),
    ("a.py", "x = '# a'", "x = '# b'"),
    ("a.py", '"""\n>>> f()\n1\n"""', '"""\n>>> f()\n2\n"""'),
    ("a.py", "#!/usr/bin/python2\nx = 1", "#!/usr/bin/python3\nx = 1"),
    ("a.py", "x = 1", "x = 1  # pragma: no cover"),
    ("a.py", "x = '\ufffd' # a", "x = '\ufffd' # b"),
    ("a.js", "function f() { return 1 }", "function f() { return\n1 }"),
    ("a.js", "f('${a}')", "f(`${a}`)"),
    ("a.ts", "f(1)", "// @ts-ignore\nf(1)"),
    ("a.go", "package a\n", "//go:build linux\n\npackage a\n"),
    ("a.go", 'package a\n// int a;\nimport "C"\n', 'package a\n// int b;\nimport "C"\n'),
    ("a.rs", "/// ```\n/// f();\n/// ```\nfn f() {}", "/// ```\n/// g();\n/// ```\nfn f() {}"),
    ("a.rs", "fn f() -> T { g() }", "fn f() -> T { g(); }"),
    ("a.c", "#define A(b) c\n", "#define A (b) c\n"),
    ("a.rb", "puts '#{a}'", 'puts "#{a}"'),
    ("a.rb", "a = 1", "# frozen_string_literal: true\na = 1"),
    ("a.kt", "val a: T? = null", "val a: T = null"),
    ("a.sh", "echo '$a'", 'echo "$a"'),
    ("a.sh", "echo $a$b", "echo $a $b"),
    ("a.php", "<?php // a", "<?php // b"),
]


@pytest.mark.parametrize(("path", "before", "after"), COSMETIC)
def test_comments_and_layout_change_nothing(path, before, after):
    assert FileChange(path, before, after).is_cosmetic


@pytest.mark.parametrize(("path", "before", "after"), SIGNIFICANT)
def test_a_small_edit_that_matters_is_not_taken_for_layout(path, before, after):
    assert not FileChange(path, before, after).is_cosmetic


@pytest.mark.parametrize(
    "oddity",
    ["#" * LARGEST_FILE, "\0\x01", "x = " + "[" * 5000 + "]" * 5000, "?! $ " * 500],
    ids=["huge", "binary", "deep", "not Python"],
)
def test_a_file_that_cannot_be_parsed_is_read_by_lines(oddity):
    before = f"def test_a():\n    assert one\n    assert two\n{oddity}\n"
    file = FileChange("test_a.py", before, before.replace("    assert two\n", ""))

    assert compare_tests([file]) == (set(), {"test_a.py::test_a"})


def rust(value, test):
    return f"""
pub mod inner {{
    pub const É: u8 = {value};
    /// Checks it.
    #[test]
    fn {test}_inside() {{}}
}}
#[cfg(not(test))]
const REAL: u8 = {value};
#[cfg(test)]
mod tests {{
    #[test]
    fn {test}() {{}}
}}
"""


def test_inline_tests_are_told_from_the_product():
    tests_only = FileChange("src/lib.rs", rust(1, "old"), rust(1, "new"), is_test_code=False)
    product_only = FileChange("src/lib.rs", rust(1, "old"), rust(2, "old"), is_test_code=False)

    assert (tests_only.changes_product, tests_only.changes_inline_tests) == (False, True)
    assert (product_only.changes_product, product_only.changes_inline_tests) == (True, False)


def test_inline_tests_are_grafted_into_the_module_that_they_came_from():
    file = FileChange("src/lib.rs", rust(1, "old"), rust(2, "new"), is_test_code=False)

    assert FileChange("a.rs", file.with_base_code(), rust(1, "new")).is_cosmetic
    assert FileChange("a.rs", file.with_base_tests(), rust(2, "old")).is_cosmetic


def test_a_graft_leaves_no_doc_comment_with_nothing_to_describe():
    file = FileChange("src/lib.rs", "fn a() {}\n", "fn b() {}\n/// Tests.\n#[cfg(test)]\nmod tests {}\n", False)

    assert file.with_base_tests().strip() == "fn b() {}"


def test_the_parser_is_not_loaded_until_a_file_is_parsed():
    script = "import sys, liza.gates.assertions; sys.exit('ast_grep_py' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
