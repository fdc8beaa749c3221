"""The Tracker service: checks the caller, converts, and calls the engine."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty

from beliefd.server import from_proto, to_proto
from beliefd.server.access import Tokens
from beliefd.server.engine import Engine
from beliefd.server.errors import Reason, RequestError
from beliefd.server.requests import DEFAULT_TENANT, SessionRequest
from beliefd.server.status import describe_failure
from beliefd.server.stream import TurnStream
from beliefd.v1 import tracker_pb2 as pb
from beliefd.v1 import tracker_pb2_grpc

_Context = grpc.aio.ServicerContext[Any, Any]


class TrackerServicer(tracker_pb2_grpc.TrackerServicer):
    def __init__(self, engine: Engine, tokens: Tokens) -> None:
        self._engine = engine
        self._schema = engine.schema
        self._tokens = tokens
        self._calls = 0
        self._draining = asyncio.Event()
        self._drained = asyncio.Event()

    async def drain(self) -> None:
        """Refuse new calls, and wait for those in hand."""
        self._draining.set()
        if self._calls:
            await self._drained.wait()

    async def Track(self, request: pb.TrackRequest, context: _Context) -> pb.TrackResponse:
        async with self._call(context) as tenant:
            return await self._track(request, tenant, context)

    async def TrackStream(self, request_iterator: object, context: _Context) -> None:  # type: ignore[override]
        async with self._call(context):
            # The token is checked at each turn, so that revoking it reaches streams that are open.
            stream = TurnStream(context, lambda request: self._track(request, self._tenant(context), context))
            if not await stream.run(self._draining):
                raise _draining()

    async def GetSession(self, request: pb.GetSessionRequest, context: _Context) -> pb.Session:
        async with self._call(context) as tenant:
            entry = await self._engine.get_session(SessionRequest(session_id=request.session_id, tenant=tenant))
            return to_proto.session(request.session_id, entry, self._schema)

    async def UpdateSession(self, request: pb.UpdateSessionRequest, context: _Context) -> pb.Session:
        async with self._call(context) as tenant:
            entry = await self._engine.update_session(from_proto.edit(request, tenant))
            return to_proto.session(request.session_id, entry, self._schema)

    async def RewindSession(self, request: pb.RewindSessionRequest, context: _Context) -> pb.Session:
        async with self._call(context) as tenant:
            entry = await self._engine.rewind_session(from_proto.rewind(request, tenant))
            return to_proto.session(request.session_id, entry, self._schema)

    async def DeleteSession(self, request: pb.DeleteSessionRequest, context: _Context) -> Empty:
        async with self._call(context) as tenant:
            revision = from_proto.expected_revision(request)
            await self._engine.delete_session(
                SessionRequest(session_id=request.session_id, tenant=tenant, expected_revision=revision)
            )
            return Empty()

    async def ExportSession(self, request: pb.ExportSessionRequest, context: _Context) -> pb.ExportSessionResponse:
        async with self._call(context) as tenant:
            snapshot = await self._engine.export_session(SessionRequest(session_id=request.session_id, tenant=tenant))
            return pb.ExportSessionResponse(snapshot=snapshot)

    async def ImportSession(self, request: pb.ImportSessionRequest, context: _Context) -> pb.Session:
        async with self._call(context) as tenant:
            entry = await self._engine.import_session(from_proto.snapshot_import(request, tenant))
            return to_proto.session(request.session_id, entry, self._schema)

    async def Lookup(self, request: pb.LookupRequest, context: _Context) -> pb.LookupResult:
        async with self._call(context):
            return to_proto.fill_lookup(pb.LookupResult(), self._engine.lookup(from_proto.lookup(request)))

    async def GetModel(self, request: pb.GetModelRequest, context: _Context) -> pb.Model:
        async with self._call(context):
            return to_proto.model(self._engine)

    async def _track(self, request: pb.TrackRequest, tenant: str, context: _Context) -> pb.TrackResponse:
        self._engine.admission.check_room()  # first, so that a refusal costs as little as it can
        remaining = context.time_remaining()
        deadline = None if remaining is None else time.monotonic() + remaining
        result = await self._engine.track(from_proto.turn(request, tenant, deadline))
        return to_proto.turn(request.session_id, result, self._schema)

    def _tenant(self, context: _Context) -> str:
        return self._tokens.tenant(context.invocation_metadata() or ()) if self._tokens.required else DEFAULT_TENANT

    @contextlib.asynccontextmanager
    async def _call(self, context: _Context) -> AsyncIterator[str]:
        """Gives the caller's tenant, and turns any error into the call's status."""
        self._calls += 1
        try:
            if self._draining.is_set():
                raise _draining()
            yield self._tenant(context)
            return
        except Exception as error:
            failure = describe_failure(error)
        finally:
            self._calls -= 1
            if self._draining.is_set() and not self._calls:
                self._drained.set()
        # Outside the handler, so that gRPC's exception does not keep the error's frames alive.
        await context.abort(failure.code, failure.status.message, failure.metadata)


def _draining() -> RequestError:
    return RequestError(Reason.DRAINING, "the server is shutting down; retry on another replica, or shortly")
