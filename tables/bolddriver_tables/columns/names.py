"""What a column's name says about it."""

import re

_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "rowid", "rownames", "identifier", "no", "nr", "#"}
# These are ids only as a whole name: a body mass index is a measurement.
_ID_NAMES = {
    "index",
    "index level 0",
    "unnamed 0",
    "row",
    "row number",
    "row num",
    "record",
    "serial",
    "instant",
}
_CODE_WORDS = {"zip", "zipcode", "postal", "postcode", "plz", "fips", "phone", "sku", "isbn", "ean"}
_DATE_WORDS = {"date", "day", "datum", "fecha", "dob", "dt"}


def is_named_like_id(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[0] == "id" or words[-1] in _ID_WORDS or " ".join(words) in _ID_NAMES)


def is_named_like_code(name: str) -> bool:
    return is_named_like_id(name) or not _CODE_WORDS.isdisjoint(_words(name))


def is_named_like_date(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(_words(name))


def _words(name: str) -> list[str]:
    """PassengerId, passenger_id and Passenger ID all give `passenger` and `id`."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
