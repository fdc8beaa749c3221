"""An imported checkpoint behind a real server."""

import itertools

import pytest

from beliefd.client import Client
from tests.exporter.conftest import Reference
from tests.support.server import ServerProcess


@pytest.fixture(scope="module")
def fixture(shared, tmp_path_factory):
    return Reference(shared / "sumbt-reference/woz-gru-euclidean", tmp_path_factory.mktemp("sumbt") / "checkpoint")


@pytest.fixture(scope="module")
def client(shared, fixture):
    flags = "--model", fixture.export(), "--tables", shared / "tables/cambridge"
    with ServerProcess(fixture.folder.parent, *flags) as server, Client(server.address) as client:
        yield client


def test_intents_requests_and_rows_come_with_its_values(client):
    model = client.get_model()
    assert model.kind == "sumbt"
    assert model.intent_sources["restaurant"].startswith("multiwoz-minilm@")
    turn = client.session("asks").track("I am looking for a cheap restaurant. What is the phone number?")
    assert (turn.intents, list(turn.requested)) == ({"restaurant": "find_restaurant"}, ["restaurant-phone"])
    wanted = {slot: value for slot, value in turn.state.items() if value != "dontcare"}
    assert turn.lookups["restaurant"].constraints == wanted


def test_an_edit_holds_until_the_models_own_value_changes(client, fixture):
    turns = [(turn["user"], turn["system"]) for turn in itertools.chain(*fixture.expected["dialogues"])]
    plain, edited = client.session("plain"), client.session("edited")
    own = [plain.track(*turn).state.get("restaurant-food") for turn in turns]
    start = next(n for n in range(len(own) - 2) if own[n] == own[n + 1] and len(set(own[n:])) > 1)
    for turn in turns[: start + 1]:
        edited.track(*turn)
    edited.update({"restaurant-food": "martian"})
    held = len(list(itertools.takewhile(lambda value: value == own[start], own[start + 1 :])))
    after = [edited.track(*turn).state.get("restaurant-food") for turn in turns[start + 1 :]]
    assert after == ["martian"] * held + own[start + 1 + held :]


def test_rewinds_and_snapshots_carry_the_recurrent_state(client, fixture):
    first, second, *_ = ((turn["user"], turn["system"]) for turn in fixture.expected["dialogues"][0])
    session, copy = client.session("original"), client.session("copy")
    session.track(*first)
    copy.restore(session.export())
    beliefs = session.track(*second).beliefs
    session.rewind(1)
    assert session.track(*second).beliefs == copy.track(*second).beliefs == beliefs
    assert client.session("afresh").track(*second).beliefs != beliefs


def test_a_turn_past_the_window_says_so(client):
    assert client.session("long").track("cheap food " * 80).truncated
    assert not client.session("short").track("cheap food").truncated
