"""What becomes of the findings of a scan, which is a task that examines the whole merged result."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from liza.model.anomaly import SERIOUS
from liza.model.task import Subtask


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
