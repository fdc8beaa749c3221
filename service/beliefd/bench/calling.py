"""Calls to a beliefd server that cost the generator little: replies are parsed, but not turned into dataclasses."""

import asyncio
import contextlib
import zlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from google.rpc import code_pb2, status_pb2

from beliefd.bench.load import Caller, Utterance
from beliefd.client import ClientError, Tls
from beliefd.client.errors import error_from_status
from beliefd.client.plans import Call
from beliefd.client.transport import AsyncTransport
from beliefd.v1 import tracker_pb2 as pb


@dataclass(frozen=True, kw_only=True)
class Target:
    address: Sequence[str]
    token: str | None = None
    tls: Tls | None = None
    streaming: bool = False
    connections: int = 8  # to each address; a connection reaches only one of a server's workers
    timeout: float = 10.0

    @contextlib.asynccontextmanager
    async def __call__(self) -> AsyncIterator[Caller]:
        kind = _Stream if self.streaming else _Connection
        connections = [kind(address, self) for address in self.address for _ in range(self.connections)]
        try:
            yield _Spread(connections)
        finally:
            for connection in connections:
                await connection.close()


def _request(turn: Utterance) -> pb.TrackRequest:
    return pb.TrackRequest(
        session_id=turn.session_id,
        user_utterance=turn.user,
        system_utterance=turn.system,
        request_id=f"{turn.session_id}/{turn.turn_index}",
        turn_index=turn.turn_index,
        include_diagnostics=True,
    )


def _error(code: int, message: str) -> ClientError:
    return error_from_status(status_pb2.Status(code=code, message=message))


class _Connection:
    def __init__(self, address: str, target: Target) -> None:
        self._address, self._timeout = address, target.timeout
        self._transport = AsyncTransport([address], target.token, target.tls)

    async def track(self, turn: Utterance) -> int:
        reply: pb.TrackResponse = await self._transport.call(
            Call(self._address, "Track", _request(turn), self._timeout)
        )
        return reply.diagnostics.batch_size

    async def delete(self, session_id: str) -> None:
        request = pb.DeleteSessionRequest(session_id=session_id)
        await self._transport.call(Call(self._address, "DeleteSession", request, self._timeout))

    async def close(self) -> None:
        await self._transport.close()


class _Stream(_Connection):
    """One TrackStream call, opened again if it breaks."""

    def __init__(self, address: str, target: Target) -> None:
        super().__init__(address, target)
        self._outbox: asyncio.Queue[pb.TrackRequest] = asyncio.Queue()
        self._owed: dict[str, asyncio.Future[pb.TrackStreamResponse]] = {}  # by request id
        self._reader: asyncio.Task[None] | None = None

    async def track(self, turn: Utterance) -> int:
        if self._reader is None or self._reader.done():
            self._outbox = asyncio.Queue()
            self._reader = asyncio.create_task(self._read(self._outbox))
        request = _request(turn)
        owed = self._owed[request.request_id] = asyncio.Future[pb.TrackStreamResponse]()
        self._outbox.put_nowait(request)
        try:
            async with asyncio.timeout(self._timeout):
                reply = await owed
        except TimeoutError:
            raise _error(code_pb2.DEADLINE_EXCEEDED, "no reply came in time") from None
        finally:
            del self._owed[request.request_id]
        if reply.HasField("status"):
            raise error_from_status(reply.status)
        return reply.response.diagnostics.batch_size

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
            await asyncio.wait([self._reader])
        await super().close()

    async def _read(self, outbox: asyncio.Queue[pb.TrackRequest]) -> None:
        async def requests() -> AsyncIterator[pb.TrackRequest]:
            while True:
                if (request := await outbox.get()).request_id in self._owed:  # not one that has timed out
                    yield request

        failure = _error(code_pb2.UNAVAILABLE, "the server ended the stream")
        try:
            async for reply in self._transport.stream(self._address, requests(), None):
                if (owed := self._owed.get(reply.request_id)) and not owed.done():
                    owed.set_result(reply)
        except ClientError as error:
            failure = error
        for owed in self._owed.values():
            if not owed.done():
                owed.set_exception(failure)


class _Spread:
    """A session keeps to one connection, so the addresses need not share a store."""

    def __init__(self, connections: Sequence[_Connection]) -> None:
        self._connections = connections

    async def track(self, turn: Utterance) -> int:
        return await self._of(turn.session_id).track(turn)

    async def delete(self, session_id: str) -> None:
        await self._of(session_id).delete(session_id)

    def _of(self, session_id: str) -> _Connection:
        return self._connections[zlib.crc32(session_id.encode()) % len(self._connections)]
