"""The one form that every corpus is read into. `None` marks a label that the corpus lacks."""

from typing import Literal

import msgspec

from beliefd.dialogue.state import Act

Split = Literal["train", "dev", "test"]
SPLITS: tuple[Split, ...] = ("train", "dev", "test")


class Span(msgspec.Struct, frozen=True):
    """Where the user's text gives a slot's value, in characters."""

    slot: str
    start: int
    end: int  # exclusive


class Turn(msgspec.Struct, frozen=True):
    system: str  # what the agent said just before
    user: str
    state: dict[str, tuple[str, ...]]  # the whole state after this turn: slot -> acceptable spellings
    intents: dict[str, str] | None = None  # service -> active intent; idle services are left out
    requested: frozenset[str] | None = None
    acts: frozenset[Act] | None = None
    excluded: dict[str, tuple[str, ...]] | None = None  # what this turn rules out, by slot
    copied: dict[str, str] = {}  # slot -> the slot that this turn's value was taken from
    services: frozenset[str] | None = None  # the services that the user's dialogue acts speak of
    spans: tuple[Span, ...] | None = None


class Dialogue(msgspec.Struct, frozen=True):
    id: str
    turns: tuple[Turn, ...]
    closing: str = ""  # the agent's reply to the last turn
