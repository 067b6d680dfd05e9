"""One class for each type of column that can be an input, in the file named after the type."""

from ...core.settings import register
from .base import ColumnCode

COLUMN_CODES: dict[str, type[ColumnCode]] = register(
    __name__, ColumnCode, ["number", "category", "text", "date", "array"]
)
