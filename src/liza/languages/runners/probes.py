"""What the probes in `assets/probes` share: the request that they read, and the simplest report that they write."""

import json
from pathlib import Path

from liza import assets
from liza.languages.runners.base import Case, Run


def write_request(run: Run) -> None:
    server = run.proof and run.proof.server
    request = {
        "project": str(run.project),
        "checkout": str(run.checkout),
        "only": run.only,
        "proof": bool(run.proof),
        "stop_at_failure": bool(run.proof and run.proof.stop_at_failure),
        "server": server and str(server),
    }
    (run.scratch / "request.json").write_text(json.dumps(request))


def copy_python_probe(run: Run, name: str) -> None:
    """Its code gets no file's name, or coverage.py would count it against the project's floor on coverage."""
    source = assets.path("probes", name).read_text(encoding="utf-8")
    loader = f"exec(compile({source!a}, '<liza {name}>', 'exec'))  # pragma: no cover\n"
    (run.scratch / name).write_text(loader, encoding="ascii")


def read_cases(run: Run, runner: str) -> list[Case] | None:
    """From each file `RUNNER-*.json` in the scratch folder: a list of rows with the first fields of a `Case`."""
    reports = reports_of(run, runner)
    if not reports:
        return None
    return [Case(*row) for path in reports for row in json.loads(path.read_bytes())]


def reports_of(run: Run, runner: str) -> list[Path]:
    return sorted(run.scratch.glob(f"{runner}-*.*"))
