"""Values given relative to one already held: "an hour earlier", "the next day", "two more"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from beliefd.dialogue.dates import WEEKDAYS
from beliefd.dialogue.numbers import FLAGS, NUMBER, number_value
from beliefd.dialogue.schema import ValueType
from beliefd.dialogue.times import MINUTES_A_DAY, format_time

_CUE = re.compile(
    r"earlier|later|sooner|before|after|next|following|previous|more|extra|addit|fewer|less|back|forw", FLAGS
)
_AMOUNT = rf"(?:half\san?|an?\shalf|(?:a\s)?quarter\sof\san|an?|the|{NUMBER})"
_UNIT = r"(?:hour|hr|min(?:ute)?|day|night)"
_SHIFT = re.compile(
    rf"""\b(?:
        (?P<amount>{_AMOUNT}) [\s-]? (?P<unit>{_UNIT})s? (?P<and_half>\sand\sa\shalf)? \s
        (?P<way>earlier|later|sooner|before|after(?!\stom))
      | (?P<way_first>earlier|later|back|forward) \s (?:by\s)? (?P<amount_last>{_AMOUNT}) \s (?P<unit_last>{_UNIT})s?
      | (?P<adjacent>next|following|previous) \s (?:day|night|morning|evening)
      | (?P<count>an|{NUMBER}) \s (?:(?:night|person|people|ticket)s?\s)?
        (?P<count_way>more|extra|additional|fewer|less)
    )\b""",
    FLAGS,
)
_BACKWARDS = ("earlier", "sooner", "before", "forward", "previous", "fewer", "less")


class Shift(NamedTuple):
    start: int
    end: int
    type: ValueType
    amount: int  # minutes, days or a count

    def apply(self, value: str) -> str | None:
        """The shifted value, or None where `value` is not of this type or the result makes no sense."""
        if self.type is ValueType.DAY and value in WEEKDAYS:
            return WEEKDAYS[(WEEKDAYS.index(value) + self.amount) % len(WEEKDAYS)]
        if self.type is ValueType.TIME and (clock := re.fullmatch(r"(\d\d):(\d\d)", value)):
            return format_time((int(clock[1]) * 60 + int(clock[2]) + self.amount) % MINUTES_A_DAY)
        if self.type is ValueType.NUMBER and value.isdecimal() and int(value) + self.amount > 0:
            return str(int(value) + self.amount)
        return None


def _amount(words: str) -> float:
    words = words.lower()
    if "half" in words or "quarter" in words:
        return 0.5 if "half" in words else 0.25
    return 1 if words in ("a", "an", "the") else number_value(words)


def find_shifts(text: str) -> Iterator[Shift]:
    for match in _SHIFT.finditer(text) if _CUE.search(text) else ():
        way = match["way"] or match["way_first"] or match["adjacent"] or match["count_way"]
        amount = _amount(match["amount"] or match["amount_last"] or match["count"] or "a")
        amount = (amount + 0.5 * bool(match["and_half"])) * (-1 if way.lower() in _BACKWARDS else 1)
        unit = (match["unit"] or match["unit_last"] or "day")[0].lower()
        if match["count"]:
            yield Shift(*match.span(), ValueType.NUMBER, int(amount))
        elif unit in "hm":
            yield Shift(*match.span(), ValueType.TIME, int(amount * (60 if unit == "h" else 1)))
        else:
            yield Shift(*match.span(), ValueType.DAY, int(amount))
