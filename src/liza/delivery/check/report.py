"""The outcome of a check, as plain data for every format."""

from msgspec.structs import asdict, replace

from liza.delivery.check.target import Target
from liza.hooks import explanations
from liza.model import evidence
from liza.model.evidence import Check, Finding, Strength
from liza.model.turn import Usage
from liza.util.record import Record
from liza.util.text import plural

# Notes that say what a pass is silent about.
_GAPS = (
    "tests-skipped",
    "tests-not-run",
    "already-failing",
    "pre-commit-missing",
    "red-test-presumed",
    "proof-unmeasured",
)


class Review(Record, frozen=True):
    cli: str
    approved: bool
    reason: str
    usage: Usage


class Report(Record, frozen=True):
    target: Target
    changed: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    checks: tuple[Check, ...] = ()
    gaps: tuple[str, ...] = ()  # What was not checked, beyond what the findings say.
    could_not_judge: bool = False  # The findings say why.
    review: Review | None = None
    rejected_guesses: tuple[str, ...] = ()  # The detected commands that did not work.

    @property
    def blocking(self) -> list[Finding]:
        return evidence.blocking(self.findings)

    @property
    def passed(self) -> bool:
        return not self.blocking

    @property
    def remarks(self) -> list[Finding]:
        """The findings that neither fail the check nor tell of a gap: explained ones, and notes."""
        return [finding for finding in self.findings if finding not in self.blocking and not _is_gap(finding)]

    @property
    def not_checked(self) -> list[str]:
        told = [finding for finding in self.findings if _is_gap(finding)]
        return [*(_with_remedy(finding) for finding in told), *self.gaps]

    @property
    def verdict(self) -> str:
        if self.could_not_judge:
            return "COULD NOT JUDGE"
        if not self.passed:
            return "FAILED"
        return "PASSED" if self.changed else "NOTHING TO CHECK"

    @property
    def headline(self) -> str:
        target = self.target
        against = f"{target.base_name} ({target.base:.8})"
        if self.passed and not self.changed:
            return f"{self.verdict}: {target.name} does not differ from {against}. --base REF names another base."
        subject = f"{target.name} against {against}, {plural(len(self.changed), 'file')} changed"
        if self.passed or self.could_not_judge:
            return f"{self.verdict}: {subject}."
        refused = sum(finding.strength is Strength.REFUSE for finding in self.blocking)
        counts = {"to fix": refused, "to fix or explain": len(self.blocking) - refused}
        owed = ", ".join(f"{plural(count, 'finding')} {what}" for what, count in counts.items() if count)
        return f"{self.verdict}: {owed}; {subject}."

    def with_gap(self, gap: str) -> "Report":
        return replace(self, gaps=(*self.gaps, gap))

    def as_json(self) -> dict[str, object]:
        """With every key, also those at their default, which a stored record leaves out."""
        return {
            "passed": self.passed,
            "verdict": self.verdict,
            "base": self.target.base,
            "commit": self.target.commit,
            "changed": self.changed,
            "findings": [asdict(finding) for finding in self.findings],
            "checks": [asdict(check) for check in self.checks],
            "not_checked": self.not_checked,
            "review": self.review,
        }


def next_steps(finding: Finding, *, to_agent: bool = False) -> list[str]:
    """What the reader can do about a finding, or what was said about it."""
    if finding.strength is Strength.ANSWER and finding.explanation:
        accepted = " (the reviewer accepted this)" if finding.accepted_by else ""
        return [f"explained: {finding.explanation}{accepted}"]
    steps = [f"next: {finding.remedy}"] if finding.remedy else []
    if finding.strength is not Strength.ANSWER:
        return steps
    line = explanations.line_for(finding.kind)
    if to_agent:
        steps.append(f"if it is intended, put this line in your reply, with the reason: {line}")
    else:
        steps.append(f"if it is intended: --explain '{finding.kind}=WHY', or the commit trailer `{line}`")
    return steps


def _is_gap(finding: Finding) -> bool:
    return finding.strength is Strength.NOTE and finding.kind in _GAPS


def _with_remedy(finding: Finding) -> str:
    return f"{finding.detail} Next: {finding.remedy}" if finding.remedy else finding.detail
