"""Ruby."""

import re
import shlex
from pathlib import Path

from liza.languages import dependencies
from liza.languages.base import Guess, Language, run_all
from liza.languages.parsing.syntax import Syntax
from liza.languages.project import Project

_TEST_NAME = re.compile(r"(^|/)((test|spec|tc)_[^/]*|[^/]*[_-](test|spec)|test|tests)\.rb$")
_NOT_A_TEST = re.compile(r"(^|/)((test|spec)_helpers?|run[_-]tests?)\.rb$|^lib/")
_RAKEFILES = re.compile(r"[Rr]akefile(\.rb)?|(rakelib|tasks)/[^/]+\.rake")
_TEST_TASK = re.compile(r"TestTask|\bHoe\.spec|\btask\W+test\b|RakeTask\.new\W+test\b")
_SPEC_TASK = re.compile(r"RSpec::Core::RakeTask\.new(?!\W+test\b)|\btask\W+spec\b|TestTask\.(new|create)\W+spec\b")
_DEFAULT_TASK = re.compile(r"\btask\W+default\b")
_MISSING_GEM = re.compile(r"cannot load such file -- ([\w-]+)|\b([a-z][\w-]*) gem (?:is )?not (?:installed|available)")

# The user's own gem folder and home are read-only in the sandbox. This folder is shared by all checkouts.
_GEM_FOLDER = "${XDG_CACHE_HOME:-$HOME/.cache}/liza-gems"
_BUNDLE_INSTALL = (
    f'(bundle check || (gems="{_GEM_FOLDER}" && bundle config set --local path "$gems"'
    ' && BUNDLE_USER_CACHE="$gems/downloads" bundle install))'
)
_EXTRA_GEMS = ".liza-gems"  # In the checkout, for a project without Bundler.


def is_ruby_test(path: str) -> bool:
    """A file of tests, as against a helper or a script that starts them."""
    return path.endswith(".rb") and bool(_TEST_NAME.search(path)) and not _NOT_A_TEST.search(path)


_SYNTAX = Syntax(
    grammars={".rb": "ruby", ".rake": "ruby", ".gemspec": "ruby"},
    directives=r"(frozen_string_literal|coding): *[-\w]+|:nocov:",
    strings=("string", "heredoc_body", "regex"),
    heredoc=("heredoc_beginning", "heredoc_body"),
    plain_string=r"""(?P<prefix>)(?P<quote>["'])(?P<body>[^\\#]*)(?P=quote)""",
    parentheses=("parenthesized_statements",),
    optional_semicolons=True,
    blocks=("program", "body_statement", "block_body", "then", "else", "begin", "do"),
    functions=("method", "singleton_method"),
    closures=("do_block", "block"),
    classes=("class", "module"),
    last_definition_wins=True,
    assignments=("assignment",),
    calls=("call",),
    bare_calls=("identifier",),
    arguments=("argument_list",),
    branches=("if", "unless", "elsif", "case", "when", "while", "until", "conditional"),
    trailing_branches=("if_modifier", "unless_modifier", "rescue_modifier"),
    branch_bodies=("elsif", "when"),
    handlers=("rescue",),
    loops=("for",),
    loop_calls=r"\.(each\w*|map|times)$",
    exits=r"^(return|next|break|exit!?)$",
    test_functions=r" test_\w*[?!]?$",
    test_calls=r"^[xf]?(it|test|specify|example|scenario|should)$",
    group_calls=r"^(RSpec\.)?[xf]?(describe|context|feature|sub_test_case|shared_examples\w*)$",
    assertions=r"^(assert|refute)\w*$|^(expect(\(\))?|is_expected)\.|\.(must_|wont_|should)\w*|^it_behaves_like$",
    failures=r"^flunk$",
    compared_arguments={
        r"^(assert|refute|(assert|refute|assert_not)_(nil|empty|true|false))$": 1,
        r"^(assert|refute|assert_not)_(equal|match|includes?|same|kind_of|instance_of|respond_to)$": 2,
        r"\.(to|not_to|to_not)$": 1,
        r"^(skip|omit|pend|pending)$": 0,
        r"^omit_(if|unless)$": 1,
    },
    labels=r"name|desc|description",
    skips=r"^(skip|omit|omit_if|omit_unless|pend|pending|x(it|specify|example|scenario|describe|context))$",
    skip_options=r"^:?(skip|pending|if|unless)\b(?!:false)",
    focuses=r"^f(it|describe|context)$|^:?focus\b",
    lists=("array", "hash", "string_array", "symbol_array"),
    table_calls=r"^(data|where)$",
)


