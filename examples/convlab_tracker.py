"""beliefd behind ConvLab-3's tracker interface: `PipelineAgent(None, BeliefdTracker(client), policy, nlg, "sys")`."""

import copy
from typing import Any

from beliefd.client import Client, Session

# In ConvLab's order, since its policies read the state by position.
CONVLAB_SLOTS = {
    "attraction": ["type", "name", "area"],
    "hotel": [
        "name",
        "area",
        "parking",
        "price range",
        "stars",
        "internet",
        "type",
        "book stay",
        "book day",
        "book people",
    ],
    "restaurant": ["food", "price range", "name", "area", "book time", "book day", "book people"],
    "taxi": ["leave at", "destination", "departure", "arrive by"],
    "train": ["leave at", "destination", "day", "arrive by", "departure", "book people"],
    "hospital": ["department"],
}
SPELLINGS = {
    slot.replace(" ", ""): slot for slots in CONVLAB_SLOTS.values() for slot in (*slots, "entrance fee", "train id")
}
GENERAL_ACTS = {"GOODBYE": "bye", "THANK": "thank", "GREET": "greet"}


def convlab_name(slot: str) -> tuple[str, str]:
    domain, _, short = slot.partition("-")
    return domain, SPELLINGS.get(short, short)


def belief_state(values: dict[str, str]) -> dict[str, dict[str, str]]:
    """Every slot is there, and an empty one is ""."""
    filled = {convlab_name(slot): value for slot, value in values.items()}
    return {domain: {slot: filled.get((domain, slot), "") for slot in slots} for domain, slots in CONVLAB_SLOTS.items()}


class BeliefdTracker:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._session: Session | None = None
        self.init_session()

    def init_session(self) -> None:
        if self._session:
            self._session.delete()
        self._session = self._client.session()
        self.state: dict[str, Any] = {
            "user_action": [],
            "system_action": [],
            "belief_state": belief_state({}),
            "booked": {},
            "request_state": {},
            "terminated": False,
            "history": [],
        }

    def update(self, action: str) -> dict[str, Any]:
        """`action` is the user's text. ConvLab's agent has put it in the history, after the system's last reply."""
        assert self._session
        said = [text for speaker, text in self.state["history"][-2:] if speaker.startswith("sys")]
        # ConvLab writes "null" for the system's silence before the first turn.
        turn = self._session.track(
            action, said[-1] if said and isinstance(said[-1], str) and said[-1] != "null" else ""
        )
        requests: dict[str, dict[str, int]] = {}
        for domain, slot in map(convlab_name, turn.requested):
            requests.setdefault(domain, {})[slot] = 0
        acts = [["inform", *convlab_name(change.slot), change.value] for change in turn.changes if change.value]
        acts += [["request", *convlab_name(slot), ""] for slot in turn.requested]
        acts += [[GENERAL_ACTS[act], "general", "", ""] for act in turn.acts if act in GENERAL_ACTS]
        self.state |= {"belief_state": belief_state(turn.state), "request_state": requests, "user_action": acts}
        self.state["terminated"] = "GOODBYE" in turn.acts
        return copy.deepcopy(self.state)
