"""A restaurant booking agent that runs on beliefd's frames and lookups.

python examples/booking_agent.py [HOST:PORT]
"""

import os
import sys

from beliefd.client import Client, LookupResult, Session, Turn

SERVICE = "restaurant"
NAME = f"{SERVICE}-name"
DETAILS = {
    f"{SERVICE}-bookday": "Which day?",
    f"{SERVICE}-booktime": "At what time?",
    f"{SERVICE}-bookpeople": "For how many people?",
}
WORDS = {"pricerange": "price range", "bookday": "day", "booktime": "time", "bookpeople": "number of people"}
SURE = 0.85
FEW_ROWS = 3


def words_for(slot: str) -> str:
    short = slot.partition("-")[2]
    return WORDS.get(short, short)


class BookingAgent:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.session: Session = client.session()
        self.bookings: list[dict[str, str]] = []
        self._said = ""
        self._asked: tuple[str, str] = ("", "")  # the yes-or-no question that is open, and what it is about
        self._confirmed: set[tuple[str, str]] = set()

    def reply(self, text: str) -> str:
        # The tracker reads the agent's last words too: that is how "yes" takes up an offer.
        turn = self.session.track(text, self._said)
        (question, about), self._asked = self._asked, ("", "")
        changed = {change.slot for change in turn.changes}
        agreed, state = "AFFIRM" in turn.acts and "NEGATE" not in turn.acts, turn.state

        if question == "book" and agreed and not changed:
            self.bookings.append({slot: state[slot] for slot in (NAME, *DETAILS)})  # call your booking system here
            self.session.delete()
            self._said = ""
            return f"You are booked at {state[NAME]}."
        if question == "confirm" and agreed and about in state:
            self._confirmed.add((about, state[about]))
        elif about not in changed and (question, agreed) in (("confirm", False), ("relax", True)):
            state = self.session.update(clear=[about]).state
        elif question == "offer" and agreed and NAME not in state:
            state = self.session.update({NAME: about}).state

        if "GOODBYE" in turn.acts and not changed:
            self._said = "Goodbye."
        elif question == "book" and "NEGATE" in turn.acts and not changed:
            self._said = "What would you like to change?"
        else:
            self._said = self._next_move(turn, state)
        return self._said

    def _next_move(self, turn: Turn, state: dict[str, str]) -> str:
        own = {slot: value for slot, value in state.items() if slot.startswith(f"{SERVICE}-")}
        for slot, value in own.items():
            belief = turn.beliefs.get(slot)
            if belief and belief.confidence < SURE and (slot, value) not in self._confirmed:
                self._asked = "confirm", slot
                return f"Is the {words_for(slot)} {value}?"

        found = turn.lookups.get(SERVICE) if state == turn.state else None
        excluded = {slot: values for slot, values in turn.excluded.items() if slot.startswith(f"{SERVICE}-")}
        found = found or self.client.lookup(SERVICE, own, excluded=excluded)
        if found.answers:
            return " ".join(f"The {words_for(slot)} is {value}." for slot, value in found.answers.items())
        if not found.total:
            return self._recover(found)
        if NAME not in own:
            return self._narrow(found)
        if missing := [question for slot, question in DETAILS.items() if slot not in own]:
            return missing[0]
        self._asked = "book", ""
        day, time, people = (own[slot] for slot in DETAILS)
        return f"Shall I book {own[NAME]} for {people} people at {time} on {day}?"

    def _recover(self, found: LookupResult) -> str:
        """Offers to drop the constraint that costs the fewest options."""
        if found.suggestions:
            return f"I do not know that place. Do you mean {found.suggestions[0]}?"
        if not (options := {slot: count for slot, count in found.relaxations.items() if count}):
            return "I have nothing like that. What else would suit you?"
        slot = min(options, key=options.__getitem__)
        self._asked = "relax", slot
        return f"Nothing matches. Shall I search again without the {words_for(slot)}?"

    def _narrow(self, found: LookupResult) -> str:
        """Asks about the slot that divides the rows most evenly."""
        facets = {slot: counts for slot, counts in found.facets.items() if len(counts) > 1}
        if found.total > FEW_ROWS and facets:
            slot = min(facets, key=lambda slot: max(facets[slot].values()))
            return f"I have {found.total} places. Which {words_for(slot)} would you like?"
        self._asked = "offer", found.rows[0]["name"]
        return f"How about {found.rows[0]['name']}?"


def main() -> None:
    with Client(sys.argv[1] if sys.argv[1:] else "localhost:50051", token=os.environ.get("BELIEFD_TOKEN")) as client:
        agent = BookingAgent(client)
        print("Where would you like to eat?", flush=True)
        for line in filter(str.strip, sys.stdin):
            print(agent.reply(line.strip()), flush=True)


if __name__ == "__main__":
    main()
