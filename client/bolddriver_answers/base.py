"""What all answers share."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_jsonable_python

Json = dict[str, Any]


class Answer(BaseModel):
    # Building the validators on first use keeps the import quick.
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)

    def to_dict(self) -> Json:
        """The JSON that the service sent, with any fields that only a newer one knows."""
        return {name: _as_json(value) for name, value in self if name in self.model_fields_set}


def _as_json(value: Any) -> Any:
    if isinstance(value, Answer):
        return value.to_dict()
    return [_as_json(each) for each in value] if isinstance(value, list) else to_jsonable_python(value)


def where_it_applies() -> Any:
    """A field that is left out of the JSON where it has no meaning."""
    return Field(None, exclude_if=lambda value: value is None)
