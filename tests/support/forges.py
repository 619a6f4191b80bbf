"""Scripted GitHub and GitLab, for the real `gh` and `glab`. Branches are in real bare repositories.

Every list is served two items to a page, whatever the client asks for.
"""

import json
import re
import socketserver
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from support.project import LIZA
from support.vendors import require_isolation

PROGRAMS = Path(__file__).parents[2] / ".tools/forges/bin"
TOKEN = "made-up-forge-token"
PROJECT, FORK = "acme/app", "me/app"
PAGE = 2
USERS = {"me": 1, "ada": 2, "reader": 3, "stranger": 4, "project_1_bot_9f": 5}


@dataclass
class Pull:
    number: int
    source: str
    branch: str
    base: str
    title: str
    body: str
    draft: bool = False
    state: str = "open"


@dataclass
class Thread:
    id: int
    path: str
    resolved: bool = False
    comments: list = field(default_factory=list)  # Each is an id, an author and a text.


@dataclass
class Fault:
    """The next request that matches gets this reply. With `after`, the forge has first done what was asked."""

    pattern: str
    status: int
    body: dict
    headers: dict = field(default_factory=dict)
    after: bool = False


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        sent = self.read_body()
        status, body, headers = self.server.forge.respond(self.command, self.path, self.headers, sent)
        is_text = isinstance(body, str)
        data = (body if is_text else json.dumps(body)).encode()
        self.send_response(status)
        headers = {"Content-Type": "text/plain" if is_text else "application/json", **headers}
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while True:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                return body

    do_GET = do_POST = do_PATCH = do_PUT = handle_request

    def log_message(self, *_):
        pass


class ScriptedForge:
    def __init__(self, project):
        require_isolation()
        self.project = project
        self.issues, self.pulls, self.threads = {}, [], []
        self.failures = {}  # By commit: each failed job's id, name and log.
        self.faults, self.requests = [], []
        self.is_outsider = False  # Then the user has only a fork.
        self.ids = count(100)
        path = f"{PROGRAMS}:{Path(LIZA).parent}:/usr/bin:/bin"
        project.env = {"HOME": str(project.home), "LANG": "C.UTF-8", "PATH": path}
        self.server = self.listen()
        self.server.forge = self
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        rewrite = f"url.{(project.folder / 'forge').as_uri()}/.insteadOf"
        project.git("config", "--global", rewrite, f"https://{self.HOST}/")
        self.add_remote("origin", PROJECT)

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    # What people and CI do on the forge

    def bare(self, path=PROJECT):
        return self.project.folder / "forge" / f"{path}.git"

    def add_remote(self, name, path):
        self.project.git("init", "-q", "--bare", "-b", "main", str(self.bare(path)))
        self.project.git("remote", "add", name, f"https://{self.HOST}/{path}.git")
        self.project.git("push", "-q", name, "main")

    def fork(self):
        self.is_outsider = True
        self.project.git("remote", "rename", "origin", "upstream")
        self.add_remote("origin", FORK)

    def git(self, *args, path=PROJECT):
        return self.project.git(*args, cwd=self.bare(path))

    def colleague_pushes(self, branch, files):
        clone = self.project.folder / f"colleague-{next(self.ids)}"
        self.project.git("clone", "-q", "-b", branch, str(self.bare()), str(clone))
        self.project.git("config", "user.name", "Ada", cwd=clone)
        self.project.git("config", "user.email", "ada@example.com", cwd=clone)
        self.project.commit(files, clone)
        self.project.git("push", "-q", cwd=clone)
        return self.project.git("rev-parse", "HEAD", cwd=clone)

    def comment(self, author, text, path="", *, thread=None, resolved=False):
        if thread is None:
            thread = Thread(next(self.ids), path, resolved)
            self.threads.append(thread)
        thread.comments.append((next(self.ids), author, text))
        return thread

    def fail_check(self, name, log):
        self.failures.setdefault(self.head(self.pulls[-1]), []).append((next(self.ids), name, log))

    def head(self, pull):
        asked = ["git", "rev-parse", pull.branch]
        done = subprocess.run(asked, cwd=self.bare(pull.source), env=self.project.env, capture_output=True, text=True)
        return done.stdout.strip()

    def replies(self, thread=None):
        threads = [thread] if thread else self.threads
        return [text for each in threads for _, _, text in each.comments if "liza:answer" in text]

    # The API

    def respond(self, method, target, headers, sent):
        url = urlsplit(target)
        request = f"{method} {re.sub(r'^/api(/v[34])?', '', url.path)}"
        given = dict(parse_qsl(url.query)) | (json.loads(sent) if sent else {})
        self.requests.append(request)
        if TOKEN not in f"{headers.get('Authorization')} {headers.get('Private-Token')}":
            return 401, {"message": "Bad credentials"}, {}
        if sent and not headers.get("Content-Type", "").startswith("application/json"):
            return 415, {"error": "The provided content-type is not supported."}, {}
        fault = next((fault for fault in self.faults if re.search(fault.pattern, f"{request} {given}")), None)
        if fault:
            self.faults.remove(fault)
            if fault.after:
                self.route(request, given)
            return fault.status, fault.body, fault.headers
        return self.route(request, given)

    def route(self, request, given):
        for pattern, name in self.ROUTES.items():
            found = re.fullmatch(pattern, request)
            if found:
                reply = getattr(self, name)(given, *map(unquote, found.groups()))
                return reply if isinstance(reply, tuple) else (200, reply, {})
        return self.NOT_FOUND

    NOT_FOUND = (404, {"message": "Not Found"}, {})

    def page(self, given, items, wrap=lambda items: items):
        number = int(given.get("page", 1))
        more = number * PAGE < len(items)
        headers = {"Link": f'<https://{self.HOST}/next?page={number + 1}>; rel="next"'} if more else {}
        return 200, wrap(items[(number - 1) * PAGE : number * PAGE]), headers

    def open_pull(self, source, branch, base, title, body, draft):
        self.pulls.append(Pull(len(self.pulls) + 12, source, branch, base, title, body, draft))
        return 201, self.shown(self.pulls[-1]), {}

    def pull(self, number):
        return next(pull for pull in self.pulls if pull.number == int(number))

    def get_pull(self, given, number):
        return self.shown(self.pull(number))

    def thread(self, thread_id):
        return next(thread for thread in self.threads if str(thread.id) == thread_id)

    def job_log(self, given, job):
        return next(log for jobs in self.failures.values() for number, _, log in jobs if number == int(job))


