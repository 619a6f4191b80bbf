"""GitHub, through `gh`. Only GraphQL says whether a thread is resolved; the rest is REST."""

import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from liza.delivery.forges.api import Api, ForgeError
from liza.delivery.forges.base import (
    Comment,
    FailedCheck,
    Forge,
    NewPullRequest,
    Project,
    PullRequest,
    State,
    Thread,
    Ticket,
)
from liza.util.text import one_line

_PAGE = "pageInfo { hasNextPage endCursor }"
_COMMENTS = _PAGE + " nodes { id url body state author { login __typename } }"
_OF_PULL_REQUEST = """query($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { %s } }
}"""
_THREADS = _OF_PULL_REQUEST % (
    f"reviewThreads(first: 50, after: $cursor) {{ {_PAGE}"
    f" nodes {{ id isResolved path line originalLine comments(first: 100) {{ {_COMMENTS} }} }} }}"
)
_REVIEWERS = _OF_PULL_REQUEST % (
    f"reviews(first: 100, after: $cursor) {{ {_PAGE} nodes {{ authorCanPushToRepository author {{ login }} }} }}"
)
_MORE_COMMENTS = f"""query($thread: ID!, $cursor: String) {{
  node(id: $thread) {{ ... on PullRequestReviewThread {{ comments(first: 100, after: $cursor) {{ {_COMMENTS} }} }} }}
}}"""
_REPLY = """mutation($thread: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) { comment { id } }
}"""
_MARK_READY = """mutation($pull: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $pull}) { pullRequest { id } }
}"""
_ALLOW_COLOURS = "--allow-escape-sequences"
_LOG_TIME = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)


class _User(Struct):
    login: str
    type: str = "User"


class _Issue(Struct):
    number: int
    title: str
    html_url: str
    body: str | None = None
    pull_request: object = None


class _Repository(Struct):
    full_name: str = ""
    default_branch: str = ""


class _Branch(Struct):
    ref: str
    sha: str = ""
    repo: _Repository | None = None


class _Pull(Struct):
    number: int
    html_url: str
    state: str
    title: str
    head: _Branch
    base: _Branch
    user: _User | None = None
    body: str | None = None
    merged_at: str | None = None
    draft: bool = False
    node_id: str = ""


class _Remark(Struct):
    """A comment in the conversation, or the summary of a review."""

    id: int
    user: _User | None = None
    body: str | None = None
    html_url: str = ""
    state: str = ""


class _Permission(Struct):
    permission: str


