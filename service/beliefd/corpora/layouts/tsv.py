"""SUMBT's `<split>.tsv`: id, turn index, user text, agent text, then a column for each slot. Nothing is quoted."""

import io

from beliefd.corpora.dialogue import SPLITS, Dialogue, Split, Turn
from beliefd.corpora.files import CorpusFiles
from beliefd.corpora.layouts.labels import acceptable_values, slot_name

MARKERS = tuple(f"{split}.tsv" for split in SPLITS)

_TEXT_COLUMNS = 4
_WOZ_SLOTS = ("restaurant-area", "restaurant-food", "restaurant-pricerange")  # its files have no header
_FORM = "the columns are id, turn index, user text, agent text and the slots, in that order and unquoted"


def read(files: CorpusFiles, split: Split) -> list[Dialogue]:
    name = files.find_one(f"{split}.tsv")
    if name is None:
        return []
    slots: tuple[str, ...] = _WOZ_SLOTS
    dialogues: dict[str, list[Turn]] = {}
    for number, line in enumerate(io.StringIO(files.text(name), newline=None), start=1):
        cells = line.removesuffix("\n").split("\t")
        filled = [cell for cell in cells if cell.strip()]
        is_title = len(filled) == 1 and not dialogues
        try:
            if len(filled) > _TEXT_COLUMNS and filled[1].strip().lower().startswith("turn"):
                slots = _header_slots(filled)
            elif filled and not is_title and not line.startswith("#"):
                turns = dialogues.setdefault(cells[0].strip(), [])
                turns.append(_turn(cells, slots, len(turns)))
        except ValueError as error:
            raise files.error(name, f"line {number} {error}") from error
    if not dialogues:
        raise files.error(name, "has no turn in tab-separated columns")
    return [Dialogue(dialogue_id, tuple(turns)) for dialogue_id, turns in dialogues.items()]


def _header_slots(headings: list[str]) -> tuple[str, ...]:
    for heading, start in zip(headings[2:4], ("user", "system"), strict=True):
        if not heading.strip().lower().startswith(start):
            raise ValueError(f"has {heading!r} in the wrong place; {_FORM}")
    slot_headings = headings[_TEXT_COLUMNS:]
    for heading in slot_headings:
        if "-" not in heading and slot_name(heading) not in _WOZ_SLOTS:
            raise ValueError(f"names the column {heading!r}; name a slot with its service, as in hotel-area")
    return tuple(map(slot_name, slot_headings))


def _turn(cells: list[str], slots: tuple[str, ...], next_index: int) -> Turn:
    width = _TEXT_COLUMNS + len(slots)
    if len(cells) < width or any(cell.strip() for cell in cells[width:]):
        raise ValueError(f"has {len(cells)} tab-separated columns, not {width}; slots other than WOZ's need a header")
    dialogue_id, index, user, system, *labels = cells[:width]
    if not index.strip().isdecimal():
        raise ValueError(f"has {index!r} for a turn index; {_FORM}")
    if int(index) != next_index:
        raise ValueError(f"is turn {int(index)} of {dialogue_id!r}, but {next_index} comes next")
    values = (acceptable_values(" ".join(label.split())) for label in labels)
    return Turn(system, user, {slot: value for slot, value in zip(slots, values, strict=True) if value})
