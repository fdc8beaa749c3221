"""MultiWOZ 1.0, 2.0, 2.1, 2.3 and 2.4: `data.json`, with lists of the dev and test dialogues."""

import re
from typing import Any

import msgspec

from beliefd.corpora.dialogue import Dialogue, Split, Turn
from beliefd.corpora.files import CorpusFiles

_LISTS = {"dev": "valListFile", "test": "testListFile"}
_UNSET = ("", "none", "not mentioned")
_NOT_SLOTS = ("booked", "ticket")
# Dialogue acts abbreviate slots, and a few abbreviations mean something else for trains.
_ACT_SLOTS = {
    "addr": "address",
    "arrive": "arriveby",
    "car": "type",
    "depart": "departure",
    "dest": "destination",
    "fee": "entrancefee",
    "id": "trainid",
    "leave": "leaveat",
    "open": "openhours",
    "people": "bookpeople",
    "post": "postcode",
    "price": "pricerange",
    "stay": "bookstay",
    "ticket": "price",
    "time": "booktime",
    "hotel-day": "bookday",
    "restaurant-day": "bookday",
    "train-price": "price",
    "train-time": "duration",
}


class _ServiceState(msgspec.Struct, gc=False):
    semi: dict[str, str] = {}
    book: dict[str, str | list[Any]] = {}


class _Entry(msgspec.Struct, gc=False):
    text: str
    metadata: dict[str, _ServiceState] = {}
    dialog_act: dict[str, list[list[str]]] | str = {}  # a string says "No Annotation"


class _Dialogue(msgspec.Struct, gc=False):
    log: list[_Entry]


def recognises(files: CorpusFiles) -> bool:
    return bool(files.find("data.json"))


def read(files: CorpusFiles, split: Split) -> list[Dialogue]:
    name = files.find_one("data.json")
    assert name is not None
    # Left undecoded, so that only this split's dialogues cost anything.
    raw = files.json(name, dict[str, msgspec.Raw])
    if split == "train":
        held_out = {*_listed(files, "dev"), *_listed(files, "test")}
        ids = [dialogue_id for dialogue_id in raw if dialogue_id not in held_out]
    else:
        ids = _listed(files, split)
    return [_dialogue(i, files.decode(f"{name}: {i}", raw[i], _Dialogue).log) for i in ids]


def _listed(files: CorpusFiles, split: Split) -> list[str]:
    name = files.find_one(f"{_LISTS[split]}.txt", f"{_LISTS[split]}.json")
    if name is None:
        raise files.error("data.json", f"{_LISTS[split]}.txt must lie beside it, to say which dialogues are {split}")
    return list(dict.fromkeys(files.text(name).split()))


def _dialogue(dialogue_id: str, log: list[_Entry]) -> Dialogue:
    turns, system = [], ""
    for user, reply in zip(log[::2], log[1::2], strict=False):
        requested = services = None
        if user.dialog_act and isinstance(user.dialog_act, dict):
            acts = [(*name.lower().partition("-")[::2], pairs) for name, pairs in user.dialog_act.items()]
            services = frozenset(service for service, _, _ in acts if service != "general")
            requested = frozenset(
                _act_slot(service, pair[0]) for service, act, pairs in acts if act == "request" for pair in pairs
            )
        turns.append(Turn(system, user.text, _state(reply.metadata), requested=requested, services=services))
        system = reply.text
    return Dialogue(dialogue_id, tuple(turns), system)


def _state(metadata: dict[str, _ServiceState]) -> dict[str, tuple[str, ...]]:
    return {
        f"{service}-{prefix}{name.lower()}": tuple(re.split("[|>]", value))
        for service, parts in metadata.items()
        for prefix, values in (("", parts.semi), ("book", parts.book))
        for name, value in values.items()
        if value not in _UNSET and name not in _NOT_SLOTS and isinstance(value, str)
    }


def _act_slot(service: str, abbreviation: str) -> str:
    short = abbreviation.lower()
    return f"{service}-{_ACT_SLOTS.get(f'{service}-{short}') or _ACT_SLOTS.get(short, short)}"
