"""With `check_network = false`, a check reaches loopback and nothing else."""

import socket
import subprocess
import sys

import pytest

from liza.execution.sandboxes.loopback_filter import is_local
from support import ROOT, sandboxes
from support.project import LIZA

ELSEWHERE = "192.0.2.1"  # Given to the test's own network namespace, so that nothing leaves this machine.
PROBE = f"""
    import socket, sys

    def works(attempt):
        try:
            attempt()
        except OSError:
            return False
        return True

    def call(host):
        with socket.create_server(("", 0)) as server:
            socket.create_connection((host, server.getsockname()[1]), timeout=5).sendall(b"hello")

    udp = socket.socket(type=socket.SOCK_DGRAM)
    reached = {{
        "loopback": works(lambda: call("127.0.0.1")),
        "loopback-udp": works(lambda: udp.sendmsg([b"x"], [], 0, ("127.0.0.1", 9))),
        "tcp": works(lambda: call("{ELSEWHERE}")),
        "sendto": works(lambda: udp.sendto(b"x", ("{ELSEWHERE}", 9))),
        "sendmsg": works(lambda: udp.sendmsg([b"x"], [], 0, ("{ELSEWHERE}", 9))),
    }}
    print(*(name for name, worked in reached.items() if worked), file=open(sys.argv[1], "a"))
"""


@pytest.mark.slow
@pytest.mark.parametrize("back_end", sandboxes.BACK_ENDS)
def test_checks_reach_only_loopback_while_setup_and_turns_keep_the_network(project, back_end):
    project.commit({"probe.py": PROBE})
    probe = f"{sys.executable} probe.py {project.signals}"
    project.script(f"def coder():\n    sh('{probe}/turn'), deliver()")
    project.init("--post-worktree-cmd", f"{probe}/setup", "--test-cmd", f"{probe}/check", check_network=False)
    project.add("a")
    run = f"PATH=$PATH:/usr/sbin ip address add {ELSEWHERE} dev lo && exec {LIZA} run"
    own_network = ["unshare", "--map-root-user", ROOT / "tests/vendor/isolated", "sh", "-c", run]

    done = subprocess.run(own_network, cwd=project.root, env=project.env, capture_output=True, text=True)

    assert done.returncode == 0 and f"on ({back_end}), and checks reach only loopback" in done.stdout, done.stdout
    reached = {name: set((project.signals / name).read_text().splitlines()) for name in ("setup", "turn", "check")}
    assert reached["check"] == {"loopback loopback-udp"}
    assert reached["setup"] == reached["turn"] == {"loopback loopback-udp tcp sendto sendmsg"}


@pytest.mark.parametrize(
    ("host", "local"),
    [("127.0.0.53", True), ("10.0.0.1", False), ("::1", True), ("2001:db8::1", False), ("::ffff:10.0.0.1", False)],
)
def test_which_addresses_are_local(host, local):
    family, before = (socket.AF_INET6, 6) if ":" in host else (socket.AF_INET, 2)

    assert is_local(family.to_bytes(2, sys.byteorder) + bytes(before) + socket.inet_pton(family, host)) is local
