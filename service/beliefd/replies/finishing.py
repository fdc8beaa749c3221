"""From a generator's words to a sentence that can be shown. Values go in last, and are never altered."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from beliefd.replies.english import ENGLISH, SUFFIXES, article_for, inflect
from beliefd.replies.words import fill, slot_of

SENTENCE_ENDS = (".", "?", "!")
_NOUN_WORDS = 2  # "1 hdmi port -s" stays singular
_JOINS_LEFT = re.compile(r"[.,?!:;)]$|'\w*$|n't$")
_ASKS = re.compile(
    r"""(?:^|,\s|\b(?:so|ok|okay|sorry|and|or|confirm)\s) (?:what|which|where|how|in\swh\w+|for\swh\w+)\b
      | \b(?:do|did|are|were|would|will|can|could|have)\s(?:you|we)\b | \b(?:can|may|shall|should|could)\si\b
      | (?:^|,\s) (?:is|are|does|do|would|will|should|anything)\s | \bis\s(?:there|that|this|it)\b
      | \b(?:right|correct)$""",
    re.VERBOSE,
)

_ASKS_POLITELY = re.compile(r"\b(?:please|tell me|let me know)\b")


class Finished(NamedTuple):
    text: str
    capitalised: bool  # false if a sentence begins with a value that the caller gave in lower case


def has_article(value: str) -> bool:
    return value.lower().startswith(("the ", "a ", "an "))


def finish(words: Sequence[str], values: Mapping[str, Sequence[str]], asks: bool = False) -> Finished:
    """`values` has, by slot, one for each placeholder. With `asks`, even a statement is put as a question."""
    pieces: list[tuple[str, bool]] = []  # the text, and whether it is a value
    for word, text in zip(words, fill(words, values), strict=True):
        is_value, (before, before_is_value) = slot_of(word) is not None, pieces[-1] if pieces else ("", True)
        if not is_value and word in SUFFIXES:
            if pieces and not (word == "-s" and ("1", True) in pieces[-_NOUN_WORDS - 1 : -1]):
                pieces[-1] = inflect(before, word), before_is_value
            continue
        text = text if is_value else ENGLISH.capitals.get(word, word)
        if not before_is_value and before in ("a", "an", "the"):
            is_proper = before == "the" and slot_of(word) in ENGLISH.proper and text[0].isupper()
            if is_proper or (is_value and has_article(text)):
                pieces.pop()
            elif before != "the":
                pieces[-1] = article_for(text), False
        pieces.append((text, is_value))
    while pieces and pieces[-1] == (",", False):
        pieces.pop()
    if not pieces or pieces[-1][1] or pieces[-1][0] not in SENTENCE_ENDS:
        last_sentence = re.split(r"[.?!] ", " ".join(words))[-1]
        asks = asks and "?" not in words and not _ASKS_POLITELY.search(last_sentence)
        pieces.append(("?" if asks or _ASKS.search(last_sentence) else ".", False))
    return _joined(pieces)


def _joined(pieces: Sequence[tuple[str, bool]]) -> Finished:
    sentence, opening, capitalised = "", True, True
    for text, is_value in pieces:
        if is_value:
            capitalised &= not (opening and text[0].islower())
        elif opening:
            text = text[0].upper() + text[1:]
        if (text, is_value) != (".", False) or not sentence.endswith("."):  # "1 Mill St." ends its sentence itself
            sentence += text if not sentence or (not is_value and _JOINS_LEFT.match(text)) else f" {text}"
        opening = not is_value and text in SENTENCE_ENDS
    return Finished(sentence, capitalised)
