"""Creating an increment, and its rounds of submission and verdict."""

import os
import textwrap
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from liza.checkouts.manager import CheckoutManager
from liza.execution.masking import Mask
from liza.gates.examine import examine
from liza.gates.spec import CheckSpec
from liza.git.snapshots import Snapshots
from liza.languages.paths import is_test_code
from liza.model import evidence, review
from liza.model.config import Config
from liza.model.evidence import Cause, Evidence, Finding, Strength
from liza.model.repro import has_a_secret
from liza.model.review import Verdict
from liza.model.turn import HUMAN
from liza.pairing import entries, moves, worktree
from liza.pairing.blackboard import Blackboard, Page, checkouts_of, now
from liza.pairing.increment import CODE, DOER, FORMAT_VERSION, RED_TEST, Agent, Increment, Judgment, Phase, Stage
from liza.reports import review_evidence
from liza.util.refusal import Refusal
from liza.util.text import one_line


def propose(root: Path, path: Path, goal: str, config: Config, **options: bool) -> Increment:
    """A new increment on the user's HEAD. Nothing is written."""
    checkouts = checkouts_of(root)
    repo = checkouts.repo
    _require_free_name(checkouts, path)
    return Increment(
        format_version=FORMAT_VERSION,
        name=path.stem,
        goal=goal,
        created=now(),
        phase=Phase.DRAFT,
        yolo=options["yolo"],
        rca_required=options["analysis"],
        red_test_required=options["red_test"],
        agents={DOER: Agent("doer")},
        repo_root=os.path.relpath(root, path.parent) if path.is_relative_to(root) else str(root),
        base_branch=repo.current_branch(),
        base_sha=repo.head(),
        config=config,
    )


def _require_free_name(checkouts: CheckoutManager, path: Path) -> None:
    """The file's name is also that of the branch and the worktree."""
    repo = checkouts.repo
    name = path.stem
    branch = f"pair/{name}"
    rename = "choose another name for the file."
    if path.exists():
        raise Refusal(f"{path} exists already.", remedy=f"see where it stands with `liza pair status`, or {rename}")
    is_valid_ref = repo.git.run("check-ref-format", f"refs/heads/{branch}", ok=(0, 1)).returncode == 0
    if name.startswith("-") or not is_valid_ref:
        raise Refusal(f"'{branch}' cannot be the name of a branch.", remedy="name the file with letters, digits and -.")
    if repo.branch_tip("pair"):
        raise Refusal(f"Git cannot have {branch} beside your branch pair.", remedy="git branch -m pair NEW_NAME")
    if repo.branch_tip(branch):
        raise Refusal(f"The branch {branch} exists already.", remedy=f"delete it, or {rename}")
    for place in (checkouts.links / name, checkouts.worktree_path(name)):
        if os.path.lexists(place):
            raise Refusal(f"{place} belongs to another increment or task.", remedy=rename)


def create(path: Path, increment: Increment) -> Blackboard:
    path.parent.mkdir(parents=True, exist_ok=True)
    blackboard = Blackboard(path, increment)
    blackboard.repo.exclude("/.liza/", "/.worktrees/")
    with blackboard.lock("file"):
        if path.exists():
            raise Refusal(f"{path} was created by someone else just now.", remedy="see `liza pair status`.")
        blackboard.write(Page(increment, Mask(blackboard.repo.root)(entries.preamble(increment))))
    worktree.checkout(blackboard, increment)
    return blackboard


def try_base(blackboard: Blackboard, increment: Increment) -> list[Finding]:
    """Test the base, and keep which of the detected commands did not work there."""
    spec = CheckSpec.for_base(increment.base_sha, increment.config, entries.IN_A_RUN)
    found = examine(blackboard.checkouts, spec)
    if found.rejected_guesses != increment.config.rejected_guesses:
        with blackboard.editing() as page:
            config = replace(page.increment.config, rejected_guesses=found.rejected_guesses)
            page.increment = replace(page.increment, config=config)
    return list(found.findings)


