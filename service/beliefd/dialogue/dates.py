"""Weekdays, and the dates that people name instead of them."""

import datetime
import re
from collections.abc import Iterator

from dateutil import parser, relativedelta

from beliefd.dialogue.numbers import FLAGS, NUMBER, SMALL_NUMBER_WORDS, number_value

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WEEKDAY_SPELLINGS = {spelling: day for day in WEEKDAYS for spelling in (day, day[:3])}
WEEKDAY_SPELLINGS |= {"tues": "tuesday", "weds": "wednesday", "thur": "thursday", "thurs": "thursday"}

_WEEKDAY = "|".join(sorted(WEEKDAY_SPELLINGS, key=len, reverse=True))
_MONTH = r"""(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?
    |oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"""
_ORDINALS = {
    word: number
    for number, word in enumerate(
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh"], 1
    )
} | {"twelfth": 12, "twentieth": 20, "thirtieth": 30}
_ORDINALS |= {f"{SMALL_NUMBER_WORDS[number]}th": number for number in range(13, 20)}
_SPOKEN_DAY = re.compile(rf"(?:(twenty|thirty)[\s-])?({'|'.join(_ORDINALS)})", FLAGS)
_DAY = rf"(?:\d\d?(?:st|nd|rd|th)?(?![:.]\d)|(?:(?:twenty|thirty)[\s-])?(?:{'|'.join(_ORDINALS)}))"
_DATE = re.compile(
    rf"""\b(?:
        (?P<today>today|tonight|tonite|this\s(?:morning|afternoon|evening))
      | (?P<after>day\safter\s)? (?P<tomorrow>tomm?orr?ow|tmrw?)
      | (?P<which>next|this(?:\scoming)?|coming) \s (?P<weekday>{_WEEKDAY})
      | (?P<next_weeks>{_WEEKDAY}) \s (?:of\s)? next\sweek
      | in \s (?P<count>{NUMBER}|a) \s (?P<unit>day|week)s?
      | (?:(?:{_WEEKDAY}),?\s(?:the\s)?)?
        (?P<calendar> \d{{4}}-\d\d-\d\d
          | (?: {_DAY}\s(?:of\s)?{_MONTH}(?!\si\b) | {_MONTH}\.?\s(?:the\s)?{_DAY} ) (?:,?\s20[2-9]\d)? )
    )\b""",
    FLAGS,
)


def weekday_of(date: datetime.date) -> str:
    return WEEKDAYS[date.weekday()]


def _weekday_number(spelling: str) -> int:
    return WEEKDAYS.index(WEEKDAY_SPELLINGS[spelling.lower()])


def _calendar_date(text: str, today: datetime.date) -> datetime.date:
    """Without a year, the next such date."""
    text = _SPOKEN_DAY.sub(lambda day: str(number_value(day[1] or "0") + _ORDINALS[day[2].lower()]), text)
    start = datetime.datetime(today.year, 1, 1)
    date = parser.parse(text, default=start, fuzzy=True).date()
    if date < today:
        return parser.parse(text, default=start.replace(year=today.year + 1), fuzzy=True).date()
    return date


def _read(match: re.Match[str], today: datetime.date) -> datetime.date:
    shift = relativedelta.relativedelta
    if match["calendar"]:
        return _calendar_date(match["calendar"], today)
    if match["weekday"]:
        return today + shift(days=int(match["which"].lower() == "next"), weekday=_weekday_number(match["weekday"]))
    if match["next_weeks"]:
        return today + shift(days=7 - today.weekday() + _weekday_number(match["next_weeks"]))
    if match["count"]:
        count = 1 if match["count"].lower() == "a" else number_value(match["count"])
        return today + shift(days=count * (7 if match["unit"].lower() == "week" else 1))
    return today + shift(days=bool(match["tomorrow"]) + bool(match["after"]))


def find_dates(text: str, today: datetime.date) -> Iterator[tuple[int, int, datetime.date]]:
    """Start, end and date of each. "Next Friday" is the first Friday after today."""
    for match in _DATE.finditer(text):
        try:
            yield *match.span(), _read(match, today)
        except (ValueError, OverflowError):
            continue  # "31 February" names no day
