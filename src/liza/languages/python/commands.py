"""Telling what a command in a project's scripts does: whether it installs, tests, or neither."""

import re
import shlex

_MODULE_OF = {
    "pytest": "pytest",
    "py.test": "pytest",
    "django-admin": "django",
    "django-admin.py": "django",
    "nose2": "nose2",
    "trial": "twisted.trial",
    "coverage": "coverage",
    "pip": "pip",
    "pip3": "pip",
}
_RUNNERS = {"pytest", "unittest", "nose2", "twisted.trial", "xmlrunner", "doctest"}
_MANAGERS = {"uv", "poetry", "pdm", "pipenv", "rye"}
_OPTIONS_WITH_VALUES = {
    *("-W", "-X", "--source", "--rcfile", "--include", "--omit", "--data-file", "--context", "--concurrency"),
    *("--with", "--group", "--extra", "--python", "--package", "--only-group", "--resolution", "--env-file"),
}
_COVERAGE_OPTIONS_WITH_VALUES = {"--cov", "--cov-report", "--cov-config", "--cov-context", "--cov-fail-under"}
_TEST_WORD = re.compile(r"(?<![a-z])(run|unit|py|all)?_?(tests?|testsuite)(?![a-z])")
_OTHER_WORK = re.compile(r"lint|typ(e|ing)|docs?\b|bench|fuzz|install|generate|setup\.py")


def split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []


def in_script(script: str) -> list[list[str]]:
    """The simple commands of a shell script, without their redirections."""
    found: list[list[str]] = []
    for line in script.replace("\\\n", " ").splitlines():
        line = re.sub(r"\$([A-Za-z_]\w*)", r"${\1}", line)
        line = re.sub(r"\$\(pwd\)|`pwd`", "${PWD}", line)
        line = re.sub(r'"?\$(@|\*|\{@\})"?|\s\d?>&\d|(^|\s)#.*', "", line)
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        lexer.whitespace_split = True
        lexer.commenters = ""
        try:
            words = list(lexer)
        except ValueError:
            continue
        found.append([])
        for word in words:
            if word in (";", "&&", "||", "|", "&", ">", ">>"):
                found.append([])
            elif found[-1] or word not in ("then", "do", "time", "exec"):
                found[-1].append(word)
    return [words for words in found if words]


def unwrap(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """The variables that a command sets, and the command as it is run in an environment that is already made."""
    variables = {}
    while words:
        name, is_assignment, value = words[0].partition("=")
        if is_assignment and name.isidentifier():
            variables[name] = value
            words = words[1:]
        elif words[0] == "env":
            words = words[1:]
        elif words[0] in _MANAGERS and words[1:2] == ["run"]:
            words = _after_options(words[2:])
        else:
            return variables, _without_coverage(_through_python(words))
    return variables, []


def installed_by(words: list[str]) -> list[str] | None:
    """The arguments of `pip install`, if that is what the command is."""
    for start in (["python", "-m", "pip", "install"], ["uv", "pip", "install"]):
        if words[: len(start)] == start:
            return words[len(start) :]
    return None


def is_test(words: list[str]) -> bool:
    if words[0] in ("make", "sh", "bash"):
        return any(map(_names_tests, words[1:2]))
    if words[0] != "python":
        return words[0] in ("stestr", "green", "ward") or ("/" in words[0] and _names_tests(words[0]))
    target, *arguments = _target(words)
    if target == "django" or target.endswith("manage.py"):
        return "test" in arguments
    only_lists = {"--version", "--collect-only", "--co", "--help"}.intersection(arguments)
    return (target in _RUNNERS or _names_tests(target)) and not only_lists


def runner_of(words: list[str]) -> str:
    """The module or script that a command of Python's runs. Empty for any other command."""
    return _target(words)[0] if words[0] == "python" else ""


def _names_tests(word: str) -> bool:
    return bool(_TEST_WORD.search(word)) and not _OTHER_WORK.search(word)


def _target(words: list[str]) -> list[str]:
    rest = _after_options(words[1:])
    if rest[:1] == ["-m"]:
        rest = rest[1:]
    return rest or [""]


def _after_options(words: list[str]) -> list[str]:
    while words and words[0].startswith("-") and words[0] not in ("-m", "-c"):
        words = words[2:] if words[0] in _OPTIONS_WITH_VALUES else words[1:]
    return words


def _through_python(words: list[str]) -> list[str]:
    program = words[0].rpartition("/")[2]
    if program in _MODULE_OF:
        return ["python", "-m", _MODULE_OF[program], *words[1:]]
    if program.endswith(".py"):
        return ["python", words[0].removeprefix("./"), *words[1:]]
    if not re.fullmatch(r"python[\d.]*", program):
        return words
    arguments: list[str] = []
    for word in words[1:]:
        # Isolated mode would keep Liza's probe out.
        if re.fullmatch(r"-[IE]?m(pytest|unittest|coverage|pip)?", word) and "-m" not in arguments:
            arguments += filter(None, ["-m", word.partition("m")[2]])
        elif word not in ("-I", "-E") or "-m" in arguments:
            arguments.append(word)
    return ["python", *arguments]


def _without_coverage(words: list[str]) -> list[str]:
    """Measuring slows the tests, and a threshold is often one that only the whole matrix reaches."""
    if runner_of(words) == "pytest":
        return _without_coverage_options(words)
    if words[0] != "python" or _target(words)[:2] != ["coverage", "run"]:
        return words
    interpreter = words[: words.index("-m")]
    measured = _after_options(_target(words)[2:])
    if not measured:
        return [*interpreter, "-m", "pytest"]  # The command is in coverage's settings, and is nearly always this.
    if measured[0] != "-m":
        measured = _through_python(measured)[1:]
    return [*interpreter, *measured]


def _without_coverage_options(words: list[str]) -> list[str]:
    kept = []
    for previous, word in zip(["", *words], words, strict=False):
        is_option = word in ("--cov", "--no-cov-on-fail") or word.startswith(("--cov=", "--cov-"))
        is_value = previous in _COVERAGE_OPTIONS_WITH_VALUES and not word.startswith("-")
        if not (is_option or is_value):
            kept.append(word)
    return kept