def submit(
    blackboard: Blackboard,
    stage: Stage,
    text: str,
    explanations: Mapping[str, str],
    contests: Mapping[int, str],
    stop: threading.Event | None = None,
) -> Increment:
    with blackboard.lock("work"):
        increment = moves.submit(worktree.refresh(blackboard).increment, stage, contests)
        commit = None
        found = Evidence()
        if stage in (RED_TEST, CODE):  # The file is not locked meanwhile: a suite can take minutes.
            increment = _with_tried_commands(blackboard, increment)
            commit = _snapshot(blackboard, increment, stage)
            found = _examine(blackboard, increment, stage, commit, stop)
            found = evidence.with_explanations(found, explanations, Evidence(increment.findings))
        blockers = evidence.describe(evidence.blocking(found.findings))
        with blackboard.editing() as page:
            # Made again, since the increment may have moved on while the gates ran.
            submitted = moves.submit(page.increment, stage, contests)
            if blockers:
                _record_refusal(page, stage, found, blockers)
            else:
                _record_submission(blackboard, page, submitted, commit, text, found)
    if blockers:
        raise Refusal(
            f"The {stage.name} was not passed to the reviewers.\n{blockers}",
            remedy="deal with each finding, and submit again.",
            code="gate_refused",
            details={"findings": found.findings},
        )
    return page.increment


def _with_tried_commands(blackboard: Blackboard, increment: Increment) -> Increment:
    """A detected test command is tried on the base before its first use. A run has done that at its start."""
    is_first_check = not (increment.submitted_sha or increment.findings)
    if not is_first_check or increment.headless or increment.config.test_cmd:
        return increment
    try_base(blackboard, increment)
    return replace(increment, config=blackboard.read().increment.config)


def _record_refusal(page: Page, stage: Stage, found: Evidence, blockers: str) -> None:
    """With the remedies, for a doer whose turn ended before the gates did."""
    # An objection that was closed and is back must be open, or it could not be contested.
    objections = review.with_attempts(page.increment.objections, found.attempts)
    page.increment = replace(page.increment, objections=objections)
    page.add(f"The gates returned the {stage.name}", entries.quoted(blockers))


def _record_submission(
    blackboard: Blackboard, page: Page, submitted: Increment, commit: str | None, text: str, found: Evidence
) -> None:
    before = page.increment
    after = replace(
        submitted,
        findings=found.findings,
        objections=review.with_attempts(submitted.objections, found.attempts),
        submitted_sha=commit or before.submitted_sha,
    )
    if after.stage is RED_TEST:
        after = replace(after, red_test_sha=commit)
    page.increment = moves.with_agent(after, DOER, last_seen=now())
    page.add(
        after.round.capitalize(),
        entries.quoted(text),
        entries.changes(before, after),
        _change(blackboard, before, commit) if commit else "",
        entries.evidence(found),
        level=2,
    )


def _snapshot(blackboard: Blackboard, increment: Increment, stage: Stage) -> str:
    """The commit that is reviewed is the one that will be on the branch."""
    private = worktree.checkout(blackboard, increment).private
    if not worktree.holds(private, increment.base_sha):
        raise Refusal(
            "The worktree lacks commits of the base, so this would undo them.",
            remedy=f"in the worktree, commit your files, run `git merge {increment.base_sha:.12}`, and submit again.",
        )
    changed = private.submodules_with_unpublished_work()
    if changed:
        raise Refusal(
            f"The submodule {', '.join(changed)} has work that exists only in the worktree.",
            remedy="commit and push it in the submodule, or put the submodule back, and submit again.",
        )
    subject = one_line(increment.goal.splitlines()[0], 72)
    message = [subject]
    if increment.goal != subject:
        message.append(increment.goal)
    message.append(f"Liza-Pairing: {increment.name}")
    ref = f"refs/liza/rounds/{increment.name}/{stage.name}-{increment.rounds(stage)}"
    return Snapshots(private).snapshot(ref, [increment.base_sha], "\n\n".join(message))


def _examine(
    blackboard: Blackboard, increment: Increment, stage: Stage, commit: str, stop: threading.Event | None
) -> Evidence:
    base = increment.base_sha
    config = worktree.settings(increment)
    came_back_from_merge = increment.commit_sha is not None
    thorough = stage is RED_TEST or came_back_from_merge
    spec = CheckSpec.for_change(base, commit, config, entries.IN_SESSIONS, thorough=thorough)
    found = examine(blackboard.checkouts, spec.with_objections(increment.objections), stop)
    if stage is RED_TEST:
        test_command = blackboard.checkouts.commands(config, base, commit).test or config.quick_test_cmd
        return _expecting_failure(found, test_command)
    if increment.red_test_sha:
        changes = _red_test_changes(blackboard, increment.red_test_sha, commit)
        return replace(found, findings=(*found.findings, *changes))
    return replace(found, findings=tuple(map(_untested_as_note, found.findings)))


def _untested_as_note(finding: Finding) -> Finding:
    """In a project without tests every change is `untested`, and no failing test was asked for."""
    if finding.kind == "untested":
        return replace(finding, strength=Strength.NOTE)
    return finding


