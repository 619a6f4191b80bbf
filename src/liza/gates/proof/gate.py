"""The gate: would the tests notice if the changed code were wrong?"""

from collections.abc import Collection, Iterator

import msgspec

from liza.gates.change import Change
from liza.gates.proof import report, targets
from liza.gates.proof.measurement import Measurement, measure
from liza.gates.proof.targets import Targets
from liza.gates.results import Result
from liza.gates.run_cache import RunCache
from liza.model.evidence import Check, Finding, Strength
from liza.util import files
from liza.util.record import load_cached

_FORMAT = "proof 4"  # Part of the key under which a measurement is kept.


def findings(runs: RunCache, change: Change, suite: Result, code: Collection[str]) -> Iterator[Finding]:
    """`suite` is the run of the tests on the change, and `code` are the changed files that it answers for."""
    wanted = targets.of_change(change, code)
    found = Measurement()
    if not _has_passing_test(suite):
        wanted.unsupported += [file.source.path for file in wanted.files if file.functions]
    elif wanted.functions or wanted.mutants():
        found = _measure_once(runs, change, suite, wanted)
    yield from report.findings(found, wanted.unsupported, Strength(runs.config.proof))


def _has_passing_test(suite: Result) -> bool:
    if suite.runners:
        return bool(suite.passed)
    return bool(suite.command) and suite.ok


def _measure_once(runs: RunCache, change: Change, suite: Result, wanted: Targets) -> Measurement:
    """A second submission of the same tree, as with an explanation, gets the same findings at no cost."""
    paths = [file.source.path for file in wanted.files]
    base = runs.checkouts.tree(change.base)
    stored = runs.file_for(change.commit, _FORMAT, base, suite.command, suite.only, paths, runs.config.proof_budget)
    found = load_cached(stored, Measurement)
    was_stored = found is not None
    if found is None:
        found = measure(runs, change, suite, wanted)
        files.replace(stored, msgspec.json.encode(found).decode())
    purpose = "Whether the tests would notice wrong code"
    runs.checks.append(
        Check(suite.command, 0, found.seconds, report.summary(found), cached=was_stored, purpose=purpose)
    )
    return found
