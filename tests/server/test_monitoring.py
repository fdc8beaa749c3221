"""Metrics, JSON logs and traces, from one server that has had a few calls."""

import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import refusal, turn
from tests.support.redis import free_port
from tests.support.server import ServerProcess, wait_until

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
HOSTILE_ID = 'two\n{"level": "ERROR"}\x1b[2J'


def scrape(port):
    """Values by name and label values."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
        families = list(text_string_to_metric_families(page.read().decode()))
    return {(s.name, *(s.labels[key] for key in sorted(s.labels))): s.value for f in families for s in f.samples}


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):
        self.spans += [span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    collector, receiver, port = Collector(), grpc.server(ThreadPoolExecutor(1)), free_port()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, receiver)
    endpoint = f"http://127.0.0.1:{receiver.add_insecure_port('127.0.0.1:0')}"
    receiver.start()
    env = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": endpoint, "no_grpc_proxy": "127.0.0.1"}
    flags = ("--metrics-port", port, "--log-format", "json", "--trace")
    folder = tmp_path_factory.mktemp("watched")
    gate = folder / "gate"
    with ServerProcess(folder, *flags, env=env, module="tests.support.faulty") as server:
        server.stub.Track(turn("private", request_id="one"), metadata=[("traceparent", f"00-{TRACE}-{PARENT}-01")])
        refusal(server.stub.Track, turn("private", request_id=HOSTILE_ID, turn_index=7))
        list(server.stub.TrackStream(iter([turn("other", request_id="three")])))
        with pytest.raises(grpc.RpcError):
            server.stub.Track(turn("slow", f"block {gate}", preview=True, request_id="four"), timeout=0.5)
        wait_until(lambda: gate.exists() and '"four"' in server.log, "the server to give up on the slow turn")
        gate.unlink()
        wait_until(lambda: scrape(port)["beliefd_batch_size_count",] == 3, "the slow turn's batch to end")
        wait_until(lambda: scrape(port)["beliefd_sessions",] == 2, "the sessions to be counted")
        metrics = scrape(port)
        assert server.stop() == 0
    receiver.stop(None).wait()
    return SimpleNamespace(metrics=metrics, spans=collector.spans, log=server.log)


def test_metrics(seen):
    metrics = seen.metrics
    assert all(name.startswith("beliefd_") for name, *_ in metrics)
    calls = {tuple(labels): count for (name, *labels), count in metrics.items() if name == "beliefd_calls_total"}
    assert calls == {
        ("Track", "OK"): 1,
        ("Track", "ABORTED"): 1,
        ("Track", "DEADLINE_EXCEEDED"): 1,
        ("TrackStream", "OK"): 1,
        ("TrackStream.turn", "OK"): 1,
    }
    for stage in ("queue", "model", "store", "lookup", "reply"):
        assert metrics["beliefd_stage_seconds_count", stage] == 2
    assert (metrics["beliefd_batch_size_sum",], metrics["beliefd_queue_depth",]) == (3, 0)
    assert any(key[0] == "beliefd_model_info" and "CPUExecutionProvider" in key for key in metrics)


def test_each_log_line_is_json_and_a_call_has_its_request_id(seen):
    calls = {line["request_id"]: line for line in map(json.loads, seen.log.splitlines()) if "status" in line}
    assert calls.keys() == {"one", HOSTILE_ID, "three", "four", ""}
    assert (calls["one"]["status"], calls["one"]["trace_id"]) == ("OK", TRACE)
    assert calls[HOSTILE_ID]["reason"] == "TURN_INDEX_MISMATCH"


def test_a_trace_continues_the_callers(seen):
    own = [span for span in seen.spans if span.trace_id.hex() == TRACE]
    (call,) = [span for span in own if span.parent_span_id.hex() == PARENT]
    assert call.name == "beliefd.v1.Tracker/Track"
    stages = [span for span in own if span.parent_span_id == call.span_id]
    assert [span.name for span in stages] == ["load", "queue", "model", "store", "lookup", "reply"]
    assert (
        call.start_time_unix_nano
        <= stages[0].start_time_unix_nano
        < stages[-1].end_time_unix_nano
        <= call.end_time_unix_nano
    )


def test_none_of_them_holds_a_session_id_or_what_was_said(seen):
    everything = f"{seen.metrics}{seen.spans}{seen.log}"
    assert "private" not in everything
    assert "cheap" not in everything
