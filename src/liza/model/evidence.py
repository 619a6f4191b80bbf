"""What the gates found on a commit."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from msgspec.structs import replace

from liza.model.places import Place, places_of_tests
from liza.model.repro import Attempt
from liza.util.record import Record


class Strength(StrEnum):
    REFUSE = "refuse"  # The submission is returned.
    ANSWER = "answer"  # The doer must explain it, and each reviewer must accept it by name.
    NOTE = "note"  # Shown to the reviewer.


class Cause(StrEnum):
    """Which kind of `checks-failed` it is. An `already-failing` note has one if it is about pre-commit."""

    SETUP = "setup"
    TESTS = "tests"  # The command failed, with or without naming tests.
    TIMEOUT = "timeout"
    NO_REPORT = "no-report"  # It exited with 0, and left out results that it owed.
    NO_TEST_PASSES = "no-test-passes"
    TESTS_LOST = "tests-lost"
    VALIDATION = "validation"
    PRE_COMMIT = "pre-commit"
    HOOK = "hook"
    LIZA = "liza"  # The gates themselves could not run.


class Finding(Record, frozen=True):
    kind: str
    strength: Strength
    detail: str
    remedy: str = ""
    explanation: str = ""
    accepted_by: tuple[str, ...] = ()
    accepted_earlier: bool = False  # In an earlier round of review, and it has not changed since.
    tests: tuple[str, ...] = ()  # The first few that fail, by which the breaker compares tasks.
    lost_from: tuple[str, ...] = ()  # The files whose tests are gone.
    cause: Cause | None = None
    subjects: tuple[str, ...] = ()  # The numbers of the criteria, or the ids of the requirements, that it is about.
    places: tuple[Place, ...] = ()


class Check(Record, frozen=True):
    """One command that a gate ran."""

    command: str
    exit_code: int
    duration: float
    summary: str = ""
    output: str = ""  # Its end; all of it is in `log`.
    log: str = ""  # Relative to `.liza/`.
    cached: bool = False
    purpose: str = ""  # Why it ran, since one command may run several times.
    failures: dict[str, tuple[str, ...]] = {}  # The failed tests, by their runner's reason. Only the first hundreds.
    outcome: str = ""  # The summary without the purpose, where it begins with that.


class PassedChecks(Record, frozen=True):
    commit: str
    checks: tuple[Check, ...]


class Proof(Record, frozen=True):
    """The tests that a doer named for one criterion or requirement, as far as they exist."""

    subject: str  # The criterion's number, or the requirement's id.
    tests: tuple[str, ...]
    problem: str = ""
    seen_failing: bool = False  # Without the change one ran and failed, as against not being loaded or built.


class Evidence(Record, frozen=True):
    findings: tuple[Finding, ...] = ()
    checks: tuple[Check, ...] = ()
    changed: tuple[str, ...] = ()
    rejected_guesses: tuple[str, ...] = ()  # Of a base that works: what that setting must be from now on.
    proofs: tuple[Proof, ...] = ()
    outcomes: dict[str, str] = {}  # Of the tests that stand for requirements.
    attempts: dict[int, Attempt] = {}  # Of each repro, under the number that it was given with.


def checks_failed(
    cause: Cause, detail: str, remedy: str = "", tests: Iterable[str] = (), places: tuple[Place, ...] = ()
) -> Finding:
    """Where tests failed, they are its places: the output of a suite names many files that are not at fault."""
    first_tests = tuple(sorted(tests)[:10])
    places = places_of_tests(first_tests) or places
    return Finding("checks-failed", Strength.REFUSE, detail, remedy, tests=first_tests, cause=cause, places=places)


def with_findings(evidence: Evidence, *more: Finding | None) -> Evidence:
    return replace(evidence, findings=(*evidence.findings, *filter(None, more)))


def refuses(findings: Iterable[Finding]) -> bool:
    return any(finding.strength is Strength.REFUSE for finding in findings)


def blocking(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that keep a submission from review."""
    return [
        finding
        for finding in findings
        if finding.strength is Strength.REFUSE or (finding.strength is Strength.ANSWER and not finding.explanation)
    ]


def accepted_losses(findings: Iterable[Finding]) -> tuple[str, ...]:
    """The files from which reviewers agreed that tests may go."""
    return tuple(sorted({file for finding in findings if finding.accepted_by for file in finding.lost_from}))


def with_explanations(evidence: Evidence, explanations: Mapping[str, str], earlier: Evidence) -> Evidence:
    """Attach the doer's explanations. An earlier one still stands while its finding has not changed."""
    current = {(finding.kind, finding.detail): finding.explanation for finding in earlier.findings}

    def explained(found: Finding) -> Finding:
        if found.accepted_earlier:
            return found  # It keeps the words that were accepted.
        return replace(found, explanation=explanations.get(found.kind) or current.get((found.kind, found.detail), ""))

    return replace(evidence, findings=tuple(map(explained, evidence.findings)))


def describe(findings: Iterable[Finding]) -> str:
    lines = []
    for finding in findings:
        lines.append(f"[{finding.kind}] {finding.detail}")
        if finding.remedy:
            lines.append(f"  fix: {finding.remedy}")
        if finding.strength is Strength.ANSWER and not finding.explanation:
            lines.append(f"  or, if it is intended, submit again with --explain '{finding.kind}=WHY'")
    return "\n".join(lines)
