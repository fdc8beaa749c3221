"""english.toml, and the little morphology that goes with it."""

import re
from pathlib import Path

import msgspec

SUFFIXES = ("-s", "-ly", "-er")
_IRREGULAR = {("child", "-s"): "children", ("true", "-ly"): "truly"}
_VOWEL_SOUND = re.compile(
    r"(?i:[aeio](?<!e(?=u))(?<!o(?=ne\b))|u(?!ni|s[aeu]|ti|sb)|hour|honest)|8|1[18](?!\d)|[AEFHILMNORSX][A-Z\d+]*\b"
)


class English(msgspec.Struct, frozen=True):
    adverbs: frozenset[str]
    countable: frozenset[str]
    proper: frozenset[str]
    never: frozenset[str]
    misspelt: list[str]
    broken: list[str]
    negations: frozenset[str]
    indifference: frozenset[str]
    clause_openers: frozenset[str]
    verbs: frozenset[str]
    opposite_keywords: frozenset[str]
    act_cues: dict[str, list[str]]
    cues: dict[str, list[str]]
    never_after: dict[str, list[str]]
    split_plurals: str
    split_adverbs: str
    respellings: dict[str, str]
    contractions: dict[str, str]
    capitals: dict[str, str]
    keywords: dict[str, frozenset[str]]
    domains: dict[str, list[str]]
    same_slots: dict[str, str]
    labels: dict[str, str]


ENGLISH = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=English)


def inflect(word: str, suffix: str) -> str:
    if irregular := _IRREGULAR.get((word, suffix)):
        return irregular
    if suffix == "-s" and re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    if suffix == "-s" and re.search("(?:s|x|z|ch|sh)$", word):
        return word + "es"
    return word.removesuffix("e") + "er" if suffix == "-er" else word + suffix[1:]


def can_inflect(slot: str, value: str, suffix: str) -> bool:
    """Whether the result is good English that still holds the value exactly."""
    if suffix == "-s":
        countable = not ENGLISH.countable.isdisjoint((slot, value.rpartition(" ")[2]))
        return countable and bool(re.search("[a-z](?<!s)(?<![^aeiou]y)$", value))
    return suffix == "-ly" and value.lower() in ENGLISH.adverbs


def article_for(word: str) -> str:
    return "an" if _VOWEL_SOUND.match(word) else "a"
