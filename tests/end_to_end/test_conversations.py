import pytest

from beliefd.client import Client
from tests.support.server import ServerProcess

RESTAURANTS = [
    ("The Quillet Larder", "Vantish", "Harbour"),
    ("Zorrel's Kitchen", "Brennic", "Old Town"),
    ("Café Ombrique", "Tolvanese", "Skerrow"),
]


def test_a_request_and_its_follow_up_on_the_cambridge_tables(cambridge):
    with Client(cambridge.address) as client:
        session = client.session()
        first = session.track("i need a place to dine in the center thats expensive")
        second = session.track("Indian, please. What is the phone number?")
    assert first.intents == {"restaurant": "find_restaurant"}
    assert first.state == {"restaurant-area": "centre", "restaurant-pricerange": "expensive"}
    assert first.lookups["restaurant"].total == 33
    assert second.state == first.state | {"restaurant-food": "indian"}
    assert second.requested == ["restaurant-phone"]


@pytest.fixture(scope="module")
def invented_town(tmp_path_factory):
    tables = tmp_path_factory.mktemp("tables")
    (tables / "restaurant.csv").write_text("\n".join(["name,food,area", *map(",".join, RESTAURANTS)]), "utf-8")
    with (
        ServerProcess(tmp_path_factory.mktemp("town"), "--tables", tables) as server,
        Client(server.address) as client,
    ):
        yield client


@pytest.mark.parametrize(("name", "food", "area"), RESTAURANTS)
@pytest.mark.parametrize(
    ("slot", "wording"),
    [
        ("name", "I'm looking for a restaurant called {}"),
        ("food", "I'd like a restaurant that serves {} food"),
        ("area", "Find me a restaurant in the {}"),
    ],
)
def test_invented_values_find_their_rows(invented_town, name, food, area, slot, wording):
    row = {"name": name, "food": food, "area": area}
    turn = invented_town.session().track(wording.format(row[slot].lower()))
    assert turn.state == {f"restaurant-{slot}": row[slot]}
    assert turn.lookups["restaurant"].rows == [row]
