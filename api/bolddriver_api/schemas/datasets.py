from typing import Any

from fastapi import UploadFile
from pydantic import ConfigDict, Field, field_validator
from pydantic_core import from_json

from bolddriver_answers.datasets import ColumnType, Dataset
from bolddriver_store import records
from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.options import ReadOptions

from .base import Name, RequestBody


class Upload(ReadOptions):
    model_config = ConfigDict(use_attribute_docstrings=True)

    file: UploadFile
    """CSV, TSV, a workbook, Parquet, Feather, JSON, JSON Lines, ARFF or npz; also compressed or zipped."""
    name: Name | None = None
    """The file's name, if left out."""
    model_id: str | None = None
    """Read the file as this model's training file was read."""

    @field_validator("types", mode="before")
    @classmethod
    def _from_json(cls, types: Any) -> Any:
        try:
            return from_json(types or "{}") if isinstance(types, str) else types
        except ValueError:
            raise ValueError('Give a JSON object, such as {"zip": "category"}.') from None

    @field_validator("types")
    @classmethod
    def _named_as_read(cls, types: dict[str, ColumnType]) -> dict[str, ColumnType]:
        """A frame keeps the blanks around a name, which the reader takes off."""
        return {clean_name(name): type for name, type in types.items()}

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**{field: getattr(self, field) for field in ReadOptions.model_fields})


class DatasetChange(RequestBody, ReadOptions):
    """A reading option that is left out stays as it is, and `null` takes it back."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"types": {"year": "category"}}]})

    name: Name | None = None
    types: dict[str, ColumnType | None] = Field({}, fail_fast=True)  # type: ignore[assignment]
    """Columns to read as these types. `null` takes an earlier override back."""

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        changed = self.model_dump(exclude_unset=True, exclude={"name"})
        types = {name: type for name, type in (options.types | self.types).items() if type}
        return options.model_copy(update=changed | {"types": types})


def show_dataset(dataset: records.Dataset) -> Dataset:
    options = dataset.reading.request.options.model_dump(mode="json", exclude_defaults=True)
    return Dataset.model_validate(dict(dataset) | dict(dataset.reading.description) | {"options": options})
