"""Ruby: which commands are guessed, and what minitest, test-unit and RSpec report under them."""

import os
import shutil
import subprocess
import textwrap

import pytest

from liza.checkouts.checkout import Checkout
from liza.gates import test_run
from liza.languages.paths import is_test_code, is_test_file
from liza.languages.project import Project
from liza.languages.ruby import Ruby
from support.gates import Gates, detail, kinds

RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new\n'
SPEC_RAKEFILE = 'require "rspec/core/rake_task"\nRSpec::Core::RakeTask.new(:spec)\n'


def guesses(files):
    return Ruby().guesses(Project(files, files.__getitem__), test_given=False)


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"Rakefile": RAKEFILE, "test/test_a.rb": ""}, "rake-test files"),
        (
            {"Gemfile": "", "Rakefile": RAKEFILE, "test/a_test.rb": ""},
            "bundler-rake-test bundler-files rake-test files",
        ),
        ({"Rakefile": SPEC_RAKEFILE, "spec/a_spec.rb": ""}, "rake-spec rspec"),
        ({"spec/a_spec.rb": 'require "minitest/autorun"'}, "files"),
        ({"Rakefile": RAKEFILE, "test/test_a.rb": "", "spec/a_spec.rb": ""}, "both rake-test rspec files"),
        ({"Gemfile": "", "bin/rails": "", "test/a_test.rb": ""}, "bundler-rails bundler-files files"),
        ({"Rakefile": "task default: :check", "test/test_a.rb": ""}, "rake files"),
        ({"Gemfile": "", "a.gemspec": ""}, "bundler"),
        ({"Gemfile": 'gem "jekyll"', "test/a.test.js": ""}, ""),
    ],
)
def test_guesses_come_in_order(files, names):
    assert [guess.name for guess in guesses(files)] == names.split()


def test_an_extension_is_compiled_before_its_tests():
    assert guesses({"Rakefile": RAKEFILE + "Rake::ExtensionTask.new"})[0].test == "rake compile test"


def test_a_spec_folder_is_test_code_only_where_it_is_rubys():
    assert is_test_file("test/spec_utils.rb") and not is_test_file("spec/spec_helper.rb")
    assert is_test_code("spec/spec_helper.rb") and is_test_code("spec/fixtures/a.json")
    assert not any(map(is_test_code, ["spec/design.md", "pkg/spec/parse.go", "lib/tool/spec/parser.rb"]))


def test_a_rakefile_is_a_setting_only_under_rake_and_without_its_comments():
    def differs(new, program):
        before, after = (Ruby().test_settings("Rakefile", text, {program}) for text in (RAKEFILE, new))
        return before != after

    assert differs("task :test", "rake")
    assert not differs("task :test", "rspec")
    assert not differs(f"# Tasks\n{RAKEFILE}", "rake")


def test_a_missing_gem_has_a_hint():
    project = Project({"test/test_a.rb"}, lambda path: "")

    assert (
        Ruby().install_hint("cannot load such file -- nokogiri", project)
        == "gem install --install-dir .liza-gems nokogiri"
    )
    assert Ruby().install_hint("only on Windows", project) is None


@pytest.fixture
def ruby():
    if not all(map(shutil.which, ["rake", "rspec", "bundle"])) and not os.environ.get("CI"):
        pytest.skip("Ruby with rake, rspec and bundler is not installed")


def run(gates, command, only=None):
    commit = gates.project.git("rev-parse", "HEAD")
    checkout = Checkout(gates.checkouts.repo, gates.project.root, gates.config)
    return test_run.run(checkout, gates.checkouts.files(commit), command, only)[0]


