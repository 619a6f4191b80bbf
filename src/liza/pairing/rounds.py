"""Creating an increment, and its rounds of submission and verdict."""

import os
import textwrap
import threading
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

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
    checkouts, name = checkouts_of(root), path.stem
    repo, branch, rename = checkouts.repo, f"pair/{name}", "choose another name for the file."
    if path.exists():
        raise Refusal(f"{path} exists already.", remedy=f"see where it stands with `liza pair status`, or {rename}")
    if name[0] == "-" or repo.git.run("check-ref-format", f"refs/heads/{branch}", ok=(0, 1)).returncode:
        raise Refusal(f"'{branch}' cannot be the name of a branch.", remedy="name the file with letters, digits and -.")
    if repo.branch_tip("pair"):
        raise Refusal(f"Git cannot have {branch} beside your branch pair.", remedy="git branch -m pair NEW_NAME")
    if repo.branch_tip(branch):
        raise Refusal(f"The branch {branch} exists already.", remedy=f"delete it, or {rename}")
    if taken := next(filter(os.path.lexists, (checkouts.links / name, checkouts.worktree_path(name))), None):
        raise Refusal(f"{taken} belongs to another increment or task.", remedy=rename)
    return Increment(
        format_version=FORMAT_VERSION,
        name=name,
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
    found = examine(blackboard.checkouts, CheckSpec.for_base(increment.base_sha, increment.config, entries.IN_A_RUN))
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
        commit, found = None, Evidence()
        if stage in (RED_TEST, CODE):  # The file is not locked meanwhile: a suite can take minutes.
            is_first_check = not (increment.submitted_sha or increment.findings)
            if is_first_check and not (increment.headless or increment.config.test_cmd):  # A run has tried it already.
                try_base(blackboard, increment)
                increment = replace(increment, config=blackboard.read().increment.config)
            commit = _snapshot(blackboard, increment, stage)
            found = _examine(blackboard, increment, stage, commit, stop)
            found = evidence.with_explanations(found, explanations, Evidence(increment.findings))
        blockers = evidence.describe(evidence.blocking(found.findings))
        with blackboard.editing() as page:
            before = page.increment
            after = replace(moves.submit(before, stage, contests), findings=found.findings)
            after = replace(after, objections=review.with_attempts(after.objections, found.attempts))
            if blockers:  # With the remedies, for a doer whose turn ended before the gates did.
                # One that was closed and is back must be open, or it could not be contested.
                page.increment = replace(before, objections=review.with_attempts(before.objections, found.attempts))
                page.add(f"The gates returned the {stage.name}", entries.quoted(blockers))
            else:
                after = replace(after, submitted_sha=commit or before.submitted_sha)
                after = replace(after, red_test_sha=commit) if stage is RED_TEST else after
                page.increment = moves.with_agent(after, DOER, last_seen=now())
                change = _change(blackboard, before, commit) if commit else ""
                parts = (entries.quoted(text), entries.changes(before, after), change, entries.evidence(found))
                page.add(after.round.capitalize(), *parts, level=2)
    if blockers:
        raise Refusal(
            f"The {stage.name} was not passed to the reviewers.\n{blockers}",
            remedy="deal with each finding, and submit again.",
            code="gate_refused",
            details={"findings": found.findings},
        )
    return page.increment


def _snapshot(blackboard: Blackboard, increment: Increment, stage: Stage) -> str:
    """The commit that is reviewed is the one that will be on the branch."""
    private = worktree.checkout(blackboard, increment).private
    if not worktree.holds(private, increment.base_sha):
        raise Refusal(
            "The worktree lacks commits of the base, so this would undo them.",
            remedy=f"in the worktree, commit your files, run `git merge {increment.base_sha:.12}`, and submit again.",
        )
    if changed := private.submodules_with_unpublished_work():
        raise Refusal(
            f"The submodule {', '.join(changed)} has work that exists only in the worktree.",
            remedy="commit and push it in the submodule, or put the submodule back, and submit again.",
        )
    subject = one_line(increment.goal.splitlines()[0], 72)
    message = [subject, *[increment.goal] * (increment.goal != subject), f"Liza-Pairing: {increment.name}"]
    ref = f"refs/liza/rounds/{increment.name}/{stage.name}-{increment.rounds(stage)}"
    return Snapshots(private).snapshot(ref, [increment.base_sha], "\n\n".join(message))


def _examine(
    blackboard: Blackboard, increment: Increment, stage: Stage, commit: str, stop: threading.Event | None
) -> Evidence:
    base, config = increment.base_sha, worktree.settings(increment)
    thorough = stage is RED_TEST or increment.commit_sha is not None  # The latter came back from its merge.
    spec = CheckSpec.for_change(base, commit, config, entries.IN_SESSIONS, thorough=thorough)
    found = examine(blackboard.checkouts, spec.with_objections(increment.objections), stop)
    if stage is RED_TEST:
        test_command = blackboard.checkouts.commands(config, base, commit).test or config.quick_test_cmd
        return _expecting_failure(found, test_command)
    # In a project without tests every change is `untested`, and no failing test was asked for.
    findings = [replace(item, strength=Strength.NOTE) if item.kind == "untested" else item for item in found.findings]
    if increment.red_test_sha:
        findings = [*found.findings, *_red_test_changes(blackboard, increment.red_test_sha, commit)]
    return replace(found, findings=tuple(findings))


def _expecting_failure(found: Evidence, test: str | None) -> Evidence:
    """Only the tests may fail, and by running to their end: not the setup, a linter or the clock."""
    findings = [
        Finding("red-test", Strength.NOTE, item.detail) if item.cause is Cause.TESTS else item
        for item in found.findings
        if item.kind not in ("no-red-test", "red-test-presumed", "untested")
    ]
    if not any(item.kind == "red-test" or item.strength is Strength.REFUSE for item in findings):
        detail = "No test fails because of this change." if test else "There is no test command to run."
        remedy = "write a test that fails now, and leave the fix for the code stage."
        findings.append(Finding("not-red", Strength.REFUSE, detail, remedy))
    return replace(found, findings=tuple(findings))


def _red_test_changes(blackboard: Blackboard, red: str, commit: str) -> list[Finding]:
    """The gates compare with the base, which never had the red test."""
    repo = blackboard.repo
    if altered := sorted(set(filter(is_test_code, repo.changed(f"{red}^", red))) & set(repo.changed(red, commit))):
        detail = f"These differ from the red test that was approved: {', '.join(altered)}"
        return [Finding("red-test-changed", Strength.ANSWER, detail, f"git checkout {red:.12} -- FILE")]
    return []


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
    edited = blackboard.read().increment.binds_tree and not worktree.refresh(blackboard).increment.binds_tree
    with blackboard.editing() as page:
        before = page.increment
        if any(repro.latest and repro.latest.commit != before.submitted_sha for repro in verdict.repros.values()):
            raise moves.OutOfTurn(before, "The code was submitted again while your repro ran")
        if name == HUMAN:
            page.increment = before if judgment == "COMMENT" else moves.overrule(before, verdict)
        elif edited and before.phase is Phase.CODING:
            raise moves.OutOfTurn(before, "The code was edited after it was submitted, which voids the round")
        else:
            page.increment = moves.with_agent(moves.judge(before, name, judgment, verdict), name, last_seen=now())
        raised = [item.text for item in page.increment.objections[len(before.objections) :]]
        accepted = sorted({found.kind for found in page.increment.findings if name in found.accepted_by})
        page.add(
            f"{name}: {judgment}",
            entries.quoted(verdict.reason) if verdict.reason not in raised else "",
            entries.changes(before, page.increment),
            f"Accepts the doer's explanation of {', '.join(accepted)}." if accepted and verdict.approves else "",
        )
        if page.increment.phase is Phase.BLOCKED and before.phase is not Phase.BLOCKED:
            page.add("Blocked", entries.quoted(page.increment.blocked_reason or ""))
    return page.increment