def _expecting_failure(found: Evidence, test: str | None) -> Evidence:
    """Only the tests may fail, and by running to their end: not the setup, a linter or the clock."""
    findings = []
    for item in found.findings:
        if item.cause is Cause.TESTS:
            findings.append(Finding("red-test", Strength.NOTE, item.detail))
        elif item.kind not in ("no-red-test", "red-test-presumed", "untested"):
            findings.append(item)
    if not any(item.kind == "red-test" or item.strength is Strength.REFUSE for item in findings):
        detail = "No test fails because of this change." if test else "There is no test command to run."
        remedy = "write a test that fails now, and leave the fix for the code stage."
        findings.append(Finding("not-red", Strength.REFUSE, detail, remedy))
    return replace(found, findings=tuple(findings))


def _red_test_changes(blackboard: Blackboard, red: str, commit: str) -> list[Finding]:
    """The gates compare with the base, which never had the red test."""
    repo = blackboard.repo
    red_tests = set(filter(is_test_code, repo.changed(f"{red}^", red)))
    altered = sorted(red_tests.intersection(repo.changed(red, commit)))
    if not altered:
        return []
    detail = f"These differ from the red test that was approved: {', '.join(altered)}"
    return [Finding("red-test-changed", Strength.ANSWER, detail, f"git checkout {red:.12} -- FILE")]


def _change(blackboard: Blackboard, before: Increment, commit: str) -> str:
    base, earlier = before.base_sha, before.submitted_sha
    since = f", and since the last round `git diff {earlier:.12} {commit:.12}`" if earlier else ""
    listing = textwrap.indent(review_evidence.diffstat(blackboard.repo, base, commit), "    ")
    return f"The change is `git diff {base:.12} {commit:.12}`{since}:\n\n{listing}"


def confirm_repros(blackboard: Blackboard, name: str, verdict: Verdict, stop: threading.Event | None) -> Verdict:
    """The file is not locked while they run."""
    increment = blackboard.read().increment
    if name != HUMAN:
        moves.judge(increment, name, "CHANGES_REQUESTED", verdict)  # Only for its refusals.
    has_code = increment.stage is CODE or increment.phase is Phase.COMMITTED
    if not (has_code and increment.submitted_sha):
        raise Refusal("A repro runs on submitted code, and none is under review.", remedy="leave out --repro.")
    mask = Mask(blackboard.repo.root)
    if any(mask(repro.command) != repro.command for repro in verdict.repros.values()):
        raise has_a_secret()
    config = worktree.settings(increment)
    spec = CheckSpec.for_repros(increment.base_sha, increment.submitted_sha, config, verdict.repros)
    return review.confirmed(verdict, examine(blackboard.checkouts, spec, stop))


def judge(blackboard: Blackboard, name: str, judgment: Judgment, verdict: Verdict) -> Increment:
    was_edited = _edit_voids_round(blackboard)
    with blackboard.editing() as page:
        before = page.increment
        for repro in verdict.repros.values():
            if repro.latest and repro.latest.commit != before.submitted_sha:
                raise moves.OutOfTurn(before, "The code was submitted again while your repro ran")
        if name != HUMAN:
            if was_edited and before.phase is Phase.CODING:
                raise moves.OutOfTurn(before, "The code was edited after it was submitted, which voids the round")
            judged = moves.judge(before, name, judgment, verdict)
            page.increment = moves.with_agent(judged, name, last_seen=now())
        elif judgment != "COMMENT":
            page.increment = moves.overrule(before, verdict)
        page.add(f"{name}: {judgment}", *_verdict_paragraphs(before, page.increment, name, verdict))
        if page.increment.phase is Phase.BLOCKED and before.phase is not Phase.BLOCKED:
            page.add("Blocked", entries.quoted(page.increment.blocked_reason or ""))
    return page.increment


def _edit_voids_round(blackboard: Blackboard) -> bool:
    if not blackboard.read().increment.binds_tree:
        return False
    return not worktree.refresh(blackboard).increment.binds_tree


def _verdict_paragraphs(before: Increment, after: Increment, name: str, verdict: Verdict) -> Iterator[str]:
    raised = [item.text for item in after.objections[len(before.objections) :]]
    if verdict.reason not in raised:
        yield entries.quoted(verdict.reason)
    yield entries.changes(before, after)
    accepted = sorted({found.kind for found in after.findings if name in found.accepted_by})
    if accepted and verdict.approves:
        yield f"Accepts the doer's explanation of {', '.join(accepted)}."