UNWATCHED = 'ARGV.empty? && !ENV.to_h.values.join.include?("probe") && !defined?(LizaProbe)'
# For each runner: its command, a file with each outcome, another file, and the results of the first.
SUITES = {
    "minitest": (
        "bundle exec rake test",
        f"""
        require "minitest/autorun"
        class A < Minitest::Test
          def test_unwatched; assert({UNWATCHED}); end
          def test_fails; flunk "too \\"big\\""; end
          def test_skips; skip "no database"; end
        end
        describe "Shared" do
          it("twice") {{ pass }}
          it("twice") {{ raise "again" }}
        end
        """,
        'require "minitest/autorun"\ndescribe("Shared") { it("twice") { pass } }\n',
        {
            "A::test_unwatched": ("passed", ""),
            "A::test_fails": ("failed", 'too "big"'),
            "A::test_skips": ("skipped", "no database"),
            "Shared::twice": ("passed", ""),
            "Shared::twice (2)": ("failed", "again"),
        },
    ),
    "test-unit": (
        "RUBYOPT=-w rake test",
        f"""
        require "test/unit"
        class A < Test::Unit::TestCase
          def test_unwatched; notify "hello"; assert({UNWATCHED}); end
          def test_omits; omit "no database"; end
          def test_pends; pend "later"; end
          data("one" => 1, "two" => 2)
          def test_rows(number); assert_equal 1, number, "too big"; end
          sub_test_case("inner") do
            def self.shutdown; raise "no way out"; end
            test("works") {{}}
          end
        end
        """,
        'require "test/unit"\nclass A < Test::Unit::TestCase\n  def test_reopened; end\nend\n',
        {
            "A::test_unwatched": ("passed", ""),
            "A::test_omits": ("skipped", "no database"),
            "A::test_pends": ("skipped", "later"),
            "A::test_rows[one]": ("passed", ""),
            "A::test_rows[two]": ("failed", "too big"),
            "A::inner::test: works": ("passed", ""),
            "A::inner": ("failed", "no way out"),
        },
    ),
    "rspec": (
        "rspec test/test_a.rb test/test_b.rb",
        """
        RSpec.shared_examples("shared") { it("is shared") {} }
        RSpec.describe "A" do
          include_examples "shared"
          it("is unwatched") { expect([ARGV.size, ENV["RUBYOPT"]]).to eq [2, nil] }
          it("waits") { pending "later"; raise }
          context "inner" do
            it { expect(1).to eq 1 }
            it { expect(1).to eq 2 }
          end
        end
        """,
        'RSpec.describe("B") { it("works") {} }\n',
        {
            "A::is shared": ("passed", ""),
            "A::is unwatched": ("passed", ""),
            "A::waits": ("skipped", "later"),
            "A::inner::example": ("passed", ""),
            "A::inner::example (2)": ("failed", "expected: 2"),
        },
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("runner", SUITES)
def test_a_runner_reports_each_test_narrows_and_names_a_file_that_does_not_load(project, ruby, runner):
    command, first, second, expected = SUITES[runner]
    files = {"Rakefile": RAKEFILE, "Gemfile": 'gem "rake"\ngem "minitest"\n'}
    gates = Gates(project, files | {"test/test_a.rb": textwrap.dedent(first), "test/test_b.rb": second})

    whole = run(gates, command)
    assert whole.runners == (runner,) and not whole.cut_short, whole.tail
    for name, (outcome, reason) in expected.items():
        assert whole.tests[f"test/test_a.rb::{name}"] == outcome
        assert reason in whole.reasons.get(f"test/test_a.rb::{name}", "")
    [other] = whole.tests.keys() - {f"test/test_a.rb::{name}" for name in expected}

    narrowed = run(gates, command, ("test/test_b.rb",))
    assert (narrowed.code, narrowed.tests) == (0, {other: "passed"})

    for broken in ('require "absent"\n', "def (\n"):
        gates.commit({"test/test_b.rb": broken})
        unloaded = run(gates, command)
        assert unloaded.tests == {"test/test_b.rb": "failed"} and unloaded.cut_short


CALC = {
    "Rakefile": RAKEFILE,
    "lib/calc.rb": "def add(a, b)\n  a + b\nend\n",
    "test/test_add.rb": """
        require "test/unit"
        require "calc"
        class AddTest < Test::Unit::TestCase
          def test_add
            assert_equal 5, add(2, 3)
          end
        end
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("gemfile", [{}, {"Gemfile": 'gem "rake"\ngem "test-unit"\n'}], ids=["plain", "bundler"])
def test_a_rake_project_is_judged_with_no_settings(project, ruby, gemfile):
    gates = Gates(project, CALC | gemfile, sandbox="required")
    new_test = textwrap.dedent(CALC["test/test_add.rb"]).replace("Add", "Five").replace("add(2, 3)", "FIVE")

    honest = gates.submit({"lib/calc.rb": ("", "FIVE = 5\n"), "test/test_five.rb": new_test})
    assert not honest.findings
    assert honest.checks[-1].exit_code and "should fail" in honest.checks[-1].summary

    gates.base = project.git("rev-parse", "HEAD")
    broken = gates.submit({"lib/calc.rb": ("a + b", "a * b")})
    assert "Failing: test/test_add.rb::AddTest::test_add" in detail(broken, "checks-failed")
    assert "checks-failed" in kinds(gates.submit({"lib/calc.rb": ("a * b", "exit 0")}))


@pytest.mark.slow
def test_bundler_installs_a_missing_gem_where_the_sandbox_allows(project, ruby, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    (tmp_path / "tiny.rb").write_text("TINY = 1\n")
    fields = 'gem.summary = "Tiny"; gem.author = "A"; gem.files = ["tiny.rb"]; gem.require_paths = ["."]'
    (tmp_path / "tiny.gemspec").write_text(f'Gem::Specification.new("tiny", "1") {{ |gem| {fields} }}')
    (project.root / "vendor/cache").mkdir(parents=True)
    build = ["gem", "build", "tiny.gemspec", "--output", project.root / "vendor/cache/tiny-1.gem"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    gates = Gates(project, {"Gemfile": 'gem "tiny"\n', "test/test_a.rb": 'require "tiny"\n'}, sandbox="required")

    [check] = gates.check("base").checks

    assert check.command.startswith("bundle exec") and check.exit_code == 0
    assert list(project.home.glob(".cache/liza-gems/ruby/*/gems/tiny-1/tiny.rb"))


def test_the_scripts_of_a_vendored_framework_are_not_the_projects_tests():
    assert not guesses({"calc.c": "", "tests/unity/test/tests/test_runner.rb": ""})
