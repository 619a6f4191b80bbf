"""The gates on a scratch repository, without a board or agents."""

import sys
import textwrap

from msgspec.structs import replace

from liza.checkouts.manager import CheckoutManager
from liza.gates.examine import examine
from liza.gates.spec import CheckSpec
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.evidence import Strength

PYTEST = f"{sys.executable} -m pytest -q --disable-plugin-autoload"
UNITTEST = f"{sys.executable} -m unittest discover -s tests"

PYTHON = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return -a\n",
    "tests/test_add.py": """
        from calc import add

        def test_add():
            assert add(2, 3) == 5
            assert add(-1, 1) == 0

        def test_add_is_commutative():
            assert add(2, 3) == add(3, 2)
    """,
    "tests/test_neg.py": "import calc\n\ndef test_neg():\n    assert calc.neg(7) == -7\n",
}
NODE = {
    "package.json": '{"scripts": {"test": "node --test"}}',
    "calc.js": "exports.add = (a, b) => a + b;\nexports.neg = (a) => -a;\n",
    "test/add.test.js": """
        const { test, describe, it } = require("node:test");
        const assert = require("node:assert");
        const calc = require("../calc.js");
        test("adds", () => {
          assert.equal(calc.add(2, 3), 5);
          assert.equal(calc.add(-1, 1), 0);
        });
        describe("order", () => {
          it("does not matter", () => assert.equal(calc.add(2, 3), calc.add(3, 2)));
        });
    """,
    "test/neg.test.js": """
        const assert = require("node:assert");
        require("node:test")("negates", () => assert.equal(require("../calc.js").neg(7), -7));
    """,
}


def edited(files, changes):
    """The new texts. A change is a text, None to delete, or (old, new) to replace a part; an empty `old` appends."""

    def applied(name, change):
        if not isinstance(change, tuple):
            return change and textwrap.dedent(change)
        text, (old, new) = textwrap.dedent(files[name]), change
        assert old in text
        return text.replace(old, new, 1) if old else text + new

    return {name: applied(name, change) for name, change in changes.items()}


def kinds(evidence):
    """Those of the findings that stop a submission."""
    return {finding.kind for finding in evidence.findings if finding.strength is not Strength.NOTE}


def detail(evidence, kind):
    return next(finding.detail for finding in evidence.findings if finding.kind == kind)


class Gates:
    def __init__(self, project, files, test_cmd=None, **settings):
        self.project, self.files = project, dict(files)
        settings.setdefault("proof", "off")
        self.config = Config(test_cmd=test_cmd, sandbox_writable=(str(project.signals),), **settings)
        self.checkouts = CheckoutManager(Repo(project.root))
        project.write({".git/info/exclude": ".liza\n"})
        self.base = self.commit(files)

    def configure(self, **settings):
        self.config = replace(self.config, **settings)

    def commit(self, changes):
        texts = edited(self.files, changes)
        self.files |= texts
        for name in [name for name, text in texts.items() if text is None]:
            (self.project.root / name).unlink()
        self.project.write({name: text for name, text in texts.items() if text is not None})
        self.project.git("add", "-A")
        self.project.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.project.git("rev-parse", "HEAD")

    def check(self, occasion, **options):
        commit = self.base if occasion == "base" else self.project.git("rev-parse", "HEAD")
        spec = CheckSpec(occasion=occasion, base=self.base, commit=commit, config=self.config, **options)
        return examine(self.checkouts, spec)

    def submit(self, changes, **options):
        self.commit(changes)
        return self.check("submit", **options)
