import dataclasses
import gc
import threading

import pytest

from beliefd.client import ClientError, ConflictError, InvalidArgumentError, NotFoundError, TurnRequest
from beliefd.errors import BeliefdError
from beliefd.in_process import AsyncInProcessClient, InProcessClient
from tests.support.server import wait_until


def every_call(client):
    session = client.session("every-call")
    results = [session.track("a cheap hotel in the north", include_belief_span=True), session.track("with parking")]
    results += [session.update({"hotel-stars": "4"}).state, session.rewind(1).state]
    results.append(client.session("its-copy").restore(session.export()).state)
    results += [reply.turn for reply in client.track_stream([TurnRequest("every-call", "in the south", turn_index=1)])]
    results += [client.lookup("hotel", {"hotel-area": "north"}), client.realize("?request(food)"), client.is_serving()]
    results += [client.respond("cheap indian food"), dataclasses.replace(client.get_model(), limits=None)]
    session.delete()
    for error, call in (
        (NotFoundError, lambda: client.get_session("every-call")),
        (ConflictError, lambda: client.track("its-copy", "hello", turn_index=5)),
        (InvalidArgumentError, lambda: client.realize("inform(")),
    ):
        with pytest.raises(error) as caught:
            call()
        results.append((caught.value.status, caught.value.reason, str(caught.value)))
    return results


def test_it_answers_as_a_server_does(client):
    with InProcessClient(threads=1) as local:
        assert every_call(local) == every_call(client)
    with pytest.raises(ClientError, match="closed"):
        local.get_model()


async def test_both_kinds_work_inside_a_running_loop_and_can_share_a_store(tmp_path):
    store = f"sqlite:///{tmp_path}/kept.db"
    with InProcessClient(store=store, threads=1) as blocking:
        blocking.session("abc").track("a cheap hotel")
    async with AsyncInProcessClient(store=store, threads=1) as client:
        assert (await client.session("abc").track("in the north")).state == {
            "hotel-pricerange": "cheap",
            "hotel-area": "north",
        }
        assert [reply.error.reason async for reply in client.track_stream([TurnRequest("abc", " ")])] == [
            "INVALID_UTTERANCE"
        ]


def test_a_mistake_in_its_settings_is_raised_at_once(tmp_path):
    with pytest.raises(BeliefdError, match="no such folder"):
        InProcessClient(tables=tmp_path / "absent")


def test_a_client_that_is_dropped_frees_its_threads():
    before = set(threading.enumerate())
    session = InProcessClient(threads=1, max_rows=2).session()
    gc.collect()
    assert len(session.track("a hotel in the north").lookups["hotel"].rows) == 2
    del session
    gc.collect()
    wait_until(lambda: set(threading.enumerate()) <= before, "its threads to end")
