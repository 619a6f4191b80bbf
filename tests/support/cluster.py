"""Other machines, on loopback: Temporal's dev server, an exchange behind `git daemon`, and workers."""

import socket
import subprocess

import psutil

from support import ROOT
from support.project import LIZA, wait_until

TEMPORAL = ROOT / ".tools/temporal/bin/temporal"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def alive(marker):
    """The processes that have this text in their command line."""
    return [each for each in psutil.process_iter(["cmdline"]) if marker in " ".join(each.info["cmdline"] or ())]


class DevServer:
    def __init__(self, folder):
        assert TEMPORAL.exists(), "install Temporal's dev server: make .tools/temporal"
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        options = ["--headless", "--ip=127.0.0.1", f"--port={self.port}", f"--db-filename={self.folder}/temporal.db"]
        with (self.folder / "temporal.log").open("a") as log:
            self.process = subprocess.Popen(
                [TEMPORAL, "server", "start-dev", *options], env={"HOME": str(self.folder)}, stdout=log, stderr=log
            )
        wait_until(lambda: listening(self.port) and self._answers())
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        command = [TEMPORAL, "activity", "count", "--address", self.address]
        return not subprocess.run(command, env={"HOME": str(self.folder)}, capture_output=True).returncode

    def stored(self):
        return b"".join(path.read_bytes() for path in self.folder.glob("temporal.db*"))


class Cluster:
    def __init__(self, project, server):
        self.project, self.server, self.workers = project, server, []
        self.exchange, port = project.folder / "served" / "exchange.git", free_port()
        self.url = f"git://127.0.0.1:{port}/exchange.git"
        self.options = ["--temporal", server.address, "--exchange", self.url]
        project.git("init", "-q", "--bare", str(self.exchange))
        daemon = [f"{project.git('--exec-path')}/git-daemon", "--listen=127.0.0.1", f"--port={port}", "--export-all"]
        self._daemon = subprocess.Popen(
            [*daemon, "--enable=receive-pack", f"--base-path={self.exchange.parent}"],
            env=project.env,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: listening(port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in [*self.workers, self._daemon]:
            process.kill()
            process.wait()

    def worker(self, *options, home=None, env=None, prefix=()):
        """Start one, with a home of its own, and wait until it is ready. It has `.name`, `.home` and `.output()`."""
        number = len(self.workers)
        home, log = home or self.home(number), self.project.folder / f"worker-{number}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*prefix, LIZA, "worker", *self.options, *options],
                cwd=home,
                env=self.project.env | {"HOME": str(home)} | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        self.workers.append(process)
        wait_until(lambda: " is ready" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        process.name = log.read_text().partition(" is ready")[0].split()[-1]
        process.home, process.output = home, log.read_text
        return process

    def home(self, number):
        path = self.project.folder / "machines" / str(number)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def refs(self):
        return self.project.git("for-each-ref", "--format=%(refname)", cwd=self.exchange).split()
