"""GitLab, through `glab`. Its merge requests are our pull requests."""

import re
import shlex
from http import HTTPStatus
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

_DEVELOPER = 30  # The lowest access level that may push.
_STATES = {"merged": State.MERGED, "closed": State.CLOSED}  # It is `locked` for a moment while it is being merged.
_DRAFT_MARK = re.compile(r"^(draft:|\[draft\]|\(draft\))\s*", re.IGNORECASE)
# The users behind access tokens. They are members, and many comment after each push.
_BOT_NAME = re.compile(r"(project|group)_\d+_bot|service_account_")
_SECTION_MARK = re.compile(r"section_(start|end):\d+:[\w.-]+(\[.*?\])?\s")


class _User(Struct):
    id: int
    username: str


class _Issue(Struct):
    iid: int
    title: str
    web_url: str
    description: str | None = None


class _Project(Struct):
    id: int
    default_branch: str | None = None


class _Pipeline(Struct):
    id: int
    sha: str = ""
    ref: str = ""
    project_id: int | None = None


class _MergeRequest(Struct):
    iid: int
    web_url: str
    state: str
    title: str
    target_branch: str
    source_project_id: int | None
    target_project_id: int
    author: _User | None = None
    description: str | None = None
    sha: str | None = None
    head_pipeline: _Pipeline | None = None


class _Commit(Struct):
    parent_ids: list[str]


class _Position(Struct):
    new_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class _Note(Struct):
    id: int
    body: str
    author: _User
    system: bool = False
    internal: bool = False
    resolved: bool | None = None
    position: _Position | None = None


class _Discussion(Struct):
    id: str
    notes: list[_Note]


class _Member(Struct):
    access_level: int


class _Job(Struct):
    id: int
    name: str
    status: str
    web_url: str = ""
    allow_failure: bool = False
    failure_reason: str | None = None


