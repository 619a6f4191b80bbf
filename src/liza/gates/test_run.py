"""Running one command in a checkout, with every test runner asked for each test's result."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from liza.checkouts.checkout import Checkout, CommandRun
from liza.gates.results import Result
from liza.languages import coverage_floors
from liza.languages.runners import probes
from liza.languages.runners.base import Case, Outcome, ProofOptions, Run, Runner
from liza.languages.runners.registry import RUNNERS
from liza.util.files import scratch_folder
from liza.util.text import one_line

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Of two results under one name, the later of these counts.
_RANK: tuple[Outcome, ...] = ("skipped", "passed", "flaky", "failed")
_LONGEST_REASON = 200


def run(
    checkout: Checkout,
    tracked: Collection[str],
    command: str,
    only: tuple[str, ...] | None,
    proof: ProofOptions | None = None,
) -> tuple[Result, str]:
    """The result, and the command's output."""
    with scratch_folder() as scratch:
        request = Run(
            project=checkout.repo.root,
            checkout=checkout.path,
            scratch=scratch,
            tracked=tracked,
            typed=command,
            only=only,
            junit_xml=checkout.config.junit_xml,
            command=command,
            env=checkout.environment(),
            proof=proof,
        )
        probes.write_request(request)
        runners = [runner(request) for runner in RUNNERS]
        for runner in runners:
            runner.install()
        ran = _run_watched(checkout, request, runners)
        if not ran.ok and any(runner.repair(ran.output) for runner in runners):
            ran = _run_watched(checkout, request, runners)
        refused = not ran.ok and any(runner.says_options_refused.search(ran.output) for runner in runners)
        if refused:
            ran = checkout.shell(command, timeout=_timeout(checkout, request))
            only = None
        result = Result(
            command, ran.code, ran.duration, ran.ending, ran.tail, ran.timed_out, only=only, options_refused=refused
        )
        return _with_reports(result, checkout, runners, ran), ran.output


def _timeout(checkout: Checkout, request: Run) -> float:
    return request.proof.timeout if request.proof else checkout.config.check_timeout


def _run_watched(checkout: Checkout, request: Run, runners: Sequence[Runner]) -> CommandRun:
    def watch(line: str) -> None:
        plain = _COLOUR.sub("", line)
        for runner in runners:
            runner.watch(plain)

    timeout = _timeout(checkout, request)
    return checkout.shell(request.command, timeout=timeout, env=request.env, scratch=request.scratch, watch=watch)


def _with_reports(result: Result, checkout: Checkout, runners: Sequence[Runner], ran: CommandRun) -> Result:
    reports = _reports(checkout, runners)
    cases = sorted((case for report in reports.values() for case in report), key=lambda case: _RANK.index(case.outcome))
    by_name = {case.name: case for case in cases}
    failures = Counter(case.name for case in cases if case.outcome == "failed")
    subtests: dict[str, dict[str, Outcome]] = {}
    for case in cases:
        if case.subtest:
            subtests.setdefault(case.name, {})[case.subtest] = case.outcome
    # Behind make the exit code is lost, so the runner's words count too.
    said_no_tests = "ERROR" not in ran.tail and any(runner.found_no_tests(ran.code, ran.tail) for runner in runners)
    exited_early = {file for runner, report in reports.items() for file in runner.files_that_exited_early(report)}
    return replace(
        result,
        runners=tuple(sorted(runner.name for runner in reports)),
        tests={name: case.outcome for name, case in by_name.items()},
        reasons={name: case.reason for name, case in by_name.items() if case.reason},
        failure_counts={name: count for name, count in failures.items() if count > 1},
        subtests=subtests,
        no_tests=said_no_tests and not by_name,
        cut_short=any(runner.was_cut_short(ran.output) for runner in runners),
        can_narrow=bool(reports) and all(runner.can_narrow() for runner in reports),
        shares_process=any(runner.shares_process for runner in reports),
        exited_early=tuple(sorted(exited_early)),
        missed_floor=coverage_floors.missed_in(_COLOUR.sub("", ran.output)) if ran.code else "",
    )


def _reports(checkout: Checkout, runners: Sequence[Runner]) -> dict[Runner, list[Case]]:
    """Those of the runners that ran. One that only repeats the others is left out."""
    reports: dict[Runner, list[Case]] = {}
    known: set[str] = set()
    for runner in runners:
        try:
            report = runner.report()
        except (ValueError, LookupError, TypeError, OSError):
            return {}  # Half a report would pass for a whole one.
        if report is None:
            continue
        cases = [_cleaned(case, checkout) for case in report]
        names = {case.name for case in cases}
        if names and names <= known:
            continue
        reports[runner] = cases
        known |= names
    return reports


def _cleaned(case: Case, checkout: Checkout) -> Case:
    """Without secrets, and without the checkout's path, which differs from run to run."""

    def clean(text: str) -> str:
        return checkout.mask(text.replace(f"{checkout.path}/", ""))

    reason = one_line(clean(case.reason), _LONGEST_REASON) if case.reason else ""
    subtest = clean(case.subtest) if case.subtest else ""
    return Case(clean(case.name), case.outcome, reason, subtest)
