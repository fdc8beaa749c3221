"""beliefd behind ConvLab-3's tracker interface: `PipelineAgent(None, BeliefdTracker(client), policy, nlg, "sys")`."""

import copy
from typing import Any

from beliefd.client import Client, Session

CONVLAB_SLOTS = {
    "arriveby": "arrive by",
    "bookday": "book day",
    "bookpeople": "book people",
    "bookstay": "book stay",
    "booktime": "book time",
    "entrancefee": "entrance fee",
    "leaveat": "leave at",
    "pricerange": "price range",
    "trainid": "train id",
}


def convlab_name(slot: str) -> tuple[str, str]:
    domain, _, short = slot.partition("-")
    return domain, CONVLAB_SLOTS.get(short, short)


class BeliefdTracker:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._slots = [name for name, slot in client.get_model().schema.slots.items() if slot.tracked]
        self._session: Session | None = None
        self.init_session()

    def init_session(self) -> None:
        if self._session:
            self._session.delete()
        self._session = self._client.session()
        self.state: dict[str, Any] = {
            "user_action": [],
            "system_action": [],
            "belief_state": self._belief_state({}),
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
        self.state |= {"belief_state": self._belief_state(turn.state), "request_state": requests}
        self.state["terminated"] = "GOODBYE" in turn.acts
        return copy.deepcopy(self.state)

    def _belief_state(self, values: dict[str, str]) -> dict[str, dict[str, str]]:
        """Every slot is there, and an empty one is ""."""
        state: dict[str, dict[str, str]] = {}
        for name in self._slots:
            domain, slot = convlab_name(name)
            state.setdefault(domain, {})[slot] = values.get(name, "")
        return state
