"""What becomes of the findings of a scan, which is a task that examines the whole merged result."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from liza.model.anomaly import SERIOUS, Severity
from liza.model.evidence import Finding, Strength
from liza.model.repro import Attempt, Ending, Repro
from liza.model.task import Subtask
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line


def needs_a_fix(finding: Subtask) -> bool:
    """Serious harm does, and a broken requirement. So does a finding that nobody has graded."""
    return finding.severity is None or finding.severity in SERIOUS or bool(finding.covers)


def split(findings: Sequence[Subtask]) -> tuple[tuple[Subtask, ...], tuple[Subtask, ...]]:
    """Those that become tasks, and those that become known issues."""
    lesser = {index for index, finding in enumerate(findings) if not needs_a_fix(finding)}
    return without(findings, lesser), tuple(findings[index] for index in sorted(lesser))


def without(findings: Sequence[Subtask], dropped: Collection[int]) -> tuple[Subtask, ...]:
    """The others, with their `depends_on` renumbered."""
    kept = [index for index in range(len(findings)) if index not in dropped]
    new_index = {old: new for new, old in enumerate(kept)}

    def renumbered(finding: Subtask) -> Subtask:
        return replace(finding, depends_on=tuple(new_index[old] for old in finding.depends_on if old in new_index))

    return tuple(renumbered(findings[index]) for index in kept)


def are_shown_by_commands(findings: Sequence[Subtask]) -> bool:
    """Then code can tell that each is real and when it is fixed, and no person has to look first."""
    return all(finding.severity and finding.validation for finding in findings)


def repros(findings: Sequence[Subtask]) -> dict[int, Repro]:
    """The commands that show the graded findings, by each finding's index."""
    shown = {index: finding for index, finding in enumerate(findings) if finding.severity and finding.validation}
    return {index: Repro(_in_turn(finding.validation)) for index, finding in shown.items()}


def _in_turn(commands: Sequence[str]) -> str:
    return commands[0] if len(commands) == 1 else " && ".join(f"( {command}\n)" for command in commands)


def not_shown(attempts: Mapping[int, Attempt]) -> Finding | None:
    """A command that does not fail now could not tell later that its finding was fixed."""
    lines = [
        f"The command of finding {index} {'passes' if attempt.ending is Ending.PASSED else attempt.detail}."
        for index, attempt in attempts.items()
        if attempt.ending is not Ending.FAILED
    ]
    if not lines:
        return None
    remedy = "give a command that fails in a fresh checkout and will pass after the fix, or withdraw the finding."
    return Finding("finding-not-shown", Strength.REFUSE, "\n".join(lines), remedy)


def all_passed(tried: Mapping[int, Repro], attempts: Mapping[int, Attempt]) -> bool:
    return all(index in attempts and attempts[index].ending is Ending.PASSED for index in tried)


class Amendments(Record, frozen=True):
    """What the reviewer of a scan changes in its findings as it approves them. Numbers are indexes, from 0."""

    added: tuple[Subtask, ...] = ()
    dropped: dict[int, str] = {}  # Each with the reason.
    regraded: dict[int, Severity] = {}

    def describe(self, findings: Sequence[Subtask]) -> str:
        lines = [f"Added [{finding.severity}]: {finding.desc}" for finding in self.added]
        lines += [f"Dropped '{one_line(findings[index].desc)}': {why}" for index, why in self.dropped.items()]
        lines += [f"Regraded '{one_line(findings[index].desc)}': {grade}" for index, grade in self.regraded.items()]
        return "\n".join(lines)


def amended(findings: Sequence[Subtask], changes: Amendments) -> tuple[Subtask, ...]:
    for index in (*changes.dropped, *changes.regraded):
        if index >= len(findings):
            numbers = f"use a number from 0 to {len(findings) - 1}." if findings else "it has none to change."
            raise Refusal(f"The scan has no finding {index}.", remedy=numbers)
    graded = [
        replace(finding, severity=changes.regraded.get(index, finding.severity))
        for index, finding in enumerate(findings)
    ]
    return (*without(graded, changes.dropped), *changes.added)
