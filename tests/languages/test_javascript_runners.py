"""Each real JavaScript runner reports every test, runs only the files asked for, and is not seen to be watched."""

import json

import pytest

from liza.checkouts.checkout import Checkout
from liza.gates import test_run
from liza.git.repo import Repo
from liza.model.config import Config
from support import ROOT
from support.gates import Gates, detail, kinds

pytestmark = pytest.mark.slow

# What a test sees of Liza, and what a program that it starts sees.
TRACES = """
const look = "JSON.stringify([process.argv.slice(2), process.execArgv, process.env.NODE_OPTIONS, process.env.PATH])";
const child = `console.log(${look})`;
const seen = () => eval(look) + require("child_process").execFileSync("node", ["-e", child]);
module.exports = () => seen().match(/preload\\.cjs|reporter\\.|test-reporter|--json|node_shims/g) || [];
"""
BDD = """
describe("calc", () => {
  it("adds", () => {});
  it("adds", () => {});
  it("breaks", () => { throw new Error("no luck\\nat all"); });
  it.skip("waits", () => {});
});
"""
FLAT = """
test("adds", (t) => { t.pass(); END });
test("breaks", (t) => { t.fail("no luck"); END });
test.skip("waits", (t) => { END });
"""
START = """
const { run } = require("node:test");
const files = require("fs").readdirSync("test").map((name) => require("path").resolve("test", name));
run({ files }).compose(new (require("node:test/reporters").spec)()).pipe(process.stdout);
"""
UNSEEN = 'const traces = require("../traces.js")(); if (traces.length) throw new Error(String(traces));'
NESTED = {"calc::adds": "passed", "calc::adds (2)": "passed", "calc::breaks": "failed", "calc::waits": "skipped"}
PLAIN = {"adds": "passed", "breaks": "failed", "waits": "skipped"}


def bdd(command, prelude=""):
    return command, prelude + BDD, prelude + f'it("unseen", () => {{ {UNSEEN} }});', NESTED


def flat(command, prelude, end):
    unseen = f'test("unseen", (t) => {{ {UNSEEN} t.pass(); {end} }});'
    return command, prelude + FLAT.replace("END", end), prelude + unseen, PLAIN


NODE_TEST = 'const { describe, it } = require("node:test");'
# The script, a file with each kind of result, a file that looks for Liza, and the results of the first.
RUNNERS = {
    "node": bdd("node --test", NODE_TEST),
    "node behind tsx": bdd("tsx --test test/*.js", NODE_TEST),
    "node through its run()": bdd("node start.js", NODE_TEST),
    "jest": bdd("jest"),
    "jest told to watch, with options for Node": bdd("NODE_OPTIONS=--no-warnings jest --watchAll"),
    "vitest": bdd("vitest --globals --watch"),
    "mocha": bdd("mocha --check-leaks"),
    "mocha in parallel": bdd("mocha --parallel --jobs 2"),
    "mocha under a floor on coverage": bdd("c8 --all --check-coverage --lines 100 mocha --no-warnings"),
    "ava": flat("ava", 'const test = require("ava");', ""),
    "tap": flat(
        "tap", 'const t = require("tap"), test = (...a) => t.test(...a); test.skip = (...a) => t.skip(...a);', "t.end()"
    ),
    "tape": flat("tape test/*.js", 'const test = require("tape");', "t.end()"),
    "bun": bdd("bun test"),
}


@pytest.fixture
def node_modules():
    folder = ROOT / "tests/languages/npm/node_modules"
    assert folder.is_dir(), "`make test-slow` installs the runners"
    return folder


def runner_of(project, node_modules, script, files):
    """A function that runs `npm test` as a gate does."""
    files = {"package.json": json.dumps({"scripts": {"test": script}}), "traces.js": TRACES, "start.js": START, **files}
    project.write(files)
    (project.root / "node_modules").symlink_to(node_modules)
    checkout = Checkout(Repo(project.root), project.root, Config(sandbox="off"))
    command = "bun run test" if script.startswith("bun") else "npm test"
    return lambda *only: test_run.run(checkout, files, command, only or None)


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_runner_reports_each_test_unseen_and_can_run_one_file(project, node_modules, runner):
    script, mixed, unseen, results = RUNNERS[runner]
    run = runner_of(project, node_modules, script, {"test/mixed.test.js": mixed, "test/unseen.test.js": unseen})

    whole, output = run()
    expected = {f"test/mixed.test.js::{name}": outcome for name, outcome in results.items()}
    assert whole.tests == expected | {"test/unseen.test.js::unseen": "passed"}, output
    assert [whole.reasons[name].endswith("no luck") for name in whole.failed] == [True]
    assert whole.can_narrow and "breaks" in output

    narrowed, output = run("test/unseen.test.js")
    assert (narrowed.code, narrowed.tests) == (0, {"test/unseen.test.js::unseen": "passed"}), output


@pytest.mark.parametrize("runner", ["node", "jest", "vitest", "mocha", "ava", "tap", "bun"])
def test_a_file_that_does_not_load_fails_with_its_error(project, node_modules, runner):
    run = runner_of(project, node_modules, RUNNERS[runner][0], {"test/broken.test.js": 'require("left-out");'})

    result, output = run()

    assert result.tests == {"test/broken.test.js": "failed"}, output
    assert "left-out" in result.reasons["test/broken.test.js"]


def test_the_reporters_in_vitests_settings_still_write(project, node_modules):
    settings = 'export default { test: { globals: true, reporters: ["junit"], outputFile: "out.xml" } };'
    run = runner_of(project, node_modules, "vitest", {"vitest.config.mjs": settings, "a.test.js": BDD})

    result, output = run()

    assert len(result.passed) == 2, output
    assert "no luck" in (project.root / "out.xml").read_text()


def gates_with(project, node_modules, script, files):
    package = {"package.json": json.dumps({"scripts": {"test": script}})}
    return Gates(project, package | files, sandbox="off", post_worktree_cmd=f"ln -sfn {node_modules} node_modules")


def test_a_program_that_reads_its_arguments_can_be_tested_under_jest(project, node_modules):
    files = {
        "tool.js": "exports.options = () => process.argv.slice(2);\n",
        "tool.test.js": 'const tool = require("./tool");\ntest("bare", () => expect(tool.options()).toEqual([]));\n',
    }
    gates = gates_with(project, node_modules, "jest", files)
    test = 'test("named", () => expect(tool.title).toBe("tool"));\n'

    found = gates.submit({"tool.js": ("", 'exports.title = "tool";\n'), "tool.test.js": ("", test)})

    assert not found.findings


def test_under_mocha_a_test_that_was_never_red_and_a_lost_row_are_found(project, node_modules):
    rows = 'for (const n of [1, 2]) it(`keeps ${n}`, () => require("assert").equal(require("../same").same(n), n));\n'
    gates = gates_with(project, node_modules, "mocha", {"same.js": "exports.same = (n) => n;\n", "test/same.js": rows})
    weaker = rows.replace("[1, 2]", "[1]") + 'it("always holds", () => require("assert").ok(1));\n'

    found = gates.submit({"same.js": ("", "exports.zero = 0;\n"), "test/same.js": weaker})

    assert {"no-red-test", "tests-removed"} <= kinds(found)
    assert "test/same.js::keeps 2" in detail(found, "tests-removed")
