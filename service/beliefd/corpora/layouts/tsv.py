"""SUMBT's `<split>.tsv`: id, turn index, user text, agent text, then a column for each slot. Nothing is quoted."""

from beliefd.corpora.dialogue import SPLITS, Dialogue, Split, Turn
from beliefd.corpora.files import CorpusFiles
from beliefd.corpora.layouts.labels import acceptable_values, slot_name

MARKERS = tuple(f"{split}.tsv" for split in SPLITS)

_TEXT_COLUMNS = 4
_WOZ_SLOTS = ("area", "food", "price range")  # its files have no header


def read(files: CorpusFiles, split: Split) -> list[Dialogue]:
    name = files.find_one(f"{split}.tsv")
    if name is None:
        return []
    slots = [slot_name(column) for column in _WOZ_SLOTS]
    dialogues: dict[str, list[Turn]] = {}
    for number, line in enumerate(files.text(name).split("\n"), start=1):
        cells = line.removesuffix("\r").split("\t")
        filled = [cell.strip() for cell in cells if cell.strip()]
        is_header = len(filled) > _TEXT_COLUMNS and filled[1].lower().startswith("turn")
        if is_header:
            slots = [slot_name(column) for column in filled[_TEXT_COLUMNS:]]
        is_title = len(cells[0].strip()) == len(line.strip()) and not dialogues
        if is_header or is_title or not filled or line.startswith("#"):
            continue

        width = _TEXT_COLUMNS + len(slots)
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise files.error(
                name,
                f"line {number} has {len(cells)} tab-separated columns, not {width}; "
                "unless the slots are WOZ's three, a header must name them",
            )
        dialogue_id, index, user, system, *labels = cells[:width]
        turns = dialogues.setdefault(dialogue_id.strip(), [])
        if index.strip() != str(len(turns)):
            raise files.error(name, f"line {number} is turn {index!r} of {dialogue_id!r}, but {len(turns)} comes next")
        state = {
            slot: values for slot, label in zip(slots, labels, strict=True) if (values := acceptable_values(label))
        }
        turns.append(Turn(system, user, state))
    if not dialogues:
        raise files.error(name, "has no line of tab-separated columns")
    return [Dialogue(dialogue_id, tuple(turns)) for dialogue_id, turns in dialogues.items()]
