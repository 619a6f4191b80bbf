"""Reading the scripts of a package.json: what they call, and which of their steps run tests."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from liza.languages.project import Project

Scripts = Mapping[str, str]

RUNNER = re.compile(
    r"(^|[\s/])(jest|vitest|_?mocha|ts-mocha|ava|tape?|borp|uvu|jasmine|qunit)(\.js)?(\s|$)"
    r"|\b(node|tsx)\b.* --test(\s|$)|\b(bun|react-scripts) test(\s|$)"
)
_CALL = re.compile(r"(?:npm|pnpm|yarn|bun(?= run)|node(?= --run))(?: run| run-script| --run)?(?: -s| --silent)? (\S+)")
_CALL_OF_SEVERAL = re.compile(r"(?:npm-run-all2?|run-s|run-p) (.*)")
_STEP = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\([^()]*\)|(?!&&|;).)+""")
_WATCH_FLAG = re.compile(r" (--watch(All)?(=true)?|--watch-(path|files|extensions)[= ]\S+)(?=\s|$)")
_SHORT_WATCH_FLAG = re.compile(r"(\b(?:mocha|ava|tap|tsc)\b[^&;|]*?) -w(?=\s|$)")
_WATCHES_BY_DEFAULT = {
    re.compile(r"\bng test\b(?!.*--(no-)?watch)"): r"\g<0> --watch=false",
    re.compile(r"\bkarma start\b(?!.*--single-run)[^&;|]*[^&;|\s]|\bkarma start$"): r"\g<0> --single-run",
}
_PREPARES = re.compile(r"^(cd|export|tsc(?!.*--noEmit)|tsup|tshy|rollup|babel|webpack|esbuild|unbuild)\b|\bbuild\b")


def scripts_of(project: Project) -> dict[str, str]:
    """Without the `test` that `npm init` writes, which only fails."""
    scripts = project.json("package.json").get("scripts")
    if not isinstance(scripts, dict):
        return {}
    usable = {name: text for name, text in scripts.items() if isinstance(text, str) and text.strip()}
    return {name: text for name, text in usable.items() if "no test specified" not in text}


def steps_of(name: str, scripts: Scripts, callers: tuple[str, ...] = ()) -> list[str]:
    """The commands that a script comes to, with its `pre` and `post` scripts and those that it calls."""
    if name not in scripts or name in callers:
        return []
    callers = (*callers, name)
    steps = steps_of(f"pre{name}", scripts, callers)
    for text in _STEP.findall(scripts[name]):
        step = text.strip("& ")
        if step:
            steps += _expanded(step, scripts, callers)
    return steps + steps_of(f"post{name}", scripts, callers)


def _expanded(step: str, scripts: Scripts, callers: tuple[str, ...]) -> list[str]:
    call = _CALL.fullmatch(step)
    if call and call[1] in scripts:
        return steps_of(call[1], scripts, callers)
    several = _CALL_OF_SEVERAL.fullmatch(step)
    if several:
        return [inner for name in _named_in(several[1], scripts) for inner in steps_of(name, scripts, callers)]
    return [step]


def _named_in(text: str, scripts: Scripts) -> list[str]:
    """The scripts that these words name, as `lint`, `test:*` and `npm:lint` do."""
    words = [word.removeprefix("npm:") for word in re.findall(r"[\w:.*/-]+", text)]
    patterns = [word for word in words if not word.startswith("*")]
    return [name for pattern in patterns for name in scripts if fnmatchcase(name, pattern)]


def reached_from(names: list[str], scripts: Scripts) -> dict[str, str]:
    """These scripts, and any that they may call."""
    reached: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in scripts and name not in reached:
            reached[name] = scripts[name]
            waiting += [f"pre{name}", f"post{name}", *_named_in(scripts[name], scripts)]
    return reached


def runs_tests(step: str, scripts: Scripts) -> bool:
    """Also where it wraps a script that does, as `c8 npm run unit` does."""
    called = reached_from([name for name in _CALL.findall(step) if name in scripts], scripts)
    return any(RUNNER.search(text) for text in (step, *called.values()))


def test_steps(name: str, scripts: Scripts) -> list[str]:
    """The steps that run tests, and those before them that build what they need. No linter, and no audit."""
    steps = steps_of(name, scripts)
    running = [index for index, step in enumerate(steps) if runs_tests(step, scripts)]
    if not running:
        running = [index for index, step in enumerate(steps) if re.search(r"\b(node|tsx|ts-node) .*(test|spec)", step)]
    if not running:
        return []
    return [step for index, step in enumerate(steps[: running[-1] + 1]) if index in running or _PREPARES.search(step)]


def without_watching(step: str) -> str:
    step = _WATCH_FLAG.sub("", step)
    step = _SHORT_WATCH_FLAG.sub(r"\1", step)
    for pattern, replacement in _WATCHES_BY_DEFAULT.items():
        step = pattern.sub(replacement, step)
    return step
