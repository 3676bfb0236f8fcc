"""The ways in which people write numbers and dates.

Some text has two readings: 1,234 and 01/02/2024. The functions here give both, and None for one
that is impossible. `conventions` chooses between them.
"""

import datetime
import math
import re
import unicodedata
from typing import TypeAlias

from eukern.data.conversion import seconds

Readings: TypeAlias = tuple[float | None, float | None]

NEITHER: Readings = (None, None)
TRUTH = {"true": 1.0, "false": 0.0}

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_PLAIN = re.compile(rf"[-+]?(?:[0-9]+(\.[0-9]*)?|(\.)[0-9]+){_EXPONENT}")
_THOUSAND = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_CURRENCY = "$€£¥₹ "


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{3}})+"
    indian = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}" if group == "," else "(?!)"
    whole = rf"(?:{grouped}|{indian}|[0-9]+)"
    return re.compile(rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def number_readings(text: str) -> Readings:
    """The number with a decimal point, and with a decimal comma."""
    if (plain := _PLAIN.fullmatch(text)) and not _THOUSAND.fullmatch(text):
        value = float(text)
        return NEITHER if math.isinf(value) else (value, None if plain.lastindex else value)
    if (truth := TRUTH.get(text.lower())) is not None:
        return truth, truth
    if len(text) > 60:
        return NEITHER
    # NFKC would make 10² into 102.
    if not text.isascii() and not any(unicodedata.category(letter) == "No" for letter in text):
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    text, sign, scale = text.strip(_CURRENCY), "", 1
    if text.endswith("%"):
        text, scale = text[:-1].rstrip(), 100
    if text.startswith("(") and text.endswith(")"):  # an accountant's negative
        text, sign = text[1:-1], "-"
    elif text.startswith(("-", "+")):
        text, sign = text[1:], text[0]
    elif text.endswith("-"):
        text, sign = text[:-1], "-"
    text = text.strip(_CURRENCY)
    return _reading(text, sign, ".", scale), _reading(text, sign, ",", scale)


def _reading(text: str, sign: str, mark: str, scale: int) -> float | None:
    if not _GRAMMARS[mark].fullmatch(text):
        return None
    value = float(sign + re.sub(rf"[^-+0-9eE{mark}]", "", text).replace(mark, "."))
    return None if math.isinf(value) else value if scale == 1 else float(f"{value / scale:.15g}")


def is_code(text: str) -> bool:
    """Whether digits would change if read as a number: 007, or more than a float can hold."""
    return text.isdecimal() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))


_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:letters]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for letters in (3, 4, len(name))
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(day + _TIME, re.IGNORECASE | re.ASCII)
    for day in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)(?P<either>/)(?P<month>\d\d?)/" + _YEAR,
        r"(?P<day>\d\d?)(?P<either>-)(?P<month>\d\d?)-(?P<year>\d{4})",
        r"(?P<day>\d\d?)[-. ]*(?P<month>[a-z]{3,9})[-., ]*" + _YEAR,
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]


def date_readings(text: str) -> Readings:
    """Seconds since 1970 with the day first, and with the month first."""
    for pattern in _DATES if 6 <= len(text) <= 50 else ():
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            first = _moment(parts, parts["day"], parts["month"])
            return first, _moment(
                parts, parts["month"], parts["day"]
            ) if "either" in parts else first
    return NEITHER


def _moment(parts: dict[str, str], day: str, month: str) -> float | None:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    hour, minute = int(parts["hour"] or 0), int(parts["minute"] or 0)
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    try:
        number = int(month) if month.isdecimal() else _MONTH_NUMBERS[month.lower()]
        moment = datetime.datetime(year, number, int(day), hour, minute)
    except (KeyError, ValueError):
        return None
    zone = parts["zone"] or "+0"
    offset = 3600 * int(zone) + 60 * int(zone[0] + (parts["zone_minutes"] or "0"))
    return seconds(moment) + float((parts["second"] or "0").replace(",", ".")) - offset
