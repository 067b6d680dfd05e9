"""This parses times of day and lengths of time into seconds.

It reads forms such as `13:45`, `1:45:30 pm`, `58:12.4`, `2 days 03:00:00` and `PT1H30M`. A column of them is
treated as a column of numbers.
"""

import re

_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
# Python, pandas and PostgreSQL write long durations so: `2 days, 3:00:00`.
_DAYS_AND_CLOCK = re.compile(r"(-?\d{1,9}) days?,? \+?(\S+)")
# An ISO 8601 duration. Years and months are left out, since they have no fixed length.
_ISO = re.compile(r"P(?:(\d+)D)?T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")


def parse_duration(text: str, minutes_first: bool) -> float | None:
    """Return the seconds that `text` stands for in any of the forms, or `None`."""
    if match := _DAYS_AND_CLOCK.fullmatch(text):
        clock = parse_clock(match[2])
        return None if clock is None else int(match[1]) * 86_400 + clock
    if match := _ISO.fullmatch(text):
        days, hours, minutes, seconds = map(float, match.groups("0"))
        return days * 86_400 + hours * 3600 + minutes * 60 + seconds
    return parse_clock(text, minutes_first)


def parse_clock(text: str, minutes_first: bool = False) -> float | None:
    """Return the seconds in a time with colons, or `None` if `text` is no such time.

    Two parts, as in `58:12`, are hours and minutes unless `minutes_first` is set. With decimals, as in
    `58:12.4`, they are always minutes and seconds.
    """
    match = _CLOCK.fullmatch(text)
    if match is None:
        return None
    first, second, third, decimals, half = match.groups("")
    fraction = float(f"0.{decimals[1:]}")
    if not third and not half and (minutes_first or decimals):
        return int(first) * 60 + int(second) + fraction
    hours = int(first)
    if half:
        if hours > 12:
            return None
        hours = hours % 12 + (12 if half in "pP" else 0)
    return hours * 3600 + int(second) * 60 + int(third or 0) + fraction
