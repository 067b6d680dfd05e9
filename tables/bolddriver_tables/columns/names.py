"""What a column's name says about it."""

import re

_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "rowid", "rownames", "identifier", "no", "nr", "#"}
# These are ids only as a whole name: a body mass index is a measurement.
_ID_NAMES = {"index", "row", "row number", "row num", "record", "serial", "instant"}
_INDEX_NAME = re.compile(r"__index_level_\d+__|Unnamed: 0(?:\.\d+)?")
_POSTAL_CODE = re.compile(
    r"\b(?:zip|zipcode|postal|postcode|postalcode|plz|postleitzahl|cep|fips|pincode)"
    r"(?: code| cd)?(?: prefix)?$|\bzip5$|\b(?:post|pin) code$"
)
_CODE_WORDS = {"zip", "zipcode", "postal", "postcode", "plz", "fips", "phone", "sku", "isbn", "ean", "code"}
_DATE_WORDS = {"date", "day", "datum", "fecha", "dob", "dt"}
_CALENDAR_DAY = re.compile(
    r"^(?:date|fecha|timestamp)\b|(?<!\bto )(?<!up)(?<!i)date$|^(?:created|updated|modified)$"
    r"|(?:datum|\bdob|\bdt|birthday|deadline|date ?time|timestamp)$"
    r"|\b(?:\w+ed|sold|bought|paid|sent|seen|born|made|built|due|starts|ends|expires) (?:at|on)$"
)
_MOMENT = re.compile(
    rf"{_CALENDAR_DAY.pattern}|\b(?:datetime|time|timestamp|ts|epoch|unix|utc|login|seen"
    r"|created|updated|modified|\w+ed (?:at|on))(?: [mun]?s)?$"
)
_DURATION_WORDS = {"elapsed", "duration", "cpu", "run", "response", "total", "since", "diff", "delta"}
_BIRTH = re.compile(
    r"birth|\bborn\b|\bdob\b|\bb ?day\b|geb(?:urt|oren)|naissance|nacimiento|nascita|nascimento"
)


def is_named_like_id(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[0] == "id" or words[-1] in _ID_WORDS or " ".join(words) in _ID_NAMES)


def is_named_like_index(name: str) -> bool:
    """As pandas names an index that has no name."""
    return bool(_INDEX_NAME.fullmatch(name))


def is_named_like_code(name: str) -> bool:
    return is_named_like_id(name) or not _CODE_WORDS.isdisjoint(_words(name))


def is_named_like_postal_code(name: str) -> bool:
    return bool(_POSTAL_CODE.search(" ".join(_words(name))))


def is_named_like_date(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(_words(name))


def is_named_like_calendar_day(name: str) -> bool:
    """As `order_date` and `sold_on` are, but not `last_update`, `epoch` or `jobs_created`."""
    return bool(_CALENDAR_DAY.search(" ".join(_words(name))))


def is_named_like_moment(name: str) -> bool:
    """As `order_date` and `created_at` are, but not `day`, `spend_to_date` or `run_time`."""
    words = _words(name)
    return bool(_MOMENT.search(" ".join(words))) and _DURATION_WORDS.isdisjoint(words)


def is_named_like_birth(name: str) -> bool:
    return bool(_BIRTH.search(" ".join(_words(name))))


def _words(name: str) -> list[str]:
    """PassengerId, passenger_id and Passenger ID all give `passenger` and `id`."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