class _CheckOutput(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _App(Struct):
    slug: str = ""


class _CheckRun(Struct):
    id: int
    name: str
    conclusion: str | None = None
    html_url: str | None = None
    output: _CheckOutput | None = None
    app: _App | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _Status(Struct):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class _Statuses(Struct):
    statuses: list[_Status]


class GitHub(Forge):
    NAME = "GitHub"
    PROGRAM = "gh"
    HOST_VARIABLE = "GH_HOST"
    PROJECT_VARIABLE = "GH_REPO"
    PUBLIC_HOST = "github.com"

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._api = Api(self.PROGRAM, project.host, {"GH_HOST": project.host, "GH_NO_UPDATE_NOTIFIER": "1"})
        self._repo = f"repos/{quote(project.path)}"

    def ticket(self, number: int) -> Ticket:
        issue = self._api.get(f"{self._repo}/issues/{number}", _Issue)
        if issue.pull_request:
            raise ForgeError(f"{issue.html_url} is a pull request.", remedy="give an issue.", code="validation")
        return Ticket(issue.number, issue.title, issue.body or "", issue.html_url)

    def default_branch(self) -> str:
        return self._api.get(self._repo, _Repository).default_branch

    def find(self, source: Project, branch: str) -> PullRequest | None:
        pulls = self._api.get(f"{self._repo}/pulls", list[_Pull], state="open", head=_head(source, branch))
        return next((_pull_request(pull) for pull in pulls if pull.head.ref == branch), None)

    def pull_request(self, number: int) -> PullRequest:
        return _pull_request(self._api.get(f"{self._repo}/pulls/{number}", _Pull))

    def create(self, new: NewPullRequest) -> PullRequest:
        head = new.branch if new.source == self.project else _head(new.source, new.branch)
        fields = {"title": new.title, "body": new.body, "head": head, "base": new.base_branch, "draft": new.is_draft}
        return _pull_request(self._api.send("POST", f"{self._repo}/pulls", fields, _Pull))

    def update(self, pull: PullRequest, *, title: str, body: str) -> None:
        self._api.request("PATCH", f"{self._repo}/pulls/{pull.number}", {"title": title, "body": body})

    def mark_ready(self, pull: PullRequest) -> None:
        node_id = self._api.get(f"{self._repo}/pulls/{pull.number}", _Pull).node_id  # The REST API cannot do it.
        self._graphql(_MARK_READY, pull=node_id)

    def threads(self, pull: PullRequest) -> list[Thread]:
        on_lines = [self._review_thread(node) for node in self._nodes(pull, _THREADS, "reviewThreads")]
        reviews = self._api.items(f"{self._repo}/pulls/{pull.number}/reviews", list[_Remark])
        conversation = self._api.items(f"{self._repo}/issues/{pull.number}/comments", list[_Remark])
        summaries = [_lone_thread("review", review) for review in _standing(reviews) if review.body]
        return [*on_lines, *summaries, *(_lone_thread("comment", comment) for comment in conversation)]

    def _review_thread(self, node: dict[str, Any]) -> Thread:
        page = node["comments"]
        comments = list(page["nodes"])
        while page["pageInfo"]["hasNextPage"]:
            more = self._graphql(_MORE_COMMENTS, thread=node["id"], cursor=page["pageInfo"]["endCursor"])
            page = more["node"]["comments"]
            comments += page["nodes"]
        # The user's own login also shows the review that they are still writing.
        comments = [comment for comment in comments if comment["state"] != "PENDING"]
        return Thread(
            id=node["id"],
            comments=tuple(_thread_comment(comment) for comment in comments),
            is_resolved=node["isResolved"],
            path=node["path"],
            line=node["line"] or node["originalLine"],
            url=comments[0]["url"] if comments else "",
        )

    def can_write(self, pull: PullRequest, comment: Comment) -> bool:
        path = f"{self._repo}/collaborators/{quote(comment.author_id, safe='')}/permission"
        try:
            return self._api.get(path, _Permission).permission in ("admin", "maintain", "write")
        except ForgeError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return False
            if error.status != HTTPStatus.FORBIDDEN:
                raise
        # The author of a fork may not ask about the project's collaborators. But a review says what its author may do.
        reviews = self._nodes(pull, _REVIEWERS, "reviews")
        authors = [review["author"] for review in reviews if review["authorCanPushToRepository"]]
        writers = {author["login"] for author in authors if author}
        return comment.author_id in writers or comment.author_id == self.project.path.partition("/")[0]

    def reply(self, pull: PullRequest, thread: Thread, text: str) -> None:
        if thread.path:
            self._graphql(_REPLY, thread=thread.id, body=text)
        else:  # The conversation has no threads, so the reply names what it answers.
            body = f"In reply to {thread.url}\n\n{text}"
            self._api.request("POST", f"{self._repo}/issues/{pull.number}/comments", {"body": body})

    def failed_checks(self, pull: PullRequest) -> list[FailedCheck]:
        commit = f"{self._repo}/commits/{pull.head_commit}"
        runs = [run for page in self._api.pages(f"{commit}/check-runs", _CheckRuns) for run in page.check_runs]
        statuses = [status for page in self._api.pages(f"{commit}/status", _Statuses) for status in page.statuses]
        failed = [self._failed_run(run) for run in runs if run.conclusion in ("failure", "timed_out")]
        for status in statuses:
            if status.state in ("failure", "error"):
                failed.append(FailedCheck(status.context, status.target_url or "", status.description or ""))
        return failed

    def _failed_run(self, run: _CheckRun) -> FailedCheck:
        output = run.output or _CheckOutput()
        summary = "\n".join(part for part in (output.title, output.summary, output.text) if part)
        is_another_service = run.app is not None and run.app.slug != "github-actions"
        log_path = "" if is_another_service else f"{self._repo}/actions/jobs/{run.id}/logs"
        return FailedCheck(run.name, run.html_url or "", summary, log_path)

    def log(self, check: FailedCheck) -> str:
        if not check.log_path:
            return ""
        text = _LOG_TIME.sub("", self._api.log(check.log_path, self._log_options))
        before, mark, after = text.rpartition("##[error]")  # What follows the last error is the job's cleanup.
        return before + mark + after.partition("\n")[0] if mark else text

    @cached_property
    def _log_options(self) -> list[str]:
        """Newer versions print a log with colours only when told to, and older ones do not know the option."""
        return [_ALLOW_COLOURS] if _ALLOW_COLOURS in self._api.run(["api", "--help"]).stdout else []

    def create_command(self, branch: str, base: str | None, title: str, body_file: str, *, is_draft: bool) -> str:
        words = ["gh", "pr", "create"]
        if is_draft:
            words.append("--draft")
        if base:
            words += ["--base", base]
        return shlex.join([*words, "--head", branch, "--title", title, "--body-file", body_file])

    def _nodes(self, pull: PullRequest, query: str, connection: str) -> Iterator[dict[str, Any]]:
        owner, _, name = self.project.path.partition("/")
        cursor = None
        while True:
            data = self._graphql(query, owner=owner, name=name, number=pull.number, cursor=cursor)
            page = data["repository"]["pullRequest"][connection]
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            cursor = page["pageInfo"]["endCursor"]

    def _graphql(self, query: str, **variables: object) -> Any:
        response = self._api.request("POST", "graphql", {"query": query, "variables": variables})
        reply = self._api.decode(response, dict[str, Any])
        errors = reply.get("errors") or []  # They come with HTTP 200.
        if any(error.get("type", "").startswith("RATE_LIMIT") for error in errors):
            raise self._api.rate_limited(response)
        if errors:
            said = one_line(" ".join(error.get("message", "") for error in errors), 400)
            remedy = "correct that, and repeat the command. Nothing is lost."
            raise ForgeError(f"{self.project.host} refused a request: {said}", remedy=remedy)
        return reply["data"]


def _head(source: Project, branch: str) -> str:
    return f"{source.path.partition('/')[0]}:{branch}"


def _pull_request(pull: _Pull) -> PullRequest:
    source, target = pull.head.repo, pull.base.repo
    return PullRequest(
        number=pull.number,
        url=pull.html_url,
        state=State.MERGED if pull.merged_at else State(pull.state),
        title=pull.title,
        body=pull.body or "",
        author=pull.user.login if pull.user else "",
        is_draft=pull.draft,
        base_branch=pull.base.ref,
        head_commit=pull.head.sha,
        is_from_fork=bool(source and target and source.full_name != target.full_name),
    )


def _standing(reviews: list[_Remark]) -> list[_Remark]:
    """The reviews that ask for something, and whose author has not approved since."""
    standing: list[_Remark] = []
    for review in reviews:
        if review.state == "APPROVED":
            standing = [earlier for earlier in standing if earlier.user != review.user]
        elif review.state in ("CHANGES_REQUESTED", "COMMENTED"):
            standing.append(review)
    return standing


def _comment(comment_id: str, user: _User | None, body: str) -> Comment:
    if user is None:
        return Comment(comment_id, "ghost", "", body)
    # GraphQL leaves `[bot]` off a bot's name, which a person's account may then have too.
    return Comment(comment_id, user.login, "" if user.type == "Bot" else user.login, body)


def _thread_comment(node: dict[str, Any]) -> Comment:
    author = node["author"]
    user = _User(author["login"], author["__typename"]) if author else None
    return _comment(node["id"], user, node["body"])


def _lone_thread(kind: str, remark: _Remark) -> Thread:
    name = f"{kind}-{remark.id}"
    return Thread(name, (_comment(name, remark.user, remark.body or ""),), url=remark.html_url)
