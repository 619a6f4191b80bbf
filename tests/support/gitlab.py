"""A scripted GitLab, for the real `glab`."""

from http.server import ThreadingHTTPServer

from support.forges import FORK, PROJECT, TOKEN, USERS, Handler, ScriptedForge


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
