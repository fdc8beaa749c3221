import contextlib
import os
import signal

from beliefd.v1 import tracker_pb2 as pb
from tests.support.calls import refusal, turn
from tests.support.server import ServerProcess, wait_until

OLD = "name,food\nOld Oak,thai\nOld Elm,thai\n"
NEW = "name,food\nCafé Zoë,thai\nNew Elm,thai\n"


def names(server):
    return [row["name"] for row in server.stub.Lookup(pb.LookupRequest(service="restaurant")).rows]


def write_table(tmp_path, text):
    (folder := tmp_path / "tables").mkdir(exist_ok=True)
    (folder / "restaurant.csv").write_text(text, encoding="utf-8")
    return folder


def test_sighup_replaces_the_tables_unless_they_are_broken(tmp_path):
    with ServerProcess(tmp_path, "--tables", write_table(tmp_path, OLD)) as server:
        server.stub.Track(turn())
        token = server.stub.Lookup(pb.LookupRequest(service="restaurant", page_size=1)).next_page_token

        (broken := tmp_path / "tables/hotel.json").write_text("[{")
        write_table(tmp_path, NEW)
        server.signal(signal.SIGHUP)
        wait_until(lambda: "the old ones stay" in server.log, "the failure to be logged")
        assert "hotel.json" in server.log
        assert names(server) == ["Old Oak", "Old Elm"]

        broken.unlink()
        server.signal(signal.SIGHUP)
        wait_until(lambda: names(server) == ["Café Zoë", "New Elm"], "the new tables")
        stale = pb.LookupRequest(service="restaurant", page_size=1, page_token=token)
        assert refusal(server.stub.Lookup, stale)[0] == "INVALID_ARGUMENT PAGE_TOKEN_REFUSED"
        edited = server.stub.UpdateSession(pb.UpdateSessionRequest(session_id="s", set={"restaurant-name": "cafe zoe"}))
        assert "Café Zoë" in [belief.value for belief in edited.beliefs]


def test_watch_notices_a_change(tmp_path):
    with ServerProcess(tmp_path, "--tables", write_table(tmp_path, OLD), "--watch") as server:
        assert names(server) == ["Old Oak", "Old Elm"]
        write_table(tmp_path, NEW)
        wait_until(lambda: names(server) == ["Café Zoë", "New Elm"], "the new tables")


def test_sigterm_does_not_wait_for_a_reload(tmp_path):
    (rules := tmp_path / "rules.toml").write_text("version = 1")
    with ServerProcess(tmp_path, "--table-rules", rules) as server:
        rules.unlink()
        os.mkfifo(rules)  # reading it lasts as long as the test holds it open
        server.signal(signal.SIGHUP)
        with rules.open("w"):
            assert server.stop() == 0
        assert "Traceback" not in server.log


def test_a_server_stopped_while_it_loads_never_listens(tmp_path):
    os.mkfifo(rules := tmp_path / "rules.toml")
    with contextlib.closing(ServerProcess(tmp_path, "--table-rules", rules).launch()) as server:
        with rules.open("w") as pipe:
            server.signal(signal.SIGTERM)
            pipe.write("version = 1")
        assert server.process.stdout.read() == ""
        assert server.wait() == 0
