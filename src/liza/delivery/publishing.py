"""Pushing a goal's work, and keeping its one pull request up to date. Any step can be repeated after a kill."""

from msgspec.structs import replace

from liza.board import events, records
from liza.delivery import pull_request, shipping
from liza.delivery.forges import projects, registry
from liza.delivery.forges.base import NewPullRequest, PullRequest, State
from liza.git import remotes
from liza.landing import human_commits
from liza.model.evidence import Evidence
from liza.model.goal import Progress
from liza.operations.goal.base import require_branch_name
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal

_TRIES = 3


class Destination(Record, frozen=True):
    """Where the goal's work is published, and in what form. Later commands keep to it."""

    branch: str
    remote: str  # That the branch is pushed to.
    upstream: str  # The remote that has the pull request.
    base_branch: str = ""  # Empty until it is chosen.
    squash: bool = False
    without_plans: bool = False
    pushed: str = ""  # The last commit that is known to have arrived.
    number: int | None = None
    is_our_draft: bool = False  # A draft that a person made is theirs to mark as ready.


DESTINATION = records.Single("pull_request", Destination)


class Published(Record, frozen=True):
    pull: PullRequest
    shipment: shipping.Shipment
    checked: Evidence
    is_new: bool
    was_pushed: bool
    was_marked_ready: bool


class CannotMerge(Refusal):
    """Somebody else's commits do not go together with the goal's work until a task has made them."""

    def __init__(self, ref: str, cause: Refusal) -> None:
        super().__init__(cause.message, remedy=cause.remedy_for, code=cause.code, details=cause.details)
        self.ref = ref


class NotOpen(Refusal):
    def __init__(self, pull: PullRequest) -> None:
        # After a squash or a rebase on the forge, the next one would list the merged commits again.
        squash = " --squash" if pull.state is State.MERGED else ""
        super().__init__(
            f"The pull request {pull.url} is {pull.state}, so nothing was pushed.",
            remedy=lambda liza: f"for another pull request of this goal: {liza} ship --pr --branch NEW_NAME{squash}",
            code="illegal_transition",
        )


def choose(workspace: Workspace, *, branch: str | None = None, base_branch: str | None = None) -> Destination:
    """The goal's destination so far, unless another branch is named."""
    repo, known = workspace.repo, DESTINATION.get(workspace.board)
    if known is None or branch not in (None, known.branch):
        name = branch or shipping.default_name(workspace)
        require_branch_name(repo, name)
        known = Destination(name, remotes.for_pushing(repo, repo.current_branch()), remotes.upstream(repo))
    if base_branch:
        require_branch_name(repo, base_branch)
    return replace(known, base_branch=base_branch or known.base_branch)


