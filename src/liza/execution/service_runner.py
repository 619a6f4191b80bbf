"""Starts services, runs a command, and ends the services. It runs in the sandbox, with the standard library only.

Usage: service_runner.py REQUEST COMMAND... `services.py` writes the request.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

SERVICE_FAILED = 125
_ATTEMPTS = 3  # Another program can take a port before the service does.
_POLL_INTERVAL = 0.05
_GRACE = 5.0
_LOG_TAIL = 1200  # Characters.
_PLACEHOLDER = re.compile(r"\$(?:\{(SERVICE_PORT|SERVICE_DIR)\}|(SERVICE_PORT|SERVICE_DIR)\b)")


class NotReady(Exception):
    pass


class Service:
    def __init__(self, name: str, settings: dict[str, Any], folder: str, cleanup: ExitStack) -> None:
        self.name, self._settings, self._cleanup = name, settings, cleanup
        self.port = _claim_port(cleanup)
        directory = tempfile.mkdtemp(dir=folder, prefix="")
        self._log = Path(f"{directory}.log")
        self._own = {"SERVICE_PORT": str(self.port), "SERVICE_DIR": directory}
        self.variables = {name: self._filled(text) for name, text in settings["env"].items()}
        self._process: subprocess.Popen[bytes] | None = None
        self._last_answer = ""

    def _filled(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._own[found[1] or found[2]], text)

    def start(self) -> None:
        """Returns when it is ready."""
        if not self._settings["start"]:
            raise NotReady("has no start command")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", self._settings["start"]],
                env=os.environ | self.variables | self._own,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._cleanup.callback(_end_group, self._process)
        deadline = time.monotonic() + self._settings["timeout"]
        while not self._is_ready(deadline):
            if self.exit_code:  # With 0, it has left a daemon behind.
                raise NotReady(f"exited with {self.exit_code} before it was ready")
            if time.monotonic() > deadline:
                raise NotReady(f"was not ready after {self._settings['timeout']} s")
            time.sleep(_POLL_INTERVAL)

    @property
    def exit_code(self) -> int | None:
        return self._process.poll() if self._process else None

    def _is_ready(self, deadline: float) -> bool:
        if not self._settings["ready"]:
            return _takes_connections(self.port)
        with tempfile.TemporaryFile(dir=self._log.parent) as answer:  # A pipe could be held open by what it starts.
            try:
                done = subprocess.run(
                    ["sh", "-c", self._settings["ready"]],
                    env=os.environ | self.variables | self._own,
                    stdin=subprocess.DEVNULL,
                    stdout=answer,
                    stderr=answer,
                    timeout=max(deadline - time.monotonic(), 1),
                )
            except subprocess.TimeoutExpired:
                return False
            answer.seek(0)
            self._last_answer = answer.read(_LOG_TAIL // 4).decode(errors="replace").strip()
        return done.returncode == 0

    def report(self, problem: str) -> None:
        lines = [f"The service {self.name} {problem}."]
        with suppress(OSError):
            lines.append(self._log.read_text(errors="replace").strip()[-_LOG_TAIL:])
        if self._last_answer:
            lines.append(f"Its ready command last said: {self._last_answer}")
        lines.append(f"  next: correct the setting services.{self.name}, or what its commands need.")
        print("\n".join(filter(None, lines)), file=sys.stderr, flush=True)


def _claim_port(cleanup: ExitStack) -> int:
    """A free TCP port. Holding the same number for UDP keeps other checks from choosing it while the service starts."""
    while True:
        claim = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        claim.bind(("127.0.0.1", 0))
        port: int = claim.getsockname()[1]
        if _is_free(port):
            return port


def _is_free(port: int) -> bool:
    with socket.socket() as trial, suppress(OSError):
        trial.bind(("127.0.0.1", port))
        return True
    return False


def _takes_connections(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
        return True
    return False


def _end_group(leader: "subprocess.Popen[bytes]") -> None:
    """Gently, so that a database frees its shared memory and `docker run` stops its container. The sandbox or the
    keeper kills whatever is left."""
    deadline = time.monotonic() + _GRACE
    with suppress(OSError):  # The group is empty.
        os.killpg(leader.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            leader.poll()
            os.killpg(leader.pid, 0)
            time.sleep(_POLL_INTERVAL / 5)


def _started(name: str, settings: dict[str, Any], folder: str, cleanup: ExitStack) -> Service | None:
    for attempts_left in reversed(range(_ATTEMPTS)):
        service = Service(name, settings, folder, cleanup)
        try:
            service.start()
            return service
        except NotReady as problem:
            lost_its_port = service.exit_code and not _is_free(service.port)
            if not (lost_its_port and attempts_left):
                service.report(str(problem))
                os.environ.update(service.variables)  # Or a turn's tests could fall back on the user's own database.
                break
    return None


def main(request: dict[str, Any], command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: None)  # The services and the command each get their own.
    with ExitStack() as cleanup:
        inherited = dict(os.environ)
        running = []
        for name, settings in request["services"].items():
            service = _started(name, settings, request["folder"], cleanup)
            if service:
                running.append(service)
                os.environ.update(service.variables)
            elif request["required"]:
                return SERVICE_FAILED
        passed_on = {name: value for name, value in os.environ.items() if name not in request["withheld"]}
        try:
            code = subprocess.call(command, env=inherited | passed_on)
        except OSError as error:
            print(f"{command[0]}: {error.strerror}", file=sys.stderr)
            return 127
        for service in running:
            if code > 0 and service.exit_code:
                service.report(f"exited with {service.exit_code} while it was in use")
        return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
