"""Plain wording for any act at all. It is dull, but has every value."""

from collections.abc import Sequence

from beliefd.dialogue.acts import NO, NO_PREFERENCE, REQUESTED, UNKNOWN, YES, DialogueAct, Item
from beliefd.replies.english import ENGLISH

_WITHOUT_SLOTS = {
    "bye": "Goodbye.",
    "goodbye": "Goodbye.",
    "greet": "Hello. How can I help?",
    "hello": "Hello. How can I help?",
    "inform_no_info": "Sorry, I have no information about that.",
    "inform_no_match": "Sorry, I found no match.",
    "reqmore": "Is there anything else?",
    "request": "What are you looking for?",
}
# Each goes round a list of clauses such as "the area is north".
_FRAMES = {
    "confirm": "Can I confirm that {}?",
    "compare": "To compare them: {}.",
    "inform_all": "For all of them, {}.",
    "inform_no_match": "Sorry, I found no match where {}.",
    "inform_only_match": "There is only one match: {}.",
    "recommend": "I recommend this one: {}.",
    "select": "Would you prefer that {}?",
    "suggest": "Would you prefer that {}?",
}
_CLAUSES = {
    YES: "there is {}",
    NO: "there is no {}",
    NO_PREFERENCE: "the {} does not matter",
    UNKNOWN: "I have no information about the {}",
}


def template(act: DialogueAct) -> str:
    kind = act.type.removeprefix("?")
    if kind == "inform_count" and (count := next((i for i in act.items if i.key == "count" and i.literal), None)):
        rest = act._replace(type="inform_all", items=tuple(item for item in act.items if item is not count))
        found = f"I found {count.value} {'match' if count.value == '1' else 'matches'}."
        return f"{found} {template(rest)}" if rest.items else found
    clauses = [_clause(item) for item in act.items if item.literal or item.value != REQUESTED]
    asked = [_label(item, bare=True) for item in act.items if not item.literal and item.value == REQUESTED]
    sentences = []
    if clauses:
        frame = _FRAMES.get(kind, "{}." if act.type == kind or asked else _FRAMES["confirm"])
        sentences.append(frame.format(_listed(clauses, "or" if act.is_choice else "and")))
    if asked:
        sentences.append(f"What {_listed(asked, 'and')} would you like?")
    if kind in _WITHOUT_SLOTS and not (act.items and kind.startswith(("inform", "request"))):
        sentences.append(_WITHOUT_SLOTS[kind])
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences) or "All right."


def _label(item: Item, bare: bool) -> str:
    label = ENGLISH.labels.get(item.key, item.slot.replace("_", " "))
    return label.removeprefix("a ") if bare else label


def _clause(item: Item) -> str:
    if item.literal:
        return f"the {_label(item, bare=True)} is {item.value}"
    return _CLAUSES[item.value].format(_label(item, bare=item.value != YES))


def _listed(parts: Sequence[str], joint: str) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} {joint} {parts[-1]}"
