"""Getting the JavaScript probes into every Node that a command starts, and reading what they wrote."""

import json

from liza.languages.base import prepend_path
from liza.languages.runners import probes
from liza.languages.runners.base import Case, Run
from liza.languages.runners.repeated_names import numbered

_SCRIPT_FILES = ("package.json", "Makefile", ".sh")
_MOST_SCRIPT_FILES = 500
_SHIMS = "node_shims"


def install(run: Run, reporter: str) -> None:
    """`reporter` is the one that `node --test` prints with, since naming ours turns off its default."""
    for name in ("common.cjs", "coverage_floor.cjs", "node_results.cjs", "node_run.cjs"):
        run.copy_probe(name)
    add_options(run, f"--require={_quoted(run.copy_probe('preload.cjs'))}")
    for name in (reporter, _quoted(run.copy_probe("node_reporter.cjs"))):
        add_options(run, f"--test-reporter={name} --test-reporter-destination=stdout")
    if "NODE_OPTIONS" in script_text(run):
        _install_shim(run)
    # A result from a task runner's cache comes with no report.
    if "turbo.json" in run.tracked:
        run.env["TURBO_FORCE"] = "true"
    if "nx.json" in run.tracked:
        run.env |= {"NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"}


def add_options(run: Run, options: str) -> None:
    """Add to NODE_OPTIONS, and keep a record, by which the probes take them out again before any test runs."""
    run.add_options("NODE_OPTIONS", options)
    record = run.scratch / "options.txt"
    earlier = record.read_text() if record.exists() else ""
    record.write_text(f"{earlier} {options}".strip())


def uninstall(run: Run) -> None:
    ours = (run.scratch / "options.txt").read_text()
    theirs = run.env.pop("NODE_OPTIONS").replace(ours, "").strip()
    if theirs:
        run.env["NODE_OPTIONS"] = theirs
    run.env["PATH"] = run.env["PATH"].replace(f"{run.scratch / _SHIMS}:", "")


def script_text(run: Run) -> str:
    """The command, and the files that may hold what it starts."""
    if not run.files.ending_in("package.json"):
        return run.typed
    paths = sorted((path for path in run.tracked if path.endswith(_SCRIPT_FILES)), key=len)
    return "\n".join([run.typed, *map(run.text, paths[:_MOST_SCRIPT_FILES])])


def read_cases(run: Run, runner: str) -> list[Case] | None:
    reports = probes.reports_of(run, runner)
    if not reports:
        return None
    # Each is numbered by itself: a script may run the same tests twice, as with two versions of a library.
    return [case for path in reports for case in numbered(Case(*row) for row in json.loads(path.read_bytes()))]


def was_cut_short(run: Run, runner: str) -> bool:
    return (run.scratch / f"{runner}.cut").exists()


def _quoted(path: object) -> str:
    text = str(path)
    return f'"{text}"' if " " in text else text


def _install_shim(run: Run) -> None:
    shim = run.scratch / _SHIMS / "node"
    shim.parent.mkdir()
    run.copy_probe("node_shim.sh").rename(shim)
    shim.chmod(0o755)
    prepend_path(run.env, shim.parent)
