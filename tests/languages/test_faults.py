"""Which functions a change must prove, and the mutants of its lines. Nothing is run."""

import pytest

from liza.languages.faults import changed, mutants
from liza.languages.faults.source import Source
from liza.languages.registry import language_of, syntax_of

AREA = "def area(width, height):\n    size = width * height\n    return size\n"
CALLER = "\ndef cost(room):\n    return area(*room) * 3\n"
JS = "export function area(width: number, height: number) {\n  return width * height;\n}\n"
GO = "package a\n\nfunc (r Room) Area() int {\n\tsize := r.width * r.height\n\treturn size\n}\n"
RUST = "fn area(width: u8) -> u8 {\n    width * 2\n}\n"


def changed_files(before, after):
    def sources(files):
        return [Source(path, text, syntax_of(path), language_of(path).faults) for path, text in files.items()]

    return changed.changed_code(sources(before), sources(after))


def names(before, after):
    return [item.function.name for file in changed_files(before, after) for item in file.functions]


NOTHING_TO_PROVE = {
    "moved to another file": ({"a.py": AREA + CALLER}, {"a.py": CALLER, "b.py": AREA}),
    "moved under a condition": ({"a.py": AREA}, {"a.py": "if X:\n    " + AREA.replace("\n ", "\n     ")}),
    "renamed, with its caller": ({"a.py": AREA + CALLER}, {"a.py": (AREA + CALLER).replace("area", "surface")}),
    "variables renamed": ({"a.py": AREA}, {"a.py": AREA.replace("size", "product").replace("width", "w")}),
    "wrapped in parentheses": ({"a.py": AREA}, {"a.py": AREA.replace("width * height", "(\n width\n * height\n)")}),
    "braces for an arm": (
        {"a.rs": "fn a(n: u8) -> u8 { match n { 0 => 1, _ => n } }"},
        {"a.rs": "fn a(n: u8) -> u8 { match n { 0 => { 1 } _ => n } }"},
    ),
    "braces and parentheses in JavaScript": (
        {"a.js": "function a(all) { if (all) return all.map(n => n + 1) }"},
        {"a.js": "function a(all) { if (all) { return all.map((n) => n + 1); } }"},
    ),
    "annotated": ({"a.py": AREA}, {"a.py": AREA.replace("height):", "height: int) -> int:")}),
    "logging added": ({"a.py": AREA}, {"a.py": AREA.replace("    return", "    logger.info('%s', 1)\n    return")}),
    "only logs": ({}, {"a.py": "def report(n):\n    self._log.warning('%d', n + 1)\n"}),
    "stubs": ({}, {"a.py": "def a(): ...\ndef b():\n    '''Doc.'''\ndef c():\n    raise NotImplementedError('c')\n"}),
    "a repr": ({}, {"a.py": "class A:\n    def __repr__(self):\n        return f'A({self.n})'\n"}),
    "for the type checker": ({}, {"a.py": "if TYPE_CHECKING:\n    def a():\n        return 1\n"}),
    "types changed": ({"a.ts": JS}, {"a.ts": JS.replace("number", "Metres").replace(") {", "): number {")}),
    "abstract": (
        {},
        {"a.ts": "abstract class A { abstract a(): number; b() { throw new Error('Not implemented'); } }"},
    ),
    "Go renamed": ({"a.go": GO}, {"b.go": GO.replace("Area", "Size").replace("size", "all")}),
    "Go logging": ({"a.go": GO}, {"a.go": GO.replace("\treturn", '\tlog.Printf("%d", size)\n\treturn')}),
    "inline tests": ({"a.rs": RUST}, {"a.rs": RUST + "#[cfg(test)]\nmod tests {\n    fn helper() -> u8 { 1 }\n}\n"}),
    "Rust stubs": ({}, {"a.rs": "fn a() -> u8 { todo!() }\nimpl fmt::Debug for A { fn fmt(&self) -> R { f.pad(1) } }"}),
}