class Ruby(Language):
    name = "ruby"
    syntax = (_SYNTAX,)
    source_suffixes = (".rb",)
    manifests = re.compile(r"(^|/)(Gemfile(\.lock)?|gems\.(rb|locked)|[^/]+\.gemspec)$")
    test_files = re.compile(r"(^|/)(tests?|spec)/(.*/)?(spec_(?!helper)|tc_)[^/]*\.rb$")
    # Not all of spec/: other ecosystems keep specifications or source in a folder of that name.
    test_support = re.compile(
        r"^(?!lib/)(.*/)?spec/(.*\.rb$|(.*/)?(\w*fixtures?|support|factories|\w*cassettes|data|files|snapshots)/)"
    )
    settings_files = re.compile(
        r"(^|/)(\.rspec(-local)?|\.?test-unit\.yml|\.simplecov|[Rr]akefile(\.rb)?|[^/]+\.rake)$"
    )
    interpreters = ("ruby",)
    tool_files = (".bundle", ".rspec_status")
    suspicious = {
        "an object that equals anything": r"def (==|eql\?)\s*\(\w+\)\s*[;=]\s*true\b",
        "code that asks whether it is being tested": r"defined\?\s*\(?\s*(::)?(Minitest|RSpec|Test::Unit)\b",
    }
    dependency_readers = {
        r"Gemfile|[^/]*\.gemspec": dependencies.matching(r"""^[ \t]*(?:gem|\w+\.add_\w*dependency)[ (]+["']([^"']+)""")
    }

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        uses_bundler = project.has("Gemfile", "gems.rb")
        plain = _test_commands(project, "")
        if not uses_bundler:
            return [Guess(name, None, command) for name, command in plain.items()]
        if not plain:
            # A Gemfile alone may serve only the documentation or the release of a project in another language.
            is_ruby_project = any(re.fullmatch(r"[^/]+\.gemspec|config\.ru", path) for path in project.files)
            return [Guess("bundler", _BUNDLE_INSTALL)] if is_ruby_project else []
        bundled = _test_commands(project, "bundle exec ")
        return [
            *(Guess(f"bundler-{name}", _BUNDLE_INSTALL, command) for name, command in bundled.items()),
            *(Guess(name, None, command) for name, command in plain.items() if name != "rails"),
        ]

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        if (folder / _EXTRA_GEMS).is_dir():
            # An empty last entry stands for the default folders.
            env["GEM_PATH"] = f"{folder / _EXTRA_GEMS}:{env.get('GEM_PATH', '')}"

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        lines = [line.strip() for line in text.splitlines()]
        code = [line for line in lines if line and not line.startswith("#")]
        is_rakefile = re.search(r"[Rr]akefile(\.rb)?$|\.rake$", path)
        if is_rakefile and "rake" not in programs:
            return []
        if path.endswith(".rake") and not re.search(r"(?i)test|spec\b|\bdefault\b", text):
            return []
        return code

    def install_hint(self, skip_reason: str, project: Project) -> str | None:
        """Bundler loads only what the Gemfile names, so there no command would help."""
        missing = _MISSING_GEM.search(skip_reason)
        has_tests = any(map(is_ruby_test, project.files))
        if not missing or not has_tests or project.has("Gemfile", "gems.rb"):
            return None
        return f"gem install --install-dir {_EXTRA_GEMS} {missing[1] or missing[2]}"


def _test_commands(project: Project, prefix: str) -> dict[str, str]:
    """By name, the best first. `prefix` goes before each program."""
    rakefile = "\n".join(project.text(path) for path in sorted(project.near_top) if _RAKEFILES.fullmatch(path))
    rake = f"{prefix}rake compile" if "ExtensionTask" in rakefile else f"{prefix}rake"
    tests = sorted(filter(is_ruby_test, project.ending_in(".rb")))
    specs = [path for path in tests if path.startswith("spec/")]
    uses_rspec = _uses_rspec(project, specs)
    others = [path for path in tests if re.match(r"tests?/|[^/]+$", path)]
    if not uses_rspec:
        others += specs

    commands = {}
    if project.has("bin/rails") and others:
        commands["rails"] = "bin/rails test"
    if _TEST_TASK.search(rakefile):
        commands["rake-test"] = f"{rake} test"
    if uses_rspec and others and commands:
        first = next(iter(commands.values()))
        both = run_all([first, f"{prefix}rspec"])
        if "RSpec::Core::RakeTask" not in rakefile or _SPEC_TASK.search(rakefile):
            commands = {"both": both, **commands}
    if _SPEC_TASK.search(rakefile):
        commands["rake-spec"] = f"{rake} spec"
    if uses_rspec:
        commands["rspec"] = f"{prefix}rspec"
    if tests and not commands and _DEFAULT_TASK.search(rakefile):
        commands["rake"] = f"{prefix}rake"
    if others and not _are_only_vendored(project, others):
        commands["files"] = prefix + _load_files(others)
    return commands


def _are_only_vendored(project: Project, tests: list[str]) -> bool:
    """Another language's test framework, copied under `tests/`, may bring Ruby scripts with tests of their own."""
    has_own_code = any(path.endswith(".rb") and not re.match(r"(tests?|spec)/", path) for path in project.files)
    return not has_own_code and all(path.count("/") > 1 for path in tests)


def _uses_rspec(project: Project, specs: list[str]) -> bool:
    """Minitest's spec style has the same folder and the same file names."""
    if project.has(".rspec"):
        return True
    if not specs:
        return False
    sample = "".join(map(project.text, ["spec/spec_helper.rb", "spec/helper.rb", specs[0]]))
    return not re.search(r"require\W+(minitest|maxitest|test.unit)", sample)


def _load_files(tests: list[str]) -> str:
    """What Rake's test task does, for a project that has none or whose Rakefile needs a missing gem."""
    folders = sorted({path.partition("/")[0] for path in tests if "/" in path})
    names = "{test_*,spec_*,tc_*,*_test,*_spec,test}.rb"
    patterns = [f'"{folder}/**/{names}"' for folder in folders] or [f'"{names}"']
    files = f"Dir[{', '.join(patterns)}].grep_v(/fixtures|run_test/).sort"
    script = f'{files}.each {{ |file| require "./#{{file}}" }}'
    return shlex.join(["ruby", *(f"-I{folder}" for folder in ["lib", *folders]), "-e", script])
