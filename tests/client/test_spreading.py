"""A long-lived client finds a replica that its name gains later, as a headless service's does."""

import socketserver
import struct
import sys
import threading

import pytest

from beliefd.client import Client
from tests.support.server import ServerProcess, wait_until


class NameServer(socketserver.BaseRequestHandler):
    """Answers any A query with the server's `last_bytes` as 127.0.0.x, and any other with nothing."""

    def handle(self):
        query, connection = self.request
        end = query.index(b"\0", 12) + 5
        hosts = self.server.last_bytes if query[end - 4 : end - 2] == b"\0\1" else []
        records = b"".join(struct.pack(">HHHIH4B", 0xC00C, 1, 1, 0, 4, 127, 0, 0, host) for host in hosts)
        header = query[:2] + struct.pack(">5H", 0x8180, 1, len(hosts), 0, 0)
        connection.sendto(header + query[12:end] + records, self.client_address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_calls_reach_a_new_replica_and_none_fails_meanwhile(tmp_path, monkeypatch):
    monkeypatch.setenv("no_grpc_proxy", "beliefd.test")
    flags = ("--max-connection-age", 1, "--log-calls", "--store", f"sqlite:///{tmp_path}/shared.db")
    with socketserver.UDPServer(("127.0.0.1", 0), NameServer) as names, ServerProcess(tmp_path / "old", *flags) as old:
        names.last_bytes = [1]
        threading.Thread(target=names.serve_forever, daemon=True).start()
        new = ServerProcess(tmp_path / "new", *flags, "--host", "127.0.0.2", "--port", old.port)
        try:
            with Client(f"dns://127.0.0.1:{names.server_address[1]}/beliefd.test.:{old.port}") as client:
                session = client.session()
                session.track("a cheap hotel")
                new.start(ready=False)
                names.last_bytes = [1, 2]
                wait_until(lambda: session.track("thanks") and "/Track: OK" in new.log, "a turn to reach the new one")
                assert (old.log + new.log).count("/Track: OK") == session.turn_count
        finally:
            new.close()
            names.shutdown()
