"""Clock times as people write and say them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from beliefd.dialogue.numbers import FLAGS, NUMBER_WORDS, SMALL_NUMBER_WORDS, number_value

_HOUR = rf"(?:\d\d?|{'|'.join(SMALL_NUMBER_WORDS[1:13])})"
_NAMED = r"(?:noon|mid-?day|midnight)"
_TIME = re.compile(
    rf"""\b(?<!\d[:.])(?:
        (?: (?P<part>half|quarter) [\s-] (?:(?P<side>past|after|to|till?|before)[\s-])?
          | (?P<minutes>(?:twenty[\s-])?five|ten|twenty|\d\d?(?=\s(?:min|past))) \s (?:min(?:ute)?s\s)?
            (?P<minutes_side>past|to) \s
        ) (?P<base>{_HOUR}|{_NAMED}) (?![:.]?\d)
      | (?:(?:12|twelve)\s)? (?P<named>{_NAMED})
      | (?P<hour>\d\d?) (?::\s?|[.;h]) (?P<minute>[0-5]\d) (?::[0-5]\d)? (?!\d)
      | (?P<packed>\d?\d[0-5]\d) (?![:.]?\d)
      | (?P<spoken_hour>{_HOUR}) (?![:.]?\d)
        (?:[\s-] (?P<spoken_minute>oh?\s(?:five)|(?=ten|fif|twen|thir|fort){NUMBER_WORDS}|[0-5][05](?![:.]?\d)))?
    )
    (?P<oclock>\s?o['’\s]?\s?clock)?
    (?: \s?(?P<half>[ap])(?:\.\s?m\b\.?|\s?m\b)
      | \s(?:in\sthe|this|at)\s(?P<period>morning|afternoon|evening|night)\b
      | (?![a-z0-9]) )""",
    FLAGS,
)
_PERIOD = re.compile(
    r"(?<!good\s)(?<!and\s)(?<!&\s)\b((?<=.)(?:morning|afternoon|evening)|breakfast|tonight|dinner)\b", FLAGS
)
_MORNING = ("a", "morning", "breakfast")
MINUTES_A_DAY = 24 * 60


class ClockTime(NamedTuple):
    start: int
    end: int
    hour: int
    offset: int  # minutes from the hour; negative in "quarter to"
    either_half: bool  # nothing says am or pm
    bare: bool  # only a number, which may well be no time at all

    def readings(self, afternoon_until: int) -> tuple[str, ...]:
        """The likeliest HH:MM, then the other half of the day where the text leaves that open."""
        minutes = self.hour * 60 + self.offset
        if not self.either_half:
            return (format_time(minutes),)
        both = format_time(minutes), format_time((minutes + MINUTES_A_DAY // 2) % MINUTES_A_DAY)
        return both[::-1] if self.hour <= afternoon_until else both


def format_time(minutes: int) -> str:
    """HH:MM. Timetables write 24:10 for just after midnight, so that is kept."""
    minutes = minutes if 0 <= minutes < MINUTES_A_DAY + 60 else minutes % MINUTES_A_DAY
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _hour_and_offset(match: re.Match[str]) -> tuple[str, int]:
    if match["base"]:
        minutes = {"half": 30, "quarter": 15}.get((match["part"] or "").lower()) or number_value(match["minutes"])
        past = (match["side"] or match["minutes_side"] or "past").lower() in ("past", "after")
        return match["base"], minutes if past else -minutes
    if match["packed"]:
        return match["packed"][:-2], int(match["packed"][-2:])
    minute = match["minute"] or (match["spoken_minute"] or "0").lower().removeprefix("oh").removeprefix("o").strip()
    return match["named"] or match["hour"] or match["spoken_hour"], number_value(minute)


def _read(match: re.Match[str], period_nearby: str | None) -> ClockTime | None:
    written, offset = _hour_and_offset(match)
    if written.lower().startswith(("noon", "mid")):
        return ClockTime(*match.span(), 0 if written.lower() == "midnight" else 12, offset, False, False)
    hour = number_value(written)
    if hour > 24 or abs(offset) > 59:
        return None
    stated = match["half"] or match["period"]
    either_half = 1 <= hour <= 12 and (bool(stated) or not written.startswith("0"))
    if either_half and (half := (stated or period_nearby or "").lower()):
        small_hours = half == "night" and (hour == 12 or hour < 5)
        hour, either_half = hour % 12 + (0 if half in _MORNING or small_hours else 12), False
    only_number = match["packed"] or (match["spoken_hour"] and not match["spoken_minute"])
    return ClockTime(*match.span(), hour, offset, either_half, bool(only_number and not stated and not match["oclock"]))


def find_times(text: str) -> Iterator[ClockTime]:
    """Every time in the text. "Tomorrow evening at 7" takes its half of the day from the sentence."""
    matches = list(_TIME.finditer(text))
    periods = {period.lower() for period in _PERIOD.findall(text)} if matches else set()
    # "Leave at 11:15 and arrive by 6 in the evening" says nothing of the first.
    period = periods.pop() if len(periods) == 1 and not any(match["period"] for match in matches) else None
    return filter(None, (_read(match, period) for match in matches))


def parse_time(text: str, afternoon_until: int = 0) -> str | None:
    """HH:MM for text that is one time and nothing else."""
    match = _TIME.fullmatch(" ".join(text.split()))
    time = _read(match, None) if match else None
    return time.readings(afternoon_until)[0] if time else None
