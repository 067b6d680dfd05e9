"""This tells whether a column's name says that its whole numbers stand for things, such as stores.

The reader makes such a column a category, and a job makes such a target classes. A name is split into
lower-case words, and the patterns match those words joined by single blanks.
"""

import re

# Numbers of ten digits or more may be codes under any name. It is a rule of thumb.
SMALLEST_LONG_CODE = 10**9

# Things that tables often number. Words that as often name an amount, such as `city` for a car's mileage and
# `school` for years of it, are in the second list, and count only before a word such as `no`.
_ENTITIES = (
    "store|shop|outlet|branch|warehouse|site|station|dept|department|region|district|county|country|route"
    "|sku|product|item|article|brand|category|ean|upc|gtin|isbn|barcode|zip|zipcode|postcode|machine|flight"
    "|customer|cust|client|user|account|acct|patient|subject|participant|employee|student|agent|company"
    "|vendor|supplier|seller|merchant|filiale|artikel|kunden?|tienda|cliente|producto|magasin|produit"
)
_NUMBERED = (
    "city|school|hospital|household|member|device|sensor|plant|model|part|material|serial|batch|lot|card"
    "|phone|order|invoice|ticket|policy|contract|claim|loan|case|emp|vehicle|driver|player|team|konto"
)
_ENTITY = re.compile(
    rf"(?:{_ENTITIES})|(?:.+ )?(?:{_ENTITIES}|{_NUMBERED}) ?(?:id|key|code|no|nr|nbr|num|number|nummer|#)"
    r"|(?:.+ )?(?:id|uid|identifier|key|code|cd|sku)|(?:id|cod|codigo) .+"
)
# With one of these, a name speaks of a count, as `n_sku` and `lines_of_code` do, or of a time, as `week_id`.
_NO_ENTITY = re.compile(
    r"^(?:n|num|nb|count|total|has|is)\b|\b(?:of|per|by|count)\b"
    r"|\b(?:date|time|hour|day|week|month|quarter|year|period|step) (?:id|key|code|cd)$"
)


def is_named_like_entity(name: str) -> bool:
    """Tell whether whole numbers under this name would each stand for a thing, such as a store.

    They do under `store`, `StoreID` and `customer_no`, but not under `store_size`, `n_stores` or `week_no`.
    """
    words = " ".join(words_of(name))
    return bool(_ENTITY.fullmatch(words)) and not _NO_ENTITY.search(words)


def words_of(name: str) -> list[str]:
    """Split a name into lower-case words: `PassengerId` and `passenger_id` both give `passenger` and `id`."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