class Publisher:
    def __init__(self, workspace: Workspace, destination: Destination, by: str) -> None:
        self._workspace, self._repo, self._by = workspace, workspace.repo, by
        self._destination = destination
        self._source = projects.of_remote(self._repo, destination.remote)
        self.forge = registry.forge_of(projects.of_remote(self._repo, destination.upstream))

    def pull_request(self) -> PullRequest | None:
        """As it now stands. One that was opened by hand, or just before a kill, is found by its branch."""
        if self._destination.number is not None:
            return self.forge.pull_request(self._destination.number)
        pull = self.forge.find(self._source, self._destination.branch)
        if pull and self._is_of_this_goal(self._fetch()):
            self._store(replace(self._destination, number=pull.number, base_branch=pull.base_branch))
            return pull
        return None

    def publish(self, title: str | None = None) -> Published:
        with files.locked(self._workspace.state / "pull_request.lock"):
            pull = self.pull_request()
            if pull and pull.state is not State.OPEN:
                raise NotOpen(pull)
            base_branch = pull.base_branch if pull else self._destination.base_branch or self._likely_base()
            self._destination = replace(self._destination, base_branch=base_branch)
            shipment, checked = self._push_with_retries()
            text = pull_request.text(self._workspace, shipment, checked)
            files.replace(self._workspace.state / pull_request.FILE, text)
            is_new = pull is None
            if pull is None:
                pull = self._create(title or pull_request.title(self._workspace, shipment), text)
            else:
                self._update(pull, title, text)
            was_marked_ready = self._mark_ready_if_complete(pull.number)
        was_pushed = shipment.commit != shipment.branch_was
        return Published(pull, shipment, checked, is_new, was_pushed, was_marked_ready)

    def merge_remote_commits(self) -> str | None:
        """Merge what others pushed to the branch into the goal's work. Returns the branch's tip on the remote."""
        destination, theirs = self._destination, self._fetch()
        if theirs is None:
            return None
        ref = remotes.copy_of(destination.remote, destination.branch)
        where = f"{destination.branch} on {destination.remote}"
        if not self._is_of_this_goal(theirs):
            raise Refusal(f"There is already a branch {where}, with other work.", remedy="give another with --branch.")
        is_ours = theirs in shipping.shipped_commits(self._workspace, destination.branch)
        if is_ours or self._repo.contains(self._workspace.board.goal.tip, theirs):
            return theirs
        if destination.pushed and not self._repo.contains(theirs, destination.pushed):
            raise Refusal(
                f"Someone rewrote {where}. A push would bring back the commits that they dropped.",
                remedy=lambda liza: (
                    f"if that is all right, `{liza} sync {ref}` and repeat the command. Or give another --branch."
                ),
                code="race_condition",
            )
        remotes.fetch_large_files(self._repo, destination.remote, theirs)
        self._merge(ref, where)
        return theirs

    def _merge(self, ref: str, where: str) -> None:
        try:
            task = human_commits.sync(self._workspace, ref, self._by)
        except Refusal as refusal:
            if refusal.code == "gate_refused":
                raise CannotMerge(ref, refusal) from None
            raise
        if task:
            message = f"What was pushed to {where} conflicts with the goal's work. The task {task.id} will resolve it."
            raise CannotMerge(ref, Refusal(message, remedy=lambda liza: f"`{liza} run`, then repeat the command."))

    def _fetch(self) -> str | None:
        return remotes.fetch(self._repo, self._destination.remote, self._destination.branch)

    def _is_of_this_goal(self, commit: str | None) -> bool:
        """A branch of the same name may be left from another goal."""
        if commit is None:
            return False
        if self._destination.pushed or self._destination.number is not None:
            return True
        goal = self._workspace.board.goal
        shared = self._repo.merge_base(commit, goal.tip)
        if shared and not self._repo.contains(goal.base_commit, shared):
            return True
        shipped = shipping.shipped_commits(self._workspace, self._destination.branch)
        return any(self._repo.resolve(ours) and self._repo.contains(commit, ours) for ours in shipped)

    def _likely_base(self) -> str:
        """The branch that the goal began from, if that is published. Otherwise the project's default."""
        name = self._workspace.board.goal.base_branch or self._repo.current_branch()
        if name and name != self._destination.branch and remotes.fetch(self._repo, self._destination.upstream, name):
            return name
        return self.forge.default_branch()

    def _push_with_retries(self) -> tuple[shipping.Shipment, Evidence]:
        for _ in range(_TRIES - 1):
            try:
                return self._push()
            except remotes.BranchMoved:
                continue
        return self._push()

    def _push(self) -> tuple[shipping.Shipment, Evidence]:
        destination = self._destination
        if destination.branch == destination.base_branch:
            message = f"{destination.branch} is the branch that the pull request is to be merged into."
            raise Refusal(message, remedy="give another with --branch.")
        shipment, checked = self._checked_shipment(published=self.merge_remote_commits())
        if shipment.commit != shipment.branch_was:
            # The record comes first, so that a repeat after a kill knows the commit as ours.
            shipped = events.Shipped(branch=shipment.branch, commit=shipment.commit, base=shipment.base)
            self._workspace.board.log(shipped, self._by)
            remotes.push(self._repo, destination.remote, shipment.commit, destination.branch)
        self._store(replace(destination, pushed=shipment.commit))
        return shipment, checked

    def _checked_shipment(self, published: str | None) -> tuple[shipping.Shipment, Evidence]:
        workspace, destination = self._workspace, self._destination
        ref = remotes.copy_of(destination.upstream, destination.base_branch)
        base = remotes.fetch(self._repo, destination.upstream, destination.base_branch)
        if base is None:
            raise Refusal(
                f"{destination.upstream} has no branch '{destination.base_branch}' to merge the work into.",
                remedy="push it, or name another with --base.",
                code="not_found",
            )
        target = shipping.Target(destination.branch, published, destination.base_branch, ref, is_published=True)
        try:
            shipment = shipping.prepare(
                workspace, target, self._by, squash=destination.squash, without_plans=destination.without_plans
            )
            return shipment, shipping.check(workspace, shipment)
        except Refusal as refusal:
            does_not_fit = refusal.code == "gate_refused" or "conflicts" in refusal.details
            if does_not_fit and not self._repo.contains(workspace.board.goal.tip, base):
                raise CannotMerge(ref, refusal) from None
            raise

    def _create(self, title: str, text: str) -> PullRequest:
        destination = self._destination
        new = NewPullRequest(
            source=self._source,
            branch=destination.branch,
            base_branch=destination.base_branch,
            title=title,
            body=pull_request.description("", text),
            is_draft=not self._is_complete(),
        )
        destination = replace(destination, is_our_draft=new.is_draft)
        self._store(destination)  # First, since the reply may be lost.
        pull = self.forge.create(new)
        self._store(replace(destination, number=pull.number))
        return pull

    def _is_complete(self) -> bool:
        return self._workspace.board.goal.status is Progress.COMPLETED

    def _mark_ready_if_complete(self, number: int) -> bool:
        if not (self._destination.is_our_draft and self._is_complete()):
            return False
        pull = self.forge.pull_request(number)
        if pull.is_draft:
            self.forge.mark_ready(pull)
        self._store(replace(self._destination, is_our_draft=False))
        return pull.is_draft

    def _update(self, pull: PullRequest, title: str | None, text: str) -> None:
        pull = self.forge.pull_request(pull.number)  # Someone may have edited it while the tests ran.
        body = pull_request.description(pull.body, text)
        if (title or pull.title, body.strip()) != (pull.title, pull.body.strip()):
            self.forge.update(pull, title=title or pull.title, body=body)

    def _store(self, destination: Destination) -> None:
        self._destination = destination
        DESTINATION.put(self._workspace.board, destination)
