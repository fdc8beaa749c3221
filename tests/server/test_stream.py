import asyncio

from beliefd.server.stream import WINDOW, TurnStream
from beliefd.v1 import tracker_pb2 as pb
from tests.support.calls import turn


class DeafClient:
    """Sends without end and reads nothing, as gRPC shows it once the flow-control window is full."""

    sent = 0

    async def read(self):
        await asyncio.sleep(0)
        self.sent += 1
        return turn(str(self.sent))

    async def write(self, reply):
        await asyncio.Event().wait()


async def test_a_client_that_does_not_read_is_not_read_from():
    async def track(request):
        return pb.TrackResponse()

    client, others = DeafClient(), asyncio.all_tasks()
    running = asyncio.create_task(TurnStream(client, track).run(asyncio.Event()))
    for _ in range(10 * WINDOW):
        await asyncio.sleep(0)
    assert client.sent == WINDOW
    running.cancel()
    await asyncio.gather(*(asyncio.all_tasks() - others), return_exceptions=True)