class GitHub(ScriptedForge):
    HOST = "github.example.test"
    REPO = f"/repos/{PROJECT}"
    ROUTES = {
        f"GET {REPO}": "repository",
        rf"GET {REPO}/issues/(\d+)": "issue",
        f"GET {REPO}/pulls": "list_pulls",
        f"POST {REPO}/pulls": "create_pull",
        rf"GET {REPO}/pulls/(\d+)": "get_pull",
        rf"PATCH {REPO}/pulls/(\d+)": "edit_pull",
        rf"GET {REPO}/pulls/\d+/reviews": "list_reviews",
        rf"GET {REPO}/issues/\d+/comments": "list_comments",
        rf"POST {REPO}/issues/\d+/comments": "add_comment",
        rf"GET {REPO}/collaborators/(\w+)/permission": "permission",
        rf"GET {REPO}/commits/(\w+)/check-runs": "check_runs",
        rf"GET {REPO}/commits/\w+/status": "statuses",
        rf"GET {REPO}/actions/jobs/(\d+)/logs": "redirect_to_log",
        r"GET /storage/(\d+)": "stamped_log",
        "POST /graphql": "graphql",
    }

    def listen(self):
        self.reviews = []  # Each is an id, an author, a state and a text.
        address = f"{self.project.folder}/gh.sock"
        self.project.write({".config/gh/config.yml": f"version: 1\nhttp_unix_socket: {address}\n"}, self.project.home)
        self.project.env |= {"GH_ENTERPRISE_TOKEN": TOKEN, "GH_TELEMETRY": "false"}
        return socketserver.ThreadingUnixStreamServer(address, Handler)

    def shown(self, pull):
        return {
            "number": pull.number,
            "html_url": f"https://{self.HOST}/{PROJECT}/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "draft": pull.draft,
            "node_id": f"PR_{pull.number}",
            "merged_at": "2026-01-01T00:00:00Z" if pull.state == "merged" else None,
            "title": pull.title,
            "body": pull.body,
            "user": {"login": "me", "type": "User"},
            "head": {"ref": pull.branch, "sha": self.head(pull), "repo": {"full_name": pull.source}},
            "base": {"ref": pull.base, "repo": {"full_name": PROJECT}},
        }

    def repository(self, given):
        return {"full_name": PROJECT, "default_branch": "main"}

    def issue(self, given, number):
        if int(number) not in self.issues:
            return self.NOT_FOUND
        title, body = self.issues[int(number)]
        url = f"https://{self.HOST}/{PROJECT}/issues/{number}"
        return {"number": int(number), "title": title, "body": body, "html_url": url}

    def list_pulls(self, given):
        open_pulls = [pull for pull in self.pulls if pull.state == given["state"]]
        return [self.shown(p) for p in open_pulls if f"{p.source.partition('/')[0]}:{p.branch}" == given["head"]]

    def create_pull(self, given):
        owner, _, branch = given["head"].rpartition(":")
        source = f"{owner}/app" if owner else PROJECT
        return self.open_pull(source, branch, given["base"], given["title"], given["body"], given["draft"])

    def edit_pull(self, given, number):
        pull = self.pull(number)
        pull.title, pull.body = given["title"], given["body"]
        return self.shown(pull)

    def remark(self, number, author, text):
        url = f"https://{self.HOST}/{PROJECT}/pull/12#{number}"
        return {"id": number, "user": {"login": author, "type": "User"}, "body": text, "html_url": url}

    def list_reviews(self, given):
        return self.page(given, [self.remark(n, who, text) | {"state": state} for n, who, state, text in self.reviews])

    def list_comments(self, given):
        return self.page(given, [self.remark(*c) for t in self.threads if not t.path for c in t.comments])

    def add_comment(self, given):
        return 201, self.remark(*self.comment("me", given["body"]).comments[0]), {}

    def permission(self, given, login):
        if self.is_outsider:
            return 403, {"message": "Must have push access to view collaborator permission."}, {}
        return {"permission": {"me": "admin", "ada": "write", "reader": "read"}.get(login, "none")}

    def check_runs(self, given, commit):
        runs = [{"id": number, "name": f"green-{number}", "conclusion": "success"} for number in (1, 2)]
        for number, name, _ in self.failures.get(commit, []):
            runs.append({"id": number, "name": name, "conclusion": "failure", "app": {"slug": "github-actions"}})
        return self.page(given, runs, lambda shown: {"total_count": len(runs), "check_runs": shown})

    def statuses(self, given):
        return {"state": "pending", "statuses": []}

    def redirect_to_log(self, given, job):
        return 302, "", {"Location": f"https://{self.HOST}/storage/{job}"}

    def stamped_log(self, given, job):
        lines = [*self.job_log(given, job).splitlines(), "##[error]Process completed with exit code 1.", "Cleaning up"]
        return "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in lines)

    def graphql(self, given):
        query, variables = given["query"], given["variables"]
        if "addPullRequestReviewThreadReply" in query:
            thread = self.comment("me", variables["body"], thread=self.thread(variables["thread"]))
            return {"data": {"addPullRequestReviewThreadReply": {"comment": {"id": str(thread.comments[-1][0])}}}}
        if "markPullRequestReadyForReview" in query:
            self.pull(variables["pull"].removeprefix("PR_")).draft = False
            return {"data": {"markPullRequestReadyForReview": {"pullRequest": {"id": variables["pull"]}}}}
        if "node(id:" in query:
            comments = self.comment_nodes(self.thread(variables["thread"]), variables["cursor"])
            return {"data": {"node": {"comments": comments}}}
        if "reviewThreads" in query:
            name, nodes = "reviewThreads", [self.thread_node(thread) for thread in self.threads if thread.path]
        else:
            authors = [thread.comments[0][1] for thread in self.threads if thread.path]
            nodes = [{"author": {"login": who}, "authorCanPushToRepository": who == "ada"} for who in authors]
            name = "reviews"
        return {"data": {"repository": {"pullRequest": {name: self.connection(nodes, variables["cursor"])}}}}

    def connection(self, nodes, cursor):
        end = int(cursor or 0) + PAGE
        return {"nodes": nodes[end - PAGE : end], "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}}

    def comment_nodes(self, thread, cursor=None):
        nodes = [
            {"id": str(n), "url": f"https://{self.HOST}/#{n}", "body": text, "author": self.actor(who)}
            | {"state": "SUBMITTED"}
            for n, who, text in thread.comments
        ]
        return self.connection(nodes, cursor)

    def actor(self, login):
        return {"login": login, "__typename": "User"}

    def thread_node(self, thread):
        place = {"path": thread.path, "line": None, "originalLine": 1}
        return {"id": str(thread.id), "isResolved": thread.resolved, **place, "comments": self.comment_nodes(thread)}


class GitLab(ScriptedForge):
    HOST = "gitlab.example.test"
    IDS = {PROJECT: 1, FORK: 2}
    REPO = "/projects/acme%2Fapp"
    ROUTES = {
        "GET /projects/([^/]+)": "repository",
        rf"GET {REPO}/issues/(\d+)": "issue",
        f"GET {REPO}/merge_requests": "list_pulls",
        "POST /projects/([^/]+)/merge_requests": "create_pull",
        rf"GET {REPO}/merge_requests/(\d+)": "get_pull",
        rf"PUT {REPO}/merge_requests/(\d+)": "edit_pull",
        rf"GET {REPO}/merge_requests/\d+/discussions": "discussions",
        rf"POST {REPO}/merge_requests/\d+/discussions/(\w+)/notes": "add_note",
        rf"GET {REPO}/members/all/(\d+)": "member",
        r"GET /projects/\d+/pipelines/(\d+)/jobs": "jobs",
        r"GET /projects/\d+/jobs/(\d+)/trace": "job_log",
    }

    def listen(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        settings = f"""
            check_update: false
            telemetry: false
            hosts:
              {self.HOST}:
                api_host: 127.0.0.1:{server.server_port}
                api_protocol: http
        """
        self.project.write({".config/glab-cli/config.yml": settings}, self.project.home)
        (self.project.home / ".config/glab-cli/config.yml").chmod(0o600)
        self.project.env["GITLAB_TOKEN"] = TOKEN
        return server

    def shown(self, pull):
        head = self.head(pull)
        return {
            "iid": pull.number,
            "web_url": f"https://{self.HOST}/{PROJECT}/-/merge_requests/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "title": pull.title,
            "description": pull.body,
            "author": self.user("me"),
            "target_branch": pull.base,
            "source_project_id": self.IDS[pull.source],
            "target_project_id": self.IDS[PROJECT],
            "sha": head,
            "head_pipeline": {"id": pull.number, "sha": head, "ref": pull.branch, "project_id": self.IDS[pull.source]},
        }

    def user(self, name):
        return {"id": USERS[name], "username": name}

    def repository(self, given, path):
        return {"id": self.IDS[path], "default_branch": "main"}

    def issue(self, given, number):
        if int(number) not in self.issues:
            return self.NOT_FOUND
        title, body = self.issues[int(number)]
        url = f"https://{self.HOST}/{PROJECT}/-/issues/{number}"
        return {"iid": int(number), "title": title, "description": body, "web_url": url}

    def list_pulls(self, given):
        return [self.shown(p) for p in self.pulls if p.state == "open" and p.branch == given["source_branch"]]

    def create_pull(self, given, source):
        assert given.get("target_project_id", self.IDS[source]) == self.IDS[PROJECT]
        branches = given["source_branch"], given["target_branch"]
        return self.open_pull(source, *branches, given["title"], given["description"], "Draft:" in given["title"])

    def edit_pull(self, given, number):
        pull = self.pull(number)
        pull.title, pull.body = given["title"], given.get("description", pull.body)
        pull.draft = pull.title.startswith("Draft:")
        return self.shown(pull)

    def note(self, thread, number, author, text):
        note = {"id": number, "body": text, "author": self.user(author), "system": False, "resolvable": False}
        if thread.path:
            position = {"new_path": thread.path, "new_line": 1, "old_line": None}
            note |= {"resolvable": True, "resolved": thread.resolved, "position": position}
        return note

    def discussions(self, given):
        pushed = {"id": "0", "notes": [{"id": 0, "body": "added 1 commit", "author": self.user("me"), "system": True}]}
        threads = [{"id": str(t.id), "notes": [self.note(t, *c) for c in t.comments]} for t in self.threads]
        return self.page(given, [pushed, *threads])

    def add_note(self, given, thread_id):
        thread = self.comment("me", given["body"], thread=self.thread(thread_id))
        return 201, self.note(thread, *thread.comments[-1]), {}

    def member(self, given, user):
        levels = {USERS["ada"]: 30, USERS["reader"]: 20, USERS["project_1_bot_9f"]: 30}
        levels |= {} if self.is_outsider else {USERS["me"]: 40}
        return {"access_level": levels[int(user)]} if int(user) in levels else self.NOT_FOUND

    def jobs(self, given, pipeline):
        jobs = [
            {"id": 1, "name": "green", "status": "success", "allow_failure": False},
            {"id": 2, "name": "optional", "status": "failed", "allow_failure": True},
        ]
        for number, name, _ in self.failures.get(self.head(self.pull(pipeline)), []):
            jobs.append({"id": number, "name": name, "status": "failed", "allow_failure": False})
        return self.page(given, jobs)
