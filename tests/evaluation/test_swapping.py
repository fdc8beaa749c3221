from beliefd.corpora import Dialogue, Turn
from beliefd.evaluation.swapping import swap_values

SLOTS = {"restaurant-name", "restaurant-food", "taxi-destination", "train-departure", "train-destination"}


def swapped(*turns, seed=0):
    return swap_values(Dialogue("d", turns), SLOTS, seed).turns


def test_a_value_is_swapped_alike_in_text_and_labels():
    wanted = {"restaurant-food": ("thai",), "restaurant-area": ("north",)}
    booked = wanted | {"restaurant-name": ("the gold wok", "gold wok"), "taxi-destination": ("gold wok",)}
    turns = Turn("", "thai in the north, as in Thailand", wanted), Turn("The Gold Wok?", "A taxi to gold wok", booked)
    first, second = swapped(*turns)
    (food,), (name,) = first.state["restaurant-food"], second.state["taxi-destination"]
    assert food != "thai"
    assert first.user == f"{food} in the north, as in Thailand"
    assert (second.system, second.user) == (f"The {name.title()}?", f"A taxi to {name}")
    assert second.state == first.state | {"restaurant-name": (name, name), "taxi-destination": (name,)}
    assert first.state["restaurant-area"] == ("north",)
    assert swapped(*turns) == (first, second) != swapped(*turns, seed=1)


def test_a_value_that_is_not_yet_spelled_out_stays_whole():
    state = {
        "train-departure": ("london",),
        "train-destination": ("london kings cross",),
        "restaurant-food": ("dontcare",),
    }
    first, second = swapped(Turn("", "london to kings cross, dontcare", state), Turn("London Kings Cross?", "y", state))
    (departure,) = first.state["train-departure"]
    assert departure != "london"
    assert first.user == f"{departure} to kings cross, dontcare"
    assert (second.system, second.state) == ("London Kings Cross?", state | {"train-departure": (departure,)})
