"""A user's repository, driven through the real `liza` command."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path

# The variable puts another installed version to the tests, to show that a test fails without its fix.
LIZA = os.environ.get("TESTED_LIZA") or str(Path(sys.executable).with_name("liza"))
AGENT = str(Path(__file__).with_name("agent.py"))
# How this machine reaches its package registries and toolchains. Nothing else of its environment gets through.
PASSED_ON = ("SSL_CERT", "PIP_", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PYENV_ROOT")
PASSED_ON += ("COVERAGE_",)  # For `make coverage`.


def wait_until(condition, timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return value


class Project:
    def __init__(self, folder, name="project"):
        self.folder, self.root = folder, folder / name
        self.home, self.signals = folder / "home", folder / "signals"
        for path in (self.root, self.home, self.signals):
            path.mkdir(exist_ok=True)
        self.env = {key: value for key, value in os.environ.items() if key.startswith(PASSED_ON)} | {
            "HOME": str(self.home),
            "PATH": f"{Path(LIZA).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
        }
        self.processes = []
        self.wants_proof = False
        self.cli = self.script("")
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test User")
        self.git("config", "user.email", "user@example.com")
        self.commit({"specs/vision.md": "# Vision\n\nBuild it.\n"})

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *args], cwd=cwd or self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files, root=None):
        for name, text in files.items():
            path = (root or self.root) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))

    def commit(self, files, root=None):
        self.write(files, root)
        self.git("add", "-A", cwd=root)
        self.git("commit", "-q", "-m", "Change", cwd=root)

    def add_submodule(self):
        """Commit a new project as the submodule `lib`, and return that project."""
        library = Project(self.folder, "library")
        self.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.root), "lib")
        self.commit({})
        return library

    def script(self, source, name="script"):
        """Set what the scripted agents do (see `agent.py`), and return their `--cli`."""
        (self.folder / f"{name}.py").write_text(textwrap.dedent(source))
        return f"exec:{shlex.join([sys.executable, '-IS', AGENT, str(self.folder / f'{name}.py'), str(self.signals)])}"

    def turn_proof_on(self):
        """Call it before any command."""
        self.wants_proof = True

    def _turn_proof_off(self, args):
        """Most scripted work has trivial tests, and putting faults into its code would only cost time."""
        settings = self.home / ".liza/config.toml"
        runs_gates = not {"run", "do", "check", "pair", "--default-cli"}.isdisjoint(map(str, args))
        if runs_gates and not self.wants_proof and not settings.exists():
            self.write({settings: 'proof = "off"\n'})

    def liza(self, *args, code=0, stdin="", cwd=None, timeout=120):
        self._turn_proof_off(args)
        done = subprocess.run(
            [LIZA, *map(str, args)],
            cwd=cwd or self.root,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}\n{self._logs()}"
        return done

    def json(self, *args, **options):
        return json.loads(self.liza(*args, "--json", **options).stdout)["result"]

    def refused(self, *args, code=1, **options):
        """The error of a command that must fail, which always has a remedy."""
        error = json.loads(self.liza(*args, "--json", code=code, **options).stdout)["error"]
        assert error["remedy"] and error["code"] != "internal", error
        return error

    def init(self, *options, tasks=(), **settings):
        """Create a board staffed by the scripted agents. A task is an id, or a dict of its fields."""
        guardrails = self.root / "GUARDRAILS.md"
        had_guardrails = guardrails.exists()
        self.liza("init", "Build it", "--default-cli", self.cli, *options)
        if not had_guardrails:
            guardrails.unlink(missing_ok=True)  # The starter would get into the test's later commits.
        self.configure(sandbox_writable=self.signals, **settings)
        if tasks:
            self.add(*tasks)

    def configure(self, **settings):
        for key, value in settings.items():
            self.liza("config", "set", key, value)

    def add(self, *tasks):
        given = [{"id": task} if isinstance(task, str) else task for task in tasks]
        filled = [{"desc": f"Make {task['id']}", "done": "It exists", **task} for task in given]
        self.liza("add-tasks", "--tasks-file", "-", stdin=json.dumps(filled))

    def run(self, *options, code=0, **more):
        return self.liza("run", *options, code=code, **more)

    def spawn(self, *args):
        """Start `liza` in the background; `.output()` reads what it has printed. It is ended with the test."""
        self._turn_proof_off(args)
        log = self.folder / f"process-{len(self.processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [LIZA, *map(str, args)], cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        process.output = log.read_text
        self.processes.append(process)
        return process

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def task(self, task_id):
        return self.json("get", "tasks", task_id)

    def statuses(self):
        return {task["id"]: task["status"] for task in json.loads(self.liza("get", "tasks", "--format=json").stdout)}

    def events(self, task_id):
        return [entry["event"] for entry in self.task(task_id)["history"]]

    def landed(self, path, branch="integration"):
        return self.git("show", f"{branch}:{path}")

    def landed_files(self, branch="integration"):
        return set(self.git("ls-tree", "-r", "--name-only", branch).splitlines())

    def signal(self, name):
        (self.signals / name).touch()

    def notes(self, name):
        path = self.signals / name
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def turns(self, role=None, task=None):
        """Every launch of a scripted agent so far, each with its role, task, agent and prompt."""
        return [turn for turn in self.notes("turns") if role in (None, turn["role"]) and task in (None, turn["task"])]

    def _logs(self):
        logs = [*self.root.glob(".liza/errors.log"), *sorted(self.root.glob(".liza/agent-outputs/*"))[-4:]]
        return "\n".join(f"--- {log.name}\n{log.read_text()[-2000:]}" for log in logs)
