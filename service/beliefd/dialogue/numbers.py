"""Counts, in digits or in words."""

import re
from collections.abc import Iterator

_UNITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
SMALL_NUMBER_WORDS = _UNITS + _TEENS
_WORD_VALUES = {word: n for n, word in enumerate(SMALL_NUMBER_WORDS)} | {w: 20 + 10 * n for n, w in enumerate(_TENS)}

# Offsets must be those of the text as typed, so patterns ignore case instead of lower-casing it.
FLAGS = re.IGNORECASE | re.ASCII | re.VERBOSE
NUMBER_WORDS = rf"(?:(?:{'|'.join(_TENS)})(?:[\s-](?:{'|'.join(_UNITS[1:])}))?|{'|'.join(_TEENS + _UNITS)})"
NUMBER = rf"(?:\d{{1,3}}|{NUMBER_WORDS})"
# Not a part of a time, a price or a longer code; "4ppl" and "3nights" do count.
_DIGITS = r"(?<!\d[:.])\d{1,3}(?![:.]?\d|[a-z]*\d|st\b|nd\b|rd\b|th\b)"
_MULTIPLES = {"week": 7, "fortnight": 14, "dozen": 12}
_COUNT = re.compile(
    rf"\b(?:(?P<times>a|{NUMBER})\s(?P<multiple>{'|'.join(_MULTIPLES)})s?\b|{_DIGITS}|{NUMBER_WORDS}\b)", FLAGS
)


def number_value(text: str) -> int:
    """The value of text that matches `NUMBER`."""
    return int(text) if text.isdigit() else sum(_WORD_VALUES[word] for word in text.lower().replace("-", " ").split())


def parse_number(text: str) -> str | None:
    """Digits for "4" or "twenty-one"; None for anything else."""
    text = text.strip()
    return str(number_value(text)) if re.fullmatch(rf"\d{{1,9}}|{NUMBER_WORDS}", text, FLAGS) else None


def find_counts(text: str) -> Iterator[tuple[int, int, int]]:
    """Start, end and value of each. Stays are counted in nights, so "two weeks" is 14."""
    for match in _COUNT.finditer(text):
        count = match["times"] or match[0]
        multiple = _MULTIPLES[match["multiple"].lower()] if match["multiple"] else 1
        yield *match.span(), multiple * (1 if count.lower() == "a" else number_value(count))
