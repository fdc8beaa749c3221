"""Short ways to call a server and to read its refusals."""

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from beliefd.v1 import tracker_pb2 as pb


def turn(session_id="s", text="a cheap hotel in the north", **fields):
    return pb.TrackRequest(session_id=session_id, user_utterance=text, **fields)


def get_session(server, session_id="s", **options):
    return server.stub.GetSession(pb.GetSessionRequest(session_id=session_id), **options)


def reason_of(status):
    info = error_details_pb2.ErrorInfo()
    assert status.details[0].Unpack(info)
    return info.reason


def refusal(call, *arguments, **options):
    """Makes a call that must fail, and returns `"CODE REASON"` and the google.rpc.Status."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **options)
    status = rpc_status.from_call(caught.value)
    assert status, caught.value
    return f"{caught.value.code().name} {reason_of(status)}", status
