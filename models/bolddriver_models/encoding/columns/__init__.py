"""How each type of column becomes features. Each type has one class, in the file that is named after it."""

from ...core.settings import register
from .base import ColumnCode

COLUMN_CODES: dict[str, type[ColumnCode]] = register(
    __name__, ColumnCode, ["number", "category", "text", "date", "array"]
)
