"""WOZ 2.0 (`woz_<split>_en.json`) and CamRest676 (`CamRest676.json`), which label turns alike."""

from collections.abc import Iterable

import msgspec

from beliefd.corpora.dialogue import Dialogue, Split, Turn
from beliefd.corpora.files import CorpusFiles
from beliefd.corpora.layouts.labels import acceptable_values, slot_name

_WOZ_FILES = {"train": "woz_train_en.json", "dev": "woz_validate_en.json", "test": "woz_test_en.json"}
_CAMREST_FILE = "CamRest676.json"
MARKERS = (*_WOZ_FILES.values(), _CAMREST_FILE)

# CamRest676 has no official split. Sequicity's is 3:1:1 in file order: these are its bounds, in fifths.
_CAMREST_FIFTHS = {"train": (0, 3), "dev": (3, 4), "test": (4, 5)}


class _Label(msgspec.Struct):
    slots: list[tuple[str, str]]


class _WozTurn(msgspec.Struct):
    system_transcript: str
    transcript: str
    belief_state: list[_Label]


class _WozDialogue(msgspec.Struct):
    dialogue_idx: int | str
    dialogue: list[_WozTurn]


class _CamRestUser(msgspec.Struct):
    transcript: str
    slu: list[_Label]


class _CamRestAgent(msgspec.Struct):
    sent: str


class _CamRestTurn(msgspec.Struct):
    usr: _CamRestUser
    sys: _CamRestAgent


class _CamRestDialogue(msgspec.Struct):
    dialogue_id: int | str
    dial: list[_CamRestTurn]


def read(files: CorpusFiles, split: Split) -> list[Dialogue]:
    if name := files.find_one(_CAMREST_FILE):
        everything = files.json_below_banner(name, list[_CamRestDialogue])
        start, end = (len(everything) * fifths // 5 for fifths in _CAMREST_FIFTHS[split])
        return [_camrest_dialogue(raw) for raw in everything[start:end]]
    if name := files.find_one(_WOZ_FILES[split]):
        return [_woz_dialogue(raw) for raw in files.json(name, list[_WozDialogue])]
    return []


def _woz_dialogue(raw: _WozDialogue) -> Dialogue:
    turns = tuple(_turn(turn.system_transcript, turn.transcript, turn.belief_state) for turn in raw.dialogue)
    return Dialogue(str(raw.dialogue_idx), turns)


def _camrest_dialogue(raw: _CamRestDialogue) -> Dialogue:
    turns, system = [], ""
    for turn in raw.dial:
        turns.append(_turn(system, turn.usr.transcript, turn.usr.slu))
        system = turn.sys.sent
    return Dialogue(str(raw.dialogue_id), tuple(turns), system)


def _turn(system: str, user: str, labels: Iterable[_Label]) -> Turn:
    state, requested = {}, set()
    # A request is the pair ["slot", name]. That is surer than the label's act, which CamRest676 sometimes mixes up.
    for name, value in (pair for label in labels for pair in label.slots):
        if name == "slot":
            requested.add(slot_name(value))
        elif values := acceptable_values(value):
            state[slot_name(name)] = values
    return Turn(system, user, state, requested=frozenset(requested))
