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


class Finished(NamedTuple):
    text: str
    capitalised: bool  # false if a sentence begins with a value that the caller gave in lower case


def has_article(value: str) -> bool:
    return value.lower().startswith("the ")


def finish(words: Sequence[str], values: Mapping[str, Sequence[str]]) -> Finished:
    """`values` has, by slot, one for each placeholder."""
    pieces: list[tuple[str, bool]] = []  # the text, and whether it is a value
    for word, text in zip(words, fill(words, values), strict=True):
        is_value, (before, before_is_value) = slot_of(word) is not None, pieces[-1] if pieces else ("", True)
        if not is_value and word in SUFFIXES:
            if pieces and not (word == "-s" and ("1", True) in pieces[-_NOUN_WORDS - 1 : -1]):
                pieces[-1] = inflect(before, word), before_is_value
            continue
        text = text if is_value else ENGLISH.capitals.get(word, word)
        if is_value and text == "1" and pieces[-2:] == [("there", False), ("are", False)]:
            pieces[-1] = "is", False
        if not before_is_value and before in ("a", "an", "the"):
            if is_value and has_article(text):
                pieces.pop()
            elif before != "the":
                pieces[-1] = article_for(text), False
        pieces.append((text, is_value))
    while pieces and pieces[-1] == (",", False):
        pieces.pop()
    if not pieces or pieces[-1][1] or pieces[-1][0] not in SENTENCE_ENDS:
        last_sentence = re.split(r"[.?!] ", " ".join(words))[-1]
        pieces.append(("?" if _ASKS.search(last_sentence) else ".", False))
    return _joined(pieces)


def _joined(pieces: Sequence[tuple[str, bool]]) -> Finished:
    sentence, opening, capitalised = "", True, True
    for text, is_value in pieces:
        if is_value:
            capitalised &= not (opening and text[0].islower())
        elif opening:
            text = text[0].upper() + text[1:]
        sentence += text if not sentence or (not is_value and _JOINS_LEFT.match(text)) else f" {text}"
        opening = not is_value and text in SENTENCE_ENDS
    return Finished(sentence, capitalised)
