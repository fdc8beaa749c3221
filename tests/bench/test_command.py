import json
import sqlite3

import pytest
import trustme

from tests.end_to_end.commands import beliefd
from tests.support.server import ServerProcess, wait_until

BRIEF = ("--duration", 1.5, "--warm-up", 0.2, "--timeout", 60)


def sessions_in(server):
    with sqlite3.connect(server.database) as store:
        return store.execute("SELECT count(*) FROM sessions").fetchone()[0]


def test_a_table_a_plot_and_a_threshold(server, tmp_path):
    flags = ("--sessions", 2, "--rate", 8, "--plot", tmp_path / "plot.svg", "--max-p99", 0.001)
    done = beliefd("bench", "--address", server.address, *BRIEF, *flags, status=1)
    title, header, closed, opened = done.stdout.splitlines()
    assert "CPUExecutionProvider" in title
    assert [line.split()[0] for line in (header, closed, opened)] == ["load", "2", "8/s"]
    assert "2 sessions: p99 is" in done.stderr
    assert "p99, open loop" in (tmp_path / "plot.svg").read_text()


def test_streams_from_two_processes_to_two_servers_with_tls_and_a_token(tmp_path, shared):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    flags, env = ("--tls-cert", pem, "--tls-key", pem, "--log-calls"), {"BELIEFD_TOKEN": "secret"}
    servers = [ServerProcess(tmp_path / name, *flags, env=env) for name in "ab"]
    try:
        addresses = ",".join(server.start(ready=False).address for server in servers)
        load = (
            "--stream",
            "--processes",
            2,
            "--sessions",
            16,
            "--corpus",
            shared / "corpora/woz-2.0.zip",
            "--split",
            "dev",
        )
        done = beliefd(
            "bench", "--address", addresses, "--tls-ca", tmp_path / "ca.pem", *BRIEF, *load, "--json", env=env
        )
        (run,) = json.loads(done.stdout)["runs"]
        assert (run["errors"], run["sessions"]) == ({}, 16)
        assert run["mean_batch_size"] > 1
        for server in servers:
            assert "TrackStream.turn: OK" in server.log
            wait_until(lambda server=server: sessions_in(server) == 0, "the sessions to be deleted")
    finally:
        for server in servers:
            server.close()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--sweep"], "--max-p99"),
        (["--plot", "plot.txt"], ".png"),
        (["--rate", "nan"], "--rate"),
        (["--sessions", "0"], "--sessions"),
    ],
)
def test_a_mistake_is_named_before_any_load(flags, cause):
    assert cause in beliefd("bench", *flags, status=2).stderr
