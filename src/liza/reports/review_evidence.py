"""The evidence on a submission, as one block of Markdown for whoever reviews it."""

import re
from collections.abc import Iterator, Sequence

from liza.git.command import DIFF_TREE
from liza.git.repo import Repo
from liza.model.evidence import Check, Evidence
from liza.model.review import Objection, ObjectionStatus
from liza.util.text import fenced, one_line, plural

_SMALL_DIFF = 4000  # Characters. A longer one is read with git.
_SMALL_CHANGE = 150  # Added and removed lines. Beyond that the diff is not even made.
_LISTED_TESTS = 3
_LINES_OF_OUTPUT = 8


def diffstat(repo: Repo, base: str, commit: str) -> str:
    summary = repo.git("-c", "core.quotePath=false", *DIFF_TREE, "-M", "--stat=100,60,20", base, commit)
    return "\n".join(line.strip() for line in summary.splitlines())


def change(repo: Repo, base: str, commit: str, *, with_diff: bool) -> str:
    """The diffstat, and the diff itself if it is small."""
    stat = diffstat(repo, base, commit)
    totals = re.findall(r"(\d+) (?:insertion|deletion)", stat.rpartition("\n")[2])
    if not with_diff or sum(map(int, totals)) > _SMALL_CHANGE:
        return fenced(stat)
    diff = repo.diff(base, commit)
    return fenced(f"{stat}\n\n{diff}", "diff") if len(diff) <= _SMALL_DIFF else fenced(stat)


def checks(ran: Sequence[Check]) -> str:
    """Each under its purpose, with the tests that failed grouped by why."""
    return "\n".join(line for check in ran for line in _check_lines(check))


def _check_lines(check: Check) -> Iterator[str]:
    run = f"`{one_line(check.command, 200)}` exited with {check.exit_code} in {check.duration:.1f} s."
    told = one_line(check.outcome or check.summary, 400)
    heading = f"{check.purpose}: " if check.purpose else ""
    yield f"- {heading}{run} {told}".rstrip()
    for reason, tests in check.failures.items():
        more = ", …" if len(tests) > _LISTED_TESTS else ""
        names = ", ".join(one_line(test, 120) for test in tests[:_LISTED_TESTS])
        yield f"  - {plural(len(tests), 'failure')} with {reason or 'no reason given'} ({names}{more})"


def repro_details(objection: Objection) -> str:
    """While its command fails: what that printed, and the files that it needs."""
    repro = objection.repro
    if not (repro and repro.latest) or repro.has_passed or objection.status is ObjectionStatus.CLOSED:
        return ""
    last_lines = "\n".join(repro.latest.output.splitlines()[-_LINES_OF_OUTPUT:])
    parts = [f"Its output ends:\n{fenced(last_lines)}"] if last_lines else []
    parts += [f"{file.path}:\n{fenced(file.content.rstrip())}" for file in repro.files if not file.is_base64]
    return "\n".join(parts)


def proofs(evidence: Evidence) -> str:
    """Those that hold. The others are findings."""
    lines = []
    for proof in evidence.proofs:
        if proof.problem:
            continue
        tests = ", ".join(proof.tests)
        if proof.subject.isdigit():
            without = "it fails" if proof.seen_failing else "it cannot even run, so check what it asserts"
            lines.append(f"- Criterion {proof.subject}: {tests} passes. Without the change {without}.")
        else:
            lines.append(f"- {proof.subject}: {tests} passes.")
    return "\n".join(lines)
