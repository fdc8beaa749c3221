"""What calls return, as plain data. Fields mean what they do in the .proto."""

import datetime
from dataclasses import asdict, dataclass
from typing import Any

from beliefd.client.errors import ClientError


@dataclass(frozen=True)
class SlotSpan:
    slot: str
    value: str | list[str]  # the user's own words; a list for a copy
    start: int | None
    exclusive_end: int | None
    copy_from: str | None


@dataclass(frozen=True)
class FrameState:
    active_intent: str
    requested_slots: list[str]
    slot_values: dict[str, list[str]]


@dataclass(frozen=True)
class Frame:
    service: str
    slots: list[SlotSpan]
    state: FrameState

    def to_dict(self) -> dict[str, Any]:
        """As the MultiWOZ 2.2 corpus writes a frame."""
        spans = [{name: value for name, value in asdict(span).items() if value is not None} for span in self.slots]
        return {"service": self.service, "actions": [], "slots": spans, "state": asdict(self.state)}


@dataclass(frozen=True)
class Alternative:
    value: str
    confidence: float


@dataclass(frozen=True)
class Belief:
    slot: str
    value: str
    confidence: float
    alternatives: list[Alternative]
    turn_index: int
    source: str  # USER, OFFER, SLOT or EDIT
    date: datetime.date | None
    copy_from: str | None


@dataclass(frozen=True)
class Change:
    slot: str
    kind: str  # SET, REPLACED or CLEARED
    value: str | None
    previous_value: str | None


@dataclass(frozen=True)
class LookupResult:
    service: str
    constraints: dict[str, str]
    total: int
    rows: list[dict[str, Any]]
    next_page_token: str
    unmet: list[str]
    suggestions: list[str]
    relaxations: dict[str, int]
    facets: dict[str, dict[str, int]]  # slot -> value -> rows, the commonest value first
    answers: dict[str, Any]


@dataclass(frozen=True)
class Diagnostics:
    batch_size: int


@dataclass(frozen=True)
class _Tracked:
    session_id: str
    revision: int
    state: dict[str, str]  # every filled slot's value
    intents: dict[str, str]  # by service; idle services are left out
    frames: list[Frame]
    beliefs: dict[str, Belief]  # by slot
    excluded: dict[str, list[str]]  # by slot


@dataclass(frozen=True)
class Turn(_Tracked):
    turn_index: int
    requested: list[str]
    acts: list[str]  # AFFIRM, NEGATE, REQUEST_ALTERNATIVES, GREET, THANK or GOODBYE
    changes: list[Change]
    lookups: dict[str, LookupResult]  # by service
    truncated: bool
    model: str
    belief_span: str = ""
    diagnostics: Diagnostics | None = None

    @property
    def turn_count(self) -> int:
        return self.turn_index + 1


@dataclass(frozen=True)
class SessionState(_Tracked):
    turn_count: int
    expire_time: datetime.datetime


@dataclass(frozen=True)
class StreamReply:
    """Has either a turn or an error."""

    session_id: str
    request_id: str
    turn: Turn | None
    error: ClientError | None


@dataclass(frozen=True)
class Realization:
    text: str
    alternatives: list[str]
    templated: bool
    missed_slots: list[str]
    candidates: list[str]
    model: str


@dataclass(frozen=True)
class Response:
    text: str
    belief_span: str
    lookup: LookupResult
    model: str


@dataclass(frozen=True)
class SlotSchema:
    name: str
    description: str
    type: str
    tracked: bool
    requestable: bool
    values: list[str]


@dataclass(frozen=True)
class ServiceSchema:
    name: str
    description: str
    intents: list[str]
    slots: list[SlotSchema]


@dataclass(frozen=True)
class Schema:
    services: list[ServiceSchema]

    @property
    def slots(self) -> dict[str, SlotSchema]:
        return {slot.name: slot for service in self.services for slot in service.slots}


@dataclass(frozen=True)
class Limits:
    max_id_bytes: int
    max_utterance_chars: int
    max_rows: int
    session_ttl_seconds: float
    history: int
    max_sessions: int
    max_queue: int
    max_batch: int


@dataclass(frozen=True)
class Model:
    name: str
    digest: str
    kind: str
    provider: str
    precision: str
    schema: Schema
    limits: Limits
    tables_digest: str
    table_services: list[str]
    intent_sources: dict[str, str]
