"""The one way into the gates."""

import asyncio
import threading
from contextlib import suppress

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.checkouts.pool import EnvironmentChanged
from liza.execution.masking import Mask
from liza.gates import merge, submission
from liza.gates.base import examine_base
from liza.gates.context import Context
from liza.gates.findings import checks_failed
from liza.gates.spec import CheckSpec
from liza.model.evidence import Evidence, Finding

_GATES = {
    "submit": submission.findings,
    "merge": merge.findings,
    "hooks": submission.hooks,
    "commands": submission.commands,
}


def examine(checkouts: CheckoutManager, spec: CheckSpec, stop: threading.Event | None = None) -> Evidence:
    """Judge a commit. This blocks, and raises `Interrupted` once `stop` is set."""
    with suppress(EnvironmentChanged):  # The second try gets an environment that shares no file.
        return _examine_once(checkouts, spec, stop)
    return _examine_once(checkouts, spec, stop)


def _examine_once(checkouts: CheckoutManager, spec: CheckSpec, stop: threading.Event | None) -> Evidence:
    context = Context(checkouts, spec, stop)
    found = examine_base(context) if spec.occasion == "base" else _examine_change(context)
    mask = Mask(checkouts.repo.root)
    return replace(found, findings=tuple(_masked(finding, mask) for finding in found.findings))


async def examine_in_thread(checkouts: CheckoutManager, spec: CheckSpec) -> Evidence:
    """Cancelling this call ends the gates."""
    stop = threading.Event()
    try:
        return await asyncio.to_thread(examine, checkouts, spec, stop)
    finally:
        stop.set()


def _examine_change(context: Context) -> Evidence:
    findings = []
    try:
        for finding in _GATES[context.spec.occasion](context):
            findings.append(finding)  # One by one, so that those before a failed setup are kept.
    except SetupFailed as failure:
        findings.append(checks_failed.of_setup(failure.message, context.spec.wording))
    return Evidence(tuple(findings), tuple(context.runs.checks), context.change.paths)


def _masked(finding: Finding, mask: Mask) -> Finding:
    return replace(finding, detail=mask(finding.detail), tests=tuple(map(mask, finding.tests)))
