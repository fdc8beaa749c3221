"""CamRest676's table and ontology, and its replies with their values hidden as Sequicity's scripts hide them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from beliefd.corpora.files import CorpusError, open_files
from beliefd.dialogue.schema import DONTCARE

SERVICE = "restaurant"
_TABLE, _ONTOLOGY = ("CamRestDB.json", "CamRest.json"), "CamRestOTGY.json"
_DETAILS = ("name", "address", "phone", "postcode")
# People retype these two with other spacing than the table's.
_PATTERNS = {"postcode": r"\bc[., ]*b[., ]*\d[., ]*\d(?:[., ]*\d)?[., ]*[a-z][., ]*[a-z]\b", "phone": r"\d{5}\s?\d{6}"}


class _Ontology(msgspec.Struct):
    informable: dict[str, list[str]] = {}


class CamRest:
    def __init__(self, path: Path) -> None:
        with open_files(path) as files:
            table, ontology = files.find_one(*_TABLE), files.find_one(_ONTOLOGY)
            if not (table and ontology):
                raise CorpusError(f"{path} lacks CamRest676's {_TABLE[0]} or {_ONTOLOGY}, which replies need")
            self.table = files.json_below_banner(table, list[dict[str, str | None]])
            self.informable = files.json_below_banner(ontology, _Ontology).informable
        self.slots = (*self.informable, *_DETAILS)
        self.rows = [{slot: cell for slot in self.slots if (cell := row.get(slot))} for row in self.table]
        self._slots = {value.lower(): slot for slot, values in self.informable.items() for value in values}
        self._slots |= {cell.lower(): slot for row in self.rows for slot, cell in row.items()}
        values = sorted(self._slots, key=len, reverse=True)
        # An informable value takes the rest of its word with it: "moderately", "northern".
        spelt = (re.escape(value) + (r"\b" if self._slots[value] in _DETAILS else "") for value in values)
        self._value = re.compile(rf"(?<![\w-])({'|'.join(spelt)})([a-z]*)")

    def find_rows(self, values: Mapping[str, str]) -> tuple[int, Sequence[dict[str, str]]]:
        wanted = {slot: value for slot, value in values.items() if value != DONTCARE}
        rows = [row for row in self.rows if wanted.items() <= row.items()]
        return len(rows), rows

    def hide_values(self, text: str, keep_adverbs: bool = False) -> str:
        """Lower case, with SLOT_FOOD and the like. With `keep_adverbs`, "moderately" is "SLOT_PRICERANGE -ly"."""
        text = text.lower()
        for slot, pattern in _PATTERNS.items():
            text = re.sub(pattern, f"SLOT_{slot.upper()}", text)
        return self._value.sub(
            lambda found: f"SLOT_{self._slots[found[1]].upper()}" + " -ly" * (keep_adverbs and found[2] == "ly"), text
        )
