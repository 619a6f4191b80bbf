"""What the gates are asked, as plain data. Each purpose has its own constructor."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec.structs import replace

from liza.checkouts.role_hooks import RoleHooks
from liza.model import evidence, review
from liza.model.config import Config
from liza.model.evidence import Finding
from liza.model.pipeline import Pair
from liza.model.repro import Repro
from liza.model.requirements import Row
from liza.model.task import Subtask, Task
from liza.model.wording import GOAL, Wording
from liza.util.record import Record


class CheckSpec(Record, frozen=True, kw_only=True):
    occasion: Literal["base", "submit", "merge", "hooks", "repro"]
    base: str  # What the commit is compared with: where it branched, or the tip that it would replace.
    commit: str
    config: Config
    wording: Wording = GOAL
    writes_code: bool = True
    may_need_no_change: bool = False
    announced: tuple[str, ...] = ()  # The checkpoint's files.
    validation: tuple[str, ...] = ()
    hooks: RoleHooks = RoleHooks()
    references: tuple[str, ...] = ()  # Each `path` or `path#Heading` must resolve in the commit.
    thorough: bool = False  # Run the whole suite as the merge will.
    accepted_losses: tuple[str, ...] = ()  # The files that may have fewer tests after the merge.
    by_person: bool = False  # A person may explain a change to a protected path; an agent may not.
    task: str = ""
    opened_paths: tuple[str, ...] = ()  # Protected paths that a human has let this task change.
    scope: str = ""
    criteria: tuple[str, ...] = ()
    proves: dict[str, tuple[str, ...]] = {}  # The tests named for each criterion's number, or requirement's id.
    repros: dict[int, Repro] = {}  # By the number of their objection.
    contested: tuple[int, ...] = ()  # The objections whose repros may still fail.
    planned: tuple[Subtask, ...] = ()  # The output, where its commands are to be tried.
    unowned: tuple[Row, ...] = ()  # The requirements that this plan should cover, and does not.
    to_prove: tuple[Row, ...] = ()  # The requirements that must have a passing test or an accepted reason.
    named_tests: tuple[str, ...] = ()  # Those whose outcomes are wanted.

    @classmethod
    def for_base(cls, commit: str, config: Config, wording: Wording = GOAL) -> "CheckSpec":
        """Before any model is paid: can the project be set up and tested at all?"""
        return cls(occasion="base", base=commit, commit=commit, config=config, wording=wording)

    @classmethod
    def for_task(cls, task: Task, pair: Pair, hooks: RoleHooks, config: Config) -> "CheckSpec":
        """A task's submission."""
        assert task.submission
        cited = {ref for entry in task.output for ref in entry.references}
        return cls(
            occasion="submit",
            base=task.submission.base,
            commit=task.submission.commit,
            config=config,
            writes_code=bool(pair.writes_code),
            may_need_no_change=task.may_need_no_change,
            announced=task.checkpoint.files_to_modify if task.checkpoint else (),
            validation=task.validation if pair.writes_code else (),
            hooks=hooks,
            references=tuple(sorted(cited)),
            thorough=bool(task.integration_failure),  # A merge has sent this work back.
            task=task.id,
            opened_paths=task.opened_paths,
            scope=task.scope if pair.writes_code else "",
            criteria=task.criteria if pair.writes_code else (),
            proves=task.submission.proves,
        ).with_objections(task.objections)

    def with_objections(self, ledger: review.Objections) -> "CheckSpec":
        contested = tuple(item.number for item in ledger if item.status is review.ObjectionStatus.CONTESTED)
        return replace(self, repros=review.repros_to_run(ledger), contested=contested)

    @classmethod
    def for_repros(cls, base: str, commit: str, config: Config, repros: Mapping[int, Repro]) -> "CheckSpec":
        """Only run these commands, each with its files. The evidence has their `attempts`, under the same numbers.

        `base` decides the setup where the commit does not, and may be the commit itself.
        """
        return cls(occasion="repro", base=base, commit=commit, config=config, repros=dict(repros))

    @classmethod
    def for_change(cls, base: str, commit: str, config: Config, wording: Wording, *, thorough: bool) -> "CheckSpec":
        """A submission that has no task."""
        return cls(occasion="submit", base=base, commit=commit, config=config, wording=wording, thorough=thorough)

    @classmethod
    def for_approval(cls, task: Task, hooks: RoleHooks, config: Config) -> "CheckSpec":
        """Only the reviewer's `after` hooks, on the commit that it approved."""
        assert task.submission
        submission = task.submission
        return cls(occasion="hooks", base=submission.base, commit=submission.commit, config=config, hooks=hooks)

    @classmethod
    def for_merge(
        cls, tip: str, merged: str, config: Config, *, reviewed: Iterable[Finding] = (), writes_code: bool = True
    ) -> "CheckSpec":
        """The commit that would replace a branch's tip. `reviewed` are the findings on the work that it brings."""
        losses = evidence.accepted_losses(reviewed)
        return cls(
            occasion="merge", base=tip, commit=merged, config=config, writes_code=writes_code, accepted_losses=losses
        )
