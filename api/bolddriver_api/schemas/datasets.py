"""The bodies that upload and change a data set, and the answer that shows one.

Both bodies inherit the reader's options, such as `delimiter` and `types`, so a new option needs no change
here.
"""

from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, UploadFile
from pydantic import ConfigDict, Field, field_validator
from pydantic_core import from_json

from bolddriver_answers.datasets import ColumnType, Dataset
from bolddriver_store import records
from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.options import ReadOptions

from ..use_cases.expected_reading import current_reading
from .base import Name, RequestBody

ExpectedReading = Annotated[
    str | None,
    Query(
        pattern=r"^[0-9a-f]{16}$",
        description="The `reading.digest` of a data set, a job or a sweep. If the data set is now read in "
        "another way, a 409 `reading_changed`.",
    ),
]
"""The parameter with which a request is refused if its table is no longer read as its author saw it."""


class FileForm(ReadOptions):
    """A form with a table's file, and any options for reading it."""

    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_extra={"examples": [{"file": "penguins.csv"}]}
    )

    file: UploadFile
    """The table: CSV, TSV, a workbook, Parquet, Feather, JSON, JSON Lines, ARFF or npz. It may be compressed
    or zipped."""

    @field_validator("types", mode="before")
    @classmethod
    def _from_json(cls, types: Any) -> Any:
        """Parses `types`, which arrives as JSON text because a form's fields cannot be nested."""
        try:
            return from_json(types or "{}") if isinstance(types, str) else types
        except ValueError:
            raise ValueError('Give a JSON object, such as {"zip": "category"}.') from None

    @field_validator("types")
    @classmethod
    def _named_as_read(cls, types: dict[str, ColumnType]) -> dict[str, ColumnType]:
        """Cleans the columns' names as the reader will, so that a name with outer blanks still matches."""
        return {clean_name(name): type for name, type in types.items()}

    @property
    def options(self) -> ReadOptions:
        """The reader's options alone, without the form's other fields."""
        return ReadOptions(**{field: getattr(self, field) for field in ReadOptions.model_fields})

    @property
    def path(self) -> Path:
        """Where `web/forms.py` has written the file. It is alone in a scratch folder."""
        return Path(self.file.file.name)

    @property
    def filename(self) -> str:
        """The file's name on the sender's machine, made fit to store and to show."""
        return "".join(filter(str.isprintable, self.file.filename or ""))[-200:]


class Upload(FileForm):
    """The form that uploads a table, with any options for reading it."""

    name: Name | None = None
    """What to call the data set. By default it gets the file's name."""
    model_id: str | None = None
    """Read the file as this model's training file was read."""


class DatasetChange(RequestBody, ReadOptions):
    """Renames a data set, or changes how its file is read.

    An option that is left out stays as it is, and `null` leaves it to the reader again.
    """

    model_config = ConfigDict(json_schema_extra={"examples": [{"types": {"year": "category"}}]})

    name: Name | None = None
    types: dict[str, ColumnType | None] = Field({}, fail_fast=True)  # type: ignore[assignment]
    """Columns to read as these types. `null` takes an earlier override back."""

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        """Gives the options that result from this change. `types` is merged column by column."""
        changed = self.model_dump(exclude_unset=True, exclude={"name"})
        types = {name: type for name, type in (options.types | self.types).items() if type}
        return options.model_copy(update=changed | {"types": types})


def show_dataset(dataset: records.Dataset) -> Dataset:
    """Builds the answer for a data set. Its `options` are only those that someone has set."""
    reading = current_reading(dataset)
    return Dataset.model_validate(
        dict(dataset) | dict(dataset.reading.description) | {"options": reading.options, "reading": reading}
    )
