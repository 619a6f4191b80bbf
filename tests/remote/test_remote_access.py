"""Reaching Temporal and the exchange: what is allowed, and what is said when it fails."""

import asyncio
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from liza.git.repo import Repo
from liza.remote.exchange import Exchange, with_retries
from liza.remote.server import Cluster as Named
from liza.remote.server import settings
from liza.util.refusal import Refusal
from support.cluster import Cluster, DevServer, free_port

ELSEWHERE = "temporal.invalid:7233"  # Only ever parsed.


def test_an_address_outside_loopback_needs_tls_or_a_flag(monkeypatch):
    for address in ("127.0.0.1:7233", "localhost:7233", "[::1]:7233"):
        assert settings(Named(address, "url"))["target_host"] == address
    for address in (ELSEWHERE, "127.0.0.1.invalid:7233"):
        with pytest.raises(Refusal, match="--insecure"):
            settings(Named(address, "url"))
    assert not settings(Named(ELSEWHERE, "url", insecure=True)).get("tls")

    monkeypatch.setenv("TEMPORAL_API_KEY", "made-up")
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "team")
    found = settings(Named(ELSEWHERE, "url"))
    assert found["tls"] and (found["api_key"], found["namespace"]) == ("made-up", "team")

    monkeypatch.setenv("TEMPORAL_TLS", "false")
    with pytest.raises(Refusal, match="--insecure"):
        settings(Named(ELSEWHERE, "url"))


@pytest.mark.parametrize("address", ["localhost", "localhost:port", ":7233", "localhost:0", "http://localhost:7233"])
def test_an_address_must_be_host_and_port(address):
    with pytest.raises(Refusal, match="HOST:PORT"):
        settings(Named(address, "url"))


@pytest.mark.slow
def test_one_machine_needs_no_extra_and_more_say_how_to_get_it(project):
    project.write({"site/sitecustomize.py": "import sys; sys.modules['temporalio'] = None"}, project.folder)
    project.env["PYTHONPATH"] = str(project.folder / "site")
    assert subprocess.run([sys.executable, "-c", "import temporalio"], env=project.env, capture_output=True).returncode
    project.init(tasks=["a"])

    project.run()

    assert "worker" in project.liza("help", "all").stdout
    assert "[temporal]" in project.refused("run", "--temporal=127.0.0.1:1", "--exchange=url")["remedy"]
    assert "--exchange" in project.refused("worker", "--temporal=127.0.0.1:1", code=2)["message"]


def test_no_goal_is_begun_without_a_server(project):
    error = project.refused("run", "Build it", f"--temporal=127.0.0.1:{free_port()}", "--exchange=url")

    assert "start-dev" in error["remedy"]
    assert not (project.root / ".liza").exists()


@contextmanager
def mutual_tls(folder, upstream):
    """A TLS front for the dev server, which demands a client's certificate. Yields its port."""
    for name in ("server", "client"):
        request = f"req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name}"
        extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE"
        subprocess.run(["openssl", *request.split(), *extensions.split()], cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "client.pem")
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def copy(reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(65536):
                writer.write(chunk)
        writer.close()

    async def relay(reader, writer):
        answers, questions = await asyncio.open_connection("127.0.0.1", upstream)
        await asyncio.gather(copy(reader, questions), copy(answers, writer))

    with asyncio.Runner() as runner:
        front, done = runner.run(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)), threading.Event()
        thread = threading.Thread(target=runner.run, args=[asyncio.to_thread(done.wait)])
        thread.start()
        try:
            yield front.sockets[0].getsockname()[1]
        finally:
            done.set()
            thread.join()
            front.close()


@pytest.mark.slow
def test_a_goal_runs_over_mutual_tls_and_a_bad_certificate_or_exchange_is_refused(project, tmp_path):
    project.init(tasks=["a"])
    with DevServer(tmp_path) as server, Cluster(project, server) as cluster, mutual_tls(tmp_path, server.port) as port:
        cluster.options[1] = f"127.0.0.1:{port}"
        project.env["TEMPORAL_TLS_SERVER_CA_CERT_PATH"] = str(tmp_path / "server.pem")
        project.env["TEMPORAL_TLS_SERVER_NAME"] = "localhost"
        assert project.refused("worker", *cluster.options)["code"] == "temporal"
        project.env["TEMPORAL_TLS_CLIENT_CERT_PATH"] = str(tmp_path / "client.pem")
        project.env["TEMPORAL_TLS_CLIENT_KEY_PATH"] = str(tmp_path / "client.key")
        error = project.refused("worker", *cluster.options[:3], f"http://me:hunter2@127.0.0.1:{free_port()}/none.git")
        assert error["code"] == "exchange" and "hunter2" not in error["message"]
        cluster.worker()

        project.run(*cluster.options)

    assert project.statuses()["a"] == "MERGED"


def test_an_order_that_was_withdrawn_is_not_waited_for_like_an_outage(project):
    project.git("init", "-q", "--bare", url := str(project.folder / "exchange.git"))
    exchange = Exchange(Repo(project.root), url, "project")
    message_ref = exchange.send("job", "An order")
    exchange.discard(exchange.folder())

    with pytest.raises(Refusal, match="no longer has"):
        asyncio.run(asyncio.wait_for(with_retries(lambda: exchange.receive(message_ref, str)), 20))
