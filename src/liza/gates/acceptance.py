"""Running the owner's hidden tests. They never enter git, a log or a cache, where an agent could read them."""

import shutil
import threading
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from liza.checkouts import pool
from liza.checkouts.checkout import Checkout
from liza.checkouts.manager import CheckoutManager
from liza.gates import test_run
from liza.gates.results import Result, file_of, format_list
from liza.languages.paths import is_source, is_test_file
from liza.model.config import Config
from liza.model.goal import Acceptance
from liza.util.refusal import Refusal
from liza.util.text import decode

_PURPOSE = "acceptance"
_SHORTEST_SOURCE_LINE = 12  # Shorter ones, such as a brace, give nothing away.


def files_in(folder: Path) -> dict[str, Path]:
    """By the path that each gets in a checkout."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    found = {name: path for name, path in found.items() if ".git" not in PurePosixPath(name).parts}
    if not found:
        problem = "has no files" if folder.is_dir() else "is not a folder"
        raise Refusal(
            f"{folder} {problem}, so there are no hidden tests to run.",
            remedy="give --acceptance a folder of tests, laid out as they would be in the repository.",
            code="not_found",
        )
    return found


def run(checkouts: CheckoutManager, config: Config, commit: str, stop: threading.Event) -> Acceptance:
    hidden = files_in(checkouts.repo.root / Path(config.acceptance or "").expanduser())
    commands = checkouts.commands(config, commit)
    if not commands.test:
        return Acceptance(commit, problem="The project has no test command.")
    tracked = checkouts.files(commit)
    for placed in _placements(hidden, tracked):
        with checkouts.borrow(_PURPOSE, commit, config, setup=commands.setup, stop=stop) as checkout:
            try:
                result = _run_with(checkout, placed, tracked, commands.test)
            finally:
                pool.erase(checkout)
        outcome = judge(commit, result, {name: _text(path) for name, path in placed.items()})
        if not outcome.problem:
            break
    return outcome


def _placements(hidden: dict[str, Path], tracked: Collection[str]) -> list[dict[str, Path]]:
    """As they are laid out; and in case the test command does not look there, beside the project's own tests."""
    folders = Counter(PurePosixPath(path).parent for path in tracked if is_test_file(path) and is_source(path))
    if not folders:
        return [hidden]
    [(usual, _)] = folders.most_common(1)
    moved = {str(usual / name): path for name, path in hidden.items()}
    return [hidden] if moved == hidden else [hidden, moved]


def _run_with(checkout: Checkout, hidden: Mapping[str, Path], tracked: Collection[str], command: str) -> Result:
    for name, source in hidden.items():
        target = checkout.path / name
        if not target.parent.resolve().is_relative_to(checkout.path.resolve()):
            raise Refusal(f"The folder of {name} is a link that leads out of the checkout.", remedy="remove the link.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy(source, target)
    every_file = {*tracked, *hidden}
    tests = tuple(filter(is_test_file, hidden)) or None
    result, _ = test_run.run(checkout, every_file, command, tests)
    if not result.ok and not result.timed_out:  # No task is made for a failure that does not repeat.
        result, _ = test_run.run(checkout, every_file, command, tests)
    return result


def judge(commit: str, result: Result, sources: Mapping[str, str]) -> Acceptance:
    """`sources` has the text of each hidden file."""
    if result.timed_out:
        return Acceptance(commit, failures=("The hidden tests did not end within check_timeout.",))
    failed = sorted(test for test in result.failed if file_of(test) in sources)
    if failed:
        described = (f"{test}: {_without_source(result.reasons.get(test, 'failed'), sources)}" for test in failed)
        return Acceptance(commit, failures=tuple(described))
    if result.unexplained:
        return Acceptance(commit, failures=(f"With the hidden tests, the test command exits with {result.code}.",))
    if not result.runners:
        return Acceptance(commit)
    reported = {file_of(test) for test in result.tests}
    left_out = [name for name in sources if _holds_tests(name) and name not in reported]
    passed = [test for test in result.passed if file_of(test) in sources]
    if not passed:
        return Acceptance(commit, problem=f"`{result.command}` passed no test in {format_list(sources)}.")
    skipped = [test for test in result.having("skipped") if file_of(test) in sources]
    return Acceptance(commit, passed=len(passed), not_run=(*sorted(skipped), *left_out))


def _holds_tests(name: str) -> bool:
    """By its own name. A helper in a folder of tests has none."""
    return is_source(name) and is_test_file(PurePosixPath(name).name)


def _without_source(message: str, sources: Mapping[str, str]) -> str:
    """Some runners quote the line that failed."""
    lines = {" ".join(line.split()).rstrip(";") for text in sources.values() for line in text.splitlines()}
    for line in sorted(lines, key=len, reverse=True):
        if len(line) >= _SHORTEST_SOURCE_LINE:
            message = message.replace(line, "(a line of the test)")
    return message


def _text(path: Path) -> str:
    return decode(path.read_bytes(), errors="replace")
