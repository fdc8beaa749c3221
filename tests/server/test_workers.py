import json
import os
import signal
import socket
import sys
import uuid

import pytest

from beliefd.client import Client
from tests.server.test_monitoring import scrape
from tests.server.test_startup import complaint
from tests.support.redis import free_port
from tests.support.server import ServerProcess, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="--workers needs Linux")


def pids(server, said):
    return {line["pid"] for line in map(json.loads, server.log.splitlines()) if said in line["message"]}


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_workers_share_a_port_sessions_and_metrics_and_outlive_one_another(tmp_path):
    port = free_port()
    flags = ("--workers", 2, "--metrics-port", port, "--log-format", "json")
    with ServerProcess(tmp_path, *flags) as server:
        session_id, turns = uuid.uuid4().hex, 0

        def track_on_a_new_connection():
            nonlocal turns
            with Client(server.address) as client:
                assert client.track(session_id, "a hotel in the north", turn_index=turns).turn_index == turns
            turns += 1

        wait_until(lambda: track_on_a_new_connection() or len(pids(server, "/Track: OK")) == 2, "both to take a turn")
        metrics = scrape(port)
        assert (metrics["beliefd_calls_total", "Track", "OK"], metrics["beliefd_workers",]) == (turns, 2)
        assert f"port {server.port} is in use" in complaint(tmp_path / "other", "--port", server.port, "--workers", 2)

        os.kill(min(pids(server, "/Track: OK")), signal.SIGKILL)
        wait_until(lambda: track_on_a_new_connection() or len(pids(server, "/Track: OK")) == 3, "its replacement")
        metrics = scrape(port)
        assert (metrics["beliefd_calls_total", "Track", "OK"], metrics["beliefd_workers",]) == (turns, 2)

        server.signal(signal.SIGHUP)
        wait_until(lambda: len(pids(server, "reloaded the tables")) == 2, "both to reload")
        assert server.stop() == 0
        assert len(pids(server, "shutting down")) == 2


def test_a_killed_supervisor_leaves_no_worker(tmp_path):
    with ServerProcess(tmp_path, "--workers", 2) as server:
        server.kill()
        wait_until(lambda: is_closed(server.port), "the workers to stop")
        assert server.log.count("shutting down") == 2


def test_a_mistake_is_reported_once(tmp_path):
    assert "absent: no such folder" in complaint(tmp_path, "--workers", 3, "--tables", tmp_path / "absent")
