"""The belief state that one turn hands to the next. Treat every instance as immutable."""

import datetime
from enum import StrEnum

import msgspec


class Source(StrEnum):
    USER = "user"  # the user's words
    OFFER = "offer"  # something the agent said and the user took up
    SLOT = "slot"  # another slot's value
    EDIT = "edit"  # set by the caller


class Act(StrEnum):
    AFFIRM = "AFFIRM"
    NEGATE = "NEGATE"
    REQUEST_ALTERNATIVES = "REQUEST_ALTERNATIVES"
    GREET = "GREET"
    THANK = "THANK"
    GOODBYE = "GOODBYE"


class Alternative(msgspec.Struct, frozen=True):
    value: str
    confidence: float


class Belief(msgspec.Struct, frozen=True, omit_defaults=True):
    value: str
    confidence: float
    turn: int  # index of the turn that set it
    source: Source
    alternatives: tuple[Alternative, ...] = ()
    date: datetime.date | None = None  # for a day that the user gave as a date
    copy_from: str | None = None


class Offer(msgspec.Struct, frozen=True):
    """The values that the agent last named for a slot, in the order it said them."""

    values: tuple[str, ...]
    turn: int


class Activity(msgspec.Struct, frozen=True):
    """A service's latest intent, and the turn at which it was last active."""

    intent: str
    turn: int


class Recurrence(msgspec.Struct, frozen=True):
    """What a recurrent model carries between turns. It means nothing to any other network."""

    network_id: str
    hidden: bytes
    values: dict[str, str]  # by slot: the model's own latest answer, whatever the caller has edited since


class DialogueState(msgspec.Struct, frozen=True, omit_defaults=True):
    """Bounded in size, and keyed by slot and service names, so that it outlives any one model."""

    turn_count: int = 0
    beliefs: dict[str, Belief] = {}  # by slot
    excluded: dict[str, tuple[str, ...]] = {}  # by slot
    offers: dict[str, Offer] = {}  # by slot
    activity: dict[str, Activity] = {}  # by service
    recurrence: Recurrence | None = None

    @property
    def values(self) -> dict[str, str]:
        return {slot: belief.value for slot, belief in self.beliefs.items()}

    @property
    def intents(self) -> dict[str, str]:
        """The intents active in the latest turn, by service."""
        return {name: seen.intent for name, seen in self.activity.items() if seen.turn == self.turn_count - 1}
