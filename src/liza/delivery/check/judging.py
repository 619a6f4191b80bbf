"""Running a submission's gates on a change that has no task."""

from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from liza.checkouts.manager import CheckoutManager
from liza.delivery.check import base_trial, last_report, wording
from liza.delivery.check.report import Report
from liza.delivery.check.target import Target, explanations_in_trailers
from liza.execution.masking import Mask
from liza.gates.examine import examine
from liza.gates.spec import CheckSpec
from liza.git.repo import Repo
from liza.model import evidence
from liza.model.config import Config
from liza.model.evidence import Evidence
from liza.util.refusal import Refusal
from liza.util.text import one_line

_STORED_RESULTS = (".liza", ".liza/evidence", f".liza/{base_trial.FOLDER}")


def prepare_state(repo: Repo) -> None:
    """Keep `.liza/` out of `git status`, and make sure that no branch brought results of its own."""
    for path in repo.git.names("ls-files", "-z", "--", ":(icase).liza"):
        if "/".join(path.lower().split("/")[:2]) in _STORED_RESULTS:
            raise Refusal(
                f"{path} is tracked by git, and that is where Liza keeps the results that it trusts.",
                remedy="remove it: git rm -r .liza",
            )
    repo.exclude("/.liza/")


def judge(
    checkouts: CheckoutManager,
    target: Target,
    config: Config,
    explanations: Mapping[str, str],
    say: Callable[[str], None],
    *,
    fresh: bool = False,
) -> Report:
    mask = Mask(checkouts.repo.root)
    path, key = checkouts.state / base_trial.FOLDER / "last.json", last_report.key_of(target, config, mask)
    report = None if fresh else last_report.load(path, key)
    if report is None:
        report = _run_gates(checkouts, target, config, say, fresh=fresh)
        last_report.save(path, key, report)

    given = explanations_in_trailers(checkouts.repo, target) | dict(explanations)
    masked = {kind: mask(why) for kind, why in given.items()}
    explained = evidence.with_explanations(Evidence(report.findings), masked, Evidence())
    return replace(report, findings=explained.findings)


def _run_gates(
    checkouts: CheckoutManager, target: Target, config: Config, say: Callable[[str], None], *, fresh: bool
) -> Report:
    changed = tuple(checkouts.repo.changed(target.base, target.commit))
    gaps = [f"{path} is a repository of its own, and is left out." for path in target.left_out]
    if target.commit == target.base:
        return Report(target, gaps=tuple(gaps))

    if changed:
        # Only the change has to pass `checks`, so one that fails is a finding and no obstacle to judging.
        for_trial = replace(config, checks=())
        trial = base_trial.try_base(checkouts, target.base, for_trial, say, fresh=fresh)
        if evidence.refuses(trial.findings):
            problem = one_line(trial.findings[0].detail, 200)
            gaps.append(f"The tests do not work on the base, so no result is compared with an earlier one: {problem}")
            say("Setup or tests do not work on the base. Trying whether the change repairs them.")
            trial = examine(checkouts, CheckSpec.for_base(target.commit, for_trial, wording.IN_A_CHECK))
        if evidence.refuses(trial.findings):
            gap = "The change itself: setup or tests work neither on it nor on the base. --test-cmd names a command."
            return Report(target, changed, trial.findings, trial.checks, (gap,), could_not_judge=True)
        config = replace(config, rejected_guesses=trial.rejected_guesses)

    tests = checkouts.commands(config, target.base, target.commit).test
    planned = ", then ".join([tests or "no tests", *config.checks])
    say(f"Judging {target.name}: {planned}")
    words = replace(wording.IN_A_CHECK, uncommitted=target.commit if target.is_uncommitted else "")
    # No merge follows to run what a quicker check would leave out.
    spec = CheckSpec.for_change(target.base, target.commit, config, words, thorough=True)
    found = examine(checkouts, replace(spec, by_person=True))
    if changed:
        gaps += _gaps_in_tests(found, tests)
    return Report(target, changed, found.findings, found.checks, tuple(gaps), rejected_guesses=config.rejected_guesses)


def _gaps_in_tests(found: Evidence, tests: str | None) -> Iterator[str]:
    if not tests:
        yield "No tests ran: no test command was found. --test-cmd names one."
    elif not found.checks:
        yield "No tests ran: they wait until the findings above are fixed."
    elif any(finding.cause is evidence.Cause.TESTS for finding in found.findings):
        yield "Removed or weakened tests, and whether a test fails without the change: these wait until the tests pass."
