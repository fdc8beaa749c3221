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