class GitLab(Forge):
    NAME = "GitLab"
    PROGRAM = "glab"
    HOST_VARIABLE = "GITLAB_HOST"
    PROJECT_VARIABLE = "GITLAB_REPO"
    PUBLIC_HOST = "gitlab.com"

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._api = Api(self.PROGRAM, project.host, {"GITLAB_HOST": project.host, "GLAB_CHECK_UPDATE": "false"})
        self._project = _path_of(project)

    def ticket(self, number: int) -> Ticket:
        issue = self._api.get(f"{self._project}/issues/{number}", _Issue)
        return Ticket(issue.iid, issue.title, issue.description or "", issue.web_url)

    def default_branch(self) -> str:
        return self._api.get(self._project, _Project).default_branch or ""

    def find(self, source: Project, branch: str) -> PullRequest | None:
        path = f"{self._project}/merge_requests"
        requests = self._api.items(path, list[_MergeRequest], state="opened", source_branch=branch)
        if not requests:
            return None
        source_id = self._api.get(_path_of(source), _Project).id  # Another fork may have a branch of this name.
        return next((_pull_request(found) for found in requests if found.source_project_id == source_id), None)

    def pull_request(self, number: int) -> PullRequest:
        return _pull_request(self._api.get(self._merge_request(number), _MergeRequest))

    def create(self, new: NewPullRequest) -> PullRequest:
        fields: dict[str, object] = {
            "source_branch": new.branch,
            "target_branch": new.base_branch,
            "title": _stored_title(new.title, is_draft=new.is_draft),
            "description": new.body,
        }
        if new.source != self.project:
            fields["target_project_id"] = self._api.get(self._project, _Project).id
        return _pull_request(self._api.send("POST", f"{_path_of(new.source)}/merge_requests", fields, _MergeRequest))

    def update(self, pull: PullRequest, *, title: str, body: str) -> None:
        fields = {"title": _stored_title(title, is_draft=pull.is_draft), "description": body}
        self._api.request("PUT", self._merge_request(pull.number), fields)

    def mark_ready(self, pull: PullRequest) -> None:
        self._api.request("PUT", self._merge_request(pull.number), {"title": pull.title})

    def threads(self, pull: PullRequest) -> list[Thread]:
        threads = []
        for discussion in self._api.items(f"{self._merge_request(pull.number)}/discussions", list[_Discussion]):
            # An internal note must not reach a task, whose title the pull request shows to everyone.
            notes = [note for note in discussion.notes if not (note.system or note.internal)]
            if notes:
                threads.append(_thread(pull, discussion.id, notes))
        return threads

    def can_write(self, pull: PullRequest, comment: Comment) -> bool:
        try:
            member = self._api.get(f"{self._project}/members/all/{comment.author_id}", _Member)
        except ForgeError as error:
            if error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                return False
            raise
        return member.access_level >= _DEVELOPER

    def reply(self, pull: PullRequest, thread: Thread, text: str) -> None:
        self._api.request("POST", f"{self._merge_request(pull.number)}/discussions/{thread.id}/notes", {"body": text})

    def failed_checks(self, pull: PullRequest) -> list[FailedCheck]:
        pipeline = self._api.get(self._merge_request(pull.number), _MergeRequest).head_pipeline
        if pipeline is None or not self._has_tested(pipeline, pull.head_commit):
            return []
        project = f"projects/{pipeline.project_id}" if pipeline.project_id else self._project  # It may be the fork.
        jobs = self._api.items(f"{project}/pipelines/{pipeline.id}/jobs", list[_Job])
        return [
            FailedCheck(job.name, job.web_url, job.failure_reason or "", f"{project}/jobs/{job.id}/trace")
            for job in jobs
            if job.status == "failed" and not job.allow_failure
        ]

    def _has_tested(self, pipeline: _Pipeline, commit: str) -> bool:
        """Just after a push, the head pipeline is still that of the commit before."""
        if not pipeline.ref.endswith(("/merge", "/train")) or pipeline.sha == commit:
            return pipeline.sha == commit
        merged_result = self._api.get(f"{self._project}/repository/commits/{pipeline.sha}", _Commit)
        return commit in merged_result.parent_ids

    def log(self, check: FailedCheck) -> str:
        return _SECTION_MARK.sub("", self._api.log(check.log_path))

    def create_command(self, branch: str, base: str | None, title: str, body_file: str, *, is_draft: bool) -> str:
        words = ["glab", "mr", "create"]
        if is_draft:
            words.append("--draft")
        if base:
            words += ["--target-branch", base]
        words += ["--source-branch", branch, "--title", title, "--description"]
        return f'{shlex.join(words)} "$(cat {shlex.quote(body_file)})"'

    def _merge_request(self, number: int) -> str:
        return f"{self._project}/merge_requests/{number}"


def _path_of(project: Project) -> str:
    return f"projects/{quote(project.path, safe='')}"


def _stored_title(title: str, *, is_draft: bool) -> str:
    """GitLab knows a draft by its title."""
    needs_mark = is_draft and not _DRAFT_MARK.match(title)
    return f"Draft: {title}" if needs_mark else title


def _pull_request(request: _MergeRequest) -> PullRequest:
    return PullRequest(
        number=request.iid,
        url=request.web_url,
        state=_STATES.get(request.state, State.OPEN),
        title=_DRAFT_MARK.sub("", request.title),
        is_draft=bool(_DRAFT_MARK.match(request.title)),
        body=request.description or "",
        author=request.author.username if request.author else "",
        base_branch=request.target_branch,
        head_commit=request.sha or "",
        is_from_fork=request.source_project_id != request.target_project_id,
    )


def _comment(note: _Note) -> Comment:
    is_bot = _BOT_NAME.match(note.author.username)
    return Comment(str(note.id), note.author.username, "" if is_bot else str(note.author.id), note.body)


def _thread(pull: PullRequest, thread_id: str, notes: list[_Note]) -> Thread:
    position = notes[0].position or _Position()
    return Thread(
        id=thread_id,
        comments=tuple(_comment(note) for note in notes),
        is_resolved=all(note.resolved for note in notes),
        path=position.new_path or "",
        line=position.new_line or position.old_line,
        url=f"{pull.url}#note_{notes[0].id}",
    )
