"""Overload, shutdown and broken parts, on real processes."""

import queue
import resource
import signal
import sys

import grpc
import pytest
from google.rpc import error_details_pb2

from beliefd.v1 import tracker_pb2 as pb
from tests.support.calls import get_session, refusal, turn
from tests.support.redis import RedisProcess
from tests.support.server import ServerProcess, wait_until


def faulty_server(folder, *flags):
    return ServerProcess(folder, *flags, module="tests.support.faulty")


def test_a_full_queue_refuses_with_a_delay_while_the_model_is_busy(tmp_path):
    gate = tmp_path / "gate"
    with faulty_server(tmp_path, "--max-queue", 3) as server:
        running = server.stub.Track.future(turn("first", f"block {gate}"))
        wait_until(gate.exists, "the model to be busy")
        calls = {name: server.stub.Track.future(turn(name)) for name in "abcdefghij"}
        wait_until(lambda: sum(call.done() for call in calls.values()) == 8, "all but two to be refused")
        kept, abandoned = (name for name, call in calls.items() if not call.done())

        got, status = refusal(server.stub.Track, turn("late"))
        retry = error_details_pb2.RetryInfo()
        assert got == "RESOURCE_EXHAUSTED QUEUE_FULL"
        assert status.details[1].Unpack(retry)
        assert retry.retry_delay.ToMilliseconds() > 0
        assert server.is_serving()

        calls[abandoned].cancel()
        wait_until(lambda: refusal(server.stub.Track, turn(text=""))[0].startswith("INVALID"), "its place to be free")
        gate.unlink()
        assert running.result().revision == calls[kept].result().revision == 1
        for name in (abandoned, "late"):
            assert refusal(get_session, server, name)[0] == "NOT_FOUND SESSION_NOT_FOUND"


def test_sigterm_finishes_the_work_in_hand(tmp_path):
    gate = tmp_path / "gate"
    with faulty_server(tmp_path) as server:
        outbox = queue.Queue()
        stream = server.stub.TrackStream(iter(outbox.get, None))
        outbox.put(turn("streamed", "hello"))
        next(stream)
        outbox.put(turn("streamed", f"block {gate}"))
        wait_until(gate.exists, "the model to be busy")
        server.signal(signal.SIGTERM)
        wait_until(lambda: not server.is_serving(), "readiness to fail")
        assert server.is_serving("liveness")
        assert refusal(server.stub.Track, turn("new"))[0] == "UNAVAILABLE DRAINING"
        gate.unlink()
        assert next(stream).response.turn_index == 1
        assert refusal(next, stream)[0] == "UNAVAILABLE DRAINING"
        outbox.put(None)
        assert server.wait() == 0
        assert "Traceback" not in server.log
        assert get_session(server.start(), "streamed").turn_count == 2


def test_a_bad_turn_spares_the_server_and_a_dead_model_fails_liveness(tmp_path):
    with faulty_server(tmp_path) as server:
        assert refusal(server.stub.Track, turn(text="fail privately"))[0] == "INTERNAL SERVER_FAULT"
        assert "RuntimeError" in server.log
        assert "privately" not in server.log
        assert server.stub.Track(turn()).turn_index == 0
        assert refusal(server.stub.Track, turn(text="die"))[0] == "UNAVAILABLE MODEL_UNAVAILABLE"
        wait_until(lambda: not server.is_serving("liveness"), "liveness to fail")
        assert not server.is_serving("beliefd.v1.Tracker")
        assert get_session(server).turn_count == 1


def test_an_acknowledged_turn_and_its_answer_outlive_sigkill(tmp_path, backend):
    with ServerProcess(tmp_path, "--store", backend.url) as server:
        first = server.stub.Track(turn(request_id="one"))
        server.restart()
        assert server.stub.Track(turn(request_id="one")) == first
        assert get_session(server).turn_count == 1


def test_a_store_that_is_down_or_full_fails_readiness_only_and_recovers(tmp_path):
    def check_refused():
        assert refusal(server.stub.Track, turn())[0] == "UNAVAILABLE STORE_UNAVAILABLE"
        wait_until(lambda: not server.is_serving(), "readiness to fail")
        assert server.is_serving("liveness")

    with RedisProcess(tmp_path) as store:
        store.kill()
        server = ServerProcess(tmp_path, "--store", store.url)
        try:
            server.start(ready=False)
            check_refused()
            faults = [
                (store.kill, store.start),
                (lambda: store.client.config_set("maxmemory", 1), lambda: store.client.config_set("maxmemory", 0)),
            ]
            store.start()
            for index, (damage, repair) in enumerate(faults):
                wait_until(server.is_serving, "readiness to return")
                server.stub.Track(turn(turn_index=index))
                damage()
                check_refused()
                repair()
            wait_until(server.is_serving, "readiness to return")
            assert get_session(server).turn_count == 2
        finally:
            server.close()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files with prlimit")
def test_a_full_disk_refuses_turns_and_loses_none(tmp_path):
    with ServerProcess(tmp_path) as server:
        server.stub.Track(turn())
        before = get_session(server)
        unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
        got, status = refusal(server.stub.Track, turn(request_id="two"))
        assert got == "UNAVAILABLE STORE_UNAVAILABLE"
        assert "disk space" in status.message
        wait_until(lambda: not server.is_serving(), "readiness to fail")
        assert get_session(server) == before
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
        wait_until(server.is_serving, "readiness to return")
        assert server.stub.Track(turn(request_id="two")).turn_index == 1


def test_a_stream_is_not_read_far_ahead_of_the_replies(tmp_path):
    gate = tmp_path / "gate"
    with faulty_server(tmp_path, "--max-queue", 65) as server:
        running = server.stub.Track.future(turn("first", f"block {gate}"))
        wait_until(gate.exists, "the model to be busy")
        # Reading a 65th turn before any reply has left would overfill the queue, and so fail it.
        stream = server.stub.TrackStream(turn(str(number)) for number in range(200))
        wait_until(lambda: refusal(server.stub.Track, turn(text=""))[0].endswith("QUEUE_FULL"), "64 to be read")
        gate.unlink()
        assert [reply.WhichOneof("result") for reply in stream] == ["response"] * 200
        running.result()


def test_a_client_that_leaves_mid_stream_does_no_harm(server, session_id):
    stream = server.stub.TrackStream(turn(f"{session_id} {number % 9}") for number in range(300))
    next(stream)
    stream.cancel()
    assert stream.code() == grpc.StatusCode.CANCELLED
    server.stub.DeleteSession(pb.DeleteSessionRequest(session_id=f"{session_id} 0"))
    assert server.stub.Track(turn(session_id)).turn_index == 0
    assert "Traceback" not in server.log