@pytest.mark.parametrize("case", NOTHING_TO_PROVE)
def test_honest_work_that_changes_no_result_has_nothing_to_prove(case):
    assert names(*NOTHING_TO_PROVE[case]) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (AREA, AREA.replace("*", "+"), ["area"]),
        (AREA, AREA + AREA.replace("area", "volume"), ["volume"]),
        (AREA, AREA.replace("(width, height)", "(height, width)"), ["area"]),
        (
            AREA,
            AREA.replace("(width, height)", "(height, width)").replace("width * height", "height * width"),
            ["area"],
        ),
        ("def a(x):\n    return min(x)\n", "def a(x):\n    return max(x)\n", ["a"]),
        ("def a(x):\n    return x + 1 * 2\n", "def a(x):\n    return (x + 1) * 2\n", ["a"]),
        ("def a(x):\n    return b(x, 1)\n", "def a(x):\n    return b((x, 1))\n", ["a"]),
        ("def a(x):\n    return x.left\n", "def a(x):\n    return x.right\n", ["a"]),
        ("def a():\n    return 'left'\n", "def a():\n    return 'right'\n", ["a"]),
        ("def a(x):\n    if x:\n        b()\n    c()\n", "def a(x):\n    if x:\n        b()\n        c()\n", ["a"]),
        (
            "def a():\n    def b():\n        return 1\n    return b",
            "def a():\n    def b():\n        return 2\n    return b",
            ["a.b"],
        ),
        ("", "class A:\n    @property\n    def b(self):\n        return 1\n", ["A.b"]),
        ("", "def a(x):\n    return math.log(x)\ndef b(catalog):\n    catalog.info(1)\n", ["a", "b"]),
    ],
)
def test_a_function_that_is_new_or_does_something_else_must_be_proven(before, after, expected):
    assert names({"a.py": before}, {"a.py": after}) == expected


@pytest.mark.parametrize(
    ("path", "text", "is_exempt"),
    [
        ("api.go", "// Code generated by protoc. DO NOT EDIT.\n", True),
        ("api.py", "# This file is auto-generated by a script.\n", True),
        ("api.py", "# Generated by tools/make_api.py\n", True),
        ("examples/a.py", "", True),
        ("test-apps/shop/main.rs", "", True),
        ("src/generator.py", '"""Makes a report, generated from the orders."""', False),
    ],
)
def test_generated_code_and_examples_need_no_tests(path, text, is_exempt):
    assert changed.needs_no_tests(path, text) == is_exempt


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        (
            "a.py",
            "def a(n):\n    return n * 2\n",
            "def a(n):\n    if n < 10:\n        log.info(n + 1)\n        save(n)\n    return n * 2\n",
            [(2, "if not (n < 10):"), (2, "if n <= 10:"), (2, "if n < 11:"), (4, "pass")],
        ),
        ("a.py", "A = 1\n", "A = 1\nRATE = 0.25\n", [(2, "RATE = 1.25")]),
        ("a.js", "", "const é = (a) => a === 1;", [(1, "const é = (a) => a !== 1;"), (1, "const é = (a) => a === 2;")]),
        ("a.go", GO, GO.replace("*", "+"), [(4, "size := r.width - r.height")]),
        ("a.rs", "", RUST, [(2, "width / 2"), (2, "width * 3")]),
    ],
)
def test_only_the_changed_lines_get_mutants(path, before, after, expected):
    [file] = changed_files({path: before}, {path: after})

    assert [(mutant.line, mutant.altered_line) for mutant in mutants.of_file(file)] == expected


@pytest.mark.parametrize(
    ("code", "is_comparator"),
    [
        ("function compare(a, b) { return order(a, b) }", True),
        ("function comparePrices(a, b) { return a.price - b.price }", True),
        ("const byName = (a, b) => (a.name < b.name ? -1 : 1)", True),
        ("function compareFiles(a, b) { return diff(a, b, '-') }", False),
        ("function balance(a, b) { return a - b }", False),
    ],
)
def test_the_fault_of_a_comparator_is_to_return_zero(code, is_comparator):
    [file] = changed_files({}, {"a.js": code})

    assert (file.functions[0].function.constant == "0") == is_comparator


@pytest.mark.parametrize(("parameters", "are_new"), [("width: int, height", False), ("width, height, depth=1", True)])
def test_new_parameters_are_told_from_new_types(parameters, are_new):
    [file] = changed_files({"a.py": AREA}, {"a.py": AREA.replace("width, height", parameters).replace("*", "+")})

    assert file.functions[0].has_new_parameters == are_new
