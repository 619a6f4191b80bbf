"""What the scripted GitHub and GitLab have in common. Branches are in real bare repositories.

Every list is served two items to a page, whatever the client asks for.
"""

import json
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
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
