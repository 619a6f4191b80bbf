"""A scripted GitHub, for the real `gh`."""

import socketserver

from support.forges import PAGE, PROJECT, TOKEN, Handler, ScriptedForge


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
