"""Running a command, with its saved files, on a commit; and `objection-stands`, when an objection's still fails."""

from collections.abc import Iterator, Mapping

from liza.checkouts import saved_files
from liza.gates import cannot_run
from liza.gates.context import Context
from liza.model.evidence import Finding, Strength
from liza.model.repro import Attempt, Ending, Repro


def attempt_all(context: Context) -> dict[int, Attempt]:
    """Each in a fresh checkout, so that none depends on what another left."""
    return {number: _attempt(context, repro) for number, repro in context.spec.repros.items()}


def _attempt(context: Context, repro: Repro) -> Attempt:
    spec = context.spec
    with context.runs.checkout(spec.commit) as checkout:
        saved_files.put_back(checkout.path, repro.files)
        run = checkout.shell(repro.command, timeout=spec.config.check_timeout)
        output = run.tail.replace(f"{checkout.path}/", "")
    obstacle = cannot_run.why(run)
    if obstacle:
        return Attempt(spec.commit, Ending.CANNOT_RUN, f"could not run: {obstacle}", output)
    return Attempt(spec.commit, Ending.PASSED if run.ok else Ending.FAILED, run.ending, output)


def findings(context: Context, attempts: Mapping[int, Attempt]) -> Iterator[Finding]:
    """Only a pass closes an objection, so a command that can no longer run leaves it standing."""
    spec = context.spec
    for number, attempt in attempts.items():
        if attempt.ending is Ending.PASSED or number in spec.contested:
            continue
        detail = f"Objection {number} stands: `{spec.repros[number].command}` {attempt.detail}.\n{attempt.output}"
        remedy = f"make that command pass, or submit with --contest '{number}=THE HARM THAT THE FIX WOULD DO'."
        yield Finding("objection-stands", Strength.REFUSE, detail.strip(), remedy)
