"""The one way into the gates."""

import threading
from contextlib import suppress

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.checkouts.pool import EnvironmentChanged
from liza.execution.masking import Mask
from liza.gates import agent_statements, merge, submission
from liza.gates.base import examine_base
from liza.gates.context import Context
from liza.gates.findings import checks_failed
from liza.gates.spec import CheckSpec
from liza.model import evidence
from liza.model.evidence import Check, Evidence, Finding
from liza.model.places import first_in_project

_GATES = {"submit": submission.findings, "merge": merge.findings, "hooks": submission.hooks}


def examine(checkouts: CheckoutManager, spec: CheckSpec, stop: threading.Event | None = None) -> Evidence:
    """Judge a commit. This blocks, and raises `Interrupted` once `stop` is set."""
    with suppress(EnvironmentChanged):  # The second try gets an environment that shares no file.
        return _examine_once(checkouts, spec, stop)
    return _examine_once(checkouts, spec, stop)


def _examine_once(checkouts: CheckoutManager, spec: CheckSpec, stop: threading.Event | None) -> Evidence:
    context = Context(checkouts, spec, stop)
    found = examine_base(context) if spec.occasion == "base" else _examine_change(context)
    mask = Mask(checkouts.repo.root)
    findings = (_with_real_places(finding, context, found.changed) for finding in found.findings)
    return replace(found, findings=tuple(_masked(finding, mask) for finding in findings))


async def examine_in_thread(checkouts: CheckoutManager, spec: CheckSpec) -> Evidence:
    """Cancelling this call ends the gates."""
    import asyncio  # Slow to load, and `liza check` does without it.

    stop = threading.Event()
    try:
        return await asyncio.to_thread(examine, checkouts, spec, stop)
    finally:
        stop.set()


def _examine_change(context: Context) -> Evidence:
    found = Evidence(changed=context.change.paths)
    gates = _GATES.get(context.spec.occasion)
    try:
        for finding in gates(context) if gates else ():
            found = evidence.with_findings(found, finding)  # One by one, so that those before a failed setup are kept.
        found = agent_statements.add_to(found, context)
    except SetupFailed as failure:
        found = evidence.with_findings(found, checks_failed.of_setup(failure.message, context.spec.wording))
    return replace(found, checks=tuple(_with_purpose(check, context) for check in context.runs.checks))


def _with_purpose(check: Check, context: Context) -> Check:
    """A run with no label of its own is of the commit as it is, so its command tells what it was for."""
    spec = context.spec
    purposes = dict.fromkeys(spec.config.checks, "One of the project's checks")
    purposes |= dict.fromkeys(spec.validation, "The task's validation")
    purposes[spec.config.quick_test_cmd or ""] = "The quick check"
    for command in (context.test_command, *(part.test for part in context.new_parts)):
        purposes[command or ""] = "The tests on the new code"
    return replace(check, purpose=check.purpose or purposes.get(check.command, ""))


def _with_real_places(finding: Finding, context: Context, changed: tuple[str, ...]) -> Finding:
    if not finding.places:
        return finding
    files = {*context.checkouts.files(context.spec.commit), *changed}
    return replace(finding, places=first_in_project(finding.places, files))


def _masked(finding: Finding, mask: Mask) -> Finding:
    places = tuple(replace(place, path=mask(place.path), test=mask(place.test)) for place in finding.places)
    return replace(finding, detail=mask(finding.detail), tests=tuple(map(mask, finding.tests)), places=places)
