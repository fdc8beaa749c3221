"""MultiWOZ 1.0, 2.0, 2.1, 2.3 and 2.4: `data.json`, with lists of the dev and test dialogues."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from beliefd.corpora.dialogue import Dialogue, Split, Turn
from beliefd.corpora.files import CorpusFiles
from beliefd.corpora.layouts.labels import acceptable_values
from beliefd.dialogue.schema import service_of

MARKERS = ("data.json",)

_LISTS = {"dev": "valListFile", "test": "testListFile"}
_LIST_ENTRY = re.compile(r'[^\s",\[\]]+')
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
    semi: dict[str, str | list[str]] = {}  # lists come from 2.2's own converter to this layout
    book: dict[str, str | list[Any]] = {}


class _Entry(msgspec.Struct, gc=False):
    text: str
    metadata: dict[str, _ServiceState] = {}
    dialog_act: dict[str, list[tuple[str, Any]]] | str = {}  # a string says that there is no annotation
    coreference: dict[str, list[tuple[str, Any, str, Any, Any]]] = {}  # slot, phrase, value, turn, span


class _Dialogue(msgspec.Struct, gc=False):
    log: list[_Entry]


def read(files: CorpusFiles, split: Split) -> list[Dialogue]:
    name = files.find_one(*MARKERS)
    assert name is not None
    # Left undecoded, so that only this split's dialogues cost anything.
    raw = files.json(name, dict[str, msgspec.Raw])
    if split == "train":
        held_out = {*_listed(files, "dev", raw), *_listed(files, "test", raw)}
        ids = [dialogue_id for dialogue_id in raw if dialogue_id not in held_out]
    else:
        ids = _listed(files, split, raw)
        if absent := [dialogue_id for dialogue_id in ids if dialogue_id not in raw]:
            raise files.error(name, f"lacks {absent[0]!r}, which {_LISTS[split]} names ({len(absent)} in all)")
    return [_dialogue(i, files.decode(f"{name}: {i!r}", raw[i], _Dialogue).log) for i in ids]


def _listed(files: CorpusFiles, split: Split, known: Iterable[str]) -> list[str]:
    """A list file is plain lines, even when it ends in .json, and 1.0's repeats some."""
    name = files.find_one(f"{_LISTS[split]}.txt", f"{_LISTS[split]}.json")
    if name is None:
        raise files.error(
            "data.json",
            f"needs {_LISTS[split]}.txt beside it, to say which dialogues are {split}; "
            "for MultiWOZ 2.3, unzip it and copy in both lists from 2.1",
        )
    # Copies respell the ids or make the list real JSON. Left unmatched, dev and test would pass for train.
    by_key = {_id_key(dialogue_id): dialogue_id for dialogue_id in known}
    return list(dict.fromkeys(by_key.get(_id_key(entry), entry) for entry in _LIST_ENTRY.findall(files.text(name))))


def _id_key(dialogue_id: str) -> str:
    return dialogue_id.lower().removesuffix(".json")


def _dialogue(dialogue_id: str, log: list[_Entry]) -> Dialogue:
    turns, system = [], ""
    for user, reply in zip(log[::2], log[1::2], strict=False):
        state = _state(reply.metadata)
        requested = services = None
        if user.dialog_act and isinstance(user.dialog_act, dict):
            acts = {name.lower(): pairs for name, pairs in user.dialog_act.items()}
            services = frozenset(map(service_of, acts)) - {"general"}
            requested = frozenset(
                _act_slot(act, slot)
                for act, pairs in acts.items()
                for slot, _ in pairs
                if act.endswith("-request") and slot != "none"
            )
        copied = _copied(user, state)
        turns.append(Turn(system, user.text, state, requested=requested, copied=copied, services=services))
        system = reply.text
    return Dialogue(dialogue_id, tuple(turns), system)


def _state(metadata: dict[str, _ServiceState]) -> dict[str, tuple[str, ...]]:
    return {
        f"{service}-{prefix}{name.lower()}": values
        for service, parts in metadata.items()
        for prefix, labels in (("", parts.semi), ("book", parts.book))
        for name, label in labels.items()
        if label and name not in _NOT_SLOTS
        if (values := acceptable_values(label if isinstance(label, str) else "|".join(map(str, label))))
    }


def _copied(user: _Entry, state: dict[str, tuple[str, ...]]) -> dict[str, str]:
    """2.3 gives the value that a phrase refers to but not its slot, so look for another service's that holds it."""
    copied = {}
    for act, references in user.coreference.items():
        for abbreviation, _, value, _, _ in references:
            slot = _act_slot(act.lower(), abbreviation)
            holders = [
                other
                for other, values in state.items()
                if service_of(other) != service_of(slot) and value.lower() in map(str.lower, values)
            ]
            # "3" may be both a hotel's stars and its guests; "the same people" means the slot of the same kind.
            alike = [other for other in holders if _kind(other) == _kind(slot)]
            if slot in state and holders:
                copied[slot] = (alike or holders)[0]
    return copied


def _kind(slot: str) -> str:
    return slot.partition("-")[2].removeprefix("book")


def _act_slot(act: str, abbreviation: str) -> str:
    service, short = service_of(act), abbreviation.lower()
    return f"{service}-{_ACT_SLOTS.get(f'{service}-{short}') or _ACT_SLOTS.get(short, short)}"
