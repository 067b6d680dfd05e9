"""These functions tell what a column's name suggests that it holds.

The cells alone often cannot tell: 10115 may be a postal code or a price, and 45356 a date or a count. A name
is first split into lower-case words, so `orderDate`, `order_date` and `Order Date` are alike. The patterns
then match those words joined by single blanks. They cover English, and the commonest words of a few other
languages.
"""

import re

from bolddriver_tables.entity_names import words_of

# A name that ends in one of these is an id's.
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "rowid", "rownames", "identifier", "no", "nr", "#"}
# These mark an id only as the whole name, since a body mass index is a measurement.
_ID_NAMES = {"index", "row", "row number", "row num", "record", "serial", "instant"}
_INDEX_NAME = re.compile(r"__index_level_\d+__|Unnamed: 0(?:\.\d+)?")
_POSTAL_CODE = re.compile(
    r"\b(?:zip|zipcode|postal|postcode|postalcode|plz|postleitzahl|cep|fips|pincode)"
    r"(?: code| cd)?(?: prefix)?$|\bzip5$|\b(?:post|pin) code$"
)
_CODE_WORDS = {"zip", "zipcode", "postal", "postcode", "plz", "fips", "phone", "sku", "isbn", "ean", "code"}
_DATE_WORDS = {"date", "day", "datum", "fecha", "dob", "dt"}
# The lookbehinds keep out `spend to date`, `update` and `candidate`.
_CALENDAR_DAY = re.compile(
    r"^(?:date|fecha|timestamp)\b|(?<!\bto )(?<!up)(?<!i)date$|^(?:created|updated|modified)$"
    r"|(?:datum|\bdob|\bdt|birthday|deadline|date ?time|timestamp)$"
    r"|\b(?:\w+ed|sold|bought|paid|sent|seen|born|made|built|due|starts|ends|expires) (?:at|on)$"
)
_MOMENT = re.compile(
    rf"{_CALENDAR_DAY.pattern}|\b(?:datetime|time|timestamp|ts|epoch|unix|utc|login|seen"
    r"|created|updated|modified|\w+ed (?:at|on))(?: [mun]?s)?$"
)
# With one of these, a `time` is a length of time and not a moment.
_DURATION_WORDS = {"elapsed", "duration", "cpu", "run", "response", "total", "since", "diff", "delta"}
_BIRTH = re.compile(
    r"birth|\bborn\b|\bdob\b|\bb ?day\b|geb(?:urt|oren)|naissance|nacimiento|nascita|nascimento"
)
_MILESTONE = re.compile(
    rf"{_BIRTH.pattern}|\b(?:first|last|since|sign(?:ed)? ?up|join(?:ed|ing)?|hired?|hiring"
    r"|acqui(?:red|sition)"
    r"|regist(?:ered|ration)|enroll?(?:ed|ment)|member(?:ship)?|subscri(?:bed|ption)|onboard(?:ed|ing)"
    r"|(?:account|customer|user|contract|employment) (?:created|creation|opened|open|start)|dt customer"
    r"|built|founded|established|manufactured?|released?|expir(?:y|es|ation)|eintritt\w*)(?: ?date)?\b"
)


def is_named_like_id(name: str) -> bool:
    """Tell whether the name is like `id`, `customer_key` or `row number`."""
    words = words_of(name)
    return bool(words) and (words[0] == "id" or words[-1] in _ID_WORDS or " ".join(words) in _ID_NAMES)


def is_named_like_index(name: str) -> bool:
    """Tell whether the name is one that pandas gives to an index that has none."""
    return bool(_INDEX_NAME.fullmatch(name))


def is_named_like_code(name: str) -> bool:
    """Tell whether the name suggests digits that are no amount, such as an id or a phone number."""
    return is_named_like_id(name) or not _CODE_WORDS.isdisjoint(words_of(name))


def is_named_like_postal_code(name: str) -> bool:
    """Tell whether the name is like `zip`, `postal_code` or `PLZ`."""
    return bool(_POSTAL_CODE.search(" ".join(words_of(name))))


def is_named_like_date(name: str) -> bool:
    """Tell whether any word of the name means a date or a day."""
    return not _DATE_WORDS.isdisjoint(words_of(name))


def is_named_like_calendar_day(name: str) -> bool:
    """Tell whether the name clearly means a date, as `order_date` and `sold_on` do.

    `last_update`, `epoch` and `jobs_created` do not, since they may be counts.
    """
    return bool(_CALENDAR_DAY.search(" ".join(words_of(name))))


def is_named_like_moment(name: str) -> bool:
    """Tell whether the name may mean a date or a point in time, as `created_at` and `login` do.

    `day`, `spend_to_date` and `run_time` do not.
    """
    words = words_of(name)
    return bool(_MOMENT.search(" ".join(words))) and _DURATION_WORDS.isdisjoint(words)


def is_named_like_birth(name: str) -> bool:
    """Tell whether the name suggests a date of birth."""
    return bool(_BIRTH.search(" ".join(words_of(name))))


def is_named_like_milestone(name: str) -> bool:
    """Tell whether a date's name suggests a fact about a person or a thing, and not when a row happened.

    `birth_date`, `first_order`, `hired_on` and `last_login` do. `order_date` and `created_at` do not.
    """
    return bool(_MILESTONE.search(" ".join(words_of(name))))
